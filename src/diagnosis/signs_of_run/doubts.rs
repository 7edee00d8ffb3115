//! Why a group of runs cannot have an all-clear, even if it shows no cause.

use super::runs::Runs;
use crate::analysis::Group;
use crate::diagnosis::causes::is_fragmented;
use crate::metrics::Metric;
use crate::metrics::doubt::{DiagnosisDoubt, Doubt};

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
        && !runs.group.has(Metric::ExpiredEvents)
        && runs.group.mean(Metric::LagMax).is_none();
    saw_none.then_some(DiagnosisDoubt::NoDeadlineReached { in_log: runs.setup.has_trace })
}

/// A figure that a scaled run left empty shows no cause, whatever the truth.
fn unresolved(runs: &Runs) -> Option<DiagnosisDoubt> {
    let latency = runs.group.has(Metric::Requests).then_some(Metric::RequestP99Worst);
    let mut needed = [Metric::StaleBytesMean, Metric::UsedMemoryMean].into_iter().chain(latency);
    needed.find(|&metric| runs.group.mean(metric).is_none()).map(DiagnosisDoubt::NoFigure)
}

/// Only memory that was freed and not used again can leave holes.
fn unseen_fragmentation(runs: &Runs) -> Option<DiagnosisDoubt> {
    let (peak, end) = (runs.figure(Metric::UsedMemoryPeak), runs.trend(|it| it.memory_end));
    (runs.group.mean(Metric::RssMean).is_none() && is_fragmented(peak, end))
        .then_some(DiagnosisDoubt::NoRss { peak, end })
}
