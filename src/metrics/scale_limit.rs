//! What a miniature could not show as the full server would.

use super::Metric;
use crate::units::{Nanos, Scale};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ScaleLimit {
    FewCycles,
    PlayedAlone {
        burst: BurstKind,
        at: Nanos,
        scale: Scale,
    },
    Unplayed(BurstKind),
    Rehash {
        at: Nanos,
    },
    Pauses,
    Queues,
    FewLargeValues {
        family: String,
        free_time: Nanos,
    },
    FewStaleKeys {
        family: String,
    },
    NearlyFull,
    WorstWindow,
    LargeError(Metric),
    /// Within its error, the figure may be high enough to be a cause.
    NearlyACause(Metric),
}

/// Each with the name of its event or family. A snapshot's storm has none.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum BurstKind {
    Event(String),
    Storm(Option<String>),
    Spike(String),
}
