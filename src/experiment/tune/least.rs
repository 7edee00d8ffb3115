//! `tune --least`: the least value of one key that meets the terms.

mod explanation;

use super::budget::Limit;
use super::goal::Goal;
use super::late_deadlines::LateDeadlines;
use super::range::Range;
use super::runner::{Runner, Variant};
use super::trial::{AS_IS, Trial};
use super::{Subject, Terms, flag, write_results};
use crate::analysis::Group;
use crate::error::Result;
use crate::experiment::Executor;
use crate::report::{Findings, OutputFolder};
use crate::workload::Workload;

/// The search ends when the least value that passes is within this factor of one that fails.
const PRECISION: f64 = 1.03;

/// A search whose key and ends have been checked.
pub(crate) struct LeastSearch {
    subject: Subject,
    range: Range,
    goal: Goal,
    limit: Limit,
}

/// A trial's candidate is the key's value, or `None` for the workload as it is.
struct Bisection<'a> {
    range: &'a Range,
    goal: &'a Goal,
    runner: Runner<'a>,
    trials: Vec<Trial<Option<f64>>>,
    is_cut_short: bool,
    /// If the least value moves deadlines past the end of the run.
    late: Option<LateDeadlines>,
}

impl LeastSearch {
    pub(crate) fn plan(subject: Subject, range: Range, goal: Goal, limit: Limit, executor: &Executor) -> Result<Self> {
        for end in [range.low, range.high] {
            subject.admit(&subject.workload.with_all(&[range.key.change(&range.show(end))?])?, executor)?;
        }
        Ok(Self { subject, range, goal, limit })
    }

    pub(crate) fn run(&self, executor: &Executor, folder: &OutputFolder) -> Result<(Findings, Terms)> {
        /// About how many runs a bisection and its confirmation make.
        const RUNS: usize = 14;
        let runner = Runner::new(&self.subject, self.limit, RUNS, executor)?;
        let mut search = Bisection {
            range: &self.range,
            goal: &self.goal,
            runner,
            trials: Vec::new(),
            is_cut_short: false,
            late: None,
        };
        search.try_value(None)?;
        let least = match search.find_passing()? {
            Some(passing) => search.narrow(passing).and_then(|least| search.confirm_from(least))?,
            None => None,
        };
        if let Some(least) = least {
            let (changed, _) = search.variant(&search.runner.full, search.trials[least].candidate)?;
            search.late = LateDeadlines::find(&mut search.runner, &changed)?;
        }
        let replay = self.subject.replay(&self.goal, vec![flag("--least", &self.range)]);
        let findings = Findings { replay: Some(replay), ..search.findings(least) };
        write_results(&findings, &search.trials, executor, folder)?;
        Ok((findings, if least.is_some() { Terms::Met } else { Terms::Missed }))
    }
}

impl Bisection<'_> {
    fn variant(&self, base: &Workload, value: Option<f64>) -> Result<Variant> {
        let text = value.map(|value| self.range.show(value));
        let change = text.as_ref().map(|text| self.range.key.change(text)).transpose()?;
        Ok((base.with_all(change.as_slice())?, vec![text.unwrap_or_default()]))
    }

    fn value(&self, index: usize) -> f64 {
        self.trials[index].candidate.unwrap_or(self.range.low)
    }

    /// A mean could hide a seed that fails.
    fn passes(&self, index: usize) -> bool {
        let trial = &self.trials[index];
        trial.searched.chunks(1).chain(trial.fresh.chunks(1)).all(|run| self.goal.is_met(Group(run)))
    }

    /// The index of its trial.
    fn try_value(&mut self, value: Option<f64>) -> Result<usize> {
        if let Some(known) = self.trials.iter().position(|trial| trial.candidate == value) {
            return Ok(known);
        }
        let base = if value.is_some() { &self.runner.searched } else { &self.runner.full };
        let rows = self.runner.search(&[self.variant(base, value)?])?.remove(0);
        self.trials.push(Trial::new(value, rows));
        Ok(self.trials.len() - 1)
    }

    /// Whether the limit has room for another value and so many confirming runs.
    fn has_time(&mut self, confirming: usize) -> bool {
        let has_time = self.runner.budget.allows(self.runner.full.seeds.len(), confirming);
        self.is_cut_short |= !has_time;
        has_time
    }

    /// Either end, or else a value between them: one term may need a high value, and another a low one.
    fn find_passing(&mut self) -> Result<Option<usize>> {
        const STEPS: u8 = 8;
        let Range { low, high, .. } = *self.range;
        let inner = (1..STEPS).filter_map(|step| self.range.between(low, high, f64::from(step) / f64::from(STEPS)));
        for value in [low, high].into_iter().chain(inner).collect::<Vec<_>>() {
            if value != low && value != high && !self.has_time(0) {
                break;
            }
            let index = self.try_value(Some(value))?;
            if self.passes(index) {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// The trial of the highest value below `value` that failed.
    fn failing_below(&self, value: f64) -> Option<usize> {
        let below = (AS_IS + 1..self.trials.len()).filter(|&index| self.value(index) < value && !self.passes(index));
        below.max_by(|&a, &b| self.value(a).total_cmp(&self.value(b)))
    }

    fn narrow(&mut self, mut passing: usize) -> Result<usize> {
        while let Some(failing) = self.failing_below(self.value(passing)) {
            let (low, high) = (self.value(failing), self.value(passing));
            let Some(middle) = self.range.between(low, high, 0.5).filter(|_| high > low * PRECISION) else { break };
            if !self.has_time(1) {
                break;
            }
            let index = self.try_value(Some(middle))?;
            passing = if self.passes(index) { index } else { passing };
        }
        Ok(passing)
    }

    /// A value at the very edge may pass by luck, so it is raised in growing steps until it holds on every fresh seed.
    fn confirm_from(&mut self, mut index: usize) -> Result<Option<usize>> {
        let mut seeds = self.runner.fresh_seeds();
        seeds.truncate((1..=seeds.len()).take_while(|&count| self.runner.budget.allows(0, count)).count());
        let mut factor = PRECISION;
        loop {
            if self.passes(index) {
                self.confirm(index, &seeds)?;
            }
            if self.passes(index) {
                break;
            }
            if self.value(index) >= self.range.high || !self.has_time(seeds.len()) {
                return Ok(None);
            }
            index = self.try_value(Some(self.range.above(self.value(index), factor)))?;
            factor *= factor;
        }
        if self.runner.budget.allows(0, seeds.len()) {
            self.confirm(AS_IS, &seeds)?;
        }
        Ok(Some(index))
    }

    fn confirm(&mut self, index: usize, seeds: &[u64]) -> Result<()> {
        let runs =
            self.runner.confirm(&[self.variant(&self.runner.full, self.trials[index].candidate)?], seeds)?.remove(0);
        self.trials[index].add_fresh(runs);
        Ok(())
    }
}
