//! A database borrowed for a run of reads, in which no key comes or goes.

use std::hint::select_unpredictable;

use super::slots::{Probe, Slot};
use super::{Database, Position};
use crate::units::Deadline;

pub(crate) struct Lookups<'a> {
    with_deadline: Probe<'a>,
    without: Probe<'a>,
}

impl Database {
    /// `None` during a rehash, which each lookup moves on.
    #[inline(always)]
    pub(crate) fn lookups(&mut self) -> Option<Lookups<'_>> {
        (!self.is_rehashing())
            .then(|| Lookups { with_deadline: self.with_deadline.probe(), without: self.without.probe() })
    }

    #[inline(always)]
    pub(crate) fn has_endless_keys(&self) -> bool {
        self.without.len() > 0
    }
}

impl Lookups<'_> {
    /// Whether the key is there, or `None` if its deadline is before `before`. `note_use` gets its word for LRU or LFU.
    /// Keys with no deadline are looked for only if `ENDLESS`.
    ///
    /// With no `note_use`, hits and misses take the same branches, since the processor cannot guess which comes next.
    #[inline(always)]
    pub(crate) fn contains<const ENDLESS: bool>(
        &mut self,
        position: Position,
        before: Deadline,
        note_use: Option<impl FnOnce(&mut u32)>,
    ) -> Option<bool> {
        let (index, slot) = self.with_deadline.nearest(position);
        let has_deadline = slot.position == position;
        if select_unpredictable(has_deadline, slot, Slot::EMPTY).is_due_before(before) {
            return None;
        }
        let endless = || Some(self.without.nearest(position)).filter(|(_, slot)| slot.position == position);
        let Some(note_use) = note_use else { return Some(has_deadline | (ENDLESS && endless().is_some())) };
        if has_deadline {
            note_use(self.with_deadline.usage(index));
        } else if ENDLESS && let Some((index, _)) = endless() {
            note_use(self.without.usage(index));
        } else {
            return Some(false);
        }
        Some(true)
    }
}
