//! How a build's allocator differs, and the settings of `activedefrag`.

use crate::error::Problem;
use crate::units::{Bytes, Nanos, parse_choice, parse_count, parse_switch};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct AllocatorRules {
    pub quantum: Quantum,
    pub thread_cache: ThreadCacheRules,
    pub defrag: DefragRules,
}

impl AllocatorRules {
    /// The jemalloc that comes with the server's source, as Redis set it up before 8.0.
    pub(super) const BUNDLED: Self = Self {
        quantum: Quantum::Eight,
        thread_cache: ThreadCacheRules { slabs: 2, most_regions: 200 },
        defrag: DefragRules { slice: None, empties_sparse_slabs: false },
    };
}

/// The step between jemalloc's smallest size classes, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quantum {
    /// The jemalloc that comes with the server's source.
    Eight,
    /// The system's, as in Debian and Ubuntu. It has no classes of 24, 40 or 56 bytes, and no `activedefrag`.
    Sixteen,
}

impl Quantum {
    /// Its key in `[server]`. It belongs to the build, so redis.conf has no such setting.
    pub(crate) const KEY: &str = "allocator-quantum";

    pub(crate) fn parse(text: &str) -> Result<Self, Problem> {
        parse_choice("quantum", text, &[("8", Self::Eight), ("16", Self::Sixteen)])
    }
}

/// How many freed regions of one size class a thread keeps: as many as `slabs` hold, up to `most_regions`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct ThreadCacheRules {
    pub slabs: u64,
    pub most_regions: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct DefragRules {
    /// It works in slices of this length, on a timer of its own. Without one it takes its share of a tick at once, in cron.
    pub slice: Option<Nanos>,
    /// It always moves what lies in a slab under an eighth full.
    pub empties_sparse_slabs: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct DefragSettings {
    pub enabled: bool,
    pub ignore_bytes: Bytes,
    lower_percent: u64,
    upper_percent: u64,
    least_cpu_percent: u64,
    most_cpu_percent: u64,
}

impl DefragSettings {
    pub(super) const DEFAULT: Self = Self {
        enabled: false,
        ignore_bytes: Bytes(100 << 20),
        lower_percent: 10,
        upper_percent: 100,
        least_cpu_percent: 1,
        most_cpu_percent: 25,
    };

    /// Says whether `name` is one of its settings.
    pub(super) fn set(&mut self, name: &str, text: &str) -> Result<bool, Problem> {
        match name {
            "activedefrag" => self.enabled = parse_switch(text)?,
            "active-defrag-ignore-bytes" => self.ignore_bytes = text.parse::<Bytes>()?.max(Bytes(1)),
            "active-defrag-threshold-lower" => self.lower_percent = parse_count(text, 0..=1000)?,
            "active-defrag-threshold-upper" => self.upper_percent = parse_count(text, 0..=1000)?,
            "active-defrag-cycle-min" => self.least_cpu_percent = parse_count(text, 1..=99)?,
            "active-defrag-cycle-max" => self.most_cpu_percent = parse_count(text, 1..=99)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Whether a pass begins with these holes, which are `waste_percent` of the memory in use.
    pub(crate) fn is_needed(&self, holes: Bytes, waste_percent: f64) -> bool {
        holes >= self.ignore_bytes && waste_percent >= self.lower_percent as f64
    }

    /// It rises in a line between the two thresholds.
    pub(crate) fn cpu_percent(&self, waste_percent: f64) -> u64 {
        let (least, most) = (self.least_cpu_percent, self.most_cpu_percent);
        let span = self.upper_percent.saturating_sub(self.lower_percent).max(1) as f64;
        let rise = (waste_percent - self.lower_percent as f64) / span * most.saturating_sub(least) as f64;
        least.saturating_add(rise as u64).min(most)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_needs_both_thresholds_and_its_cpu_follows_the_waste() {
        let settings = DefragSettings::DEFAULT;
        let cases = [(99, 500.0), (100, 9.0), (100, 10.0)];
        assert_eq!(cases.map(|(mib, waste)| settings.is_needed(Bytes(mib << 20), waste)), [false, false, true]);
        assert_eq!([0.0, 10.0, 55.0, 100.0, 900.0].map(|waste| settings.cpu_percent(waste)), [1, 1, 13, 25, 25]);
    }
}
