//! Resident memory: where jemalloc puts each key, and which pages that keeps from the system.
//!
//! Resident memory is `used_memory`, which is exact, with the holes in slabs, the freed pages not yet given back, and
//! the allocator's own records. Only the holes depend on where each key lies. They are worked out on a heap that holds
//! one key in eight, in slabs of the true size, and multiplied back.

mod defrag;
mod pages;
mod size_class;
mod slabs;
mod thread_cache;

use foldhash::HashMap;

pub(crate) use defrag::{Defragmented, Defragmenter};

use crate::model::{Allocations, AllocatorRules};
use crate::units::{Bytes, Key, Nanos, Scale};
use pages::Pages;
use size_class::SizeClass;
use slabs::{Region, Slabs};
use thread_cache::ThreadCache;

/// One of the server's keys in this many is placed. A miniature has thinned them already, so it places more of its own.
const KEYS_PER_PLACED: u64 = 8;

/// Where a key's allocations lie, in the order of [`Allocations::sizes`].
type Placement = [Region; Allocations::COUNT];
const NOWHERE: Placement = [Region::NONE; Allocations::COUNT];

/// Whether a write makes the value's allocations anew, or changes them only where their size changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rewrite {
    WholeValue,
    WhereResized,
}

pub(crate) struct Heap {
    seed: u64,
    scale: Scale,
    /// Each placed key stands for so many of the run's, and has a hash of at most `highest_placed`.
    weight: u64,
    highest_placed: u64,
    slabs: Slabs,
    cache: ThreadCache,
    pages: Pages,
    /// Each placed key's index in `placements`. Nothing follows the order of this map.
    indices: HashMap<u64, u32>,
    placements: Vec<Placement>,
    vacant: Vec<u32>,
}

impl Heap {
    /// In a miniature, `scale` shrinks what does not follow the number of keys: the cache, and the time that pages wait.
    pub(crate) fn new(rules: &AllocatorRules, scale: Scale, seed: u64) -> Self {
        let weight = KEYS_PER_PLACED.div_ceil(scale.factor());
        Self {
            weight,
            highest_placed: u64::MAX / weight,
            seed,
            scale,
            slabs: Slabs::new(),
            cache: ThreadCache::new(rules.thread_cache, weight * scale.factor(), seed),
            pages: Pages::new(scale),
            indices: HashMap::default(),
            placements: Vec::new(),
            vacant: Vec::new(),
        }
    }

    /// The key's name in this heap, if it is one of those that are placed.
    #[inline]
    pub(crate) fn placed(&self, key: Key) -> Option<PlacedKey> {
        // Multiplying by the golden ratio picks evenly among consecutive ids.
        let hash = (key.id.0 ^ u64::from(key.db.0) << 48).wrapping_add(self.seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash <= self.highest_placed).then_some(PlacedKey(hash))
    }

    /// Makes a key, or changes its allocations. As in the server, the new are made before the old are freed.
    pub(crate) fn write(&mut self, key: PlacedKey, allocations: &Allocations, rewrite: Rewrite) {
        let index = *self.indices.entry(key.0).or_insert_with(|| {
            self.vacant.pop().unwrap_or_else(|| {
                self.placements.push(NOWHERE);
                self.placements.len() as u32 - 1
            })
        });
        let mut outgoing = NOWHERE;
        for (part, size) in allocations.sizes().into_iter().enumerate() {
            let (class, old) = (SizeClass::in_slabs(size), self.placements[index as usize][part]);
            if class != old.class() || rewrite == Rewrite::WholeValue && Allocations::OF_VALUE.contains(&part) {
                outgoing[part] = old;
                self.placements[index as usize][part] = class.map_or(Region::NONE, |class| self.allocate(class));
            }
        }
        self.free(outgoing);
    }

    pub(crate) fn remove(&mut self, key: PlacedKey) {
        if let Some(index) = self.indices.remove(&key.0) {
            let placement = std::mem::replace(&mut self.placements[index as usize], NOWHERE);
            self.vacant.push(index);
            self.free(placement);
        }
    }

    /// Counts bytes that were allocated or freed for something other than a key. They drive the cache's clean-up.
    pub(crate) fn count_passing(&mut self, bytes: Bytes) {
        self.cache.count_traffic(bytes, &mut self.slabs);
    }

    /// Notes which pages are in use, and gives back those that have waited long enough. Cron calls it.
    pub(crate) fn update_pages(&mut self, now: Nanos, used_memory: Bytes) {
        let handled = self.slabs.regions_handled * self.weight;
        if self.pages.is_due(now, handled) {
            self.pages.update(now, used_memory + self.unused_in_slabs(), self.slabs.count() * self.weight, handled);
        }
    }

    /// What the server's resident memory is above an empty server's.
    pub(crate) fn resident(&self, now: Nanos, used_memory: Bytes) -> Bytes {
        self.pages.resident(now, used_memory + self.unused_in_slabs(), self.slabs.count() * self.weight)
    }

    /// The same once every freed page has gone back.
    pub(crate) fn lasting(&self, used_memory: Bytes) -> Bytes {
        let in_use = used_memory + self.unused_in_slabs();
        in_use + self.pages.records_for(in_use, self.slabs.count() * self.weight)
    }

    /// The free regions of slabs. The allocator counts those in the cache as in use.
    fn holes(&self) -> Bytes {
        self.slabs.holes() * self.weight
    }

    fn unused_in_slabs(&self) -> Bytes {
        self.holes() + self.cache.bytes() * self.weight
    }

    #[inline]
    fn allocate(&mut self, class: SizeClass) -> Region {
        self.count_passing(class.size() * self.weight);
        self.cache.take(class).unwrap_or_else(|| self.slabs.allocate(class))
    }

    #[inline]
    fn free(&mut self, placement: Placement) {
        for region in placement {
            if let Some(class) = region.class() {
                self.cache.put(class, region, &mut self.slabs);
                self.count_passing(class.size() * self.weight);
            }
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct PlacedKey(u64);

#[cfg(test)]
mod tests;
