//! `tune --least`: the least value of one key that meets the terms.

use serde_json::json;

use super::advice::effect;
use super::budget::Limit;
use super::explanation::{
    BEFORE_CAUSES, doubts, fresh_charts, missed_terms, note_on_running, side_by_side, term_warnings,
};
use super::goal::Goal;
use super::range::Range;
use super::runner::{Runner, Variant};
use super::trial::{AS_IS, Trial};
use super::{Subject, Terms, flag, write_results};
use crate::analysis::{self, Group, Row};
use crate::error::Result;
use crate::experiment::Executor;
use crate::experiment::compare::describe;
use crate::metrics::Metric;
use crate::report::{Findings, OutputFolder, Table};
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
        let mut search =
            Bisection { range: &self.range, goal: &self.goal, runner, trials: Vec::new(), is_cut_short: false };
        search.try_value(None)?;
        let least = match search.find_passing()? {
            Some(passing) => search.narrow(passing).and_then(|least| search.confirm_from(least))?,
            None => None,
        };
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

    fn name(&self, index: usize) -> String {
        let assignment = |value| format!("{}={}", self.range.key.key, self.range.show(value));
        self.trials[index].candidate.map_or("no change".to_owned(), assignment)
    }

    /// The first of its runs that misses the terms.
    fn failure(&self, index: usize) -> String {
        let trial = &self.trials[index];
        let failed = trial.searched.chunks(1).chain(trial.fresh.chunks(1)).map(Group).find(|&it| !self.goal.is_met(it));
        failed.map_or_else(String::new, |run| missed_terms(self.goal, run))
    }

    fn verdict(&self, least: Option<usize>, nearest: usize) -> Vec<String> {
        let Some(least) = least else {
            let (range, name, failure) = (self.range, self.name(nearest), self.failure(nearest));
            return vec![format!(
                "No value of `{range}` that was tried meets the terms. The nearest is `{name}`, where {failure}."
            )];
        };
        let (before, after) = (self.trials[AS_IS].latest(), self.trials[least].latest());
        let effect = effect(self.goal.requirements.iter().map(|term| &term.measure), before, after);
        let mut verdict = vec![format!("The least that meets the terms is `{}`: it {effect}.", self.name(least))];
        verdict.push(match self.failing_below(self.value(least)) {
            Some(below) => format!("At `{}`, {}.", self.range.show(self.value(below)), self.failure(below)),
            None if self.range.low == 0.0 => "The terms are met with none.".to_owned(),
            None => "That is the low end of the range, so less may do.".to_owned(),
        });
        verdict.extend(self.is_cut_short.then(|| "The time budget ended the search, so less may do.".to_owned()));
        verdict.extend(self.trials[least].fresh.is_empty().then(|| "There was no time to confirm it.".to_owned()));
        let known = doubts(before);
        let new = doubts(after).into_iter().filter(|doubt| !known.contains(doubt));
        verdict.extend(new.map(|doubt| format!("With that value: {} {}", doubt.text, doubt.remedy)));
        verdict
    }

    fn table(&self, least: Option<usize>) -> Table {
        let mut measures: Vec<_> = self.goal.requirements.iter().map(|term| term.measure.clone()).collect();
        for metric in [Metric::StaleBytesMean, Metric::UsedMemoryMean] {
            measures.extend((!measures.contains(&metric.into())).then(|| metric.into()));
        }
        let mut tried: Vec<usize> = (AS_IS + 1..self.trials.len()).collect();
        tried.sort_by(|&a, &b| self.value(a).total_cmp(&self.value(b)));
        let row = |index: usize| {
            let value = self.range.show(self.value(index)) + if least == Some(index) { " *" } else { "" };
            let terms = match (self.passes(index), self.goal.is_met(self.trials[index].group())) {
                (true, _) => "met",
                (false, true) => "missed on a seed",
                (false, false) => "missed",
            };
            let figures = measures.iter().map(|measure| super::advice::figure(measure, self.trials[index].group()));
            [value, terms.to_owned()].into_iter().chain(figures).collect()
        };
        let header = [self.range.key.key.clone(), "terms".to_owned()];
        Table {
            title: "Values that were tried".to_owned(),
            header: header.into_iter().chain(measures.iter().map(super::advice::words)).collect(),
            rows: tried.into_iter().map(row).collect(),
            text_columns: 2,
            footnote: least.map_or_else(String::new, |_| "* The choice.".to_owned()),
        }
    }

    fn findings(&self, least: Option<usize>) -> Findings {
        let (trials, full, key) = (&self.trials, &self.runner.full, &self.range.key);
        let nearest = self.goal.nearest(trials, |index| index != AS_IS).unwrap_or(trials.len() - 1);
        let shown = [("before", AS_IS), least.map_or(("nearest", nearest), |least| ("after", least))];
        let after = trials[shown[1].1].latest();
        let value = least.map(|least| self.range.show(self.value(least)));
        let shown_rows: Vec<Row> = shown.iter().flat_map(|&(_, index)| trials[index].latest().0).cloned().collect();
        let mut findings = Findings {
            verdict: self.verdict(least, nearest),
            advice: value.iter().map(|value| key.config_line(value)).collect(),
            warnings: [analysis::warnings(after.0), term_warnings(self.goal, after)].concat(),
            tables: vec![self.table(least), side_by_side(trials, &shown)],
            charts: fresh_charts(&full.name, trials, &shown, |index| self.name(index)),
            causes: Some(analysis::causes(trials[AS_IS].latest())),
            rows: trials.iter().flat_map(Trial::rows).collect(),
            ..Findings::about(describe(full), vec![key.key.clone()], shown_rows)
        };
        if findings.causes.as_ref().is_some_and(|causes| !causes.is_empty()) {
            findings.verdict.push(BEFORE_CAUSES.to_owned());
        }
        findings.notes.extend(value.iter().map(|value| note_on_running(&[(key.key.clone(), value.clone())])));
        findings.json.insert("least".into(), json!({ "key": key.key, "value": value }));
        findings
    }
}
