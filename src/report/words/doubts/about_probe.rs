//! What the probe could not see of a live server.

use crate::metrics::doubt::{ProbeDoubt, Stated};

pub(super) fn words(doubt: &ProbeDoubt) -> Stated {
    match *doubt {}
}
