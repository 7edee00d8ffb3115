//! What reports keep of a run: small enough to hold for every run of a sweep.

use serde::{Deserialize, Serialize};

use super::Unsettled;
use super::diagnosis::stale_share_at_limit;
use crate::metrics::{FamilyFigures, Figures, Measurements};
use crate::units::Nanos;
use crate::workload::Workload;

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
    pub unsettled: Option<Unsettled>,
    pub notes: Vec<String>,
}

impl Row {
    pub(crate) fn of(workload: &Workload, run: &Measurements) -> Self {
        let measured = &run.samples[run.samples.partition_point(|sample| sample.at < workload.warm_up)..];

        Self {
            varied: Vec::new(),
            model: run.model.clone(),
            strategy: run.strategy.clone(),
            seed: run.seed,
            summary: run.summary.clone(),
            families: run.families.clone(),
            stale_share_at_limit: stale_share_at_limit(measured, Nanos::from_secs(1) / workload.servers[0].settings.hz),
            unsettled: Unsettled::find(workload, &run.summary, measured),
            notes: [workload_notes(workload), run.notes.clone()].concat(),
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
