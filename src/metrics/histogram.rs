//! A histogram of times that also knows its exact maximum.

use hdrhistogram::Histogram;

use crate::units::Nanos;

const SIGNIFICANT_FIGURES: u8 = 3;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TimeHistogram {
    nanos: Histogram<u64>,
    max: Nanos,
}

impl Default for TimeHistogram {
    fn default() -> Self {
        Self { nanos: Histogram::new(SIGNIFICANT_FIGURES).expect("three figures are supported"), max: Nanos::ZERO }
    }
}

impl TimeHistogram {
    #[inline]
    pub(crate) fn record(&mut self, time: Nanos) {
        self.record_n(time, 1);
    }

    #[inline]
    pub(crate) fn record_n(&mut self, time: Nanos, count: u64) {
        self.nanos.record_n(time.0, count).expect("the histogram resizes to fit");
        self.max = self.max.max(time);
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.nanos.add(&other.nanos).expect("the histogram resizes to fit");
        self.max = self.max.max(other.max);
    }

    pub(crate) fn len(&self) -> u64 {
        self.nanos.len()
    }

    pub(crate) fn max(&self) -> Option<Nanos> {
        (!self.nanos.is_empty()).then_some(self.max)
    }

    pub(crate) fn quantile(&self, quantile: f64) -> Option<Nanos> {
        self.max().map(|max| Nanos(self.nanos.value_at_quantile(quantile)).min(max))
    }

    /// How many times fall in the same bucket as `time` or a lower one.
    pub(crate) fn count_up_to(&self, time: Nanos) -> u64 {
        self.nanos.count_between(0, time.0)
    }

    /// The counts, in nanoseconds.
    pub(crate) fn hdr(&self) -> &Histogram<u64> {
        &self.nanos
    }
}
