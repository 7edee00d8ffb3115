//! `activedefrag`: passes over every key that move allocations out of the emptier slabs.

use super::{Heap, KEYS_PER_PLACED, NOWHERE};
use crate::model::{Clock, Cost, DefragRules, DefragSettings};
use crate::units::{Bytes, Nanos};

/// How often the server asks whether to begin, or to work harder.
const CHECK_EVERY: Nanos = Nanos::from_secs(1);

#[derive(Debug, Default)]
pub(crate) struct Defragmenter {
    next_check: Nanos,
    pass: Option<Pass>,
}

#[derive(Debug)]
struct Pass {
    /// Within a pass it may rise, but not fall.
    cpu_percent: u64,
    /// It counts to 2^`bits`.
    cursor: u64,
    bits: u32,
}

impl Pass {
    /// The server goes in the order of hashes, which has nothing to do with where keys lie. So this shuffles the cursor.
    fn next_index(&mut self) -> Option<usize> {
        let mask = (1 << self.bits) - 1;
        let shuffle = |word: u64, _| (word ^ word >> self.bits.div_ceil(2)).wrapping_mul(0xd6e8_feb8_6659_fd93) & mask;
        let index = (self.cursor <= mask).then(|| (0..3).fold(self.cursor, shuffle) as usize);
        self.cursor += 1;
        index
    }
}

impl Defragmenter {
    /// The percentage of the time that the pass under way may take.
    pub(crate) fn cpu_percent(&self) -> Option<u64> {
        self.pass.as_ref().map(|pass| pass.cpu_percent)
    }

    pub(crate) fn check_if_due(&mut self, now: Nanos, heap: &Heap, settings: &DefragSettings, used_memory: Bytes) {
        if now >= self.next_check {
            self.next_check = now + heap.scale.small_time(CHECK_EVERY);
            self.check(heap, settings, used_memory);
        }
    }

    fn check(&mut self, heap: &Heap, settings: &DefragSettings, used_memory: Bytes) {
        let holes = heap.holes();
        let waste_percent = 100.0 * holes.0 as f64 / used_memory.0.max(1) as f64;
        let cpu_percent = settings.cpu_percent(waste_percent);
        match &mut self.pass {
            Some(pass) => pass.cpu_percent = pass.cpu_percent.max(cpu_percent),
            None if settings.is_needed(holes * heap.scale.factor(), waste_percent) => {
                let bits = heap.placements.len().next_power_of_two().ilog2();
                self.pass = Some(Pass { cpu_percent, cursor: 0, bits });
            }
            None => {}
        }
    }

    /// Goes on until the clock has reached `until`, or to the end of the pass. Then another begins at once, if needed.
    pub(crate) fn work(&mut self, until: Nanos, heap: &mut Heap, clock: &mut Clock, server: Defragmented<'_>) {
        while let Some(pass) = self.pass.as_mut().filter(|_| clock.now < until) {
            let Some(index) = pass.next_index() else {
                self.pass = None;
                return self.check(heap, server.settings, server.used_memory);
            };
            if heap.placements.get(index).is_some_and(|placement| *placement != NOWHERE) {
                let moved = heap.move_key(index, server.rules);
                clock.charge(Cost::DefragKey, KEYS_PER_PLACED);
                clock.charge(Cost::DefragMove, KEYS_PER_PLACED * moved);
            }
        }
    }
}

/// What a pass needs to know of its server.
#[derive(Clone, Copy)]
pub(crate) struct Defragmented<'a> {
    pub rules: &'a DefragRules,
    pub settings: &'a DefragSettings,
    pub used_memory: Bytes,
}

impl Heap {
    /// Returns how many allocations it moved. They go past the thread's cache.
    fn move_key(&mut self, index: usize, rules: &DefragRules) -> u64 {
        let mut moved = 0;
        for region in &mut self.placements[index] {
            if let Some(class) = region.class().filter(|&class| self.slabs.is_worth_moving(class, *region, rules)) {
                let old = std::mem::replace(region, self.slabs.allocate(class));
                self.slabs.free(class, old);
                moved += 1;
            }
        }
        moved
    }
}
