//! Every combination of some values. Each run has a digest, so that a sweep can be resumed, shared out and merged.

mod plan;

pub(crate) use plan::{Digest, PlannedRun, Shard, SweepPlan};

use super::Executor;
use super::grid::Dimension;
use crate::analysis::{Note, Row};
use crate::error::Result;
use crate::expiry::StrategyKind;
use crate::metrics::Sample;
use crate::simulation::Run;
use crate::workload::Workload;

/// Only so many combinations' workloads are in memory at once.
const POINTS_AT_ONCE: usize = 256;

/// A sweep whose every combination has been checked.
pub(crate) struct Sweep<'a> {
    base: &'a Workload,
    strategies: Vec<StrategyKind>,
    pub plan: SweepPlan,
}

impl<'a> Sweep<'a> {
    pub(crate) fn plan(
        base: &'a Workload,
        dimensions: Vec<Dimension>,
        shard: Shard,
        executor: &Executor,
    ) -> Result<Self> {
        let strategies = StrategyKind::chosen(&base.strategies)?;
        let plan = SweepPlan::new(base, &strategies, dimensions, shard, executor)?;
        Ok(Self { base, strategies, plan })
    }

    /// Makes the `missing` runs, and hands each to `keep` as it ends.
    pub(crate) fn run(
        &self,
        missing: &[PlannedRun],
        executor: &Executor,
        keep: impl Fn(Digest, Row, &[Sample]) -> Result<()> + Sync,
    ) -> Result<()> {
        executor.expect(missing.len());
        let points: Vec<&[PlannedRun]> = missing.chunk_by(|a, b| a.point == b.point).collect();
        for points in points.chunks(POINTS_AT_ONCE) {
            let workloads: Vec<Workload> =
                points.iter().map(|runs| self.plan.workload_at(self.base, runs[0].point)).collect::<Result<_>>()?;
            let (mut runs, mut digests) = (Vec::new(), Vec::new());
            for (workload, planned) in workloads.iter().zip(points) {
                let all: Vec<Run> = Run::all(workload, &self.strategies).collect();
                runs.extend(planned.iter().map(|run| all[run.within_point]));
                digests.extend(planned.iter().map(|run| run.digest));
            }
            executor.execute_sized(&runs, |index, measured| {
                let mut row = Row::of(runs[index].workload, &measured);
                // The workload's own notes, such as on a model's name, are no part of the digest.
                row.notes.drain(..Note::of_workload(runs[index].workload).count());
                keep(digests[index], row, &measured.samples)
            })?;
        }
        Ok(())
    }
}
