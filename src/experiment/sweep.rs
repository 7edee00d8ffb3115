//! Every combination of some values. Each finished run is a file, so that a sweep can be resumed, shared out and merged.

mod merge;
mod plan;
mod store;

pub(crate) use merge::Shards;
pub(crate) use plan::Shard;

use super::Executor;
use super::grid::Dimension;
use crate::analysis::Row;
use crate::error::{Result, excerpt};
use crate::expiry::StrategyKind;
use crate::report::{self, Findings, OutputFolder, Sheet};
use crate::simulation::Run;
use crate::workload::Workload;
use plan::{Plan, PlannedRun};
use store::{RELEASE, Store};

/// Only so many combinations' workloads are in memory at once.
const POINTS_AT_ONCE: usize = 256;

/// A sweep whose every combination has been checked.
pub(crate) struct Sweep<'a> {
    base: &'a Workload,
    strategies: Vec<StrategyKind>,
    plan: Plan,
}

impl<'a> Sweep<'a> {
    pub(crate) fn plan(
        base: &'a Workload,
        dimensions: Vec<Dimension>,
        shard: Shard,
        executor: &Executor,
    ) -> Result<Self> {
        let strategies = StrategyKind::chosen(&base.strategies)?;
        let plan = Plan::new(base, &strategies, dimensions, shard, executor)?;
        Ok(Self { base, strategies, plan })
    }

    /// Makes the runs that the folder lacks and writes the results. Also returns how many runs it already had.
    pub(crate) fn run(&self, executor: &Executor, folder: &OutputFolder) -> Result<(Findings, usize)> {
        let store = Store::create(folder)?;
        let missing: Vec<PlannedRun> = self.plan.own_runs().filter(|run| store.load(run.digest).is_err()).collect();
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
            executor
                .execute_sized(&runs, |index, measured| store.save(digests[index], runs[index].workload, &measured))?;
        }
        let findings = executor.install(|| assemble(&self.plan, folder))?;
        Ok((findings, self.plan.own_runs().count() - missing.len()))
    }
}

/// Writes the results from the run files alone, however they came to be there.
fn assemble(plan: &Plan, folder: &OutputFolder) -> Result<Findings> {
    let store = Store::within(folder.path());
    let keys: Vec<String> = plan.dimensions.iter().map(|dimension| dimension.key.clone()).collect();
    let staging = folder.stage()?;
    let mut rows = Vec::new();
    staging.write("timeseries.csv", |out| {
        let mut sheet = Sheet::timeseries(out, &keys)?;
        for run in plan.own_runs() {
            let record = store.load(run.digest).map_err(std::io::Error::other)?;
            let row = Row { varied: plan.values_at(run.point).into_iter().cloned().collect(), ..record.row };
            let labels = row.labels();
            record.series.iter().try_for_each(|figures| sheet.formatted_row(&labels, figures))?;
            rows.push(row);
        }
        sheet.finish()
    })?;
    let mut findings = Findings::about(plan.title.clone(), keys, rows);
    findings.notes = [plan.notes.clone(), findings.notes].concat();
    if plan.release != RELEASE {
        let release = excerpt(&plan.release);
        findings.notes.push(format!("ttlsim {release} made these runs, so measures that came after it are empty"));
    }
    if plan.shard == Shard::WHOLE {
        report::explain_sweep(&mut findings);
    } else {
        let (shard, own, all) = (plan.shard, findings.rows.len(), plan.digests.len());
        findings.verdict = vec![format!("Shard {shard} has {own} of the {all} runs. `ttlsim merge` joins the shards.")];
    }
    findings.replay = Some((plan.workload.clone(), plan.command()));
    findings.stage(&staging)?;
    plan.stage(&staging)?;
    staging.commit()?;
    store.keep_only(&plan.digests);
    Ok(findings)
}
