//! What the recorder asks about stale keys: at each sample, at their peaks, and in all.

use super::stale_history::{Look, StaleHistory};
use super::{Keyspace, Ledger, Price, StaleTotals, Stock};
use crate::units::{Bytes, Deadline, Millis, Nanos};

impl Keyspace {
    /// The keys that are stale at `at`. An empty slot fails the same test as a live key, so few branches are misjudged.
    fn stale_at(&self, at: Nanos) -> impl Iterator<Item = (&Price, Deadline)> {
        let first_live = Deadline::after(at, Millis(0));
        let slots = self.used_databases().flat_map(|database| database.with_deadline.all());
        slots.filter(move |slot| slot.is_due_before(first_live)).map(|slot| (self.price(slot.shape()), slot.deadline()))
    }

    /// Makes [`Self::stale_at_next_sample`] answer for `count` samples, `every` apart, from the one at `first`.
    pub(crate) fn plan_samples(&mut self, first: Nanos, every: Nanos, count: usize) {
        let mut ledger = Ledger::new(first, every, count);
        self.deadlines().for_each(|(_, shape, deadline)| ledger.add(deadline, self.price(shape).bytes(Some(deadline))));
        self.ledger = ledger;
    }

    /// Exact, and with no scan.
    pub(crate) fn stale_at_next_sample(&mut self) -> Stock {
        self.ledger.take_sample()
    }

    /// It is kept from the first call on.
    #[inline]
    pub(crate) fn stale_history(&mut self) -> &mut StaleHistory {
        self.stale_times.history.get_or_insert_default()
    }

    /// The looks since the last call, and each family's most stale bytes in them. It scans the keys.
    pub(crate) fn settle_stale_history(&mut self) -> (Vec<Look>, Vec<Bytes>) {
        let history = std::mem::take(self.stale_history());
        let stale = self.stale_at(history.last_look());
        history.settle(stale.map(|(price, deadline)| (price.family, deadline, price.bytes(Some(deadline)))))
    }

    /// Leaves everything before `now` out of [`Self::stale_totals`].
    pub(crate) fn measure_from(&mut self, now: Nanos) {
        self.stale_times.restart(now);
    }

    /// For each family. One full scan adds the keys that are still stale at `end`.
    pub(crate) fn stale_totals(&self, end: Nanos) -> Vec<StaleTotals> {
        self.stale_times.totals(self.stale_at(end), end)
    }
}
