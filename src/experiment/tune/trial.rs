//! One thing that was tried, and its runs.

use crate::analysis::{Group, Row};
use crate::experiment::requirement::Measure;
use crate::metrics::Measurements;
use crate::units::Nanos;

/// The index of the trial of the workload as it is.
pub(crate) const AS_IS: usize = 0;

pub(crate) struct Trial<C> {
    pub candidate: C,
    /// On the workload's seeds, as measured.
    pub searched: Vec<Row>,
    /// Where those were runs of a stand-in, what they suggest for the workload itself. Otherwise empty.
    pub estimated: Vec<Row>,
    /// Of the workload itself, on seeds that took no part in the choice; empty for all but finalists.
    pub fresh: Vec<Row>,
    pub fresh_runs: Vec<Measurements>,
    /// It must go with the figures wherever the change is advised.
    pub late: Option<LateDeadlines>,
}

/// A change that moves deadlines past the end of the run, and what a longer run shows.
#[derive(Debug, Clone)]
pub(crate) struct LateDeadlines {
    /// Long enough for all of them.
    pub duration: Nanos,
    /// Client p99 and the terms' measures in that run. Empty if it would take too long.
    pub figures: Vec<(Measure, Option<f64>)>,
    /// Whether that run was made, and meets the terms.
    pub holds: bool,
}

impl<C> Trial<C> {
    pub(crate) fn new(candidate: C, searched: Vec<Row>) -> Self {
        Self { candidate, searched, estimated: Vec::new(), fresh: Vec::new(), fresh_runs: Vec::new(), late: None }
    }

    /// The same runs, under another description of what was tried.
    pub(super) fn described<D>(self, describe: impl FnOnce(&C) -> D) -> Trial<D> {
        let Self { candidate, searched, estimated, fresh, fresh_runs, late } = self;
        Trial { candidate: describe(&candidate), searched, estimated, fresh, fresh_runs, late }
    }

    /// What the search goes by.
    pub(crate) fn group(&self) -> Group<'_> {
        Group(if self.estimated.is_empty() { &self.searched } else { &self.estimated })
    }

    /// On fresh seeds, if it was run on them.
    pub(crate) fn latest(&self) -> Group<'_> {
        if self.fresh.is_empty() { self.group() } else { Group(&self.fresh) }
    }

    pub(crate) fn add_fresh(&mut self, runs: Vec<(Row, Measurements)>) {
        for (row, run) in runs {
            self.fresh.push(row);
            self.fresh_runs.push(run);
        }
    }

    /// Every run that was made, for `summary.csv`.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Row> {
        self.searched.iter().chain(&self.fresh).cloned()
    }
}
