//! Slabs: runs of pages, each cut into regions of one size class. A slab is given up only when all its regions are free.
//!
//! A slab's number stands for its address. Which of its regions are in use makes no difference, so only their count is kept.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use super::size_class::SizeClass;
use crate::model::DefragRules;
use crate::units::Bytes;

const SLAB_BITS: u32 = 26;

/// A size class and one of its slabs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Region(u32);

impl Region {
    /// No allocation, or one with pages of its own.
    pub(super) const NONE: Self = Self(u32::MAX);

    #[inline]
    pub(super) fn class(self) -> Option<SizeClass> {
        (self != Self::NONE).then_some(SizeClass((self.0 >> SLAB_BITS) as u8))
    }

    #[inline]
    fn slab(self) -> u32 {
        self.0 & ((1 << SLAB_BITS) - 1)
    }
}

/// The slabs of one class.
struct Bin {
    regions_per_slab: u16,
    /// By slab: its regions in use.
    used: Vec<u16>,
    /// The slab that is being filled. It has room.
    current: Option<u32>,
    /// The others that have room, and their regions in use.
    partly_used: BTreeSet<u32>,
    used_in_partly_used: u64,
    given_up: BinaryHeap<Reverse<u32>>,
}

impl Bin {
    #[inline]
    fn allocate(&mut self) -> u32 {
        let slab = self.current.unwrap_or_else(|| self.next_slab());
        self.used[slab as usize] += 1;
        self.current = (self.used[slab as usize] < self.regions_per_slab).then_some(slab);
        slab
    }

    /// The oldest slab with room, not the fullest. Only when none has room is another made.
    fn next_slab(&mut self) -> u32 {
        if let Some(slab) = self.partly_used.pop_first() {
            self.used_in_partly_used -= u64::from(self.used[slab as usize]);
            return slab;
        }
        self.given_up.pop().map(|Reverse(slab)| slab).unwrap_or_else(|| {
            assert!(self.used.len() >> SLAB_BITS == 0, "no run that fits in memory has this many slabs");
            self.used.push(0);
            self.used.len() as u32 - 1
        })
    }

    #[inline]
    fn free(&mut self, slab: u32) {
        let was_full = self.used[slab as usize] == self.regions_per_slab;
        self.used[slab as usize] -= 1;
        let is_listed = !was_full && self.current != Some(slab);
        self.used_in_partly_used -= u64::from(is_listed);
        if self.used[slab as usize] == 0 {
            self.current = self.current.filter(|&current| current != slab);
            self.partly_used.remove(&slab);
            self.given_up.push(Reverse(slab));
        } else if was_full {
            // It takes over as the current slab if it is the older.
            let set_aside = match &mut self.current {
                Some(current) if slab < *current => std::mem::replace(current, slab),
                _ => slab,
            };
            self.partly_used.insert(set_aside);
            self.used_in_partly_used += u64::from(self.used[set_aside as usize]);
        }
    }
}

pub(super) struct Slabs {
    bins: Vec<Bin>,
    /// Allocated and freed, so far.
    pub regions_handled: u64,
}

impl Slabs {
    pub(super) fn new() -> Self {
        let bin = |class: SizeClass| Bin {
            regions_per_slab: class.regions_per_slab(),
            used: Vec::new(),
            current: None,
            partly_used: BTreeSet::new(),
            used_in_partly_used: 0,
            given_up: BinaryHeap::new(),
        };
        Self { bins: SizeClass::all().map(bin).collect(), regions_handled: 0 }
    }

    #[inline]
    pub(super) fn allocate(&mut self, class: SizeClass) -> Region {
        self.regions_handled += 1;
        Region(u32::from(class.0) << SLAB_BITS | self.bins[class.index()].allocate())
    }

    #[inline]
    pub(super) fn free(&mut self, class: SizeClass, region: Region) {
        self.regions_handled += 1;
        self.bins[class.index()].free(region.slab());
    }

    pub(super) fn count(&self) -> u64 {
        self.bins.iter().map(|bin| (bin.used.len() - bin.given_up.len()) as u64).sum()
    }

    /// The free regions of all but the current slabs. A heap of any size has only one of those for each class, so they
    /// must not be multiplied with the rest.
    pub(super) fn holes(&self) -> Bytes {
        let free = |bin: &Bin| bin.partly_used.len() as u64 * u64::from(bin.regions_per_slab) - bin.used_in_partly_used;
        SizeClass::all().zip(&self.bins).map(|(class, bin)| class.size() * free(bin)).sum()
    }

    /// Whether the region's slab is at most an eighth fuller than the mean of its class's partly used slabs.
    pub(super) fn is_worth_moving(&self, class: SizeClass, region: Region, rules: &DefragRules) -> bool {
        let bin = &self.bins[class.index()];
        let used = bin.used[region.slab() as usize];
        if used == bin.regions_per_slab || bin.current == Some(region.slab()) {
            return false;
        }
        rules.empties_sparse_slabs && used * 8 < bin.regions_per_slab
            || u64::from(used) * bin.partly_used.len() as u64 <= bin.used_in_partly_used * 9 / 8
    }
}
