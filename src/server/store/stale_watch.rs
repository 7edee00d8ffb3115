//! Says whether any key is stale at a given moment, so that the report can count evictions that stale keys caused.
//!
//! It counts deadlines by the millisecond for a stretch ahead, and scans the keys anew when that has passed.

use crate::keyspace::Keyspace;
use crate::units::{Deadline, Nanos};

/// A stretch is also a millisecond for every few keys, so that scans take a fixed share of the time at any size.
const SHORTEST_STRETCH_MILLIS: u64 = 1 << 18;
const KEYS_PER_MILLI: u64 = 4;

#[derive(Debug, Default)]
pub(super) struct StaleWatch {
    first_millis: i64,
    /// Keys by their deadline, from `first_millis`. Empty until the first question.
    due: Vec<u32>,
    /// How many of those milliseconds have been added to `stale`.
    passed: usize,
    stale: u64,
}

impl StaleWatch {
    #[inline(always)]
    pub(super) fn follow(&mut self, (old, new): (Option<Deadline>, Option<Deadline>)) {
        old.into_iter().for_each(|old| self.count(old, -1));
        new.into_iter().for_each(|new| self.count(new, 1));
    }

    #[inline]
    fn count(&mut self, deadline: Deadline, keys: i32) {
        let index = deadline.millis() - self.first_millis;
        if index < self.passed as i64 {
            self.stale = self.stale.wrapping_add_signed(keys.into());
        } else if let Some(due) = self.due.get_mut(index as usize) {
            *due = due.wrapping_add_signed(keys);
        }
    }

    #[inline]
    pub(super) fn any_stale(&mut self, keyspace: &Keyspace, now: Nanos) -> bool {
        let passed = (now.whole_millis().0 as i64 - self.first_millis) as usize;
        if passed >= self.due.len() {
            self.rescan(keyspace, now);
        } else if passed > self.passed {
            self.stale += self.due[self.passed..passed].iter().map(|&keys| u64::from(keys)).sum::<u64>();
            self.passed = passed;
        }
        self.stale > 0
    }

    #[cold]
    fn rescan(&mut self, keyspace: &Keyspace, now: Nanos) {
        let stretch = (keyspace.counts().with_deadline / KEYS_PER_MILLI).max(SHORTEST_STRETCH_MILLIS);
        *self = Self { first_millis: now.whole_millis().0 as i64, due: vec![0; stretch as usize], passed: 0, stale: 0 };
        keyspace.deadlines().for_each(|(.., deadline)| self.count(deadline, 1));
    }
}
