//! What a cause can state. `report/words/` has a sentence for each.

use super::signs::{BufferKind, BurstTime, CycleState, Held, Lifespan, Tally, Waits};
use crate::analysis::Evicts;
use crate::metrics::Doubt;

/// Sizes are in bytes, waits in microseconds, and other times in seconds.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Fact {
    Holds(Holder, Held),
    /// The least and the most, where sizes are a guess.
    MayHold(f64, f64),
    /// The cause's family has this share of the stale bytes.
    StaleShare(f64, Option<CycleState>),
    StaleReads(f64),
    /// Their number, and their share of the fields with a deadline.
    StaleFields(f64, Option<f64>),
    /// With the number of keys, if that is known.
    Burst(BurstTime, Option<f64>),
    Waits(Waits),
    SlowToFree(f64),
    /// So many keys were evicted for a table that grew.
    TableGrew(f64),
    Evicts {
        tally: Tally,
        limit: Option<f64>,
    },
    Lasts(Lifespan),
    /// How much more memory would keep each key for its whole TTL.
    Lacks(f64),
    IsPast {
        has_room: bool,
    },
    /// This share of reads.
    Hits(f64),
    Refuses {
        tally: Option<Tally>,
        limit: Option<f64>,
        evicts: Evicts,
    },
    Grows {
        holder: Holder,
        bytes_a_second: Option<f64>,
        keys: Option<Tally>,
    },
    Filled(Holder, f64),
    /// The growth is known by the keys' ages, which span so long.
    ByAges(f64),
    /// So many bytes a second, beside the prefix that grows fastest.
    OthersGrow(f64),
    /// A history shows it, over so long.
    ByHistory(f64),
    /// The last look of a watch found the cause, by figures that its history does not keep.
    InLastLook,
    AlwaysRenewed,
    /// Memory does, at so many bytes.
    Settles {
        at: f64,
        after: f64,
        ttl: Option<f64>,
    },
    FullIn(f64),
    /// Beside `used_memory`.
    LuaHolds(f64),
    EventsLate {
        lag: f64,
        waiting: f64,
    },
    Resident {
        bytes: f64,
        used: f64,
    },
    Holes(f64),
    GivenUp {
        after: f64,
        is_paused: bool,
    },
    Queues {
        p99: f64,
        is_paused: bool,
    },
    Doubt(Doubt),
}

/// What holds memory.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    StaleKeys,
    StaleKeysBesideStorm,
    SpareTables,
    KeysWithNoTtl,
    KeysWithTtl,
    AllKeys,
    /// Their number stays.
    SameKeys,
    CollectionsWithNoTtl,
    Collections,
    LargeKeys {
        keys: f64,
        each: f64,
    },
    /// With their number, if that is known.
    Scripts(Option<f64>),
    /// The keys of the fact before.
    TheSame,
    Buffers(BufferKind),
}
