//! Keys in order of deadline: how the simulator holds a strategy's index, whatever the simulated one looks like.

use std::collections::BTreeSet;

use crate::units::{Deadline, Key, Nanos};

#[derive(Default)]
pub(super) struct Deadlines(BTreeSet<(Deadline, Key)>);

impl Deadlines {
    pub(super) fn change(&mut self, key: Key, old: Option<Deadline>, new: Option<Deadline>) {
        // A key that was popped is reported as removed afterwards; all that is left is later.
        if let Some(old) = old.filter(|&old| self.earliest().is_some_and(|earliest| earliest <= old)) {
            self.0.remove(&(old, key));
        }
        self.0.extend(new.map(|new| (new, key)));
    }

    pub(super) fn len(&self) -> u64 {
        self.0.len() as u64
    }

    pub(super) fn earliest(&self) -> Option<Deadline> {
        self.0.first().map(|&(deadline, _)| deadline)
    }

    pub(super) fn pop_stale(&mut self, now: Nanos) -> Option<Key> {
        self.earliest().filter(|deadline| deadline.has_passed(now))?;
        self.0.pop_first().map(|(_, key)| key)
    }
}
