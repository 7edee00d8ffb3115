//! Sizes, written as redis.conf writes them.

use std::fmt;
use std::str::FromStr;

use derive_more::{Add, AddAssign, Mul, Sub, SubAssign, Sum};

use crate::error::{Problem, excerpt};

/// A number of bytes. In text, `1k` is 1,000 and `1kb` is 1,024, as in redis.conf.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Add, AddAssign, Sub, SubAssign, Mul, Sum,
)]
pub struct Bytes(pub u64);

/// For estimates and shares.
pub(crate) fn float(bytes: Bytes) -> f64 {
    bytes.0 as f64
}

impl Bytes {
    /// A key of this size or more is a large one.
    pub(crate) const LARGE_KEY: Self = Self(1 << 20);
}

impl FromStr for Bytes {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        const MOST: f64 = (1u64 << 50) as f64;
        let plain = text.trim().to_lowercase().replace('_', "");
        let (number, unit) = plain.split_at(plain.trim_end_matches(char::is_alphabetic).len());
        let scale: Option<u64> = match unit {
            "" | "b" | "bytes" => Some(1),
            "k" => Some(1_000),
            "m" => Some(1_000_000),
            "g" => Some(1_000_000_000),
            "kb" | "kib" => Some(1 << 10),
            "mb" | "mib" => Some(1 << 20),
            "gb" | "gib" => Some(1 << 30),
            "tb" | "tib" => Some(1 << 40),
            _ => None,
        };
        let bytes = number.trim().parse::<f64>().ok().zip(scale).map(|(number, scale)| number * scale as f64);
        bytes.filter(|bytes| (0.0..=MOST).contains(bytes)).map(|bytes| Self(bytes.round() as u64)).ok_or_else(|| {
            Problem::new(
                format!("`{}` is not a size", excerpt(text)),
                "write bytes, or a size such as \"2kb\" or \"4gb\"",
            )
        })
    }
}

/// About three figures, in binary units.
impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let power = self.0.max(1).ilog2() / 10;
        let value = self.0 as f64 / (1u64 << (10 * power)) as f64;
        let decimals = usize::from(power > 0 && value < 99.95);
        f.pad(&format!("{value:.decimals$} {}", UNITS[power as usize]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_follow_redis_conf() {
        for (text, bytes) in [("100", 100), ("1k", 1000), ("1kb", 1024), ("1.5 MB", 3 << 19), ("2GiB", 2 << 30)] {
            assert_eq!(text.parse(), Ok(Bytes(bytes)));
        }
        for text in ["", "kb", "-1", "1 parsec", "1e30", "nan"] {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
        assert_eq!([0, 1536, 300 << 20].map(|bytes| Bytes(bytes).to_string()), ["0 B", "1.5 KiB", "300 MiB"]);
    }
}
