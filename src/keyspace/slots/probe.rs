//! Finding a key's slot.

use super::{Slot, WINDOW, home_among};
use crate::keyspace::Position;

/// What lookups need of an array, by value, so that a loop can keep it in registers.
pub(in crate::keyspace) struct Probe<'a> {
    pub(super) slots: &'a [Slot],
    pub(super) usage: &'a mut [u32],
    pub(super) homes: usize,
}

impl Probe<'_> {
    /// The slot where `position` is, or would go.
    #[inline(always)]
    pub(in crate::keyspace) fn nearest(&self, position: Position) -> (usize, Slot) {
        let index = seek_from(self.slots, home_among(position, self.homes), position);
        (index, self.slots[index])
    }

    /// Use must be tracked.
    #[inline(always)]
    pub(in crate::keyspace) fn usage(&mut self, index: usize) -> &mut u32 {
        &mut self.usage[index]
    }
}

#[inline(always)]
pub(super) fn seek_from(slots: &[Slot], home: usize, position: Position) -> usize {
    let mut index = home;
    loop {
        let before = slots[index..index + WINDOW].iter().filter(|slot| slot.position < position).count();
        index += before;
        if before < WINDOW {
            return index;
        }
    }
}
