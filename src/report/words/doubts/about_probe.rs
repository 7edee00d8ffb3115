//! What the probe could not see of a live server.

use crate::error::excerpt;
use crate::metrics::doubt::{ProbeDoubt, Stated, Stop, Unlearnt};
use crate::units::Db;

const DUMP: &str = "bring a dump (`--snapshot`)";

pub(super) fn words(doubt: &ProbeDoubt) -> Stated {
    match doubt {
        ProbeDoubt::Stopped(stop, unlearnt) => {
            let Stated { why, remedy } = stopped(stop);
            let remedy = match unlearnt {
                Unlearnt::OtherNodes => "grant the user `+cluster|slots`, or run it on each primary".to_owned(),
                _ => remedy,
            };
            Stated::new(format!("{why}, so {}", unknown(unlearnt)), remedy)
        }
        ProbeDoubt::Replica => Stated::new(
            "this is a replica, which deletes no stale key itself, so they cannot be counted on it",
            format!("run it on the primary, or {DUMP}"),
        ),
        ProbeDoubt::StaleKeysHidden => Stated::new(
            "SCAN passed over keys without deleting them, as it does while clients are paused or with \
             `lazyexpire-nested-arbitrary-keys no`, so stale keys could not be counted",
            DUMP,
        ),
        ProbeDoubt::ThinSample { db, keys } => Stated::new(
            format!("only {keys:.0} keys of db{} were sampled in the time that the server could spare", db.0),
            "give a longer `--watch`",
        ),
        ProbeDoubt::UnevenTable => Stated::new(
            "keys are bunched in a few slots, or their number changed fast, so the sample may not stand for all",
            DUMP,
        ),
        ProbeDoubt::DatabasesLeftOut(databases) => {
            Stated::new(not_sampled(databases), format!("{DUMP}, which shows every database"))
        }
        ProbeDoubt::PrimaryUnreachable(error) => {
            Stated::new(format!("a primary was not examined: {error}"), "run it from a host that reaches every node")
        }
    }
}

fn stopped(stop: &Stop) -> Stated {
    let again = format!("run it again when the server answers, or {DUMP}");
    match stop {
        Stop::Refused { command, code } => Stated::new(
            format!("the server refused {command} ({code})"),
            format!("use a user that may send it (`+@read +info +multi +exec +memory +select`), or {DUMP}"),
        ),
        Stop::Unexpected(command) => Stated::new(
            format!("the reply to {command} is not one that Redis or Valkey gives"),
            "name the server itself, and not a proxy",
        ),
        Stop::TimedOut(patience) => {
            Stated::new(format!("the server timed out, with no reply in {} s", patience.as_secs_f64()), again)
        }
        Stop::Lost => Stated::new("the connection was lost", again),
    }
}

fn unknown(unlearnt: &Unlearnt) -> String {
    match unlearnt {
        Unlearnt::Everything => "nothing was learnt",
        Unlearnt::TheRest => "this is only what was learnt before",
        Unlearnt::SomeKeys => "not all of its keys were sampled",
        Unlearnt::StaleKeys => "stale keys could not be counted",
        Unlearnt::SizesOrTtls => "sizes or TTLs are unknown",
        Unlearnt::Databases(databases) => return not_sampled(databases),
        Unlearnt::OtherNodes => "only this node of the cluster was examined",
    }
    .to_owned()
}

fn not_sampled(databases: &[Db]) -> String {
    let names: Vec<String> = databases.iter().map(|db| format!("db{}", db.0)).collect();
    format!("the keys of {} were not sampled", excerpt(&names.join(", ")))
}
