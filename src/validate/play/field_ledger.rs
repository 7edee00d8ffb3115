//! The client's own count of hash fields with deadlines. With the server's count of those expired, it gives the stale ones.
//!
//! That holds only while expiry is the one way for a field to go, which the plan checks.

use std::collections::BTreeMap;

use crate::units::{Deadline, Nanos};

#[derive(Default)]
pub(super) struct FieldLedger {
    /// How many fields have each deadline that had not passed at the last count.
    due: BTreeMap<Deadline, u64>,
    written: u64,
    passed: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct FieldCounts {
    pub stored: u64,
    pub stale: u64,
}

impl FieldLedger {
    pub(super) fn add(&mut self, deadline: Deadline) {
        *self.due.entry(deadline).or_default() += 1;
        self.written += 1;
    }

    /// At `now`, which never goes back, if the server has `expired` so many.
    pub(super) fn count(&mut self, now: Nanos, expired: u64) -> FieldCounts {
        while let Some(entry) = self.due.first_entry().filter(|entry| entry.key().has_passed(now)) {
            self.passed += entry.remove();
        }
        FieldCounts { stored: self.written.saturating_sub(expired), stale: self.passed.saturating_sub(expired) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stale_fields_are_those_past_their_deadline_less_those_expired() {
        let mut ledger = FieldLedger::default();
        [10, 10, 20, 30].into_iter().for_each(|millis| ledger.add(Deadline::from_millis(millis)));
        assert_eq!(ledger.count(Nanos::from_millis(10), 0), FieldCounts { stored: 4, stale: 0 });
        assert_eq!(ledger.count(Nanos::from_millis(25), 1), FieldCounts { stored: 3, stale: 2 });
    }
}
