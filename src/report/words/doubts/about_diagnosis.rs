//! What a diagnosis could not rule out.

use crate::metrics::doubt::{DiagnosisDoubt, Stated};

pub(super) fn words(doubt: &DiagnosisDoubt) -> Stated {
    match *doubt {}
}
