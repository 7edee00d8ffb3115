//! A run that ended before it reached its steady state.

use serde::{Deserialize, Serialize};

use super::Figures;
use crate::units::Nanos;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unsettled {
    pub why: TooShort,
    pub suggested: Nanos,
    /// What to leave out of the `suggested` duration.
    pub warm_up: Option<Nanos>,
    /// What the figures settle at under the real cycle, by a coarse miniature.
    pub settled: Option<Figures>,
    /// The same for each family.
    #[serde(default)]
    pub families: Vec<(String, Figures)>,
}

/// How a run that `lasts` so long is known to be too short.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum TooShort {
    LookedAhead {
        lasts: Nanos,
        settles_at: Nanos,
        period: Option<Nanos>,
    },
    LongTtl {
        lasts: Nanos,
        family: String,
        ttl: Nanos,
        can_start_steady: bool,
    },
    StillClimbs,
    /// As sweeps of 0.1 and 0.2 stored it.
    #[serde(untagged)]
    Stated(String),
}
