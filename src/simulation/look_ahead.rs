//! Plays a miniature far past a run's end, to learn when the backlog of stale keys settles, and at what.

use std::borrow::Cow;

use super::scaling::{Miniatures, coarsest_scale, scale_within, work_at, work_of};
use super::{Cutoff, Run};
use crate::analysis::settling::{BLOCK_SAMPLES, settling_time};
use crate::error::{Problem, Result};
use crate::expiry::StrategyKind;
use crate::import::{estimate_input_keys, is_pipe};
use crate::metrics::{Measurements, Metric};
use crate::units::Nanos;
use crate::workload::{Action, Family, Holding, Lifetime, Preload, Purpose, ServerSetup, WarmUp, Workload};

/// In requests: what a look ahead aims at, and what it may always take.
const WANTED_WORK: f64 = 2e6;
const SLIGHT_WORK: f64 = 1.5e7;
/// Past that, it may take this many times the run's own work.
const MOST_RUNS: f64 = 2.0;
/// A rate that repeats more often than this while keys settle is played as its mean.
const MOST_PERIODS: u64 = 200;
/// It may be this much coarser than a run whose figures are the answer.
const COARSER: u64 = 4;
const MOST_DOUBLINGS: u32 = 2;
const MOST_BLOCKS: u64 = 64;

/// What lies past the end of a run that may be too short. `None` if it is long enough, or if no miniature can tell.
pub(crate) fn outlook(workload: &Workload, setup: &ServerSetup, cutoff: Cutoff) -> Result<Option<Measurements>> {
    let workload = workload.only(setup);
    let is_wanted = workload.purpose == Purpose::Answer && !workload.has_found_warm_up();
    let is_short =
        |settling: Nanos| workload.duration.is_some_and(|it| it < settling * 2 + workload.period().unwrap_or_default());
    match expected_settling(&workload) {
        Some(settling) if is_wanted && is_short(settling) => {
            look(&workload, settling, SLIGHT_WORK.max(MOST_RUNS * work_of(&workload)), cutoff)
        }
        _ => Ok(None),
    }
}

/// With `warm-up = "auto"` worked out: the longest that any of its models needs.
pub(crate) fn warmed_up(workload: &Workload, cutoff: Cutoff) -> Result<Cow<'_, Workload>> {
    if workload.warm_up_kind != WarmUp::Wanted {
        return Ok(Cow::Borrowed(workload));
    }
    let mut longest = Nanos::ZERO;
    for setup in &workload.servers {
        let workload = workload.only(setup);
        let Some(settling) = expected_settling(&workload) else { continue };
        let outlook = look(&workload, settling, f64::INFINITY, cutoff)?;
        longest = longest.max(outlook.as_ref().and_then(settling_time).ok_or_else(|| {
            let what = "warm-up: the keys that have a TTL do not settle, or the server is overloaded before they do";
            Problem::new(what, "give a time in place of `auto`").at(&workload.name)
        })?);
    }
    Ok(workload.warmed_up_for(longest))
}

/// A generous guess. `None` if no traffic keeps writing keys that expire, or if the input cannot be read again.
fn expected_settling(workload: &Workload) -> Option<Nanos> {
    const PASSES: u64 = 3;
    if workload.input.trace.is_some() || workload.input.snapshot.as_deref().is_some_and(is_pipe) {
        return None;
    }
    let holdings = workload.holdings();
    let keys: f64 = holdings.iter().map(|holding| holding.keys).sum();
    // A snapshot's keys slow the cycle down as the families' own do.
    let slower = (estimate_input_keys(&workload.input) / keys.max(1.0)).max(1.0);
    let settling = |(family, holding): (&Family, Holding)| {
        let pass = Nanos::from_secs_f64(holding.pass.as_secs_f64() * slower).min(Nanos::LONGEST);
        // A steady preload has its live keys already, unless it had to guess which of them eviction would leave.
        let is_stocked =
            family.is_steady() && workload.input.snapshot.is_none() && holding.stay >= family.ttl.longest();
        let stay = holding.stay.filter(|_| !is_stocked || family.fields.is_some()).unwrap_or_default();
        (stay + pass * PASSES).clamp(Nanos::from_secs(1), Nanos::LONGEST / 32)
    };
    workload.families.iter().zip(holdings).filter(|(family, _)| keeps_expiring(family)).map(settling).max()
}

fn keeps_expiring(family: &Family) -> bool {
    let recurs = |&(_, lifetime): &(f64, Lifetime)| {
        !matches!(lifetime, Lifetime::Endless | Lifetime::Shared { every: None, .. })
    };
    family.is_written() && family.ttls().flat_map(|ttl| &ttl.parts).any(recurs)
}

/// Always with the real cycle and the first seed, and whatever the run's length, so that every run of a workload is told the same.
fn look(workload: &Workload, settling: Nanos, mut most_work: f64, cutoff: Cutoff) -> Result<Option<Measurements>> {
    let strategy = StrategyKind::real();
    let workload = &mut workload.clone();
    workload.flatten_rates_within(settling / MOST_PERIODS);
    let period = workload.period().filter(|&period| period < Nanos::LONGEST / 32);
    let mut outlook = None;
    for doublings in 0..=MOST_DOUBLINGS {
        let half = settling * (2 << doublings);
        let block =
            period.map_or((half * 2 / MOST_BLOCKS).rounded_up(), |it| it * (half * 2 / MOST_BLOCKS).0.div_ceil(it.0));
        let half = block * half.0.div_ceil(block.0).max(2 << doublings);
        let ahead = ahead_of(workload, half, block);
        let scale = scale_within(&ahead, WANTED_WORK, COARSER).max(coarsest_scale(&ahead));
        most_work -= work_at(&ahead, scale);
        if most_work < 0.0 {
            break;
        }
        let run = Run { workload: &ahead, setup: ahead.server(), strategy: &strategy, seed: 1 };
        let measured = Miniatures::new(run, scale, cutoff)?.play(&mut |_| {})?;
        if measured.summary.flag(Metric::Overloaded) {
            return Ok(None);
        }
        if settling_time(outlook.insert(measured)).is_some() {
            break;
        }
    }
    Ok(outlook)
}

/// The workload for twice `half`, measured over the second, and without what happens only once.
fn ahead_of(workload: &Workload, half: Nanos, block: Nanos) -> Workload {
    let mut ahead = workload.clone();
    (ahead.duration, ahead.warm_up) = (Some(half * 2), half);
    ahead.sample_every = Some(block / BLOCK_SAMPLES as u64);
    ahead.rss = false;
    ahead
        .events
        .retain(|event| event.every.is_some() || !matches!(event.action, Action::Pause { .. } | Action::Failover));
    // Keys that are never written, and that outlast the run, are there as its background.
    let outlasts = |family: &&mut Family| !family.is_written() && family.ttl.longest() > workload.duration;
    for family in ahead.families.iter_mut().filter(outlasts) {
        let never = Nanos::LONGEST.whole_millis();
        family.preload = Preload::Fresh(family.preloaded_keys() as u64);
        for (_, lifetime) in family.ttl.parts.iter_mut().filter(|(_, lifetime)| *lifetime != Lifetime::Endless) {
            *lifetime = Lifetime::Uniform(never, never);
        }
    }
    ahead
}
