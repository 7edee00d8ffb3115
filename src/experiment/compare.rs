//! One workload under each of its models, strategies and seeds.

use super::Executor;
use crate::analysis::Row;
use crate::error::{Problem, Result};
use crate::expiry::StrategyKind;
use crate::metrics::Measurements;
use crate::observe::Observation;
use crate::simulation::Run;
use crate::workload::Workload;

/// Every run's samples and histograms are held for the plots. A sweep holds neither.
const MOST_RUNS: usize = 2000;
const MOST_SAMPLES: u64 = 10_000_000;

/// A comparison that has been checked, and is ready to run.
pub(crate) struct Comparison<'a> {
    workload: &'a Workload,
    strategies: Vec<StrategyKind>,
}

pub(crate) struct Compared<'a> {
    pub workload: &'a Workload,
    /// Of the dump that the runs started from.
    pub dump: Option<Observation>,
    pub runs: Vec<Measurements>,
    /// One for each run.
    pub rows: Vec<Row>,
}

impl<'a> Comparison<'a> {
    pub(crate) fn plan(workload: &'a Workload, executor: &Executor) -> Result<Self> {
        let strategies = StrategyKind::chosen(&workload.strategies)?;
        let runs = Run::all(workload, &strategies).count();
        let samples = workload.duration.zip(workload.sample_every).map_or(0, |(duration, every)| duration.0 / every.0);
        if runs > MOST_RUNS || runs as u64 * samples > MOST_SAMPLES {
            let what = format!(
                "{runs} runs of {samples} samples are over the limit of {MOST_RUNS} runs, or {MOST_SAMPLES} samples in all"
            );
            return Err(
                Problem::new(what, "use fewer seeds, a longer `sample-every`, or `ttlsim sweep`").at(&workload.name)
            );
        }
        Run::all(workload, &strategies).try_for_each(|run| executor.admit(run).map(drop))?;
        Ok(Self { workload, strategies })
    }

    pub(crate) fn run(&self, executor: &Executor) -> Result<Compared<'a>> {
        let workload = self.workload;
        let runs: Vec<Run> = Run::all(workload, &self.strategies).collect();
        let dump = Observation::of_dump(workload)?;
        executor.expect(runs.len());
        let runs = executor.execute_sized(&runs, |_, measured| Ok(measured))?;
        Ok(Compared { workload, dump, rows: runs.iter().map(|run| Row::of(workload, run)).collect(), runs })
    }
}
