//! Each family's stale bytes at every moment at which they may have peaked, at no cost to a write.
//!
//! Stale bytes fall only when a stale key goes, so they peak just before one does. Such a moment is a "look". A stale key
//! that goes is added to every look since its deadline. Now and then one scan adds those that are still there.

use crate::units::{Bytes, Deadline, FamilyId, Millis, Nanos};

/// Most keys go within this many milliseconds of their deadline, and their first look is found with no search.
const RECENT_MILLIS: u64 = 1 << 16;
/// Enough looks are kept to pay for a scan, but at about a byte for each key.
const FEWEST_KEPT: u64 = 4096;

/// What was so at the start of a millisecond.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Look {
    pub at: Millis,
    /// Zero unless memory may have peaked then.
    pub memory: Bytes,
    pub stale: Bytes,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct StaleHistory {
    looks: Vec<Look>,
    /// For each recent millisecond, round and round, the first look at or after it.
    first_looks: Vec<u32>,
    /// By family, the change in its stale bytes at each look.
    changes: Vec<Vec<i64>>,
}

impl StaleHistory {
    pub(crate) fn look_at_memory(&mut self, now: Nanos, memory: Bytes) {
        self.look(now);
        self.looks.last_mut().into_iter().for_each(|look| look.memory = look.memory.max(memory));
    }

    #[inline]
    fn look(&mut self, now: Nanos) {
        if self.looks.last().is_none_or(|last| now >= Nanos::from_millis(last.at.0 + 1)) {
            self.add_look(now.whole_millis());
        }
    }

    #[inline(never)]
    fn add_look(&mut self, at: Millis) {
        self.first_looks.resize(RECENT_MILLIS as usize, 0);
        let from = self.looks.last().map_or(0, |last| last.at.0 + 1).max((at.0 + 1).saturating_sub(RECENT_MILLIS));
        let (start, count) = ((from % RECENT_MILLIS) as usize, (at.0 + 1 - from) as usize);
        let before_wrap = count.min(RECENT_MILLIS as usize - start);
        self.first_looks[start..start + before_wrap].fill(self.looks.len() as u32);
        self.first_looks[..count - before_wrap].fill(self.looks.len() as u32);
        self.looks.push(Look { at, memory: Bytes(0), stale: Bytes(0) });
    }

    /// A stale key goes `now`. Negative `bytes` take back the time before a key that was stored stale came.
    #[inline]
    pub(super) fn record(&mut self, family: FamilyId, deadline: Deadline, bytes: i64, now: Nanos) {
        if now > deadline.stale_from() {
            self.look(now);
            self.add_until_last_look(family, deadline, bytes);
        }
    }

    #[inline]
    fn add_until_last_look(&mut self, family: FamilyId, deadline: Deadline, bytes: i64) {
        let (stale_from, looks) = ((deadline.millis() + 1).max(0) as u64, self.looks.len());
        let Some(age) = self.looks.last().and_then(|last| last.at.0.checked_sub(stale_from)) else { return };
        let first = match age {
            ..RECENT_MILLIS => self.first_looks[(stale_from % RECENT_MILLIS) as usize] as usize,
            _ => self.looks.partition_point(|look| look.at.0 < stale_from),
        };
        if self.changes.get(family.index()).is_none_or(|changes| changes.len() <= looks) {
            self.make_room(family);
        }
        let changes = &mut self.changes[family.index()];
        changes[first] += bytes;
        changes[looks] -= bytes;
    }

    #[cold]
    fn make_room(&mut self, family: FamilyId) {
        self.changes.resize_with(self.changes.len().max(family.index() + 1), Vec::new);
        self.changes[family.index()].resize((self.looks.len() + 1).next_multiple_of(256), 0);
    }

    pub(super) fn last_look(&self) -> Nanos {
        self.looks.last().map_or(Nanos::ZERO, |last| last.at.into())
    }

    /// Among up to this many keys, it is time to settle.
    #[inline]
    pub(crate) fn keys_paid_for(&self) -> Option<u64> {
        let (looks, bytes_a_look) =
            (self.looks.len() as u64, size_of::<Look>() + size_of::<i64>() * self.changes.len());
        (looks >= FEWEST_KEPT).then_some(looks * bytes_a_look as u64)
    }

    /// Gives the looks, and each family's most stale bytes in any. `present` are the keys that were stale at the last.
    pub(super) fn settle(
        mut self,
        present: impl Iterator<Item = (FamilyId, Deadline, Bytes)>,
    ) -> (Vec<Look>, Vec<Bytes>) {
        if !self.looks.is_empty() {
            present.for_each(|(family, deadline, bytes)| self.add_until_last_look(family, deadline, bytes.0 as i64));
        }
        let mut peaks = Vec::new();
        for changes in &self.changes {
            let (mut stale, mut peak) = (0, 0);
            for (look, change) in self.looks.iter_mut().zip(changes) {
                stale += change;
                look.stale += Bytes(stale.max(0) as u64);
                peak = peak.max(stale);
            }
            peaks.push(Bytes(peak as u64));
        }
        (self.looks, peaks)
    }
}
