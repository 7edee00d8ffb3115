//! What the reader should know of a run, and what it did not get to see.

use crate::metrics::doubt::{Doubt, RunDoubt, UncheckedPart};
use crate::metrics::{Measurements, Metric, Sample, ScaleLimit, SizingObstacle};
use crate::units::Nanos;
use crate::workload::{Lifetime, Workload};

/// With fewer samples than this, a mean is a matter of luck.
const FEW_SAMPLES: usize = 10;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Note {
    /// As a reader of input, or a stored sweep, has it.
    Stated(String),
    CostsFrom(String),
    Traffic(f64),
    Unchecked(UncheckedPart),
    NoNeedFound(SizingObstacle),
    Miniature(ScaleLimit),
    NoKeyGoesStale,
    HitsOnlyInWarmUp,
    FewSamples,
    EventAfterTheEnd {
        name: String,
        at: Nanos,
    },
}

impl Note {
    /// Those that hold for any run of this workload.
    pub(crate) fn of_workload(workload: &Workload) -> impl Iterator<Item = Self> {
        workload
            .notes
            .iter()
            .cloned()
            .map(Self::Stated)
            .chain(workload.costs_source.clone().map(Self::CostsFrom))
            .chain((workload.traffic != 1.0).then_some(Self::Traffic(workload.traffic)))
    }

    /// `measured` are the samples after the warm-up.
    pub(super) fn of_run(workload: &Workload, run: &Measurements, measured: &[Sample]) -> Vec<Self> {
        let mut notes: Vec<Self> = run.notes.iter().cloned().map(Self::Stated).collect();
        notes.extend(run.scale_limits.iter().cloned().map(Self::Miniature));
        notes.extend(run.sizing_obstacle.map(Self::NoNeedFound));
        let (Some(first), Some(last)) = (measured.first(), measured.last()) else { return notes };
        let has_deadlines = run.samples.iter().any(|sample| sample.keys_with_deadline > 0);
        let met_no_deadline = run.summary.get(Metric::LagMax).is_none() && last.expired_keys == first.expired_keys;
        notes.extend(
            (has_deadlines && met_no_deadline && last.evicted_keys == 0 && !workload.outlasts_ttls(last.at))
                .then_some(Self::NoKeyGoesStale),
        );
        let has_early_hits = first.time_limit_hits > 0 && last.time_limit_hits == first.time_limit_hits;
        notes.extend(has_early_hits.then_some(Self::HitsOnlyInWarmUp));
        notes.extend((measured.len() < FEW_SAMPLES).then_some(Self::FewSamples));
        let late = workload.events.iter().filter(|event| event.at >= last.at);
        notes.extend(late.map(|event| Self::EventAfterTheEnd { name: event.name.clone(), at: event.at }));
        notes
    }
}

/// A deadline that keys share, and that leaves under a second before the `end` of the run, is a storm that nothing has measured.
pub(super) fn unmet_deadlines(workload: &Workload, end: Nanos) -> impl Iterator<Item = Doubt> {
    workload.families.iter().filter_map(move |family| {
        let at = family.ttl.parts.iter().find_map(|&(_, lifetime)| match lifetime {
            Lifetime::Shared { at, .. } => Some(Nanos::from(at)).filter(|&at| at + Nanos::from_secs(1) > end),
            _ => None,
        })?;
        Some(Doubt::from(RunDoubt::UnmetDeadline { family: family.name.clone(), at }).about(&family.name))
    })
}
