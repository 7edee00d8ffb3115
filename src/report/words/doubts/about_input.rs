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
        &InputDoubt::ReplicaApart { replica, primary } => {
            let ratio = replica.max(primary) / replica.min(primary).max(1.0);
            let times = if ratio < 10.0 { format!("{ratio:.1}") } else { human(Unit::Count, ratio.floor()) };
            let (more, fewer) = if replica > primary { ("replica", "primary") } else { ("primary", "replica") };
            let [replica, primary] = [replica, primary].map(|keys| human(Unit::Count, keys));
            Stated::new(
                format!(
                    "the dumps are of two servers, and the {more} has {times} times the {fewer}'s keys \
                     ({replica} on the replica, {primary} on the primary)"
                ),
                "see that the replica follows this primary and is read-only, since keys that are written to it may \
                 never expire; then sync it again",
            )
        }
        InputDoubt::InfoOfSentinel => Stated::new(
            "this is a Sentinel, which holds no keys",
            "ask the primary that it watches, whose address is on the `master0:` line of its INFO",
        ),
        InputDoubt::InfoOfServerless => Stated::new(
            "this is ElastiCache Serverless, whose INFO has no figures of memory or expiry",
            "look at BytesUsedForCache and Reclaimed in CloudWatch, or export a snapshot and give it with --snapshot",
        ),
        InputDoubt::InfoCutShort => Stated::new(
            "one of the two dumps is cut short, so it shows only some trends",
            "save both whole: `redis-cli -r 2 -i 60 info > FILE`",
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
