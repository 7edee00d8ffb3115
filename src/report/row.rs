//! What reports keep of a run: small enough to hold for every run of a sweep.

use serde::{Deserialize, Serialize};

use super::Unsettled;
use super::caveats::blind_spots;
use super::diagnosis::{stale_share_at_limit, stale_share_where};
use crate::metrics::{FamilyFigures, Figures, Measurements, Sample};
use crate::units::Nanos;
use crate::workload::{Action, Workload};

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
}

impl Row {
    pub(crate) fn of(workload: &Workload, run: &Measurements) -> Self {
        let measured = &run.samples[run.samples.partition_point(|sample| sample.at < workload.warm_up)..];
        let is_pause = |name: &str| {
            workload.events.iter().any(|event| event.name == name && matches!(event.action, Action::Pause { .. }))
        };
        let pauses: Vec<_> = run.marks.iter().filter(|mark| is_pause(&mark.label)).collect();
        let is_paused =
            |sample: &Sample| pauses.iter().any(|pause| (pause.at..=pause.at + pause.lasts).contains(&sample.at));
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
        }
    }

    /// The cells that open this run's rows in every CSV file.
    pub(crate) fn labels(&self) -> Vec<String> {
        let run = [self.model.clone(), self.strategy.clone(), self.seed.to_string()];
        self.varied.iter().cloned().chain(run).collect()
    }
}

/// What the reader should know of any run of this workload.
pub(crate) fn workload_notes(workload: &Workload) -> Vec<String> {
    let costs = workload.costs_source.iter().map(|source| format!("the costs of steps come from {source}"));
    workload.notes.iter().cloned().chain(costs).collect()
}
