//! What each step of the server costs. These are the only fitted numbers in the model.

use std::ops::Index;

use crate::units::{Bytes, Nanos};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cost {
    /// Reading, running and answering one command.
    Command,
    /// One turn of the event loop: its system calls.
    Turn,
    /// Looking at one key's deadline, or at one candidate for eviction, in a table of two million small keys.
    SampleKey,
    /// The same in a table of 65,536 buckets or fewer, which stays in the processor's caches.
    SampleKeyCached,
    /// Added for each of the first keys that a cycle samples, as far as the caches have gone cold: see [`ColdStart`].
    SampleKeyCold,
    /// A cursor step or a random draw that finds no key. It takes half as long in a table that stays in the caches.
    EmptyBucket,
    /// Unlinking and freeing a small key in a table of half a million to two million: see [`WorkingSet`].
    FreeKey,
    /// The same in a table of 65,536 buckets or fewer, which stays in the processor's cache.
    FreeKeyCached,
    /// Added for each key that a cycle frees, as far as the caches have gone cold.
    FreeKeyAfterSleep,
    /// Each KiB of a freed string or compact collection.
    FreeKib,
    /// Each separately allocated element of a freed collection.
    FreeElement,
    /// Writing a hash back, and filing it under its next deadline, after a cycle has taken fields from it.
    RefileHash,
    /// Passing a value to the background thread.
    LazyfreeHandoff,
    /// Moving one key to a table's new array.
    RehashKey,
    /// Passing one bucket of the old array.
    RehashBucket,
    /// Checking and returning one key of a SCAN.
    ScanKey,
    /// Following one pointer of a strategy's index.
    IndexStep,
    /// Passing one node of the event loop's timer list.
    TimerNode,
    /// Asking, for each allocation of one key, whether `activedefrag` should move it.
    DefragKey,
    /// Moving one allocation.
    DefragMove,
}

impl Cost {
    /// Each cost under its name in `[costs]`.
    pub(crate) const NAMED: [(&str, Self); 20] = [
        ("command", Self::Command),
        ("turn", Self::Turn),
        ("sample-key", Self::SampleKey),
        ("sample-key-cached", Self::SampleKeyCached),
        ("sample-key-cold", Self::SampleKeyCold),
        ("empty-bucket", Self::EmptyBucket),
        ("free-key", Self::FreeKey),
        ("free-key-cached", Self::FreeKeyCached),
        ("free-key-after-sleep", Self::FreeKeyAfterSleep),
        ("free-kib", Self::FreeKib),
        ("free-element", Self::FreeElement),
        ("refile-hash", Self::RefileHash),
        ("lazyfree-handoff", Self::LazyfreeHandoff),
        ("rehash-key", Self::RehashKey),
        ("rehash-bucket", Self::RehashBucket),
        ("scan-key", Self::ScanKey),
        ("index-step", Self::IndexStep),
        ("timer-node", Self::TimerNode),
        ("defrag-key", Self::DefragKey),
        ("defrag-move", Self::DefragMove),
    ];
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Costs {
    steps: [Nanos; Cost::NAMED.len()],
    /// Each cycle runs up to this share faster or slower. Without it, results jump where a block of loops just fits a budget.
    pub spread: f64,
}

/// In nanoseconds.
pub(super) struct VersionCosts {
    pub sample_key: u64,
    pub free_key: u64,
    pub free_key_after_sleep: u64,
    pub rehash_key: u64,
}

/// How much memory a table's keys lie in, which decides how often a step misses the processor's caches and its TLB.
///
/// It is the logarithm of the number of small keys that would fill as much, in [`Self::STEPS`] to a doubling.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct WorkingSet(u32);

impl WorkingSet {
    const STEPS: u32 = 4;
    /// A key with a value of 100 bytes, as the costs were measured on.
    const SMALL_KEY: Bytes = Bytes(210);
    /// Freeing a larger key touches no more than a page of it.
    pub(crate) const MOST_TOUCHED: Bytes = Bytes(4096);
    const CACHED: Self = Self::of_table(16);
    /// Beyond this the page tables outgrow the caches too.
    const LARGE: Self = Self::of_table(21);
    /// So many doublings from there add one [`Cost::FreeKey`].
    const DOUBLINGS_A_FREE: u32 = 3;
    /// By then every walk of the page tables misses.
    const MOST_BEYOND: u32 = 2 * Self::STEPS;

    /// Of small keys in a table of 2^`bits` buckets.
    pub(crate) const fn of_table(bits: u32) -> Self {
        Self(bits * Self::STEPS)
    }

    /// Of keys whose freeing would touch this much in all.
    #[inline]
    pub(crate) fn of_bytes(touched: Bytes) -> Self {
        let small_keys = (touched.0 / Self::SMALL_KEY.0).clamp(1, u32::MAX.into());
        Self(u128::from(small_keys).pow(Self::STEPS).ilog2())
    }

    /// Of the keys of one table, which lie among all those of the server. Its buckets alone can outgrow the caches.
    pub(super) fn of_table_within(self, bits: u32) -> Self {
        let (table, a_page_each) = (Self::of_table(bits), Self::of_bytes(Self::MOST_TOUCHED));
        Self(self.0.clamp(table.0.min(Self::LARGE.0), table.0 + a_page_each.0))
    }
}

/// What a cycle pays for the time since the one before it, in which the processor's caches fill with other things.
///
/// The short cycles of a steady server are cold throughout. In a storm they follow each other closely, and stay warm.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct ColdStart {
    /// So many more of its samples cost [`Cost::SampleKeyCold`].
    keys: u64,
    pub for_each_free: Nanos,
}

impl ColdStart {
    /// The caches are half cold after this long.
    const HALF_COLD: Nanos = Nanos::from_millis(10);
    /// Wholly cold ones are warm again after this many samples.
    const MOST_KEYS: u64 = 256;

    /// How many of these `sampled` keys were cold.
    #[inline]
    pub(crate) fn take_keys(&mut self, sampled: u64) -> u64 {
        let cold = self.keys.min(sampled);
        self.keys -= cold;
        cold
    }
}

impl Costs {
    /// Nothing takes any time.
    pub(crate) const FREE: Self = Self { steps: [Nanos::ZERO; Cost::NAMED.len()], spread: 0.0 };

    /// A version's own costs, with those that differ little between versions. `docs/model.md` says where each is from.
    pub(super) const fn measured(own: VersionCosts) -> Self {
        Self { spread: 0.25, ..Self::FREE }
            .with(Cost::Command, 1100)
            .with(Cost::Turn, 25_000)
            .with(Cost::SampleKey, own.sample_key)
            .with(Cost::SampleKeyCached, own.sample_key * 2 / 5)
            .with(Cost::SampleKeyCold, own.sample_key / 2)
            .with(Cost::EmptyBucket, 120)
            .with(Cost::FreeKey, own.free_key)
            .with(Cost::FreeKeyCached, own.free_key * 3 / 5)
            .with(Cost::FreeKeyAfterSleep, own.free_key_after_sleep)
            .with(Cost::FreeKib, 30)
            .with(Cost::FreeElement, 200)
            .with(Cost::RefileHash, 1250)
            .with(Cost::LazyfreeHandoff, 2000)
            .with(Cost::RehashKey, own.rehash_key)
            .with(Cost::RehashBucket, 2)
            .with(Cost::ScanKey, 650)
            .with(Cost::IndexStep, 60)
            .with(Cost::TimerNode, 5)
            .with(Cost::DefragKey, 900)
            .with(Cost::DefragMove, 650)
    }

    pub(crate) const fn with(mut self, cost: Cost, nanos: u64) -> Self {
        self.steps[cost as usize] = Nanos(nanos);
        self
    }

    #[inline]
    pub(crate) fn cold_start(&self, since_last_cycle: Nanos) -> ColdStart {
        let keys = ColdStart::MOST_KEYS
            - ColdStart::MOST_KEYS * ColdStart::HALF_COLD.0 / (since_last_cycle + ColdStart::HALF_COLD).0;
        ColdStart { keys, for_each_free: self[Cost::FreeKeyAfterSleep] * keys / ColdStart::MOST_KEYS }
    }

    /// Freeing a key. It touches all of the key's memory, so 2^19 small keys outgrow the caches.
    pub(crate) fn free_key_among(&self, set: WorkingSet) -> Nanos {
        let beyond = set.0.saturating_sub(WorkingSet::LARGE.0).min(WorkingSet::MOST_BEYOND);
        let page_walks =
            self[Cost::FreeKey] * u64::from(beyond) / u64::from(WorkingSet::DOUBLINGS_A_FREE * WorkingSet::STEPS);
        by_working_set(set, self[Cost::FreeKeyCached], (WorkingSet::of_table(19), self[Cost::FreeKey])) + page_walks
    }

    /// Sampling a key. It touches less, so the caches hold more keys.
    pub(crate) fn sample_key_among(&self, set: WorkingSet) -> Nanos {
        by_working_set(set, self[Cost::SampleKeyCached], (WorkingSet::LARGE, self[Cost::SampleKey]))
    }

    /// In a table of 2^`bits` buckets.
    #[inline]
    pub(crate) fn empty_bucket_among(&self, bits: u32) -> Nanos {
        by_working_set(
            WorkingSet::of_table(bits),
            self[Cost::EmptyBucket] / 2,
            (WorkingSet::of_table(19), self[Cost::EmptyBucket]),
        )
    }

    /// Makes `sample-key` the whole cost of a sample, as it is in files from before the other two: there is nothing for
    /// cold caches, and a small table spares it the same share as it spares freeing.
    pub(crate) fn with_one_sampling_cost(self) -> Self {
        let whole = self[Cost::SampleKey].0;
        let cached = (whole * self[Cost::FreeKeyCached].0).checked_div(self[Cost::FreeKey].0).unwrap_or(whole);
        self.with(Cost::SampleKeyCached, cached).with(Cost::SampleKeyCold, 0)
    }
}

/// Between keys that stay in the caches and a `large` working set, a cost follows the logarithm of their memory.
#[inline]
fn by_working_set(set: WorkingSet, cached: Nanos, (WorkingSet(large), dear): (WorkingSet, Nanos)) -> Nanos {
    let (small, steps) = (WorkingSet::CACHED.0, set.0.clamp(WorkingSet::CACHED.0, large));
    (cached * u64::from(large - steps) + dear * u64::from(steps - small)) / u64::from(large - small)
}

impl Index<Cost> for Costs {
    type Output = Nanos;

    #[inline]
    fn index(&self, cost: Cost) -> &Nanos {
        &self.steps[cost as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn caches_go_cold_by_degrees() {
        let costs = Costs::FREE.with(Cost::FreeKeyAfterSleep, 1000);
        let after = |millis| costs.cold_start(Nanos::from_millis(millis));
        assert_eq!([0, 9, 10, 11, 90].map(|millis| after(millis).for_each_free.0), [0, 476, 500, 527, 902]);
        let mut cold = after(10);
        assert_eq!([100, 100, 100].map(|sampled| cold.take_keys(sampled)), [100, 28, 0]);
    }

    #[test]
    fn sampling_and_freeing_get_cheaper_as_a_table_fits_the_cache() {
        let sampling = Costs::FREE.with(Cost::SampleKey, 800);
        let costs = sampling.with(Cost::FreeKey, 1000).with(Cost::FreeKeyCached, 500).with_one_sampling_cost();
        let sets = [2, 16, 18, 21, 22, 30].map(WorkingSet::of_table);
        assert_eq!(sets.map(|set| costs.free_key_among(set).0), [500, 500, 833, 1000, 1333, 1666]);
        assert_eq!(sets.map(|set| costs.sample_key_among(set).0), [400, 400, 560, 800, 800, 800]);
        assert_eq!(sampling.with_one_sampling_cost().sample_key_among(sets[1]), Nanos(800));
    }

    #[test]
    fn large_keys_cost_as_more_small_ones_up_to_a_page_each() {
        let among = |bits, keys: u64, bytes: u64| WorkingSet::of_bytes(Bytes(keys * bytes)).of_table_within(bits);
        let sizes = [0, 100, 210, 420, 1680];
        assert_eq!(sizes.map(|bytes| among(18, 1 << 18, bytes)), [18, 18, 18, 19, 21].map(WorkingSet::of_table));
        assert_eq!(among(10, 1 << 30, 210), among(10, 1 << 10, 4096));
        // A table that has just doubled holds no more than before.
        assert_eq!(among(23, 1 << 22, 210), WorkingSet::of_table(22));
    }
}
