//! What a run did not get to see.

use crate::metrics::{ScaleLimit, Unsettled};
use crate::units::Nanos;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum RunDoubt {
    /// Keys share a deadline at or after the run's end: a storm that nothing has measured.
    UnmetDeadline {
        family: String,
        at: Nanos,
    },
    Unsettled(Unsettled),
    Miniature(ScaleLimit),
    Unchecked(UncheckedPart),
}

/// What a fitted model's figures may rest on with no check.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum UncheckedPart {
    StaleMemory,
    Memory,
    HitRatio,
    Evictions,
    /// The `maxmemory` that a server at its limit would need.
    Need,
    /// How names come back, on which any change rests.
    Habits,
    /// Far more keys than were observed.
    Size,
}
