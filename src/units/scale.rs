//! How many times smaller than a server its miniature is.

use std::fmt;

use super::Nanos;

/// A miniature has this many times fewer keys, and its times are this many times shorter. Its rates are the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scale(u64);

impl Scale {
    /// The server itself.
    pub(crate) const EXACT: Self = Self(1);
    /// The most that input may give.
    pub(crate) const COARSEST: Self = Self(1 << 20);

    pub(crate) fn new(factor: u64) -> Self {
        Self(factor.max(1))
    }

    #[inline]
    pub(crate) fn factor(self) -> u64 {
        self.0
    }

    pub(crate) fn as_f64(self) -> f64 {
        self.0 as f64
    }

    pub(crate) fn is_exact(self) -> bool {
        self == Self::EXACT
    }

    /// A miniature's time as the full server would count it.
    #[inline]
    pub(crate) fn full_time(self, time: Nanos) -> Nanos {
        Nanos(time.0.saturating_mul(self.0)).min(Nanos::NEVER)
    }

    /// A full server's time in the miniature.
    pub(crate) fn small_time(self, time: Nanos) -> Nanos {
        if time >= Nanos::NEVER { time } else { time / self.0 }
    }

    /// A full server's number of keys or bytes in the miniature, to the nearest.
    pub(crate) fn small_count(self, count: u64) -> u64 {
        (count + self.0 / 2) / self.0
    }
}

impl Default for Scale {
    fn default() -> Self {
        Self::EXACT
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
