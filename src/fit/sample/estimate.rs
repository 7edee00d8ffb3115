//! A total that was estimated from a sample, and its 95% interval.

use std::iter::Sum;
use std::ops::Add;

/// Stale keys come and go while they are sampled, and each is weighed to within a few bytes.
const LEAST_ERROR: f64 = 0.02;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Estimate {
    pub value: f64,
    pub variance: f64,
    /// What one more find as large as the largest would have added.
    pub one_more: f64,
}

impl Estimate {
    /// Of a count of everything, whose bytes are still worked out from sizes.
    pub(crate) fn counted(value: f64) -> Self {
        Self { value, ..Self::default() }
    }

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
