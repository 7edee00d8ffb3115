//! Virtual time: nanoseconds on the clock, whole milliseconds in deadlines.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use derive_more::{Add, AddAssign, Div, Mul, Sub, Sum};
use serde::{Deserialize, Serialize};

use crate::error::{Problem, excerpt};

const NANOS_PER_MILLI: u64 = 1_000_000;

/// A span of virtual time, or an instant as the span since the run began.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Add,
    AddAssign,
    Sub,
    Mul,
    Div,
    Sum,
    Serialize,
    Deserialize,
)]
pub struct Nanos(pub u64);

impl Nanos {
    /// No time at all, and the start of a run.
    pub const ZERO: Self = Self(0);
    /// Later than any run ends, yet safe to add to.
    pub(crate) const NEVER: Self = Self(1 << 62);
    /// The longest time that input may give. A deadline adds two of them, and must fit a slot's 40 bits.
    pub(crate) const LONGEST: Self = Self::from_secs(8 * 366 * 86_400);

    /// That many microseconds.
    pub const fn from_micros(micros: u64) -> Self {
        Self(micros * 1_000)
    }

    /// That many milliseconds.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis * NANOS_PER_MILLI)
    }

    /// That many seconds.
    pub const fn from_secs(secs: u64) -> Self {
        Self(secs * 1_000_000_000)
    }

    pub(crate) fn from_secs_f64(secs: f64) -> Self {
        Self((secs * 1e9).round() as u64)
    }

    pub(crate) fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1e9
    }

    pub(crate) fn as_millis_f64(self) -> f64 {
        self.0 as f64 / 1e6
    }

    pub(crate) fn as_micros_f64(self) -> f64 {
        self.0 as f64 / 1e3
    }

    pub(crate) fn whole_millis(self) -> Millis {
        Millis(self.0 / NANOS_PER_MILLI)
    }

    pub(crate) fn saturating_sub(self, earlier: Self) -> Self {
        Self(self.0.saturating_sub(earlier.0))
    }

    /// The next time at or above this one that a person would pick: 200ms, 30s, 15m, 6h.
    pub(crate) fn rounded_up(self) -> Self {
        const MILLIS: [u64; 9] = [1, 2, 5, 10, 20, 50, 100, 200, 500];
        const SECS: [u64; 17] = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];
        let mut round = MILLIS.map(Self::from_millis).into_iter().chain(SECS.map(Self::from_secs));
        round.find(|&time| time >= self).unwrap_or(Self(self.0.next_multiple_of(Self::from_secs(86_400).0)))
    }
}

impl From<Nanos> for Duration {
    fn from(time: Nanos) -> Self {
        Self::from_nanos(time.0)
    }
}

impl FromStr for Nanos {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let (text, shown) = (text.trim(), excerpt(text));
        if let Some(number) = text.parse::<f64>().ok().filter(|&number| number > 0.0) {
            return Err(Problem::new(
                format!("`{shown}` has no unit"),
                format!("write \"{number}s\" for seconds, or use ms, m, h or d"),
            ));
        }
        if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
            return Err(Problem::new(
                format!("`{shown}` could be minutes or months"),
                "write `m` for minutes, or use days",
            ));
        }
        let time = humantime::parse_duration(&text.to_lowercase()).map_err(|_| {
            Problem::new(
                format!("`{shown}` is not a time"),
                "write a time such as \"250ms\", \"30s\", \"10m\", \"2h\" or \"7d\"",
            )
        })?;
        if time > Self::LONGEST.into() {
            return Err(Problem::new(format!("`{shown}` is over the limit of 8 years"), "use a shorter time"));
        }
        Ok(Self(time.as_nanos() as u64))
    }
}

/// Exact, in the largest unit that divides it, so that it parses back.
impl fmt::Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SECOND: u64 = 1_000_000_000;
        const UNITS: [(u64, &str); 6] = [
            (86_400 * SECOND, "d"),
            (3600 * SECOND, "h"),
            (60 * SECOND, "m"),
            (SECOND, "s"),
            (NANOS_PER_MILLI, "ms"),
            (1000, "us"),
        ];
        if self.0 == 0 {
            return f.pad("0s");
        }
        let (scale, unit) = UNITS.into_iter().find(|&(scale, _)| self.0.is_multiple_of(scale)).unwrap_or((1, "ns"));
        f.pad(&format!("{}{unit}", self.0 / scale))
    }
}

/// A span in whole milliseconds, as a TTL is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Add)]
pub(crate) struct Millis(pub u64);

impl From<Millis> for Nanos {
    fn from(span: Millis) -> Self {
        Self::from_millis(span.0)
    }
}

/// The last millisecond in which a key is alive, counted from the start of the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Deadline(i64);

impl Deadline {
    /// About 17 years: what a slot holds. No run lasts that long.
    pub(crate) const LATEST: Self = Self((1 << 39) - 1);
    pub(crate) const EARLIEST: Self = Self(-Self::LATEST.0);

    /// Negative for a snapshot's key that was overdue before the run began.
    #[inline]
    pub(crate) fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::EARLIEST.0, Self::LATEST.0))
    }

    #[inline]
    pub(crate) fn after(now: Nanos, ttl: Millis) -> Self {
        Self(now.whole_millis().0.saturating_add(ttl.0).min(Self::LATEST.0 as u64) as i64)
    }

    #[inline]
    pub(crate) fn millis(self) -> i64 {
        self.0
    }

    /// The first instant of the run at which the key is stale.
    #[inline]
    pub fn stale_from(self) -> Nanos {
        Nanos::from_millis((self.0 + 1).max(0) as u64)
    }

    /// Whether the key is stale at `now`. During the deadline's own millisecond it is not.
    #[inline]
    pub fn has_passed(self, now: Nanos) -> bool {
        now.0 as i64 >= (self.0 + 1) * NANOS_PER_MILLI as i64
    }

    /// How long the key has been stale at `now`.
    #[inline]
    pub(crate) fn lag(self, now: Nanos) -> Nanos {
        Nanos((now.0 as i64 - (self.0 + 1) * NANOS_PER_MILLI as i64).max(0) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_parse_as_typed_and_print_back() {
        for (text, printed) in
            [("90s", "90s"), ("1.5 H", "90m"), ("920us", "920us"), ("365d", "365d"), ("1m 30s", "90s"), ("0", "0s")]
        {
            assert_eq!(text.parse::<Nanos>().unwrap().to_string(), printed);
        }
        for text in ["30", "5M", "-1s", "9y", "soon", "", "99999999999999999999s"] {
            assert!(text.parse::<Nanos>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_key_lives_through_its_deadlines_own_millisecond() {
        let deadline = Deadline::after(Nanos(400_000), Millis(5));
        assert!(!deadline.has_passed(Nanos(5_999_999)));
        assert!(deadline.has_passed(Nanos(6_000_000)));
        assert_eq!(Deadline::from_millis(-11).lag(Nanos::ZERO), Nanos::from_millis(10));
    }
}
