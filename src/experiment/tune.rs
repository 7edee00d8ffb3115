//! Searches what an operator can change for the best, and confirms it on seeds that the search never saw.

mod advice;
mod budget;
mod explanation;
mod front;
mod goal;
mod late_deadlines;
mod least;
mod range;
mod remedies;
mod runner;
mod search;
mod space;
mod stand_in;
mod trial;
mod wording;

use std::slice;
use std::time::Duration;

pub(crate) use advice::{Advice, Change};
pub(crate) use budget::Limit;
pub(crate) use goal::Goal;
pub(crate) use least::LeastSearch;
pub(crate) use range::Range;

use super::grid::Dimension;
use super::{Executor, Measure};
use crate::error::{Problem, Result};
use crate::expiry::StrategyKind;
use crate::metrics::Role;
use crate::report::{Findings, OutputFolder, Sheet, command_line};
use crate::simulation::Run;
use crate::workload::{Override, Workload};
use search::{Outcome, Search};
use space::Space;
use trial::Trial;

/// What the user asks of `tune`.
pub(crate) struct Question {
    pub goal: Goal,
    pub varied: Vec<Dimension>,
    pub fixed: Vec<String>,
    pub limit: Limit,
}

/// Whether anything that was tried meets the terms.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Terms {
    Met,
    Missed,
}

/// The workload to tune, with one model and one strategy.
pub(crate) struct Subject {
    workload: Workload,
    strategy: StrategyKind,
    /// Whether the goal names a figure that takes a second run, with no `maxmemory`.
    needs_sizing: bool,
}

impl Subject {
    /// With no `strategies`, what a real server does.
    pub(crate) fn new(workload: &Workload, strategies: &[String], goal: &Goal) -> Result<Self> {
        if workload.servers.len() > 1 {
            return Err(Problem::new("tune works on one model at a time", "name one with --model").at(&workload.name));
        }
        super::executor::refuse_pipe(workload, "tune reads it for every round")?;
        goal.measures().try_for_each(|measure| measure.check_family(slice::from_ref(workload)))?;
        let real = [StrategyKind::real().name];
        let names = if strategies.is_empty() { &real[..] } else { strategies };
        let workload = workload.with_all(&[Override::list("run.strategies", names, "--strategy")])?;
        let [strategy] = StrategyKind::chosen(&workload.strategies)?.try_into().map_err(|_| {
            Problem::new("tune works on one strategy at a time", "name one, or none for `combined`").at("--strategy")
        })?;
        Ok(Self { workload, strategy, needs_sizing: goal.measures().any(Measure::needs_sizing) })
    }

    /// Fails if this machine cannot hold a run of `changed`.
    fn admit(&self, changed: &Workload, executor: &Executor) -> Result<()> {
        Run::all(changed, slice::from_ref(&self.strategy)).take(1).try_for_each(|run| executor.admit(run).map(drop))
    }

    /// The resolved workload, and the command that tunes it with these `flags` and the goal's terms.
    fn replay(&self, goal: &Goal, mut flags: Vec<[String; 2]>) -> (String, String) {
        flags.extend(goal.requirements.iter().map(|term| flag("--require", term)));
        flags.extend((self.strategy.role != Role::Real).then(|| flag("--strategy", &self.strategy.name)));
        (self.workload.resolved_toml(), format!("ttlsim tune workload.toml {}", command_line(flags.concat())))
    }
}

fn flag(name: &str, value: impl ToString) -> [String; 2] {
    [name.to_owned(), value.to_string()]
}

/// A search whose every candidate has been checked.
pub(crate) struct Tuning {
    subject: Subject,
    space: Space,
    question: Question,
}

impl Tuning {
    pub(crate) fn plan(subject: Subject, question: Question, executor: &Executor) -> Result<Self> {
        let space = Space::new(&subject.workload, &question.varied, &question.fixed)?;
        for candidate in space.all() {
            subject.admit(&space.apply(&subject.workload, &candidate)?, executor)?;
        }
        Ok(Self { subject, space, question })
    }

    /// What `tune` would advise with no flags, within about this much real time. It writes nothing.
    pub(crate) fn advise(workload: &Workload, time: Duration, executor: &Executor) -> Result<Advice> {
        let goal = Goal::new(None, Vec::new());
        let subject = Subject::new(workload, &[], &goal)?;
        let question = Question { goal, varied: Vec::new(), fixed: Vec::new(), limit: Limit::Time(time) };
        let tuning = Self::plan(subject, question, executor)?;
        Ok(Advice::of(&Search::make(&tuning, executor)?))
    }

    pub(crate) fn run(&self, executor: &Executor, folder: &OutputFolder) -> Result<(Findings, Terms)> {
        let search = Search::make(self, executor)?;
        let Question { goal, varied, fixed, .. } = &self.question;
        let mut flags = Vec::from_iter((!goal.spares_clients).then(|| flag("--minimize", &goal.objective)));
        flags.extend(varied.iter().map(Dimension::flag));
        flags.extend(fixed.iter().map(|key| flag("--fixed", key)));
        let findings = Findings { replay: Some(self.subject.replay(goal, flags)), ..explanation::findings(&search) };
        write_results(&findings, &search.trials, executor, folder)?;
        Ok((findings, if matches!(search.outcome, Outcome::Unmet(_)) { Terms::Missed } else { Terms::Met }))
    }
}

fn write_results<C>(
    findings: &Findings,
    trials: &[Trial<C>],
    executor: &Executor,
    folder: &OutputFolder,
) -> Result<()> {
    let staging = folder.stage()?;
    let series = trials.iter().flat_map(|trial| trial.fresh.iter().zip(&trial.fresh_runs));
    staging.write("timeseries.csv", |out| Sheet::write_series(out, &findings.varied, series))?;
    executor.install(|| findings.stage(&staging))?;
    staging.commit()
}
