//! One thing that was tried, and its runs.

use super::space::Candidate;
use crate::analysis::{Group, Row};
use crate::metrics::Measurements;

/// The index of the trial of the workload as it is.
pub(super) const AS_IS: usize = 0;

pub(super) struct Trial<C = Candidate> {
    pub candidate: C,
    /// On the workload's seeds, as measured.
    pub searched: Vec<Row>,
    /// Where those were runs of a stand-in, what they suggest for the workload itself. Otherwise empty.
    pub estimated: Vec<Row>,
    /// Of the workload itself, on seeds that took no part in the choice; empty for all but finalists.
    pub fresh: Vec<Row>,
    pub fresh_runs: Vec<Measurements>,
    /// A clause that must go with its figures wherever it is advised.
    pub caveat: Option<String>,
}

impl<C> Trial<C> {
    pub(super) fn new(candidate: C, searched: Vec<Row>) -> Self {
        Self { candidate, searched, estimated: Vec::new(), fresh: Vec::new(), fresh_runs: Vec::new(), caveat: None }
    }

    /// What the search goes by.
    pub(super) fn group(&self) -> Group<'_> {
        Group(if self.estimated.is_empty() { &self.searched } else { &self.estimated })
    }

    /// On fresh seeds, if it was run on them.
    pub(super) fn latest(&self) -> Group<'_> {
        if self.fresh.is_empty() { self.group() } else { Group(&self.fresh) }
    }

    pub(super) fn add_fresh(&mut self, runs: Vec<(Row, Measurements)>) {
        for (row, run) in runs {
            self.fresh.push(row);
            self.fresh_runs.push(run);
        }
    }

    /// Every run that was made, for `summary.csv`.
    pub(super) fn rows(&self) -> impl Iterator<Item = Row> {
        self.searched.iter().chain(&self.fresh).cloned()
    }
}
