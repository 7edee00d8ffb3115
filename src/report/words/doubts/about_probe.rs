//! What the probe could not see of a live server.

use crate::error::excerpt;
use crate::metrics::doubt::{Missed, ProbeDoubt, Stated, Stop, Unlearnt};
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
        ProbeDoubt::Sentinel(primaries) => Stated::new(
            "this is a Sentinel, which holds no keys",
            match &primaries[..] {
                [] => "give --url the address of a primary".to_owned(),
                _ => format!("give --url the address of a primary that it watches: {}", primaries.join(", ")),
            },
        ),
        ProbeDoubt::NoFigures => Stated::new(
            "its INFO does not give `used_memory`, as that of ElastiCache Serverless and of some proxies does not",
            format!("name a server that does, or export a backup and {DUMP}"),
        ),
        ProbeDoubt::Foreign => Stated::new(
            "it does not show what a SCAN deletes as Redis and Valkey do, so stale keys could not be counted",
            DUMP,
        ),
        ProbeDoubt::StaleKeysHidden => Stated::new(
            "SCAN passed over keys without deleting them, as it does while clients are paused for a failover, so \
             stale keys could not be counted",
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
        ProbeDoubt::PrimariesMissed { missed, of, example } => {
            let example = match example {
                Some((_, Missed::Unreachable(error))) => format!(" ({})", excerpt(error)),
                Some((address, Missed::AnotherServer)) => format!(" ({} is not one of them)", excerpt(address)),
                None => String::new(),
            };
            Stated::new(
                format!("{missed} of the cluster's {of} primaries could not be examined{example}"),
                "run it from a host that reaches every node; or, behind NAT or tunnels, give each one's address with --node",
            )
        }
    }
}

fn stopped(stop: &Stop) -> Stated {
    let again = format!("run it again when the server answers, or {DUMP}");
    match stop {
        Stop::Refused { command, code } => match code.as_str() {
            "LOADING" => Stated::new("the server is still loading its data", "run it again when it has loaded"),
            "BUSY" => Stated::new("the server is busy with a script", again),
            "MASTERDOWN" => Stated::new("this replica has lost its primary, and answers nothing", again),
            "CLUSTERDOWN" => Stated::new("the cluster is down", again),
            "MOVED" | "ASK" | "TRYAGAIN" => Stated::new(
                format!("the server sent {command} on to another node ({code})"),
                "run it on the primary, when no slots are moving; on a replica, grant the user `+readonly`",
            ),
            "NOPERM" => Stated::new(
                format!("the server refused {command} ({code})"),
                format!("grant the user `+{}` and `~*`, or {DUMP}", command.to_lowercase().replace(' ', "|")),
            ),
            _ => Stated::new(format!("the server refused {command} ({code})"), DUMP),
        },
        Stop::FailedOver => {
            Stated::new("there was a failover during the watch", "run it again, on the server that is now the primary")
        }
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
