//! Freed pages stay resident, and are used again first. The rest go back to the system over ten seconds.
//!
//! Those ten seconds begin when the allocator notices the pages. A busy main thread notices at once. In an idle server it
//! falls to the background thread, which sleeps for ten seconds whenever it has little to give back.

use std::collections::VecDeque;

use super::size_class::PAGE;
use crate::units::{Bytes, Nanos, Scale};

const DECAY: Nanos = Nanos::from_secs(10);
const UPDATES_PER_DECAY: u64 = 25;
/// The main thread looks at the pages once in this many regions taken from slabs or returned to them.
const REGIONS_PER_LOOK: u64 = 1000;
const WORTH_WAKING_FOR: Bytes = Bytes(1024 * PAGE);
/// The allocator's own records, which it never gives back.
const BYTES_PER_SLAB: u64 = 128;
const BYTES_PER_PAGE: u64 = 8;

pub(super) struct Pages {
    decay: Nanos,
    scale: Scale,
    next_update: Nanos,
    thread_wakes: Nanos,
    /// These three are as of the last update.
    regions_handled: u64,
    in_use: Bytes,
    dirty: Bytes,
    /// When pages became dirty, and how many, over the last `decay`.
    freed: VecDeque<(Nanos, Bytes)>,
    records: Bytes,
}

impl Pages {
    pub(super) fn new(scale: Scale) -> Self {
        Self {
            decay: scale.small_time(DECAY),
            scale,
            next_update: Nanos::ZERO,
            thread_wakes: Nanos::ZERO,
            regions_handled: 0,
            in_use: Bytes(0),
            dirty: Bytes(0),
            freed: VecDeque::new(),
            records: Bytes(0),
        }
    }

    #[inline]
    pub(super) fn is_due(&self, now: Nanos, regions_handled: u64) -> bool {
        now >= self.next_update
            && (now >= self.thread_wakes || regions_handled - self.regions_handled >= REGIONS_PER_LOOK)
    }

    pub(super) fn update(&mut self, now: Nanos, in_use: Bytes, slabs: u64, regions_handled: u64) {
        self.dirty = self.dirty_at(now, in_use);
        self.freed.retain(|&(at, _)| at + self.decay > now);
        if in_use < self.in_use {
            self.freed.push_back((now, self.in_use - in_use));
        }
        self.records = self.records_for(in_use, slabs);
        (self.in_use, self.regions_handled) = (in_use, regions_handled);
        self.thread_wakes = if self.dirty * self.scale.factor() < WORTH_WAKING_FOR { now + self.decay } else { now };
        self.next_update = now + self.decay / UPDATES_PER_DECAY;
    }

    pub(super) fn resident(&self, now: Nanos, in_use: Bytes, slabs: u64) -> Bytes {
        in_use + self.dirty_at(now, in_use) + self.records_for(in_use, slabs)
    }

    fn dirty_at(&self, now: Nanos, in_use: Bytes) -> Bytes {
        let left = |&(at, bytes): &(Nanos, Bytes)| bytes.0 as f64 * self.share_left(now.saturating_sub(at));
        let kept = self.dirty.min(Bytes(self.freed.iter().map(left).sum::<f64>() as u64));
        Bytes((self.in_use + kept).0.saturating_sub(in_use.0))
    }

    /// An S-shaped curve from 1 to 0.
    fn share_left(&self, age: Nanos) -> f64 {
        let x = (1.0 - age.0 as f64 / self.decay.0 as f64).max(0.0);
        x * x * x * (x * (6.0 * x - 15.0) + 10.0)
    }

    pub(super) fn records_for(&self, in_use: Bytes, slabs: u64) -> Bytes {
        self.records.max(Bytes(slabs * BYTES_PER_SLAB + in_use.0 / PAGE * BYTES_PER_PAGE))
    }
}
