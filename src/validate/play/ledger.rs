//! The client's own record of which keys are alive.

use std::collections::BTreeMap;

use crate::units::{Db, Deadline, Nanos};

#[derive(Clone)]
pub(super) struct Ledger {
    /// By serial number. An absent key has the earliest deadline, and a key with none the latest.
    deadlines: Vec<Deadline>,
    databases: Vec<Db>,
    /// How many keys have each deadline that had not passed at `counted_at`.
    due: BTreeMap<Deadline, u64>,
    alive: u64,
    counted_at: Nanos,
}

impl Ledger {
    pub(super) fn new(databases: Vec<Db>) -> Self {
        let deadlines = vec![Deadline::EARLIEST; databases.len()];
        Self { deadlines, databases, due: BTreeMap::new(), alive: 0, counted_at: Nanos::ZERO }
    }

    pub(super) fn set(&mut self, serial: u32, deadline: Option<Deadline>) {
        let Some(entry) = self.deadlines.get_mut(serial as usize) else { return };
        let new = deadline.unwrap_or(Deadline::LATEST);
        if let Some(count) = self.due.get_mut(&std::mem::replace(entry, new)) {
            *count -= 1;
            self.alive -= 1;
        }
        if !new.has_passed(self.counted_at) {
            *self.due.entry(new).or_default() += 1;
            self.alive += 1;
        }
    }

    /// A write that keeps a live key's deadline, and otherwise makes a key with none.
    pub(super) fn set_keeping_deadline(&mut self, serial: u32, now: Nanos) {
        if self.deadlines[serial as usize].has_passed(now) {
            self.set(serial, None);
        }
    }

    pub(super) fn remove(&mut self, serial: u32) {
        self.set(serial, Some(Deadline::EARLIEST));
    }

    /// Empties one database, or all.
    pub(super) fn flush(&mut self, db: Option<Db>) {
        for serial in 0..self.databases.len() {
            if db.is_none_or(|db| db == self.databases[serial]) {
                self.remove(serial as u32);
            }
        }
    }

    /// The keys alive at `now`, which never goes back.
    pub(super) fn count(&mut self, now: Nanos) -> u64 {
        self.counted_at = self.counted_at.max(now);
        while let Some(entry) = self.due.first_entry().filter(|entry| entry.key().has_passed(now)) {
            self.alive -= entry.remove();
        }
        self.alive
    }

    /// Those of them that have a deadline. Stale keys are counted among these, since a hash can go unseen with its last field.
    pub(super) fn count_with_deadline(&mut self, now: Nanos) -> u64 {
        self.count(now) - self.due.get(&Deadline::LATEST).unwrap_or(&0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_counts_the_living_through_overwrites_deletes_and_flushes() {
        let (at, due) = (Nanos::from_millis, |millis| Some(Deadline::from_millis(millis)));
        let mut ledger = Ledger::new(vec![Db(0), Db(0), Db(0), Db(1)]);
        ledger.set(0, due(10));
        ledger.set(1, due(10));
        ledger.set(2, None);
        ledger.set(3, due(50));
        ledger.set(1, due(30));
        assert_eq!((ledger.count(at(10)), ledger.count(at(11))), (4, 3));
        ledger.remove(0);
        ledger.set_keeping_deadline(1, at(12));
        assert_eq!((ledger.count(at(12)), ledger.count(at(31))), (3, 2));
        ledger.set_keeping_deadline(1, at(32));
        assert_eq!(ledger.count(at(33)), 3);
        assert_eq!(ledger.count_with_deadline(at(33)), 1);
        ledger.flush(Some(Db(0)));
        assert_eq!((ledger.count(at(50)), ledger.count(at(51))), (1, 0));
    }
}
