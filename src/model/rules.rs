//! The ways in which server versions differ.

use super::release::Release;
use crate::units::{Bytes, Nanos};

/// How the simulated version's own cycle differs from those of the others.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct CycleRules {
    pub(crate) pick: Pick,
    /// A loop gives up after this many cursor steps for each key that it wants.
    pub(crate) steps_per_key: u64,
    /// When it samples the same database again.
    pub repeat: Repeat,
    /// A cursor that comes back to the start ends the database's visit, and a sparse table sends it there.
    pub wrap_ends_visit: bool,
    /// Databases with no deadlines use up the quota of 16 a cycle.
    pub quota_counts_empty: bool,
    /// Databases that never held a key do not exist, so they do not advance the loop counter.
    pub skips_unused: bool,
    /// The cycle takes a key during its deadline's own millisecond.
    pub(crate) takes_at_deadline: bool,
    /// The gate that spaces fast cycles is tested, and restarted, before the gate that asks whether one is needed.
    pub spacing_gate_first: bool,
}

/// How a cycle chooses the keys that it samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pick {
    Random,
    /// Bucket after bucket, with no regard for resizes.
    LinearCursor,
    /// In the order of SCAN.
    ScanCursor,
}

/// When a cycle samples the same database again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Repeat {
    /// More keys expired than the threshold's share of a full loop.
    OnCount,
    /// Nothing was sampled, or the stale share of the sample is above the threshold.
    OnShare,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct TableRules {
    pub layout: TableLayout,
    pub resize: ResizeRules,
    /// Growth is put off if the new array would pass maxmemory.
    pub growth_heeds_maxmemory: bool,
    /// An operation moves its own key's bucket in place of the next one.
    pub moves_own_bucket: bool,
    /// Every lookup touches the expires table, not only that of a key that exists.
    pub lookup_starts_in_expires: bool,
    /// Eviction's sample stops in mid-chain, so it meets new keys, which are at the heads, more often than old ones.
    pub samples_chain_heads: bool,
    pub cron_rehash: CronRehash,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TableLayout {
    /// Chains of entries, one for each key.
    Entries,
    /// Chains in which the last key of a bucket needs no entry.
    SparseEntries,
    /// Buckets of 64 bytes and seven slots.
    CacheLines,
}

/// When a table grows and shrinks, and to what size. Sizes are then rounded up to a power of two.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ResizeRules {
    /// A table grows when it has this many keys for each bucket.
    pub keys_per_bucket: u64,
    pub fewest_buckets: u64,
    /// What a resize asks for.
    pub buckets_per_32_keys: u64,
    /// Growth makes room for twice the keys, rather than for one more.
    pub grows_to_twice_the_keys: bool,
    /// Cron tests for growth too.
    pub cron_grows: bool,
    /// A step of a growing table's rehash stops at an empty bucket.
    pub growth_steps_by_bucket: bool,
    pub shrinks_at: Fill,
    /// Every delete tests for that, and not only cron.
    pub deletes_shrink: bool,
    pub with_fork: ForkRules,
}

/// How a fork child, whose pages a move would copy, holds resizing back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ForkRules {
    /// The table grows only once it is this many times over its capacity.
    pub grows_at_multiple: u64,
    pub shrinks_at: Option<Fill>,
    /// Operations rehash only if the table grows by the first factor, or shrinks by the second.
    pub rehashes_from: (u64, u64),
    pub lookups_rehash: bool,
}

/// Keys against capacity, as a fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fill {
    Below(u64, u64),
    AtMost(u64, u64),
}

impl Fill {
    pub(crate) fn holds(self, keys: u64, capacity: u64) -> bool {
        match self {
            Self::Below(part, whole) => keys * whole < capacity * part,
            Self::AtMost(part, whole) => keys * whole <= capacity * part,
        }
    }
}

impl ResizeRules {
    /// The buckets of a table that this many inserts leave.
    pub(crate) fn buckets_holding(&self, keys: u64) -> u64 {
        if keys == 0 { 0 } else { keys.div_ceil(self.keys_per_bucket).max(self.fewest_buckets).next_power_of_two() }
    }

    /// The buckets of a table that is resized for this many keys.
    pub(crate) fn buckets_resized_for(&self, keys: u64) -> u64 {
        (self.buckets_per_32_keys * keys).div_ceil(32).max(self.fewest_buckets).next_power_of_two()
    }
}

/// What `activerehashing` may spend in a tick.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CronRehash {
    /// One table, until the millisecond clock has moved on by two.
    OneTable,
    Shared(Nanos),
    /// This percentage of the tick, shared by all tables.
    SharedPercent(u64),
}

/// How a key and its value are allocated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyLayout {
    /// An entry, a key string and a value object; a deadline is a second entry.
    Separate,
    /// The same, but the key string lies in its entry.
    InEntry,
    /// The key and the deadline lie in the object, with the value if they fit 64 bytes.
    Embedded,
    /// The same up to 128 bytes, and an embedded value takes the place of its pointer.
    Packed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Standalone,
    Cluster,
}

/// How a node of a cluster finds the keys of a hash slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ClusterLayout {
    /// A radix tree of every name, led by its slot.
    RadixTree,
    /// Two more pointers in each entry of the main table chain a slot's keys.
    EntryLinks,
    /// Each slot that has keys has its own main and expires table.
    TablesPerSlot(SlotHeaders),
}

/// What a slot's table takes beside its buckets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct SlotHeaders {
    pub main: Bytes,
    pub expires: Bytes,
}

/// How hashes, sets, sorted sets and lists are allocated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CollectionLayout {
    /// Small hashes and sorted sets are packed; a set of strings is always a table, and a list always has nodes.
    Ziplists,
    /// Small sets and lists are packed too, and a set's table has entries only where members collide.
    Listpacks,
    /// No table has an entry for each element: a field lies with its value, and a member in its skip-list node.
    Inline,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct CommandRules {
    /// It has the commands and options of this release.
    pub release: Release,
    /// EXEC fails if a watched key has gone stale, even if nothing has deleted it yet.
    pub watch_sees_stale: bool,
    /// A TTL reaches the replica as a span, so its deadline there is later by the delay.
    pub replicates_relative_ttl: bool,
    /// GETEX refuses a bad time even if the key is missing.
    pub getex_checks_time_first: bool,
    pub past_deadline: PastDeadline,
}

/// What a command does with a deadline that has already come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PastDeadline {
    /// EXPIRE deletes the key as DEL would; SET stores it, stale.
    SetStores,
    /// Both delete it as DEL would, and SET counts in `expired_keys`.
    SetCounts,
    /// Both expire it, with the event and the count.
    Expires,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct SettingRules {
    pub has_effort: bool,
    pub has_dynamic_hz: bool,
    pub has_eviction_tenacity: bool,
    pub lazyfree_by_default: bool,
    /// The fast cycle's trigger compares the stale estimate with its threshold in the same unit.
    pub fast_trigger_works: bool,
    pub has_lrm: bool,
    /// Cluster mode sets `databases` to 1. Before, the others exist, and cannot be used.
    pub cluster_has_one_database: bool,
}

/// Whether keys that hold a small number point to one object, or each have their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SmallIntegers {
    Shared,
    Own,
}
