//! What a file that was read cannot show.

use crate::metrics::doubt::{Distortion, InputDoubt, Stated};
use crate::metrics::{Unit, human};

pub(super) fn words(doubt: &InputDoubt) -> Stated {
    match doubt {
        InputDoubt::TraceShorterThanTtls { length, ttl } => Stated::new(
            format!(
                "the replay covers {length} of traffic that writes TTLs of about {ttl}, so it ends before those keys \
                 can go stale"
            ),
            "`ttlsim fit --trace` keeps the same traffic up until it settles; or add the server's dump with --snapshot",
        ),
        InputDoubt::TraceShorterThanRun { length } => Stated::new(
            format!(
                "the trace ends after {}, so the server is idle for most of the run, which lowers every mean",
                human(Unit::Seconds, length.as_secs_f64())
            ),
            "leave out the duration; or `ttlsim fit --trace` keeps the same traffic up",
        ),
        InputDoubt::Unreplayed { distortion, commands } => {
            let what = match distortion {
                Distortion::UnknownCommand => "commands that ttlsim does not know",
                Distortion::UnmodelledWrite => "writes that ttlsim has no model of",
                Distortion::UnseenValues => "writes whose results it does not show",
            };
            let list: Vec<_> = commands.iter().map(|(name, count)| format!("{name} ({count})")).collect();
            Stated::new(
                format!("the trace has {what}, so the replay lacks what they stored or removed: {}", list.join(", ")),
                "look at a dump of the server with --snapshot, which has every key",
            )
        }
    }
}
