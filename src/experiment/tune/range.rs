//! The `KEY=LOW..HIGH` of `--least`, and the round values between its ends.

use std::fmt;

use crate::error::{Problem, Result, excerpt};
use crate::experiment::grid::Dimension;
use crate::units::{Bytes, Nanos, parse_number};
use crate::workload::{Override, Workload, split_assignment};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ValueKind {
    Whole,
    Fraction,
    Percent,
    /// In milliseconds.
    Time,
    /// In bytes.
    Size,
}

const KIB: f64 = 1024.0;

impl ValueKind {
    /// In the order in which they are tried: `5m` is a time, unless the key takes none.
    const ALL: [Self; 5] = [Self::Whole, Self::Fraction, Self::Percent, Self::Time, Self::Size];

    fn parse(self, text: &str) -> Option<f64> {
        let number = |text| parse_number(text, 0.0..=1e18).ok();
        match self {
            _ if text == "0" => Some(0.0),
            Self::Whole => number(text).filter(|_| !text.contains('.')),
            Self::Fraction => number(text),
            Self::Percent => number(text.strip_suffix('%')?),
            Self::Time => text.parse().ok().map(Nanos::as_millis_f64),
            Self::Size => text.parse::<Bytes>().ok().map(|bytes| bytes.0 as f64),
        }
    }

    /// As `--set` takes it. Times and sizes are in a unit that the other kind lacks, or that means the same.
    fn show(self, value: f64) -> String {
        match self {
            Self::Whole | Self::Fraction => value.to_string(),
            Self::Percent => format!("{value}%"),
            Self::Time if value >= 1000.0 && value % 60_000.0 != 0.0 => format!("{}s", value / 1000.0),
            Self::Time => Nanos((value * 1e6).round() as u64).to_string(),
            Self::Size => {
                let units = [(KIB * KIB * KIB, "gb"), (KIB * KIB, "mb"), (KIB, "kb")];
                let whole = units.into_iter().find(|(size, _)| value > 0.0 && value % size == 0.0);
                whole.map_or(value.to_string(), |(size, unit)| format!("{}{unit}", value / size))
            }
        }
    }

    /// The nearest that a person would type: within 2.5%.
    fn rounded(self, value: f64) -> f64 {
        let unit = match self {
            Self::Size => [KIB * KIB, KIB].into_iter().find(|&unit| value >= 20.0 * unit).unwrap_or(1.0),
            _ => 1.0,
        };
        let exponent = libm::floor(libm::log10(value / unit / 2.0)) - 1.0;
        let exponent = if matches!(self, Self::Fraction | Self::Percent) { exponent } else { exponent.max(0.0) };
        let digits = (value / unit / libm::pow(10.0, exponent)).round();
        // Through text, so that a fraction is the number that it prints as.
        format!("{digits}e{exponent}").parse().map_or(value, |round: f64| round * unit)
    }
}

/// A key of the workload, and the ends between which its least value is sought.
#[derive(Clone)]
pub(crate) struct LeastRange {
    pub key: Dimension,
    kind: ValueKind,
    pub low: f64,
    pub(super) high: f64,
}

impl LeastRange {
    pub(crate) fn parse(flag: &str, workload: &Workload) -> Result<Self> {
        let place = format!("--least {}", excerpt(flag));
        let refuse = |what: &str| {
            let fix = "write KEY=LOW..HIGH, such as keys.batch.ttl-jitter=0s..5m or server.maxmemory=100mb..4gb";
            Problem::new(what, fix).at(&place)
        };
        let (key, ends) = split_assignment(flag).ok_or_else(|| refuse("it has no range"))?;
        let (low, high) = ends.split_once("..").ok_or_else(|| refuse("it has no range"))?;
        let key = Dimension::named(key).map_err(|problem| problem.at(&place))?;
        let accepts = |value: &str| workload.with_all(&[Override::new(&key.key, value, &place)?]).map(drop);
        accepts(high)?;
        let read = |kind: ValueKind| Some((kind, kind.parse(low.trim())?, kind.parse(high.trim())?));
        // With a unit that only its own kind has, since `5m` is both a time and a size.
        let suits_key =
            |&(kind, _, high): &(ValueKind, f64, f64)| kind != ValueKind::Time || accepts(&format!("{high}ms")).is_ok();
        let (kind, low, high) = ValueKind::ALL
            .into_iter()
            .filter_map(read)
            .find(suits_key)
            .ok_or_else(|| refuse("its ends are not two numbers, two times, two sizes or two percentages"))?;
        if low >= high {
            return Err(refuse("its low end is not below its high end"));
        }
        // To the server, a limit of zero is none at all.
        let low = if key.is_maxmemory() && low == 0.0 { kind.rounded(high / KIB).max(1.0) } else { low };
        accepts(&kind.show(low))?;
        Ok(Self { key, kind, low, high })
    }

    pub(super) fn show(&self, value: f64) -> String {
        self.kind.show(value)
    }

    /// A round value this share of the way from `low` to `high` on a logarithmic scale, if there is one between them.
    pub(super) fn between(&self, low: f64, high: f64, share: f64) -> Option<f64> {
        /// Zero has no logarithm, so the steps towards it are of this factor, and end at a millionth of the range.
        const TOWARDS_ZERO: f64 = 64.0;
        let from = if low > 0.0 { low } else { high / TOWARDS_ZERO };
        let inside = |value: f64| {
            Some(self.kind.rounded(value)).filter(|&value| low < value && value < high && value > self.high / 1e6)
        };
        inside(from * libm::pow(high / from, share)).or_else(|| inside(low + (high - low) * share))
    }

    /// A round value that is about `factor` times `value`, at least the next one, and at most the high end.
    pub(super) fn above(&self, value: f64, factor: f64) -> f64 {
        let step = if matches!(self.kind, ValueKind::Fraction | ValueKind::Percent) { 0.0 } else { 1.0 };
        let raised = self.kind.rounded((value * factor).max(value + step).max(self.high / 1e6));
        if raised > value { raised.min(self.high) } else { self.high }
    }
}

impl fmt::Display for LeastRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}..{}", self.key.key, self.show(self.low), self.show(self.high))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(flag: &str) -> Result<LeastRange> {
        LeastRange::parse(flag, &Workload::open("mass-expiry").unwrap())
    }

    #[test]
    fn the_key_decides_what_kind_its_values_are() {
        for (flag, middle) in [
            ("keys.batch.ttl-jitter=1m..4m", "2m"),
            ("keys.batch.ttl-jitter=0..80s", "10s"),
            ("keys.batch.ttl-jitter=1%..2%", "1.41%"),
            ("server.maxmemory=100m..400m", "191mb"),
            ("server.maxmemory= 1gb .. 4GB", "2000mb"),
            ("server.hz=1..3", "2"),
            ("keys.hot.read-rate=0.1..0.9", "0.3"),
        ] {
            let range = range(flag).unwrap();
            assert_eq!(range.show(range.between(range.low, range.high, 0.5).unwrap()), middle, "{flag}");
        }
        assert!(range("server.maxmemory=0..1gb").unwrap().low > 0.0);
        assert_eq!(range("server.hz=1..2").unwrap().between(1.0, 2.0, 0.5), None);
    }
}
