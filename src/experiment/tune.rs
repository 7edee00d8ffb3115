//! Searches an operator's settings for the best, and confirms it on seeds that the search never saw.

mod advice;
mod goal;
mod search;
mod space;

use std::slice;
use std::time::Duration;

pub(crate) use goal::Goal;

use super::grid::Dimension;
use super::{Executor, Run};
use crate::error::{Problem, Result};
use crate::expiry::StrategyKind;
use crate::report::{Findings, OutputFolder, Sheet, command_line};
use crate::workload::{Override, Workload};
use search::{AS_IS, Search};
use space::Space;

/// Past this many, a candidate that is confirmed has had too many tries for that to mean much.
const MOST_FINALISTS: usize = 4;

/// What the user asks of `tune`.
pub(crate) struct Wishes {
    pub goal: Goal,
    pub varied: Vec<Dimension>,
    pub fixed: Vec<String>,
    pub time_budget: Option<Duration>,
}

/// A search whose every candidate has been checked.
pub(crate) struct Tuning {
    base: Workload,
    strategy: StrategyKind,
    space: Space,
    wishes: Wishes,
}

/// Each holds the index of a trial.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Change(usize),
    Keep,
    /// Nothing meets the terms; this comes nearest.
    Unmet(usize),
}

impl Tuning {
    pub(crate) fn plan(
        workload: &Workload,
        strategies: &[String],
        wishes: Wishes,
        executor: &Executor,
    ) -> Result<Self> {
        if workload.servers.len() > 1 {
            return Err(Problem::new("tune works on one model at a time", "name one with --model").at(&workload.name));
        }
        super::executor::refuse_pipe(workload, "tune reads it for every round")?;
        wishes.goal.measures().try_for_each(|measure| measure.check_family(slice::from_ref(workload)))?;
        let base = workload.with_all(&[Override::list("run.strategies", strategies, "--strategy")])?;
        let [strategy] = StrategyKind::chosen(&base.strategies)?.try_into().map_err(|_| {
            Problem::new("tune works on one strategy at a time", "name one, or none for `combined`").at("--strategy")
        })?;
        let space = Space::new(&base, &wishes.varied, &wishes.fixed)?;
        for candidate in space.all() {
            let workload = space.apply(&base, &candidate)?;
            Run::all(&workload, slice::from_ref(&strategy))
                .take(1)
                .try_for_each(|run| executor.admit(run).map(drop))?;
        }
        Ok(Self { base, strategy, space, wishes })
    }

    /// Also returns whether the terms can be met.
    pub(crate) fn run(&self, executor: &Executor, folder: &OutputFolder) -> Result<(Findings, bool)> {
        let mut search = Search::new(self, executor);
        search.explore()?;
        let outcome = self.decide(&mut search)?;
        let remedy = self.wishes.goal.best_remedy(&search.trials).filter(|_| search.can_confirm());
        search.confirm(remedy.as_slice())?;
        let findings = Findings {
            replay: Some((self.base.resolved_toml(), self.command())),
            ..advice::findings(self, &search, outcome, remedy)
        };
        let staging = folder.stage()?;
        let series = search.trials.iter().flat_map(|trial| trial.fresh.iter().zip(&trial.fresh_runs));
        staging.write("timeseries.csv", |out| Sheet::write_series(out, &findings.varied, series))?;
        executor.install(|| findings.stage(&staging))?;
        staging.commit()?;
        Ok((findings, !matches!(outcome, Outcome::Unmet(_))))
    }

    /// The first of the best candidates that holds up on fresh seeds.
    fn decide(&self, search: &mut Search) -> Result<Outcome> {
        let goal = &self.wishes.goal;
        let mut rejected = Vec::new();
        while let Some(index) = goal.pick(&search.trials, &rejected) {
            if !rejected.is_empty() && (rejected.len() == MOST_FINALISTS || !search.can_confirm()) {
                break;
            }
            search.confirm(&[AS_IS, index])?;
            let (before, after) = (search.trials[AS_IS].latest(), search.trials[index].latest());
            if index == AS_IS && goal.is_met(before) {
                break;
            }
            if goal.is_met(after) && (!goal.is_met(before) || goal.is_gain(before, after)) {
                return Ok(Outcome::Change(index));
            }
            rejected.push(index);
        }
        if goal.is_met(search.trials[AS_IS].latest()) {
            return Ok(Outcome::Keep);
        }
        Ok(Outcome::Unmet(goal.nearest(&search.trials)))
    }

    fn command(&self) -> String {
        let Wishes { goal, varied, fixed, .. } = &self.wishes;
        let flag = |name: &str, value: &dyn ToString| [name.to_owned(), value.to_string()];
        let mut flags = Vec::from_iter((!goal.spares_clients).then(|| flag("--minimize", &goal.objective)));
        flags.extend(goal.requirements.iter().map(|term| flag("--require", term)));
        flags.extend(varied.iter().map(Dimension::flag));
        flags.extend(fixed.iter().map(|key| flag("--fixed", key)));
        flags.extend((self.strategy.name != StrategyKind::REAL).then(|| flag("--strategy", &self.strategy.name)));
        format!("ttlsim tune workload.toml {}", command_line(flags.concat()))
    }
}
