//! The shape of one of the server's hash tables: its size, when it resizes, and how far a rehash has got.
//!
//! In a miniature each key stands for several. The table then has the real server's size, so that it doubles when that would,
//! and its bytes and the buckets that are walked are that many times fewer.

use super::spare_entries::SpareEntries;
use crate::model::{Clock, Cost, ResizeRules, TableLayout, TableRules};
use crate::units::{Bytes, Nanos, Scale};

/// Empty buckets that one step passes before it gives up.
const EMPTIES_PER_STEP: f64 = 10.0;

/// What decides whether a table may resize just now.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Resizing {
    pub rules: TableRules,
    /// A fork child lives, so moving memory would copy pages.
    pub forked: bool,
    /// What is left under maxmemory, if that is set.
    pub headroom: Option<Bytes>,
    /// How many of the real table's keys each stands for.
    pub scale: Scale,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Table {
    keys: u64,
    /// Of the newer array. Zero before the first key.
    buckets: u64,
    /// The keys that fill that array.
    capacity: u64,
    /// The logarithm of the real table's capacity.
    capacity_bits: u32,
    /// The logarithm of the scale, to the nearest.
    scale_bits: u32,
    rehash: Option<Rehash>,
    spare_entries: SpareEntries,
    /// A scan step is under way, which suspends rehashing.
    pub scanning: bool,
}

/// What a table adds to a sum of tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Size {
    pub keys: u64,
    pub buckets: u64,
    pub old_buckets: u64,
    capacity: u64,
}

/// Progress as expected values: which bucket a key lies in does not matter, only how many are left.
#[derive(Debug, Clone, Copy)]
struct Rehash {
    old_buckets: u64,
    buckets_left: f64,
    keys_left: f64,
    /// The buckets and keys that a step passes, and for how many more steps that estimate will do.
    stride: (f64, f64),
    stride_uses: u32,
}

impl Table {
    /// The table that this many inserts leave, once it has been rehashed.
    pub(super) fn holding(keys: u64, resizing: &Resizing) -> Self {
        let mut table = Self { keys, ..Self::default() };
        table.allocate(resizing.rules.resize.buckets_holding(keys * resizing.scale.factor()), resizing);
        table
    }

    #[inline]
    pub(crate) fn keys(&self) -> u64 {
        self.keys
    }

    /// Of both arrays, during a rehash.
    #[inline]
    pub(crate) fn buckets(&self) -> u64 {
        (self.buckets + self.rehash.as_ref().map_or(0, |rehash| rehash.old_buckets)) >> self.scale_bits
    }

    #[inline]
    pub(super) fn is_rehashing(&self) -> bool {
        self.rehash.is_some()
    }

    /// Under 1% full, which the real cycle finds too costly to sample until it has shrunk.
    #[inline]
    pub(super) fn is_sparse(&self) -> bool {
        self.keys * 100 < self.buckets()
    }

    #[inline]
    pub(super) fn size(&self) -> Size {
        let old_buckets = self.rehash.as_ref().map_or(0, |rehash| rehash.old_buckets);
        Size { keys: self.keys, buckets: self.buckets, old_buckets, capacity: self.capacity }
    }

    /// In a table that stands for the sum of several, follows a change of one of them.
    #[inline]
    pub(super) fn exchange(&mut self, before: Size, after: Size, scale: Scale) {
        self.keys = self.keys + after.keys - before.keys;
        self.buckets = self.buckets + after.buckets - before.buckets;
        self.capacity = self.capacity + after.capacity - before.capacity;
        self.capacity_bits = bits_of(self.capacity * scale.factor());
    }

    /// The logarithm of the newer array's size.
    #[inline]
    pub(super) fn bits(&self) -> u32 {
        self.walked_bits(self.buckets)
    }

    #[inline]
    fn walked_bits(&self, buckets: u64) -> u32 {
        (buckets >> self.scale_bits | 1).ilog2()
    }

    /// The older array's logarithm, and how many of its buckets have been moved.
    #[inline]
    pub(super) fn moving(&self) -> Option<(u32, u64)> {
        self.rehash.map(|rehash| {
            (
                self.walked_bits(rehash.old_buckets),
                rehash.old_buckets.saturating_sub(rehash.buckets_left as u64) >> self.scale_bits,
            )
        })
    }

    /// A scan step covers one bucket of the smaller array.
    #[inline]
    pub(super) fn scan_bits(&self) -> u32 {
        self.rehash.map_or(self.bits(), |rehash| self.bits().min(self.walked_bits(rehash.old_buckets)))
    }

    #[inline]
    pub(super) fn capacity_bits(&self) -> u32 {
        self.capacity_bits
    }

    #[inline(always)]
    pub(super) fn bytes(&self, resizing: &Resizing) -> Bytes {
        // Eviction asks after every change, so the usual case takes no floats.
        if resizing.rules.layout == TableLayout::Entries && !self.is_rehashing() {
            shrunk(TableLayout::Entries.array_bytes(self.buckets, 0.0, 1.0), resizing)
        } else {
            self.bytes_by_fill(resizing)
        }
    }

    #[inline(never)]
    fn bytes_by_fill(&self, resizing: &Resizing) -> Bytes {
        let old_keys = self.rehash.as_ref().map_or(0.0, |rehash| rehash.keys_left);
        let keys = ((self.keys * resizing.scale.factor()) as f64 - old_keys).max(0.0);
        let new_array = resizing.rules.layout.array_bytes(self.buckets, keys, self.buckets as f64);
        self.old_array_bytes(resizing) + shrunk(self.spare_entries.bytes() + new_array, resizing)
    }

    #[inline]
    pub(super) fn old_array_bytes(&self, resizing: &Resizing) -> Bytes {
        let Some(rehash) = &self.rehash else { return Bytes(0) };
        shrunk(resizing.rules.layout.array_bytes(rehash.old_buckets, rehash.keys_left, rehash.buckets_left), resizing)
    }

    #[inline]
    pub(crate) fn look_up(&mut self, resizing: &Resizing, clock: &mut Clock) {
        if self.is_rehashing() && (!resizing.forked || resizing.rules.resize.with_fork.lookups_rehash) {
            self.step(resizing, clock);
        }
    }

    /// Says whether its arrays may have changed, as [`Self::remove`] does.
    #[inline]
    pub(super) fn insert(&mut self, resizing: &Resizing, clock: &mut Clock) -> bool {
        let (is_rehashing, is_full) = (self.is_rehashing(), self.keys >= self.capacity);
        if is_rehashing {
            self.step(resizing, clock);
        } else if is_full {
            self.grow(resizing);
        }
        self.keys += 1;
        is_rehashing || is_full
    }

    #[inline]
    pub(super) fn remove(&mut self, resizing: &Resizing, clock: &mut Clock) -> bool {
        let is_rehashing = self.is_rehashing();
        if let Some(rehash) = &mut self.rehash {
            rehash.keys_left -= rehash.keys_left / self.keys as f64;
            self.step(resizing, clock);
        }
        self.keys -= 1;
        self.spare_entries.removals += 1;
        let may_shrink = self.may_be_sparse() && resizing.rules.resize.deletes_shrink;
        if may_shrink {
            self.shrink(resizing);
        }
        is_rehashing || may_shrink
    }

    /// Cron's check.
    #[inline]
    pub(super) fn check_size(&mut self, resizing: &Resizing) {
        if resizing.rules.layout == TableLayout::SparseEntries && self.spare_entries.removals > 0 {
            self.spare_entries.update(self.keys, self.buckets, resizing.scale);
        }
        self.resize_if_needed(resizing);
    }

    #[inline]
    pub(super) fn resize_if_needed(&mut self, resizing: &Resizing) {
        if self.may_be_sparse() {
            self.shrink(resizing);
        } else if self.keys >= self.capacity.max(1) && resizing.rules.resize.cron_grows && !self.is_rehashing() {
            self.grow(resizing);
        }
    }

    /// No version shrinks a fuller table, or one of the smallest size.
    #[inline]
    fn may_be_sparse(&self) -> bool {
        self.keys * 7 < self.capacity && self.capacity > 7
    }

    #[cold]
    fn grow(&mut self, resizing: &Resizing) {
        let (rules, keys) = (&resizing.rules, self.keys);
        if resizing.forked && keys < rules.resize.with_fork.grows_at_multiple * self.capacity {
            return;
        }
        let real_keys = keys * resizing.scale.factor();
        let buckets = rules.resize.buckets_resized_for(if rules.resize.grows_to_twice_the_keys {
            2 * real_keys
        } else {
            real_keys + 1
        });
        let needed = shrunk(rules.layout.array_bytes(buckets, 0.0, 1.0), resizing);
        let vetoed = rules.growth_heeds_maxmemory && resizing.headroom.is_some_and(|headroom| needed > headroom);
        if !vetoed || keys * 1000 > self.capacity * 1618 || keys == 0 {
            self.resize(buckets, resizing);
        }
    }

    #[cold]
    fn shrink(&mut self, resizing: &Resizing) {
        let rules = &resizing.rules.resize;
        let fill = if resizing.forked { rules.with_fork.shrinks_at } else { Some(rules.shrinks_at) };
        if fill.is_some_and(|fill| fill.holds(self.keys, self.capacity)) && !self.is_rehashing() {
            self.resize(rules.buckets_resized_for(self.keys * resizing.scale.factor()), resizing);
        }
    }

    fn resize(&mut self, buckets: u64, resizing: &Resizing) {
        let old_buckets = self.buckets;
        self.allocate(buckets, resizing);
        self.spare_entries = SpareEntries::default();
        if self.keys > 0 && self.buckets != old_buckets {
            let (buckets_left, keys_left) = (old_buckets as f64, self.keys as f64 * resizing.scale.as_f64());
            self.rehash = Some(Rehash { old_buckets, buckets_left, keys_left, stride: (0.0, 0.0), stride_uses: 0 });
        }
    }

    fn allocate(&mut self, buckets: u64, resizing: &Resizing) {
        let (capacity, scale) = (buckets * resizing.rules.resize.keys_per_bucket, resizing.scale.factor());
        (self.buckets, self.capacity) = (buckets, capacity.div_ceil(scale));
        (self.capacity_bits, self.scale_bits) = (bits_of(capacity), (2 * scale * scale).ilog2() / 2);
    }

    /// The share of a rehash that one operation does.
    fn step(&mut self, resizing: &Resizing, clock: &mut Clock) {
        let Some(rehash) = &mut self.rehash else { return };
        if self.scanning || resizing.forked && fork_pauses(&resizing.rules.resize, rehash.old_buckets, self.buckets) {
            return;
        }
        if rehash.stride_uses == 0 {
            rehash.stride = rehash.estimate_stride(&resizing.rules, self.buckets);
            rehash.stride_uses = (rehash.keys_left / 256.0 / resizing.scale.as_f64()) as u32 + 1;
        }
        rehash.stride_uses -= 1;
        let (buckets, keys) = rehash.stride;
        self.advance(buckets, keys, resizing.scale.as_f64(), clock);
    }

    /// Cron's share.
    pub(super) fn rehash_until(&mut self, until: Nanos, resizing: &Resizing, clock: &mut Clock) {
        let Some(Rehash { buckets_left, keys_left, .. }) = self.rehash else { return };
        let scale = resizing.scale.as_f64();
        let (buckets_left, keys_left) = (buckets_left / scale, keys_left / scale);
        let (needed, allowed) = (moving_time(buckets_left, keys_left, clock), until.saturating_sub(clock.now));
        let share = if needed <= allowed { 1.0 } else { allowed.0 as f64 / needed.0 as f64 };
        self.advance(buckets_left * share, keys_left * share, scale, clock);
    }

    fn advance(&mut self, buckets: f64, keys: f64, scale: f64, clock: &mut Clock) {
        let Some(rehash) = &mut self.rehash else { return };
        clock.spend(moving_time(buckets, keys, clock));
        rehash.buckets_left -= buckets * scale;
        rehash.keys_left -= keys * scale;
        if rehash.keys_left < 0.5 || rehash.buckets_left < 0.5 {
            self.rehash = None;
        }
    }
}

impl Rehash {
    /// Keys fall into the buckets that are left by a Poisson law.
    fn estimate_stride(&self, rules: &TableRules, new_buckets: u64) -> (f64, f64) {
        let fill = (self.keys_left / self.buckets_left).max(1e-12);
        let occupied = -libm::expm1(-fill);
        let one_at_a_time = rules.resize.growth_steps_by_bucket && new_buckets > self.old_buckets;
        let buckets = if one_at_a_time { 1.0 } else { -libm::expm1(-EMPTIES_PER_STEP * fill) / occupied };
        let own = if rules.moves_own_bucket { occupied * self.buckets_left / self.old_buckets as f64 } else { 0.0 };
        ((1.0 - own) * buckets, (1.0 - own) * buckets * fill + own * fill / occupied)
    }
}

fn bits_of(capacity: u64) -> u32 {
    (2 * capacity.max(1) - 1).ilog2()
}

#[inline]
fn shrunk(bytes: Bytes, resizing: &Resizing) -> Bytes {
    if resizing.scale.is_exact() { bytes } else { Bytes(bytes.0 / resizing.scale.factor()) }
}

fn fork_pauses(rules: &ResizeRules, old: u64, new: u64) -> bool {
    let (growing, shrinking) = rules.with_fork.rehashes_from;
    new < old * growing && old < new * shrinking
}

fn moving_time(buckets: f64, keys: f64, clock: &Clock) -> Nanos {
    Nanos((buckets * clock.costs[Cost::RehashBucket].0 as f64 + keys * clock.costs[Cost::RehashKey].0 as f64) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    fn rules(model: &str, forked: bool) -> (Resizing, Clock) {
        let (model, _) = Model::nearest(model).unwrap();
        (Resizing { rules: model.table, forked, headroom: None, scale: Scale::EXACT }, Clock::new(model.costs))
    }

    /// Inserts until a rehash starts, and gives the number of keys before that insert.
    fn keys_at_growth(resizing: &Resizing, clock: &mut Clock) -> u64 {
        let mut table = Table::holding(1000, resizing);
        while !table.is_rehashing() {
            table.insert(resizing, clock);
        }
        table.keys() - 1
    }

    #[test]
    fn each_version_grows_at_its_own_fill() {
        for (model, forked, keys) in [
            ("7.2", false, 1024),
            ("7.2", true, 6144),
            ("7.4", true, 4096),
            ("valkey-9.1", false, 1792),
            ("valkey-9.1", true, 8960),
        ] {
            let (resizing, mut clock) = rules(model, forked);
            assert_eq!(keys_at_growth(&resizing, &mut clock), keys, "{model}");
        }
    }

    #[test]
    fn a_miniature_doubles_when_the_real_table_would_and_has_its_share_of_the_bytes() {
        let (exact, mut clock) = rules("7.2", false);
        let miniature = Resizing { scale: Scale::new(100), ..exact };
        assert_eq!(keys_at_growth(&miniature, &mut clock), 131_072u64.div_ceil(100));
        let (small, real) = (Table::holding(1000, &miniature), Table::holding(100_000, &exact));
        assert_eq!((small.bytes(&miniature).0, small.capacity_bits()), (real.bytes(&exact).0 / 100, 17));
    }

    #[test]
    fn maxmemory_puts_growth_off_from_6_2() {
        for (model, keys) in [("5.0", 1024), ("6.2", 1657)] {
            let (resizing, mut clock) = rules(model, false);
            assert_eq!(keys_at_growth(&Resizing { headroom: Some(Bytes(100)), ..resizing }, &mut clock), keys);
        }
    }

    #[test]
    fn deletes_shrink_a_table_from_7_4_and_cron_does_before() {
        for (model, by_delete) in [("7.2", false), ("7.4", true)] {
            let (resizing, mut clock) = rules(model, false);
            let mut table = Table::holding(1024, &resizing);
            (0..924).for_each(|_| _ = table.remove(&resizing, &mut clock));
            assert_eq!(table.is_rehashing(), by_delete);
            table.check_size(&resizing);
            assert_eq!(table.buckets(), 1024 + 128);
            table.rehash_until(Nanos::from_secs(1), &resizing, &mut clock);
            assert_eq!(table.buckets(), 128);
        }
    }
}
