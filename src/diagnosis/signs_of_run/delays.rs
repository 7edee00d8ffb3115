//! Why clients wait in a run.

use super::runs::Runs;
use crate::analysis::Deadlines;
use crate::diagnosis::causes::STALL;
use crate::diagnosis::signs::{Burst, BurstTime, Load, SlowFree, Waits};
use crate::metrics::Metric;

/// About one tick, in seconds: a single cycle at its limit is only a stall if clients feel it.
const LEAST_TIME_AT_LIMIT: f64 = 0.1;
/// A daily wave stays under this many times its mean.
const BURST_RATIO: f64 = 4.0;
/// A cycle that is at its limit for this share of the run never catches up.
const MOST_OF_THE_TIME: f64 = 0.8;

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

/// Why cycles are long, if they are.
pub(super) fn long_cycles(runs: &Runs) -> Option<LongCycles> {
    // Fast cycles run out of time in the normal course of things, so a slow one must have too.
    let behind = if runs.group.has(Metric::TimeLimitHitRate) { runs.figure(Metric::TimeAtLimit) } else { 0.0 };
    if behind < LEAST_TIME_AT_LIMIT && waits(runs).felt_p99().is_none() {
        return None;
    }
    let is_mostly_behind = behind >= MOST_OF_THE_TIME * runs.trend(|it| it.measured_seconds);
    let family = busiest(runs);
    let is_bunched = runs.setup.family(family).is_some_and(|family| family.deadlines == Deadlines::Bunched);
    Some(if runs.of_family(family, Metric::FreeMax) >= Some(STALL) {
        LongCycles::HugeValues
    } else if runs.setup.has_pause && !is_bunched {
        LongCycles::Backlog
    } else if runs.trend(|it| it.burst_ratio) >= BURST_RATIO || is_bunched && is_mostly_behind {
        LongCycles::Storm
    } else if is_mostly_behind {
        LongCycles::AlwaysBehind
    } else {
        LongCycles::Backlog
    })
}

/// The family that keeps long cycles busy.
fn busiest<'a>(runs: &Runs<'a>) -> Option<&'a str> {
    let otherwise = if runs.figure(Metric::FreeMax) >= STALL { Metric::FreeMax } else { Metric::StaleKeysMean };
    runs.family_with_most(Metric::ExpiredAtLimit).or_else(|| runs.family_with_most(otherwise))
}

pub(super) fn waits(runs: &Runs) -> Waits {
    // A scaled run may know only the percentile.
    let longest_cycle = runs.figure(Metric::CycleMax).max(runs.figure(Metric::CycleP99));
    Waits { longest_cycle, worst_p99: runs.group.mean(Metric::RequestP99Worst) }
}

/// Mean stale bytes, without those held at the time limit. Both are by the samples, which may miss a storm whole.
pub(super) fn stale_beside_storm(runs: &Runs) -> f64 {
    runs.trend(|it| it.stale_bytes) * (1.0 - runs.group.mean_of(|row| row.stale_share_at_limit))
}

pub(super) fn storm(runs: &Runs) -> Option<Burst> {
    long_cycles(runs).filter(|&why| why == LongCycles::Storm)?;
    let family = busiest(runs);
    Some(Burst {
        family: family.map(String::from),
        keys: runs.of_family(family, Metric::ExpiredAtLimit).filter(|&keys| keys > 0.0),
        time: BurstTime::InRun { at_limit: runs.figure(Metric::TimeAtLimit) },
        waits: Some(waits(runs)),
        share: runs.on_average(runs.figure(Metric::StaleBytesMean) - stale_beside_storm(runs)).share(),
    })
}

pub(super) fn slowest_free(runs: &Runs) -> SlowFree {
    let busiest = busiest(runs).filter(|_| long_cycles(runs).is_some());
    let slowest = runs.family_with_most(Metric::FreeMax);
    let family = if runs.figure(Metric::FreeMax) >= STALL { slowest } else { busiest.or(slowest) };
    let figure = |metric| runs.of_family(family, metric).unwrap_or(0.0);
    SlowFree {
        family: family.map(String::from),
        micros: figure(Metric::FreeMax),
        expires: figure(Metric::ExpiredEvents) > 0.0,
        is_evicted: figure(Metric::EvictedKeys) > 0.0,
        waits: Some(waits(runs)),
        in_long_cycles: busiest.is_some() && family == busiest,
    }
}

pub(super) fn load(runs: &Runs) -> Load {
    let (worst, slowest) = (runs.figure(Metric::RequestP99Worst), runs.figure(Metric::FreeMax));
    let is_explained = waits(runs).felt_p99().is_some() || slowest >= STALL && worst <= Waits::MOST_CYCLES * slowest;
    let given_up = runs.group.has(Metric::Overloaded).then(|| runs.figure(Metric::SimulatedSeconds));
    Load {
        given_up,
        unexplained_p99: if is_explained { 0.0 } else { worst },
        is_paused: if given_up.is_some() { runs.group.first().ends_in_pause } else { runs.setup.has_pause },
    }
}
