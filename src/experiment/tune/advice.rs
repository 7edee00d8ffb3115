//! What a search tried and what it concludes.

use super::Subject;
use super::change::Change;
use super::goal::{Goal, TRADE_OFF};
use super::trial::{AS_IS, LateDeadlines, Trial};
use crate::experiment::requirement::Measure;
use crate::metrics::Metric;
use crate::workload::Workload;

/// A change, and what it was measured to do.
#[derive(Debug, Clone)]
pub(crate) struct Advice {
    pub change: Change,
    pub effects: Vec<Effect>,
    pub late: Option<LateDeadlines>,
}

#[derive(Debug, Clone)]
pub(crate) struct Effect {
    pub measure: Measure,
    pub before: f64,
    pub after: Option<f64>,
}

/// Each holds the index of a trial.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Change(usize),
    Keep,
    /// Nothing meets the terms; this comes nearest.
    Unmet(usize),
}

/// What any search leaves behind.
pub(crate) struct Tried {
    pub subject: Subject,
    pub goal: Goal,
    /// The subject's workload, at the scale and warm-up that every run had.
    pub workload: Workload,
    /// Those of the CSV files that tell trials apart.
    pub columns: Vec<String>,
    pub trials: Vec<Trial<Change>>,
    pub outcome: Outcome,
}

impl Tried {
    pub(crate) fn choice(&self) -> Option<usize> {
        if let Outcome::Change(index) = self.outcome { Some(index) } else { None }
    }

    /// The trial's effect on `asked`, on the trade-off, and on memory.
    pub(super) fn advice<'a>(&self, index: usize, asked: impl Iterator<Item = &'a Measure>) -> Advice {
        let (as_is, trial) = (self.trials[AS_IS].latest(), &self.trials[index]);
        let usual = TRADE_OFF.into_iter().chain([Metric::UsedMemoryMean, Metric::RssMean]).map(Measure::from);
        let mut effects: Vec<Effect> = Vec::new();
        for measure in asked.cloned().chain(usual) {
            let before = measure.of(as_is).filter(|_| effects.iter().all(|known| known.measure != measure));
            effects.extend(before.map(|before| Effect { before, after: measure.of(trial.latest()), measure }));
        }
        Advice { change: trial.candidate.clone(), effects, late: trial.late.clone() }
    }
}
