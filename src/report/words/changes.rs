//! A change that `tune` tried: its name, its lines for redis.conf, and its effect.

use super::measures::{figure, measure_name};
use crate::experiment::{Advice, Change, Effect, LateDeadlines, Workaround, server_setting};
use crate::metrics::{Unit, human};
use crate::units::Nanos;

/// Such as `hz 100, active-expire-effort 4`.
pub(crate) fn name(change: &Change) -> String {
    named_with(change, |setting| setting)
}

/// For a point of a plot.
pub(crate) fn short_name(change: &Change) -> String {
    named_with(change, |setting| setting.trim_start_matches("active-expire-"))
}

fn named_with(change: &Change, shown: fn(&str) -> &str) -> String {
    let settings = change.settings.iter().map(|(key, value)| match server_setting(key) {
        Some(setting) => format!("{} {value}", shown(setting)),
        None => format!("{key}={value}"),
    });
    let workarounds = change.workarounds.iter().map(|workaround| match workaround {
        Workaround::Jitter { families, span } => format!("{span} of jitter on {}", families.join(" and ")),
        Workaround::OwnDatabase { family, .. } => format!("{family} in a database of its own"),
        Workaround::Scan { keys_per_second, .. } => format!("SCAN {keys_per_second} keys/s"),
    });
    let parts: Vec<String> = settings.chain(workarounds).collect();
    if parts.is_empty() { "no change".to_owned() } else { parts.join(", ") }
}

/// For redis.conf. What no setting can do is a comment.
pub(crate) fn config_lines(change: &Change) -> Vec<String> {
    let settings = change.settings.iter().map(|(key, value)| match server_setting(key) {
        Some(setting) => format!("{setting} {value}"),
        None => format!("# Outside redis.conf: {key} = {value}"),
    });
    let workarounds = change.workarounds.iter().map(|workaround| match workaround {
        Workaround::Jitter { families, span } => {
            format!("# In the application: add a random 0 to {span} to each TTL of {}", families.join(" and "))
        }
        Workaround::OwnDatabase { family, db } => {
            format!("# In the application: keep {family}, and no other keys, in database {}", db.0)
        }
        Workaround::Scan { db, keys_per_second } => {
            let count = Workaround::SCAN_COUNT;
            let pause = Nanos::from_micros(count * 1_000_000 / keys_per_second).as_millis_f64();
            format!("# From a client, without end: SCAN <cursor> COUNT {count} on db {}, every {pause:.1} ms", db.0)
        }
    });
    settings.chain(workarounds).collect()
}

/// Such as `takes stale memory from 9 MiB to 2 MiB, and leaves client p99 at 1 ms`, with any catch.
pub(crate) fn effect(advice: &Advice) -> String {
    let catch = advice.late.as_ref().map(|late| format!("; but {}", late_deadlines(late)));
    within_the_run(&advice.effects) + &catch.unwrap_or_default()
}

pub(crate) fn within_the_run(effects: &[Effect]) -> String {
    let (mut moved, mut still) = (Vec::new(), Vec::new());
    for Effect { measure, before, after } in effects {
        match (measure_name(measure), figure(measure, Some(*before)), figure(measure, *after)) {
            (name, before, after) if before == after => still.push(format!("{name} at {before}")),
            (name, before, after) => moved.push(format!("{name} from {before} to {after}")),
        }
    }
    let clauses = [("takes", moved), ("leaves", still)].into_iter().filter(|(_, list)| !list.is_empty());
    clauses.map(|(verb, list)| format!("{verb} {}", list.join(", "))).collect::<Vec<_>>().join(", and ")
}

/// A clause.
pub(crate) fn late_deadlines(late: &LateDeadlines) -> String {
    let lasts = human(Unit::Seconds, late.duration.as_secs_f64());
    let shown = |(measure, value): &(_, _)| format!("{} at {}", measure_name(measure), figure(measure, *value));
    let found = match &late.figures[..] {
        [] => "was too long to make".to_owned(),
        figures => format!("has {}", figures.iter().map(shown).collect::<Vec<_>>().join(", ")),
    };
    format!("the run ends before all of those keys fall due, and one of {lasts} that covers them {found}")
}
