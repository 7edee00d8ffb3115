//! Why a group of runs cannot have an all-clear, even if it shows no cause.

use super::delays::long_cycles;
use super::runs::Runs;
use crate::analysis::Group;
use crate::diagnosis::causes::{is_fragmented, is_worth_freeing};
use crate::diagnosis::signs::{Resident, Signs};
use crate::metrics::doubt::{DiagnosisDoubt, Doubt, RunDoubt};
use crate::metrics::{Metric, ScaleLimit};

/// What the input, the length of the runs or their scale leaves open.
pub(super) fn stated(group: Group) -> Vec<Doubt> {
    // Seeds give one doubt with different figures, so those of one seed stand for all.
    let most = group.0.iter().map(|row| &row.doubts).rev().max_by_key(|doubts| doubts.len());
    let mut doubts = most.cloned().unwrap_or_default();
    doubts.extend(group.0.iter().find_map(|row| row.unsettled.as_ref()).map(|unsettled| unsettled.doubt()));
    doubts.extend(group.first().evidence.is_none().then(|| DiagnosisDoubt::EarlierRelease.into()));
    doubts
}

pub(super) fn blind_spots(runs: &Runs) -> Vec<Doubt> {
    [no_expiry(runs), unresolved(runs), unseen_fragmentation(runs)].into_iter().flatten().map(Doubt::from).collect()
}

fn no_expiry(runs: &Runs) -> Option<DiagnosisDoubt> {
    if !runs.group.has(Metric::KeysMean) && !runs.group.has(Metric::ExpiredEvents) {
        return Some(DiagnosisDoubt::NoKeys);
    }
    let saw_none = runs.trend(|it| it.keys_with_deadline_end) > 0.0
        && !runs.setup.outlasts_ttls
        && !runs.group.has(Metric::ExpiredEvents)
        && runs.group.mean(Metric::LagMax).is_none();
    saw_none.then_some(DiagnosisDoubt::NoDeadlineReached { in_log: runs.setup.has_trace })
}

/// A figure that a scaled run left empty shows no cause, whatever the truth.
fn unresolved(runs: &Runs) -> Option<DiagnosisDoubt> {
    // A miniature that leaves out the worst p99 has a doubt of its own, if that could be a cause.
    let mut needed = [Metric::StaleBytesMean, Metric::UsedMemoryMean].into_iter();
    needed.find(|&metric| runs.group.mean(metric).is_none()).map(DiagnosisDoubt::NoFigure)
}

/// What a miniature falls short of calling a cause by less than its error.
pub(super) fn near_misses(signs: &Signs, runs: &Runs) -> Vec<Doubt> {
    /// A level late in the run, or at its end, is rougher than the mean whose error is known.
    const ROUGHER: f64 = 2.0;
    const LEAST_ERROR: f64 = 0.05;
    /// A miniature has few slabs, so the server may have this many times its holes, and these bytes for each unit of scale.
    const MORE_HOLES: (f64, f64) = (2.0, 262_144.0);
    let most = |metric| {
        let error = runs.group.first().scale_errors.get(metric).filter(|_| runs.group.mean(Metric::Scale) > Some(1.0));
        error.map_or(1.0, |error| 1.0 + (ROUGHER * error).clamp(LEAST_ERROR, 1.0))
    };
    let levels = || signs.stale_keys.iter().flat_map(|stale| &stale.levels);
    let is_stale = |times: f64| levels().any(|held| is_worth_freeing(times * held.bytes, held.memory));
    let scale = runs.group.mean(Metric::Scale).filter(|&scale| scale > 1.0);
    let may_have_holes = signs.resident.as_ref().zip(scale).is_some_and(|(resident, scale)| {
        let holes = MORE_HOLES.0.max(most(Metric::RssMean)) * (resident.bytes - resident.used) + MORE_HOLES.1 * scale;
        !resident.is_a_cause() && Resident { bytes: resident.used + holes, ..resident.clone() }.is_a_cause()
    });
    // Of a burst that repeats, only one time is played, and another may be larger.
    let may_have_storm = scale.is_some() && runs.group.has(Metric::TimeLimitHitRate) && long_cycles(runs).is_none();
    let near = [
        (Metric::StaleBytesMean, !is_stale(1.0) && is_stale(most(Metric::StaleBytesMean))),
        (Metric::RssMean, may_have_holes),
        (Metric::TimeAtLimit, may_have_storm),
    ];
    let doubt = |metric| Doubt::from(RunDoubt::Miniature(ScaleLimit::NearlyACause(metric)));
    near.into_iter().filter(|&(_, is_near)| is_near).map(|(metric, _)| doubt(metric)).collect()
}

/// Only memory that was freed and not used again can leave holes.
fn unseen_fragmentation(runs: &Runs) -> Option<DiagnosisDoubt> {
    let (peak, end) = (runs.figure(Metric::UsedMemoryPeak), runs.trend(|it| it.memory_end));
    (runs.trend(|it| it.rss_end.unwrap_or(0.0)) == 0.0 && is_fragmented(peak, end))
        .then_some(DiagnosisDoubt::NoRss { peak, end })
}
