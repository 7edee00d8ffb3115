//! Exactly how many fields are stale, and for how long each family's were, with no scan.
//!
//! A miniature keeps the tick but shrinks all other times, so the wait for the next tick is too long by its factor.
//! There, that part of a field's lag is divided by the factor.

use derive_more::{Add, AddAssign, Sum};

use crate::keyspace::{Ledger, Stock};
use crate::units::{Bytes, Deadline, FamilyId, Nanos, Scale};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct StaleFields {
    pub fields: u64,
    pub bytes: u64,
}

/// Stale fields, and their bytes, summed over every nanosecond.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Add, AddAssign, Sum)]
pub(crate) struct StaleFieldTotals {
    pub field_nanos: u128,
    pub byte_nanos: u128,
}

pub(super) struct Accounts {
    pub with_deadline: u64,
    ledger: Ledger,
    /// In a miniature, the fields that have been stale for longer than the wait for a tick.
    past_wait: Option<Ledger>,
    wait: Nanos,
    factor: u64,
    measured_from: Nanos,
    families: Vec<Option<StaleFieldTotals>>,
}

impl Accounts {
    pub(super) fn new(scale: Scale) -> Self {
        Self {
            with_deadline: 0,
            ledger: Ledger::default(),
            past_wait: None,
            wait: Nanos::ZERO,
            factor: scale.factor(),
            measured_from: Nanos::ZERO,
            families: Vec::new(),
        }
    }

    pub(super) fn open(&mut self, family: FamilyId) {
        self.families.resize(self.families.len().max(family.index() + 1), None);
        self.families[family.index()].get_or_insert_default();
    }

    /// [`Self::enter`] must follow for every field.
    pub(super) fn plan_samples(&mut self, first: Nanos, every: Nanos, count: usize, wait: Nanos) {
        self.ledger = Ledger::new(first, every, count);
        self.past_wait = (self.factor > 1).then(|| self.ledger.clone());
        self.wait = wait;
    }

    fn after_wait(&self, deadline: Deadline) -> Deadline {
        Deadline::from_millis(deadline.millis() + self.wait.whole_millis().0 as i64)
    }

    pub(super) fn enter(&mut self, deadline: Deadline, bytes: Bytes) {
        self.ledger.add(deadline, bytes);
        let later = self.after_wait(deadline);
        self.past_wait.iter_mut().for_each(|ledger| ledger.add(later, bytes));
    }

    pub(super) fn add(&mut self, deadline: Deadline, bytes: Bytes) {
        self.with_deadline += 1;
        self.enter(deadline, bytes);
    }

    pub(super) fn subtract(&mut self, deadline: Deadline, bytes: Bytes) {
        self.with_deadline -= 1;
        self.ledger.subtract(deadline, bytes);
        let later = self.after_wait(deadline);
        self.past_wait.iter_mut().for_each(|ledger| ledger.subtract(later, bytes));
    }

    pub(super) fn take_sample(&mut self) -> StaleFields {
        let all = self.ledger.take_sample();
        let old = self.past_wait.as_mut().map_or(all, Ledger::take_sample);
        self.weigh(all, old)
    }

    pub(super) fn count_stale(&self, present: impl Iterator<Item = (Deadline, Bytes)>, now: Nanos) -> StaleFields {
        let (mut all, mut old) = (Stock::default(), Stock::default());
        for (deadline, bytes) in present {
            for (stock, deadline) in [(&mut all, deadline), (&mut old, self.after_wait(deadline))] {
                stock.keys += u64::from(deadline.has_passed(now));
                stock.bytes += bytes.0 * u64::from(deadline.has_passed(now));
            }
        }
        self.weigh(all, old)
    }

    /// `old` are those of `all` that have been stale for longer than the wait for a tick.
    fn weigh(&self, all: Stock, old: Stock) -> StaleFields {
        let weighted = |all: u64, old: u64| old + (all - old + self.factor / 2) / self.factor;
        StaleFields { fields: weighted(all.keys, old.keys), bytes: weighted(all.bytes, old.bytes) }
    }

    pub(super) fn restart(&mut self, now: Nanos) {
        self.measured_from = now;
        self.families.iter_mut().flatten().for_each(|totals| *totals = StaleFieldTotals::default());
    }

    /// A field has gone, or lost this deadline.
    pub(super) fn record_end(&mut self, family: FamilyId, deadline: Deadline, bytes: Bytes, now: Nanos) {
        let stale = self.time_stale(deadline, bytes, now);
        *self.families[family.index()].get_or_insert_default() += stale;
    }

    fn time_stale(&self, deadline: Deadline, bytes: Bytes, now: Nanos) -> StaleFieldTotals {
        let measured = |deadline: Deadline| deadline.lag(now).min(now.saturating_sub(self.measured_from)).0;
        let (all, old) = (measured(deadline), measured(self.after_wait(deadline)));
        let nanos = u128::from(old + (all - old) / self.factor);
        StaleFieldTotals { field_nanos: nanos, byte_nanos: nanos * u128::from(bytes.0) }
    }

    pub(super) fn totals(
        &self,
        present: impl Iterator<Item = (FamilyId, Deadline, Bytes)>,
        end: Nanos,
    ) -> Vec<Option<StaleFieldTotals>> {
        let mut families = self.families.clone();
        for (family, deadline, bytes) in present {
            *families[family.index()].get_or_insert_default() += self.time_stale(deadline, bytes, end);
        }
        families
    }
}
