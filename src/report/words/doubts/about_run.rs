//! What a run did not get to see.

use crate::metrics::doubt::{RunDoubt, Stated};
use crate::report::words::{miniatures, settling, what_if};

pub(super) fn words(doubt: &RunDoubt) -> Stated {
    match doubt {
        RunDoubt::Unchecked(part) => what_if::unchecked(*part),
        RunDoubt::Unsettled(run) => Stated::new(
            format!("the run has not settled: {}", settling::why(run)),
            format!("try `{}`", settling::flags(run)),
        ),
        RunDoubt::Miniature(limit) => {
            Stated::new(miniatures::limit(limit), "use a smaller `--scale`, or `--scale 1` on a shorter run")
        }
        RunDoubt::UnmetDeadline { family, at } => Stated::new(
            format!("the keys of `{family}` share a deadline at {at}, and the run ends too soon to show it"),
            format!("give a `--duration` of well over {at}, or move the deadline into the run"),
        ),
    }
}
