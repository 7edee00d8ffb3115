//! The causes that measurements show, with no simulation.

use super::Now;
use crate::analysis::stale::WORTH_TUNING;
use crate::analysis::{Cause, CauseKind, Harm, observed, snapshot};
use crate::fit::Fit;
use crate::metrics::{Doubt, Unit, human};
use crate::model::Cost;
use crate::observe::{Inventory, Observation, Origin};
use crate::workload::Workload;

/// On a small server a large share is still nothing to act on.
const LEAST_STALE_BYTES: f64 = 500_000.0;
const SOON_SECS: f64 = 600.0;
/// The sample gives a collection's memory, and its elements are taken to be about this large with their entries.
const BYTES_AN_ELEMENT: f64 = 80.0;
const LEAST_FREE_MICROS: f64 = 2000.0;

/// Unranked. `base` has the server's model and settings.
pub(crate) fn measured_causes(evidence: &Observation, base: &Workload) -> Vec<Cause> {
    let now = Now::of(&[evidence]);
    let mut causes = Vec::new();
    if let Some(observed) = &evidence.readings {
        let is_alone = evidence.inventory.is_none() && evidence.visit.is_none();
        causes = if is_alone { observed::causes(observed, evidence) } else { observed::shown_causes(observed) };
        if !is_alone && evidence.visit.is_none() && !now.is_stale_measured() {
            causes.extend(observed::stale_causes(evidence));
        }
    }
    if let Some(contents) = &evidence.inventory {
        causes.iter_mut().for_each(|cause| name_prefix(cause, contents));
        let is_draining = causes.iter().any(|cause| cause.kind == CauseKind::Storm);
        causes.extend(stale_keys(&now, contents));
        causes.extend(coming_storm(contents, base).filter(|_| !is_draining));
        causes.extend(big_keys(contents, base));
    }
    causes.extend(evidence.inventory.as_ref().and_then(snapshot::stale_fields));
    let doubts = doubts(evidence, &now, causes.is_empty());
    let new: Vec<Cause> =
        doubts.iter().map(Cause::from).filter(|it| causes.iter().all(|known| known.text != it.text)).collect();
    causes.extend(new);
    causes
}

/// `None` for a dump or a log alone that leaves no doubt, and where finding nothing is no all-clear: `run` judges those.
pub(crate) fn causes_for_fit(observation: &Observation, fit: Option<&Fit>) -> Option<Vec<Cause>> {
    let (has_keys, has_log) = (observation.inventory.is_some(), observation.traffic.is_some());
    let mut causes = match (&observation.readings, has_keys, has_log) {
        (Some(readings), false, false) => return Some(observed::causes(readings, observation)),
        (None, true, false) | (None, false, _) => fit?.doubts.iter().map(Cause::from).collect(),
        _ => measured_causes(observation, &observation.server),
    };
    Cause::rank(&mut causes);
    Some(causes).filter(|causes| !causes.is_empty())
}

fn bytes(amount: f64) -> String {
    human(Unit::Bytes, amount)
}

/// INFO knows no prefixes.
fn name_prefix(cause: &mut Cause, contents: &Inventory) {
    let (prefix, how) = match cause.kind {
        CauseKind::NoTtlGrowth if contents.total().new_without_ttl > 0.0 => {
            (contents.leaking_prefix(), "Most new ones are")
        }
        CauseKind::NoTtlGrowth => (contents.leaking_prefix(), "Most of those that it has are"),
        CauseKind::Eviction | CauseKind::WritesRefused => {
            (contents.largest(|holding| holding.bytes()).map(|(prefix, _)| prefix), "Most memory is")
        }
        CauseKind::Storm => {
            (contents.largest(|holding| holding.stale.keys).map(|(prefix, _)| prefix), "Most stale keys are")
        }
        _ => return,
    };
    if let Some(prefix) = prefix {
        cause.text += &format!(" {how} under `{prefix}`.");
        cause.family = Some(prefix.to_owned());
    }
}

fn stale_keys(now: &Now, contents: &Inventory) -> Option<Cause> {
    let stale = contents.stale?;
    let share = stale.bytes.value / now.memory();
    if share < WORTH_TUNING || stale.bytes.value < LEAST_STALE_BYTES {
        return None;
    }
    let (prefix, holding) = contents.largest(|holding| holding.stale.bytes.value)?;
    let text = format!(
        "Stale keys hold {} ({} of memory), {} of it under `{prefix}`. They are past their TTL, and the expiry cycle has yet to find them: they are {} of the keys.",
        bytes(stale.bytes.value),
        human(Unit::Share, share),
        human(Unit::Share, (holding.stale.bytes.value / stale.bytes.value).min(1.0)),
        human(Unit::Share, stale.keys / contents.total().keys()),
    );
    Some(Cause {
        kind: CauseKind::StaleKeys,
        family: Some(prefix.to_owned()),
        text,
        remedy: "A SCAN of all keys frees them, since it deletes the stale keys that it meets.".to_owned(),
        harm: Harm::wasted_memory(share),
    })
}

fn coming_storm(contents: &Inventory, base: &Workload) -> Option<Cause> {
    let bunch = contents.bunches.first()?;
    let stall = bunch.stall(base)?.as_micros_f64();
    let of = format!(" of `{}`", bunch.prefix());
    let text = format!(
        "{} keys{of} are due within {}, {} from {}. The cycle will hold clients up for up to {} at a time while it deletes them.",
        human(Unit::Count, bunch.amount().keys),
        human(Unit::Seconds, (bunch.due.end - bunch.due.start).ceil().max(1.0)),
        human(Unit::Seconds, bunch.due.start.round()),
        if contents.origin == Origin::Probe { "now" } else { "the dump" },
        human(Unit::Micros, stall),
    );
    let remedy =
        "Spread their deadlines with EXPIRE before then, and add jitter to the TTL in the code that writes them.";
    // What is yet to come ranks below as much harm that is being done.
    let harm = Harm::delay(stall / if bunch.due.start < SOON_SECS { 3.0 } else { 10.0 });
    Some(Cause {
        kind: CauseKind::Storm,
        family: Some(bunch.prefix().to_owned()),
        text,
        remedy: remedy.to_owned(),
        harm,
    })
}

fn big_keys(contents: &Inventory, base: &Workload) -> Option<Cause> {
    let server = base.server();
    let (prefix, holding) =
        contents.largest(|holding| holding.largest_expiring_collection).filter(|_| !server.settings.lazyfree_expire)?;
    let micros =
        holding.largest_expiring_collection / BYTES_AN_ELEMENT * server.model.costs[Cost::FreeElement].as_micros_f64();
    let text = format!(
        "`{prefix}` has collections of up to {} with a TTL. Freeing one would hold every client up for about {}.",
        bytes(holding.largest_expiring_collection),
        human(Unit::Micros, micros)
    );
    (micros >= LEAST_FREE_MICROS).then(|| Cause {
        kind: CauseKind::BigKeys,
        family: Some(prefix.to_owned()),
        text,
        remedy: "Set `lazyfree-lazy-expire yes`, which frees them on another thread.".to_owned(),
        harm: Harm::delay(micros / 3.0),
    })
}

/// Whatever would make an all-clear unsafe.
fn doubts(evidence: &Observation, now: &Now, is_all_clear: bool) -> Vec<Doubt> {
    let mut doubts = evidence.doubts.clone();
    let dump = "bring a dump (`--snapshot`), which shows every key";
    if let Some(missing) = now.unaccounted {
        let why = format!(
            "{} of the keys' memory is in keys that the sample did not meet: a few large ones, live or stale",
            bytes(missing)
        );
        doubts.push(Doubt::new(why, dump));
    } else if let Some(stale) = now.stale.filter(|_| now.is_stale_measured()) {
        let matters = |bytes: f64| bytes / now.memory() / WORTH_TUNING;
        if matters(stale.bytes.likely) < 1.0
            && matters(stale.bytes.high) >= 2.0
            && stale.bytes.high >= LEAST_STALE_BYTES
        {
            doubts.push(Doubt::new(format!("stale keys may hold up to {}", bytes(stale.bytes.high)), dump));
        }
    }
    let has_trends = evidence.readings.as_ref().is_some_and(|observed| observed.readings.len() > 1);
    let live = "add `--url`, or two INFOs a minute apart (`--info`)";
    if evidence.readings.is_none() && evidence.inventory.is_none() && evidence.visit.is_none() {
        doubts
            .push(Doubt::new("neither a log nor a config shows what the server holds", format!("{live}, and a dump")));
    } else if is_all_clear && doubts.is_empty() && !has_trends && evidence.inventory.is_some() {
        doubts.push(Doubt::new("one moment shows no trend, such as eviction or a leak", live));
    } else if is_all_clear && doubts.is_empty() && evidence.visit.is_some() && !now.is_stale_measured() {
        doubts.push(Doubt::new("stale keys were not counted", dump));
    }
    doubts
}

/// Of each primary's causes, by its address: one of each kind and prefix, with the figures of the worst.
pub(crate) fn merged_causes(primaries: Vec<(&str, Vec<Cause>)>) -> Vec<Cause> {
    let number = primaries.len();
    let words = |cause: &Cause| cause.text.replace(|c: char| !c.is_alphabetic(), "");
    let mut merged: Vec<(Cause, &str, usize)> = Vec::new();
    for (address, cause) in
        primaries.into_iter().flat_map(|(address, causes)| causes.into_iter().map(move |it| (address, it)))
    {
        let is_same = |known: &Cause| {
            (known.kind, &known.family) == (cause.kind, &cause.family)
                && (cause.kind != CauseKind::CannotTell || words(known) == words(&cause))
        };
        match merged.iter_mut().find(|(known, ..)| is_same(known)) {
            Some(known) if cause.harm > known.0.harm => *known = (cause, address, known.2 + 1),
            Some(known) => known.2 += 1,
            None => merged.push((cause, address, 1)),
        }
    }
    let place = |(cause, address, count): (Cause, &str, usize)| match number {
        1 => cause,
        _ => Cause {
            text: format!("{} That is on {address}; {count} of {number} primaries have this cause.", cause.text),
            ..cause
        },
    };
    let mut causes: Vec<Cause> = merged.into_iter().map(place).collect();
    Cause::rank(&mut causes);
    causes
}
