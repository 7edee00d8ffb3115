//! How long each family's keys stayed stale. A key's deadline and its removal are both known, so the sums are exact.

use super::stale_history::StaleHistory;
use super::{Cause, Price, Stock};
use crate::metrics::BinnedTimes;
use crate::units::{Deadline, Nanos};

#[derive(Debug, Clone, Default)]
pub(crate) struct StaleTotals {
    /// Stale keys, and stale bytes, summed over every nanosecond.
    pub key_nanos: i128,
    pub byte_nanos: i128,
    /// The lag of keys that expired, each of which sent a notification.
    pub notified: BinnedTimes,
    /// The lag of stale keys that went another way.
    pub silent: BinnedTimes,
    /// The lag so far of keys that are still stale at the end.
    pub remaining: BinnedTimes,
    pub at_end: Stock,
}

impl StaleTotals {
    pub(crate) fn add(&mut self, other: &Self) {
        self.key_nanos += other.key_nanos;
        self.byte_nanos += other.byte_nanos;
        self.notified.add(&other.notified);
        self.silent.add(&other.silent);
        self.remaining.add(&other.remaining);
        self.at_end.add(other.at_end);
    }

    /// Returns the whole lag, of which only the part within `measured` is summed.
    #[inline]
    fn sum(&mut self, price: &Price, deadline: Deadline, now: Nanos, measured: Nanos) -> Nanos {
        let lag = deadline.lag(now);
        self.add_time(price, deadline, lag.min(measured).0.into());
        lag
    }

    #[inline]
    fn add_time(&mut self, price: &Price, deadline: Deadline, nanos: i128) {
        self.key_nanos += nanos;
        self.byte_nanos += nanos * i128::from(price.bytes(Some(deadline)).0);
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct StaleTimes {
    measured_from: Nanos,
    families: Vec<StaleTotals>,
    /// A replica has no peaks.
    pub history: Option<StaleHistory>,
}

impl StaleTimes {
    #[inline]
    pub(super) fn open_accounts(&mut self, families: usize) {
        self.families.resize_with(families, StaleTotals::default);
    }

    #[inline]
    pub(super) fn accounts(&self) -> usize {
        self.families.len()
    }

    pub(super) fn restart(&mut self, now: Nanos) {
        self.measured_from = now;
        self.families.fill_with(StaleTotals::default);
    }

    /// A key that is stored already stale will be summed from its deadline; this takes back the time before it came.
    #[cold]
    pub(super) fn record_late_arrival(&mut self, price: &Price, deadline: Deadline, now: Nanos) {
        let absent = deadline.lag(now).min(now.saturating_sub(self.measured_from));
        self.families[price.family.index()].add_time(price, deadline, -i128::from(absent.0));
        if let Some(history) = &mut self.history {
            history.record(price.family, deadline, -(price.bytes(Some(deadline)).0 as i64), now);
        }
    }

    #[inline(always)]
    pub(super) fn record(&mut self, price: &Price, deadline: Deadline, cause: Cause, now: Nanos) {
        let family = &mut self.families[price.family.index()];
        let lag = family.sum(price, deadline, now, now.saturating_sub(self.measured_from));
        if cause.is_expiry() { &mut family.notified } else { &mut family.silent }.record(lag);
        if let Some(history) = &mut self.history {
            history.record(price.family, deadline, price.bytes(Some(deadline)).0 as i64, now);
        }
    }

    pub(super) fn totals<'a>(
        &self,
        still_stale: impl Iterator<Item = (&'a Price, Deadline)>,
        end: Nanos,
    ) -> Vec<StaleTotals> {
        let mut families = self.families.clone();
        still_stale.for_each(|(price, deadline)| {
            let family = &mut families[price.family.index()];
            let lag = family.sum(price, deadline, end, end.saturating_sub(self.measured_from));
            family.remaining.record(lag);
            family.at_end.add(Stock { keys: 1, bytes: price.bytes(Some(deadline)).0 });
        });
        families
    }
}
