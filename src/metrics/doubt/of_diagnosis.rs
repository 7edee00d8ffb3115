//! What a diagnosis could not rule out. Sizes are in bytes.

use super::of_fit::FittedFigure;
use crate::metrics::Metric;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum DiagnosisDoubt {
    /// An earlier release made the runs, and kept nothing to look for causes in.
    EarlierRelease,
    NoKeys,
    NoDeadlineReached {
        in_log: bool,
    },
    /// A scaled run left it empty.
    NoFigure(Metric),
    /// Memory falls, and resident memory was not simulated.
    NoRss {
        peak: f64,
        end: f64,
    },
    /// There is only a log or a config.
    NoKeysShown,
    NoTrend,
    /// Large strings may be growing into room that they were given earlier.
    Appends,
    /// There is only a dump.
    NoTraffic,
    StaleNotCounted,
    StaleMayMatter {
        high: f64,
        is_guess: bool,
    },
    /// No part accounts for so much. A probe `searched` this share of the keys for it.
    Unexplained {
        bytes: f64,
        searched: Option<f64>,
        has_keys: bool,
    },
    /// Memory does, and nothing shows why or how far.
    Rises {
        bytes: f64,
        seconds: f64,
        is_live: bool,
    },
    Lacks(Unseen),
    /// `check` is a figure as measured and as modelled, or `None` if nothing that was measured could check the model.
    NotReproduced {
        check: Option<(FittedFigure, f64, f64)>,
        lacks: Option<Source>,
    },
    /// The server has the cause of this name, and a run of its model does not.
    NotModelled(&'static str),
    ModelTooLarge,
    ModelTooSlow,
}

/// What the readings do not have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unseen {
    Evictions,
    Limit,
}

/// What a user can bring.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Keys,
    Readings,
    Log,
}
