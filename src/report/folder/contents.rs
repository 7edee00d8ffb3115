//! The names that each command may write in its folder, so that a clash is found before the run.

use std::path::Path;

use crate::metrics::Metric;
use crate::report::plots::catalog::{
    CYCLE_LATENCY, FRONT, HEAT, HISTORY, HITS_BY_LIMIT, HITS_BY_TTL, MEMORY_BY_TTL, OF_RUNS, OF_VALIDATION,
    STALE_MEMORY, SWEPT,
};

/// Whose results a folder is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Comparison,
    Sweep,
    Tuning,
    Check,
    Validation,
    Diagnosis,
    Scorecard,
}

const OF_EVERY_COMMAND: [&str; 3] = ["summary.csv", "families.csv", "report.html"];

impl Contents {
    /// The folder in which a sweep keeps a file for each run.
    pub(crate) const SWEEP_RUNS: &str = "runs";

    /// Every file but the plots.
    pub(super) fn fixed_names<'a>(self) -> impl Iterator<Item = &'a str> {
        let own: &[&str] = match self {
            Self::Comparison => &["workload.toml", "timeseries.csv", "cycle-latency.hlog"],
            Self::Sweep => &["workload.toml", "timeseries.csv", "sweep.json"],
            Self::Tuning => &["workload.toml", "timeseries.csv"],
            Self::Check => &[],
            Self::Scorecard => &["scorecard.csv"],
            Self::Diagnosis => &["workload.toml"],
            Self::Validation => &["workload.toml", "timeseries.csv", "real.csv", "validation.csv"],
        };
        OF_EVERY_COMMAND.into_iter().chain(own.iter().copied())
    }

    /// Whether a result may take the place of this entry of the folder.
    pub(super) fn would_replace(self, entry: &Path) -> bool {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        let is_plot = matches!(name.rsplit_once('.'), Some((stem, "svg" | "png")) if self.may_plot(stem));
        let blocks_runs = self == Self::Sweep && name == Self::SWEEP_RUNS && !entry.is_dir();
        is_plot || blocks_runs || self.fixed_names().any(|fixed| fixed == name)
    }

    fn may_plot(self, stem: &str) -> bool {
        let is_of_a_measure =
            |kind: &str| stem.strip_prefix(kind).is_some_and(|rest| Metric::ALL.iter().any(|it| it.name() == rest));
        let is_of_runs = stem == CYCLE_LATENCY || OF_RUNS.iter().any(|plot| plot.name == stem);
        match self {
            Self::Comparison => is_of_runs,
            Self::Sweep => is_of_a_measure(SWEPT) || is_of_a_measure(HEAT),
            Self::Tuning => is_of_runs || is_of_a_measure(FRONT),
            Self::Check => false,
            Self::Scorecard => is_of_a_measure(FRONT),
            Self::Diagnosis => [HISTORY, STALE_MEMORY.name, HITS_BY_TTL, MEMORY_BY_TTL, HITS_BY_LIMIT].contains(&stem),
            Self::Validation => OF_VALIDATION.iter().any(|plot| plot.name == stem),
        }
    }
}
