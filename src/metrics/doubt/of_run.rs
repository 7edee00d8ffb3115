//! What a run did not get to see.

use crate::metrics::{ScaleLimit, Unsettled};
use crate::units::Nanos;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum RunDoubt {
    /// Keys share a deadline after the run's end: a storm that nothing has measured.
    UnmetDeadline {
        family: String,
        at: Nanos,
    },
    Unsettled(Unsettled),
    Miniature(ScaleLimit),
}
