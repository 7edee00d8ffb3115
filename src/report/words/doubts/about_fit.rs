//! What an observation does not show, or a model fitted to it gets wrong.

use crate::metrics::doubt::{FitDoubt, Stated};

pub(super) fn words(doubt: &FitDoubt) -> Stated {
    match *doubt {}
}
