//! The main thread's cache of freed regions. It hands back the latest one first, and each keeps its slab in use.
//!
//! After a mass expiry it holds regions of as many different slabs, so a small cache can keep many megabytes.

use super::size_class::SizeClass;
use super::slabs::{Region, Slabs};
use crate::model::ThreadCacheRules;
use crate::units::Bytes;

const FEWEST_REGIONS: u64 = 20;
/// One class is cleaned up each time that this much has been allocated or freed.
const TRAFFIC_PER_CLEAN_UP: u64 = 64 << 10;
/// The clean-up also takes its turn at the large classes up to 32 KiB.
const CLASSES_CLEANED: usize = SizeClass::COUNT + 5;

struct Stack {
    /// The latest is last.
    regions: Vec<Region>,
    capacity: usize,
    /// The fewest that it has held since its last clean-up: so many were not needed.
    low_water: usize,
}

impl Stack {
    fn return_oldest(&mut self, count: usize, class: SizeClass, slabs: &mut Slabs) {
        self.regions.drain(..count).for_each(|region| slabs.free(class, region));
        self.low_water = self.low_water.min(self.regions.len());
    }
}

pub(super) struct ThreadCache {
    stacks: Vec<Stack>,
    traffic: u64,
    next_cleaned: usize,
}

impl ThreadCache {
    /// For a heap that is `smaller_by` times smaller than the server's. Where the clean-up's round stands at time zero
    /// follows from all that a server has ever done, so the `seed` decides.
    pub(super) fn new(rules: ThreadCacheRules, smaller_by: u64, seed: u64) -> Self {
        let stack = |class: SizeClass| {
            let regions = (u64::from(class.regions_per_slab()) * rules.slabs).clamp(FEWEST_REGIONS, rules.most_regions);
            // With room for two, an overwrite still takes the region that the one before it freed.
            Stack { regions: Vec::new(), capacity: (regions / smaller_by).max(2) as usize, low_water: 0 }
        };
        Self {
            stacks: SizeClass::all().map(stack).collect(),
            traffic: 0,
            next_cleaned: (seed % CLASSES_CLEANED as u64) as usize,
        }
    }

    #[inline]
    pub(super) fn take(&mut self, class: SizeClass) -> Option<Region> {
        let stack = &mut self.stacks[class.index()];
        let region = stack.regions.pop();
        stack.low_water = stack.low_water.min(stack.regions.len());
        region
    }

    #[inline]
    pub(super) fn put(&mut self, class: SizeClass, region: Region, slabs: &mut Slabs) {
        let stack = &mut self.stacks[class.index()];
        if stack.regions.len() == stack.capacity {
            stack.return_oldest(stack.capacity / 2, class, slabs);
        }
        stack.regions.push(region);
    }

    #[inline]
    pub(super) fn count_traffic(&mut self, bytes: Bytes, slabs: &mut Slabs) {
        self.traffic += bytes.0;
        while self.traffic >= TRAFFIC_PER_CLEAN_UP {
            self.traffic -= TRAFFIC_PER_CLEAN_UP;
            self.clean_next(slabs);
        }
    }

    /// Returns three quarters of the regions that were not needed.
    fn clean_next(&mut self, slabs: &mut Slabs) {
        if let Some(stack) = self.stacks.get_mut(self.next_cleaned) {
            stack.return_oldest(stack.low_water - stack.low_water / 4, SizeClass(self.next_cleaned as u8), slabs);
            stack.low_water = stack.regions.len();
        }
        self.next_cleaned = (self.next_cleaned + 1) % CLASSES_CLEANED;
    }

    pub(super) fn bytes(&self) -> Bytes {
        SizeClass::all().zip(&self.stacks).map(|(class, stack)| class.size() * stack.regions.len() as u64).sum()
    }
}
