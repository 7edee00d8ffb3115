//! Searches what an operator can change for the best, and confirms it on seeds that the search never saw.

mod advice;
mod budget;
mod change;
mod goal;
mod late_deadlines;
mod least;
mod range;
mod runner;
mod search;
mod space;
mod stand_in;
mod trial;
mod workaround;

use std::slice;
use std::time::Duration;

pub(crate) use advice::{Advice, Effect, Outcome, Tried};
pub(crate) use budget::Limit;
pub(crate) use change::Change;
pub(crate) use goal::{Goal, HARMLESS_P99_US, TRADE_OFF};
pub(crate) use least::{Least, LeastSearch};
pub(crate) use range::LeastRange;
pub(crate) use search::Tuned;
pub(crate) use trial::{AS_IS, LateDeadlines};
pub(crate) use workaround::Workaround;

use super::grid::Dimension;
use super::{Executor, Measure};
use crate::error::{Problem, Result};
use crate::expiry::StrategyKind;
use crate::metrics::Metric;
use crate::simulation::Run;
use crate::workload::{Override, Workload};
use search::Search;
use space::{Space, fixed_key};

/// What the user asks of `tune`.
pub(crate) struct Question {
    pub goal: Goal,
    pub varied: Vec<Dimension>,
    /// Settings to leave as they are. `databases` rules out a move to another one.
    pub fixed: Vec<String>,
    pub limit: Limit,
}

/// The workload to tune, with one model and one strategy.
#[derive(Clone)]
pub(crate) struct Subject {
    pub workload: Workload,
    pub strategy: StrategyKind,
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
        let workload = super::requirement::showing_families_of(goal.measures(), workload)?;
        let mut workload = workload.with_all(&[Override::list("run.strategies", names, "--strategy")])?;
        workload.keeps_rough_p99 = goal.requirements.iter().all(|term| term.measure.metric != Metric::RequestP99Worst);
        let [strategy] = StrategyKind::chosen(&workload.strategies)?.try_into().map_err(|_| {
            Problem::new("tune works on one strategy at a time", "name one, or none for `combined`").at("--strategy")
        })?;
        Ok(Self { workload, strategy, needs_sizing: goal.measures().any(Measure::needs_sizing) })
    }

    /// Fails if this machine cannot hold a run of `changed`.
    fn admit(&self, changed: &Workload, executor: &Executor) -> Result<()> {
        Run::all(changed, slice::from_ref(&self.strategy)).take(1).try_for_each(|run| executor.admit(run).map(drop))
    }
}

/// A search whose every candidate has been checked.
pub(crate) struct Tuning {
    subject: Subject,
    space: Space,
    pub question: Question,
}

impl Tuning {
    pub(crate) fn plan(subject: Subject, question: Question, executor: &Executor) -> Result<Self> {
        let space = Space::new(&subject.workload, &question.varied, &question.fixed)?;
        for candidate in space.all() {
            subject.admit(&space.apply(&subject.workload, &candidate)?, executor)?;
        }
        Ok(Self { subject, space, question })
    }

    /// What `tune` would advise within about this much real time. `fixed` may name settings that no model has.
    pub(crate) fn advise(workload: &Workload, time: Duration, fixed: &[String], executor: &Executor) -> Result<Tuned> {
        let goal = Goal::new(None, Vec::new());
        let subject = Subject::new(workload, &[], &goal)?;
        let fixed = fixed.iter().filter_map(|key| fixed_key(key, &[]).ok()).collect();
        let question = Question { goal, varied: Vec::new(), fixed, limit: Limit::Time(time) };
        Self::plan(subject, question, executor)?.run(executor)
    }

    pub(crate) fn run(&self, executor: &Executor) -> Result<Tuned> {
        Search::make(self, executor).map(Search::conclude)
    }
}
