//! `tune --least`: the least value of one key that meets the terms.

use super::Subject;
use super::advice::{Advice, Outcome, Tried};
use super::budget::Limit;
use super::change::Change;
use super::goal::Goal;
use super::range::LeastRange;
use super::runner::{Runner, Variant};
use super::trial::LateDeadlines;
use super::trial::{AS_IS, Trial};
use crate::error::Result;
use crate::experiment::Executor;
use crate::experiment::requirement::Requirement;
use crate::metrics::Metric;
use crate::workload::Workload;

/// The search ends when the least value that passes is within this factor of one that fails.
const PRECISION: f64 = 1.03;

/// A search whose key and ends have been checked.
pub(crate) struct LeastSearch {
    subject: Subject,
    range: LeastRange,
    goal: Goal,
    limit: Limit,
}

/// What a bisection found. Trials are named by their indexes.
pub(crate) struct Least {
    pub tried: Tried,
    pub range: LeastRange,
    /// Those that have a value, the lowest first.
    pub by_value: Vec<usize>,
    /// The highest below the choice that failed.
    pub failing_below: Option<usize>,
    /// Whether the limit ended the search.
    pub is_cut_short: bool,
}

impl Least {
    pub(crate) fn advice(&self) -> Option<Advice> {
        let asked = self.tried.goal.requirements.iter().map(|term| &term.measure);
        Some(self.tried.advice(self.tried.choice()?, asked))
    }
}

/// A trial's candidate is the key's value, or `None` for the workload as it is.
struct Bisection<'a> {
    range: &'a LeastRange,
    goal: &'a Goal,
    runner: Runner<'a>,
    trials: Vec<Trial<Option<f64>>>,
    is_cut_short: bool,
}

impl LeastSearch {
    pub(crate) fn plan(
        subject: Subject,
        range: LeastRange,
        mut goal: Goal,
        limit: Limit,
        executor: &Executor,
    ) -> Result<Self> {
        for end in [range.low, range.high] {
            subject.admit(&subject.workload.with_all(&[range.key.change(&range.show(end))?])?, executor)?;
        }
        // Under `noeviction` a small limit may keep any other term, by refusing writes.
        let is_named = goal.measures().any(|measure| measure.metric == Metric::WritesRefused);
        if range.key.is_maxmemory() && !is_named {
            goal.requirements.extend(Requirement::parse_all(&["writes_refused<=0".to_owned()])?);
        }
        Ok(Self { subject, range, goal, limit })
    }

    pub(crate) fn run(&self, executor: &Executor) -> Result<Least> {
        /// About how many runs a bisection and its confirmation make.
        const RUNS: usize = 14;
        let runner = Runner::new(&self.subject, self.limit, RUNS, executor)?;
        let Self { range, goal, .. } = self;
        let mut search = Bisection { range, goal, runner, trials: Vec::new(), is_cut_short: false };
        search.try_value(None)?;
        let least = match search.find_passing()? {
            Some(passing) => search.narrow(passing).and_then(|least| search.confirm_from(least))?,
            None => None,
        };
        if let Some(least) = least {
            let (changed, _) = search.variant(&search.runner.full, search.trials[least].candidate)?;
            search.trials[least].late = LateDeadlines::find(&mut search.runner, &changed, &goal.requirements)?;
        }
        let mut by_value: Vec<usize> = (AS_IS + 1..search.trials.len()).collect();
        by_value.sort_by(|&a, &b| search.value(a).total_cmp(&search.value(b)));
        let failing_below = least.and_then(|least| search.failing_below(search.value(least)));
        let nearest = goal.nearest(&search.trials, |index| index != AS_IS).unwrap_or(search.trials.len() - 1);
        let change = |value: &Option<f64>| {
            let setting = value.map(|value| (range.key.key.clone(), range.show(value)));
            Change { settings: Vec::from_iter(setting), workarounds: Vec::new() }
        };
        let tried = Tried {
            subject: self.subject.clone(),
            goal: goal.clone(),
            workload: search.runner.full,
            columns: vec![range.key.key.clone()],
            trials: search.trials.into_iter().map(|trial| trial.described(change)).collect(),
            outcome: least.map_or(Outcome::Unmet(nearest), Outcome::Change),
        };
        Ok(Least { tried, range: range.clone(), by_value, failing_below, is_cut_short: search.is_cut_short })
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

    fn passes(&self, index: usize) -> bool {
        self.goal.first_miss(&self.trials[index]).is_none()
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
        let LeastRange { low, high, .. } = *self.range;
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
