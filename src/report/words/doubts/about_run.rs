//! What a run did not get to see.

use crate::metrics::doubt::{RunDoubt, Stated};

pub(super) fn words(doubt: &RunDoubt) -> Stated {
    match doubt {
        RunDoubt::UnmetDeadline { family, at } => Stated::new(
            format!("the keys of `{family}` share a deadline at {at}, after the run's end"),
            format!("give a `--duration` of over {at}, or move the deadline into the run"),
        ),
    }
}
