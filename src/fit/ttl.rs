//! A fitted TTL.

use crate::observe::{Lifetimes, Part};
use crate::units::Nanos;

/// Longer than any run.
const OUTLASTING_SECS: f64 = 365.0 * 86_400.0;

/// Ranges of seconds, each with its weight. Empty for no TTL.
#[derive(Debug, Clone, Default)]
pub(super) struct Ttl(pub Vec<([f64; 2], f64)>);

impl Ttl {
    pub(super) fn fixed(secs: f64) -> Self {
        Self(vec![([secs; 2], 1.0)])
    }

    pub(super) fn outlasting() -> Self {
        Self::fixed(OUTLASTING_SECS)
    }

    /// For each part, the widest range within it that has its mean.
    pub(super) fn of(lifetimes: &Lifetimes) -> Self {
        let range = |part: Part| {
            let (low, high, mean) = (part.low as f64 / 1e3, part.high as f64 / 1e3, part.mean_secs());
            let reach = (mean - low).min(high - mean);
            ([mean - reach, mean + reach], part.keys)
        };
        Self(lifetimes.parts().into_iter().map(range).collect())
    }

    pub(super) fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    /// The mean of some function of the seconds.
    pub(super) fn mean_of(&self, of: impl Fn(f64) -> f64) -> f64 {
        let all: f64 = self.0.iter().map(|(_, weight)| weight).sum();
        self.0.iter().map(|&([low, high], weight)| weight / all * of(low.midpoint(high))).sum()
    }

    pub(super) fn longest(&self) -> Nanos {
        Nanos::from_secs_f64(self.0.iter().map(|([_, high], _)| *high).fold(0.0, f64::max))
    }
}
