//! Causes of clients waiting.

use super::facts::{Facts, HIGH_HZ, any_of, keys_of, step};
use crate::analysis::evidence::Deadlines;
use crate::analysis::{Cause, CauseKind, Harm, capitalized};
use crate::metrics::{Metric, Unit, human};

/// A stall that clients notice, in microseconds.
const STALL: f64 = 1000.0;
/// A client p99 that needs a cause, in microseconds.
const SLOW_P99: f64 = 2.0 * STALL;
/// Cycles can follow each other, so a client may wait for up to this many times the longest.
const MOST_CYCLES_WAITED: f64 = 4.0;

/// Why cycles are long, if they are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LongCycles {
    /// Many keys come due together.
    Storm,
    /// Keys come due evenly, pile up, and are then freed in a rush.
    Backlog,
    /// Keys come due faster than the cycle frees them.
    AlwaysBehind,
    /// One value takes long to free.
    HugeValues,
}

pub(super) fn long_cycles(facts: &Facts) -> Option<LongCycles> {
    /// About one tick: a single cycle at its limit is only a stall if clients feel it.
    const LEAST_SECONDS: f64 = 0.1;
    const BURST_RATIO: f64 = 4.0;
    const MOST_OF_THE_TIME: f64 = 0.8;
    // Fast cycles run out of time in the normal course of things, so a slow one must have too.
    let behind = if facts.group.has(Metric::TimeLimitHitRate) { facts.figure(Metric::TimeAtLimit) } else { 0.0 };
    if behind < LEAST_SECONDS && felt_p99(facts).is_none() {
        return None;
    }
    let is_mostly_behind = behind >= MOST_OF_THE_TIME * facts.trend(|it| it.measured_seconds);
    let family = busiest(facts);
    let bunched = facts.setup.family(family).filter(|family| family.deadlines == Deadlines::Bunched);
    Some(if facts.of_family(family, Metric::FreeMax) >= Some(STALL) {
        LongCycles::HugeValues
    } else if facts.setup.has_pause && bunched.is_none() {
        LongCycles::Backlog
    } else if facts.trend(|it| it.burst_ratio) >= BURST_RATIO || bunched.is_some() && is_mostly_behind {
        LongCycles::Storm
    } else if is_mostly_behind {
        LongCycles::AlwaysBehind
    } else {
        LongCycles::Backlog
    })
}

/// The family that keeps long cycles busy.
fn busiest<'a>(facts: &Facts<'a>) -> Option<&'a str> {
    let is_huge = facts.figure(Metric::FreeMax) >= STALL;
    let otherwise = if is_huge { Metric::FreeMax } else { Metric::StaleKeysMean };
    facts.family_with_most(Metric::ExpiredAtLimit).or_else(|| facts.family_with_most(otherwise))
}

/// A scaled run may know only the percentile.
fn longest_cycle(facts: &Facts) -> f64 {
    facts.figure(Metric::CycleMax).max(facts.figure(Metric::CycleP99))
}

/// The worst window's p99, if it is slow and cycles are long enough to be why.
fn felt_p99(facts: &Facts) -> Option<f64> {
    let explained = SLOW_P99..=MOST_CYCLES_WAITED * longest_cycle(facts);
    facts.group.mean(Metric::RequestP99Worst).filter(|worst| explained.contains(worst))
}

/// Where no client was there to wait, the longest cycle is what one would have met.
pub(super) fn harm(facts: &Facts) -> Harm {
    let cycle = longest_cycle(facts);
    Harm::delay(facts.group.mean(Metric::RequestP99Worst).map_or(cycle, |worst| worst.min(2.0 * cycle)))
}

/// A sentence on what cycles do to clients.
pub(super) fn waits(facts: &Facts) -> String {
    let felt = felt_p99(facts);
    let felt = felt.map(|worst| format!(", and client p99 reaches {} in the worst window", human(Unit::Micros, worst)));
    format!(
        "Cycles block the server for up to {}{}.",
        human(Unit::Micros, longest_cycle(facts)),
        felt.unwrap_or_default()
    )
}

/// Mean stale bytes, without those held at the time limit. Both are by the samples, which may miss a storm whole.
pub(super) fn stale_beside_storm(facts: &Facts) -> f64 {
    facts.trend(|it| it.stale_bytes) * (1.0 - facts.group.mean_of(|row| row.stale_share_at_limit))
}

pub(super) fn storm(facts: &Facts) -> Option<Cause> {
    long_cycles(facts).filter(|&why| why == LongCycles::Storm)?;
    let (setup, family) = (facts.setup, busiest(facts));
    let burst = match facts.of_family(family, Metric::ExpiredAtLimit).filter(|&keys| keys > 0.0) {
        Some(keys) => format!(
            "{} {} expire in a burst. For {} the cycle is held back by its time limit.",
            human(Unit::Count, keys),
            keys_of(family),
            facts.shown(Metric::TimeAtLimit),
        ),
        None => format!("{} expire in a burst.", capitalized(&keys_of(family))),
    };
    let held = facts.figure(Metric::StaleBytesMean) - stale_beside_storm(facts);
    let jitter = match setup.family(family) {
        Some(family) if family.has_jitter => format!("widen the jitter on the TTLs of `{}`", family.name),
        _ => format!("add jitter to the TTLs of the {}, so that they come due over minutes", keys_of(family)),
    };
    Some(Cause {
        kind: CauseKind::Storm,
        family: family.map(String::from),
        text: format!("{burst} {}", waits(facts)),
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
    let in_storm = busiest(facts).filter(|&family| {
        long_cycles(facts).is_some() && facts.of_family(Some(family), Metric::FreeMax) >= Some(SLOW_IN_A_STORM)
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
    let by_cycle = expires && longest_cycle(facts) >= longest;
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
    let is_explained = felt_p99(facts).is_some()
        || big_keys(facts).is_some() && worst <= MOST_CYCLES_WAITED * facts.figure(Metric::FreeMax);
    if !is_overloaded && (worst < SLOW_P99 || is_explained) {
        return None;
    }
    let is_paused = if is_overloaded { facts.group.first().ends_in_pause } else { setup.has_pause };
    let text = match (is_overloaded, is_paused) {
        (true, true) => "A pause kept requests waiting until the run was given up.".to_owned(),
        (true, false) => {
            format!("The server cannot keep up: the run was given up after {}.", facts.shown(Metric::SimulatedSeconds))
        }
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
            step(!is_paused && setup.has_scan, "give the SCAN a smaller COUNT, or a slower pace"),
            step(!is_paused, "spread the requests over more shards, or send them in smaller bursts"),
        ]),
        harm: if is_overloaded { Harm::OUTAGE } else { Harm::delay(worst) },
    })
}
