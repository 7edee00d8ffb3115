//! What reports keep of a run: small enough to hold for every run of a sweep.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Setup, Trends};
use super::notes::{Note, unmet_deadlines};
use crate::metrics::doubt::UncheckedPart;
use crate::metrics::{Doubt, FamilyFigures, Figures, Measurements, Metric, Sample, Unsettled};
use crate::units::Nanos;
use crate::workload::{Action, Event, Overhead, Workload};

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
    /// The time limit of a slow cycle.
    #[serde(skip)]
    pub cycle_limit: Nanos,
    pub unsettled: Option<Unsettled>,
    /// A sweep stores these, and the doubts, in words.
    #[serde(skip)]
    pub notes: Vec<Note>,
    #[serde(skip)]
    pub doubts: Vec<Doubt>,
    /// `None` from releases before 0.2.
    #[serde(default)]
    pub evidence: Option<Evidence>,
    #[serde(default)]
    pub scale_errors: Figures,
    #[serde(default)]
    pub overhead: Overhead,
    #[serde(default)]
    pub withheld: Option<Withheld>,
}

/// What a run of a fitted model gave for the parts that were not checked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Withheld {
    pub parts: Vec<UncheckedPart>,
    /// The run is of the server as it was observed, so these still show its causes. `None` after a change.
    pub as_observed: Option<(Figures, Vec<FamilyFigures>)>,
    /// The server showed too few stale keys to be a cause, whatever the run has.
    #[serde(default)]
    pub are_stale_keys_belied: bool,
}

impl Row {
    pub(crate) fn of(workload: &Workload, run: &Measurements) -> Self {
        let workload = &*workload.warmed_up_for(run.warm_up);
        let measured = &run.samples[run.samples.partition_point(|sample| sample.at < workload.warm_up)..];
        let end = run.samples.last().map_or(Nanos::ZERO, |last| last.at);
        let is_paused = |sample: &Sample| workload.events.iter().any(|event| pauses_at(event, sample.at, end));
        let mut row = Self {
            overhead: workload.overhead_of(&run.model),
            withheld: None,
            varied: Vec::new(),
            model: run.model.clone(),
            strategy: run.strategy.clone(),
            seed: run.seed,
            summary: run.summary.clone(),
            families: run.families.clone(),
            stale_share_at_limit: stale_share_at_limit(measured, Nanos::from_secs(1) / workload.server().settings.hz),
            stale_share_in_pause: stale_share_where(measured, |pair| is_paused(&pair[1])),
            ends_in_pause: run.samples.last().is_some_and(is_paused),
            cycle_limit: run.slow_cycles.limit,
            unsettled: Unsettled::find(workload, run, measured),
            notes: Note::of_workload(workload).chain(Note::of_run(workload, run, measured)).collect(),
            doubts: run.doubts.iter().cloned().chain(unmet_deadlines(workload, end)).collect(),
            scale_errors: run.scale_errors.clone(),
            evidence: Some(Evidence {
                setup: Setup::of(workload, &run.model, end),
                trends: Trends::of(workload, run, measured),
            }),
        };
        row.summary
            .set(Metric::MaxmemoryAdvised, run.summary.get(Metric::MaxmemoryNeeded).map(|it| row.overhead.advised(it)));
        row.withhold_unchecked(workload);
        row
    }

    /// Whether memory that no deadline frees goes on growing.
    pub(crate) fn leaks(&self) -> bool {
        self.evidence.as_ref().is_some_and(|it| it.trends.no_ttl_bytes_a_second > 0.0)
    }

    /// The limit at the end of the run.
    pub(crate) fn maxmemory(&self) -> Option<f64> {
        self.evidence.as_ref()?.setup.maxmemory.map(|limit| limit as f64)
    }

    /// The cells that open this run's rows in every CSV file.
    pub(crate) fn labels(&self) -> Vec<String> {
        let run = [self.model.clone(), self.strategy.clone(), self.seed.to_string()];
        self.varied.iter().cloned().chain(run).collect()
    }
}

/// The share of stale memory, over time, that was held between the pairs of samples that `counts`.
fn stale_share_where(samples: &[Sample], mut counts: impl FnMut(&[Sample]) -> bool) -> f64 {
    let bytes = |pair: &[Sample]| (pair[0].stale_bytes + pair[1].stale_bytes) as f64;
    let all: f64 = samples.windows(2).map(bytes).sum();
    if all > 0.0 { samples.windows(2).filter(|pair| counts(pair)).map(bytes).sum::<f64>() / all } else { 0.0 }
}

/// Samples can be closer together than cycles, so a hit counts until the next `tick` of cron.
fn stale_share_at_limit(samples: &[Sample], tick: Nanos) -> f64 {
    let mut limited_until = Nanos::ZERO;
    stale_share_where(samples, |pair| {
        if pair[1].time_limit_hits > pair[0].time_limit_hits {
            limited_until = pair[1].at + tick;
        }
        pair[1].at <= limited_until
    })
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
