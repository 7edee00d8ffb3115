//! How much memory a server needs.

use std::fmt;

use super::{Group, Row};
use crate::metrics::Metric;

/// The `maxmemory` to set, which serves every seed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Need {
    pub bytes: f64,
    /// A longer run may need more.
    pub is_open_ended: bool,
}

impl Need {
    pub(crate) fn of(group: Group) -> Option<Self> {
        let bytes = group.0.iter().filter_map(|row| row.summary.get(Metric::MaxmemoryAdvised)).reduce(f64::max)?;
        let is_cut_off = group.has(Metric::NeedIsLowerBound) || group.has(Metric::Overloaded);
        Some(Self { bytes, is_open_ended: is_cut_off || group.has_doubts() || group.0.iter().any(Row::leaks) })
    }
}

/// To three figures, and never rounded down, so that it can be set as it stands.
impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [(f64, &str); 3] = [(1_073_741_824.0, "GiB"), (1_048_576.0, "MiB"), (1024.0, "KiB")];
        let (size, name) = UNITS.into_iter().find(|&(size, _)| self.bytes >= size).unwrap_or(UNITS[2]);
        let amount = self.bytes / size;
        let steps = [100.0, 10.0].iter().take_while(|&&least| amount < least).fold(1.0, |steps, _| steps * 10.0);
        write!(f, "{}{} {name}", if self.is_open_ended { "at least " } else { "" }, (amount * steps).ceil() / steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_need_is_never_rounded_down() {
        let shown = |mib: f64| Need { bytes: mib * 1_048_576.0, is_open_ended: false }.to_string();
        assert_eq!([1.041, 13.0, 242.1].map(shown), ["1.05 MiB", "13 MiB", "243 MiB"]);
    }
}
