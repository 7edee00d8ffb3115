//! What reports keep of a run: small enough to hold for every run of a sweep.

use serde::{Deserialize, Serialize};

use super::caveats::blind_spots;
use super::settling::Unsettled;
use super::stale::{stale_share_at_limit, stale_share_where};
use crate::metrics::{Doubt, FamilyFigures, Figures, Measurements, Sample};
use crate::units::Nanos;
use crate::workload::{Action, Event, Workload};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Row {
    /// The value of each varied key.
    #[serde(skip)]
    pub varied: Vec<String>,
    pub model: String,
    pub strategy: String,
    pub seed: u64,
    pub summary: Figures,
    pub families: Vec<FamilyFigures>,
    /// The share of stale memory, over time, that was held while cycles were running out of time.
    pub stale_share_at_limit: f64,
    /// The same while clients were paused.
    pub stale_share_in_pause: f64,
    pub ends_in_pause: bool,
    pub unsettled: Option<Unsettled>,
    pub notes: Vec<String>,
    #[serde(default)]
    pub doubts: Vec<Doubt>,
}

impl Row {
    pub(crate) fn of(workload: &Workload, run: &Measurements) -> Self {
        let measured = &run.samples[run.samples.partition_point(|sample| sample.at < workload.warm_up)..];
        let end = run.samples.last().map_or(Nanos::ZERO, |last| last.at);
        let is_paused = |sample: &Sample| workload.events.iter().any(|event| pauses_at(event, sample.at, end));
        Self {
            varied: Vec::new(),
            model: run.model.clone(),
            strategy: run.strategy.clone(),
            seed: run.seed,
            summary: run.summary.clone(),
            families: run.families.clone(),
            stale_share_at_limit: stale_share_at_limit(measured, Nanos::from_secs(1) / workload.servers[0].settings.hz),
            stale_share_in_pause: stale_share_where(measured, |pair| is_paused(&pair[1])),
            ends_in_pause: run.samples.last().is_some_and(is_paused),
            unsettled: Unsettled::find(workload, &run.summary, measured),
            notes: [workload_notes(workload), run.notes.clone(), blind_spots(workload, run, measured)].concat(),
            doubts: run.doubts.clone(),
        }
    }

    /// The cells that open this run's rows in every CSV file.
    pub(crate) fn labels(&self) -> Vec<String> {
        let run = [self.model.clone(), self.strategy.clone(), self.seed.to_string()];
        self.varied.iter().cloned().chain(run).collect()
    }
}

/// Whether `event` holds clients at `time`. A pause that is due at the run's `end` never starts.
fn pauses_at(event: &Event, time: Nanos, end: Nanos) -> bool {
    let Action::Pause { lasts, .. } = event.action else { return false };
    let latest = time.min(end.saturating_sub(Nanos(1)));
    if latest < event.at {
        return false;
    }
    let start = event.every.map_or(event.at, |every| event.at + every * ((latest - event.at).0 / every.0));
    time <= start + lasts
}

/// What the reader should know of any run of this workload.
pub(crate) fn workload_notes(workload: &Workload) -> Vec<String> {
    let costs = workload.costs_source.iter().map(|source| format!("the costs of steps come from {source}"));
    workload.notes.iter().cloned().chain(costs).collect()
}
