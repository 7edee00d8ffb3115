//! What names one run.

use crate::expiry::StrategyKind;
use crate::workload::{ServerSetup, Workload};

/// One server to simulate.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub workload: &'a Workload,
    /// One of the workload's `servers`.
    pub setup: &'a ServerSetup,
    pub strategy: &'a StrategyKind,
    pub seed: u64,
}

impl<'a> Run<'a> {
    /// The same strategy, seed and model on a workload that was derived from its own.
    pub(crate) fn of<'b>(self, workload: &'b Workload) -> Run<'b>
    where
        'a: 'b,
    {
        let setup = workload.servers.iter().find(|setup| setup.model == self.setup.model);
        Run { workload, setup: setup.expect("a derived workload keeps the run's model"), ..self }
    }

    /// Every model, strategy and seed of a workload; seeds vary fastest.
    pub(crate) fn all(workload: &'a Workload, strategies: &'a [StrategyKind]) -> impl Iterator<Item = Self> {
        workload.servers.iter().flat_map(move |setup| {
            let seeds =
                move |strategy| workload.seeds.iter().map(move |&seed| Self { workload, setup, strategy, seed });
            strategies.iter().flat_map(seeds)
        })
    }
}
