//! Causes of clients waiting.

use super::facts::{Facts, HIGH_HZ, any_of, keys_of, step};
use crate::analysis::evidence::Deadlines;
use crate::analysis::{Cause, CauseKind, Harm, capitalized};
use crate::metrics::{Metric, Unit, human};

/// A stall that clients notice, in microseconds.
const STALL: f64 = 1000.0;

/// Whether cycles run from cron ran out of time. Fast ones do so in the normal course of things.
fn falls_behind(facts: &Facts) -> bool {
    facts.group.has(Metric::TimeLimitHitRate) && !has_huge_values(facts)
}

fn has_huge_values(facts: &Facts) -> bool {
    let culprit = facts.family_with_most(Metric::ExpiredAtLimit);
    facts.of_family(culprit, Metric::FreeMax) >= Some(STALL)
}

/// Keys come due faster than the cycle frees them, and not in a burst.
pub(super) fn is_always_behind(facts: &Facts) -> bool {
    const MOST_OF_THE_TIME: f64 = 0.8;
    let family = facts.setup.family(facts.family_with_most(Metric::ExpiredAtLimit));
    falls_behind(facts)
        && facts.figure(Metric::TimeAtLimit) >= MOST_OF_THE_TIME * facts.trend(|it| it.measured_seconds)
        && family.is_none_or(|family| family.deadlines != Deadlines::Bunched)
}

fn is_storm(facts: &Facts) -> bool {
    falls_behind(facts) && !is_always_behind(facts)
}

/// Where no client was there to wait, the longest cycle is what one would have met.
pub(super) fn harm(facts: &Facts) -> Harm {
    let cycle = facts.figure(Metric::CycleMax);
    Harm::delay(facts.group.mean(Metric::RequestP99Worst).map_or(cycle, |worst| worst.min(2.0 * cycle)))
}

/// A sentence on what cycles do to clients.
pub(super) fn waits(facts: &Facts) -> String {
    let felt = facts.group.mean(Metric::RequestP99Worst).filter(|&worst| worst >= STALL);
    let felt = felt.map(|worst| format!(", and client p99 reaches {} in the worst window", human(Unit::Micros, worst)));
    format!("Cycles block the server for up to {}{}.", facts.shown(Metric::CycleMax), felt.unwrap_or_default())
}

pub(super) fn storm(facts: &Facts) -> Option<Cause> {
    if !is_storm(facts) {
        return None;
    }
    let (setup, family) = (facts.setup, facts.family_with_most(Metric::ExpiredAtLimit));
    let held = facts.figure(Metric::StaleBytesMean) * facts.group.mean_of(|row| row.stale_share_at_limit);
    let jitter = match setup.family(family) {
        Some(family) if family.has_jitter => format!("widen the jitter on the TTLs of `{}`", family.name),
        _ => format!("add jitter to the TTLs of the {}, so that they come due over minutes", keys_of(family)),
    };
    Some(Cause {
        kind: CauseKind::Storm,
        family: family.map(String::from),
        text: format!(
            "{} {} expire in a burst. For {} the cycle is held back by its time limit, with up to {} stale. {}",
            human(Unit::Count, facts.of_family(family, Metric::ExpiredAtLimit).unwrap_or(0.0)),
            keys_of(family),
            facts.shown(Metric::TimeAtLimit),
            facts.shown(Metric::StaleBytesPeak),
            waits(facts),
        ),
        remedy: any_of([
            Some(jitter),
            step(setup.hz < HIGH_HZ, format!("raise `hz` from {}, which makes each cycle shorter", setup.hz)),
            setup.effort.filter(|&effort| effort > 1).map(|it| format!("lower `active-expire-effort` from {it}")),
        ]),
        harm: harm(facts).max(Harm::wasted_memory(held / facts.figure(Metric::UsedMemoryMean))),
    })
}

pub(super) fn big_keys(facts: &Facts) -> Option<Cause> {
    /// A cycle frees hundreds of keys between two looks at the clock, so values this slow take it far past its limit.
    const SLOW_IN_A_STORM: f64 = 30.0;
    let in_storm = facts.family_with_most(Metric::ExpiredAtLimit).filter(|&family| {
        falls_behind(facts) && facts.of_family(Some(family), Metric::FreeMax) >= Some(SLOW_IN_A_STORM)
    });
    let is_huge = facts.figure(Metric::FreeMax) >= STALL;
    let family = if is_huge { facts.family_with_most(Metric::FreeMax) } else { Some(in_storm?) };
    let longest = facts.of_family(family, Metric::FreeMax)?;
    let has = |metric| facts.of_family(family, metric) > Some(0.0);
    let (expires, is_evicted) = (has(Metric::ExpiredEvents), has(Metric::EvictedKeys));
    let off = |ways: &[(&str, bool)]| {
        let is_off = |&&(way, applies): &&(&str, bool)| applies && facts.setup.frees_at_once.iter().any(|it| it == way);
        let lines: Vec<_> = ways.iter().filter(is_off).map(|(way, _)| format!("`lazyfree-lazy-{way} yes`")).collect();
        (!lines.is_empty()).then(|| format!("set {}, so that a background thread frees them", lines.join(" and ")))
    };
    let lazily = off(&[("expire", expires), ("eviction", is_evicted)]);
    let by_cycle = expires && facts.figure(Metric::CycleMax) >= longest;
    let own = Harm::delay(longest);
    Some(Cause {
        kind: CauseKind::BigKeys,
        family: family.map(String::from),
        text: format!(
            "{} are big: freeing one holds up the server for as long as {}.{}",
            capitalized(&keys_of(family)),
            human(Unit::Micros, longest),
            if by_cycle { format!(" {}", waits(facts)) } else { String::new() }
        ),
        remedy: any_of([
            lazily.or_else(|| off(&[("server-del", true), ("user-del", true)])),
            step(true, "split them into smaller keys"),
        ]),
        harm: match storm(facts).filter(|storm| storm.family.as_deref() == family) {
            Some(storm) => own.leading_to(storm.harm),
            None if by_cycle => own.max(harm(facts)),
            None => own,
        },
    })
}

/// Also stands for any long wait that neither cycles nor big keys explain, so that none gets an all-clear.
pub(super) fn overload(facts: &Facts) -> Option<Cause> {
    let (setup, worst) = (facts.setup, facts.figure(Metric::RequestP99Worst));
    let is_overloaded = facts.group.has(Metric::Overloaded);
    let cycles = if falls_behind(facts) || big_keys(facts).is_some() { facts.figure(Metric::CycleMax) } else { 0.0 };
    let explained = 4.0 * cycles.max(facts.figure(Metric::FreeMax));
    if !is_overloaded && worst < explained.max(2.0 * STALL) {
        return None;
    }
    let is_paused = if is_overloaded { facts.group.first().ends_in_pause } else { setup.has_pause };
    let by_cycles = !is_overloaded && !is_paused && facts.figure(Metric::CycleMax) >= worst / 2.0;
    let text = match (is_overloaded, is_paused) {
        (true, true) => "A pause kept requests waiting until the run was given up.".to_owned(),
        (true, false) => {
            format!("The server cannot keep up: the run was given up after {}.", facts.shown(Metric::SimulatedSeconds))
        }
        (false, _) if by_cycles => waits(facts),
        (false, _) => format!(
            "Requests queue{}: client p99 reaches {} in the worst window.",
            if is_paused { " while clients are paused" } else { "" },
            human(Unit::Micros, worst)
        ),
    };
    Some(Cause {
        kind: CauseKind::Overload,
        family: None,
        text,
        remedy: any_of([
            step(is_paused, "shorten the pause"),
            step(by_cycles && setup.hz < HIGH_HZ, format!("raise `hz` from {}, which makes cycles shorter", setup.hz)),
            step(!is_paused && setup.has_scan, "give the SCAN a smaller COUNT, or a slower pace"),
            step(!is_paused, "spread the requests over more shards, or send them in smaller bursts"),
        ]),
        harm: if is_overloaded { Harm::OUTAGE } else { Harm::delay(worst) },
    })
}
