//! Figures, how they are known, and how far off they may be.

use std::iter::Sum;
use std::ops::Add;

use derive_more::AddAssign;
use serde::{Deserialize, Serialize};

/// Stale keys come and go while they are sampled, and each is weighed to within a few bytes.
const LEAST_ERROR: f64 = 0.02;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Basis {
    /// The server gave it.
    Measured,
    /// It follows from what the server gave, and from how the server works.
    Inferred,
    /// It rests on a guess, which the fit lists.
    Assumed,
}

/// The likeliest value, between the least and the most that the sources allow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Range {
    pub low: f64,
    pub likely: f64,
    pub high: f64,
}

impl Range {
    /// Of two servers together, whose errors are independent.
    pub(crate) fn plus(self, other: Self) -> Self {
        let reach = |end: fn(Self) -> f64| libm::hypot(end(self) - self.likely, end(other) - other.likely);
        let likely = self.likely + other.likely;
        Self { low: likely - reach(|it| it.low), likely, high: likely + reach(|it| it.high) }
    }

    pub(crate) fn exactly(value: f64) -> Self {
        Self { low: value, likely: value, high: value }
    }
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, derive_more::Add, AddAssign, derive_more::Sum, Serialize, Deserialize,
)]
pub(crate) struct Amount {
    pub keys: f64,
    pub bytes: f64,
}

/// Stale keys that were counted, all of them or a sample.
#[derive(Debug, Clone, Copy, Default, PartialEq, derive_more::Add, derive_more::Sum)]
pub(crate) struct Stale {
    pub keys: f64,
    pub bytes: Estimate,
}

impl Stale {
    /// A steady backlog swings by up to this share, as the cycle passes over the table.
    pub(crate) const SWING: f64 = 0.3;
}

/// A server's stale keys, however they are known.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct StaleKeys {
    pub keys: Range,
    pub bytes: Range,
    pub basis: Basis,
}

/// A total that was estimated from a sample.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Estimate {
    pub value: f64,
    pub variance: f64,
    /// What one more find as large as the largest would have added.
    pub one_more: f64,
}

impl Estimate {
    pub(crate) fn times(self, factor: f64) -> Self {
        Self { value: self.value * factor, variance: self.variance * factor * factor, one_more: self.one_more * factor }
    }

    /// The gamma interval of Fay and Feuer (Statistics in Medicine, 1997) for a weighted sum of counts. It reaches
    /// farther up than down, as is right when a few large keys may have been missed.
    pub(crate) fn bounds(self) -> (f64, f64) {
        let variance = self.variance + (LEAST_ERROR * self.value) * (LEAST_ERROR * self.value);
        let high = gamma_quantile(self.value + self.one_more, variance + self.one_more * self.one_more, 1.96);
        (gamma_quantile(self.value, variance, -1.96), high)
    }

    /// With its 95% interval.
    pub(crate) fn range(self) -> Range {
        let (low, high) = self.bounds();
        Range { low, likely: self.value, high }
    }

    /// How far the interval reaches above the value, as a share of it.
    pub(crate) fn error(self) -> f64 {
        if self.value > 0.0 { self.bounds().1 / self.value - 1.0 } else { f64::INFINITY }
    }
}

/// By Wilson and Hilferty's cube of a normal variable.
fn gamma_quantile(mean: f64, variance: f64, deviations: f64) -> f64 {
    if mean <= 0.0 {
        return 0.0;
    }
    let spread = variance / (9.0 * mean * mean);
    let root = (1.0 - spread + deviations * spread.sqrt()).max(0.0);
    mean * root * root * root
}

/// Of independent samples.
impl Add for Estimate {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let one_more = self.one_more.max(other.one_more);
        Self { value: self.value + other.value, variance: self.variance + other.variance, one_more }
    }
}

impl Sum for Estimate {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
