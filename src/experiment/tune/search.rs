//! Which candidates are run, and in what order.

mod confirmation;

use super::Tuning;
use super::advice::{Advice, Outcome, Tried};
use super::budget::{Stage, predicted_seconds, predicted_seconds_of_candidate};
use super::goal::{Goal, pareto_front};
use super::late_deadlines::last_moved;
use super::runner::{Runner, Variant};
use super::space::{Candidate, Space};
use super::stand_in::{self, Correction};
use super::trial::{AS_IS, Trial};
use super::workaround::Workaround;
use crate::analysis::{Group, Row};
use crate::error::{Problem, Result};
use crate::experiment::Executor;
use crate::metrics::Metric;
use crate::workload::Workload;

/// With no limit, the search may take this many predicted seconds, or as long as two runs of the workload.
const SEARCH_SECONDS: f64 = 6.0;
/// About how many candidates a search runs.
const USUAL_CANDIDATES: usize = 28;

/// What a search of the settings found. Trials are named by their indexes.
pub(crate) struct Tuned {
    pub tried: Tried,
    /// Workarounds that help by themselves, other than the choice.
    pub alternatives: Vec<usize>,
    /// The last of each kind of workaround that does not.
    pub useless: Vec<usize>,
    pub front: Vec<usize>,
    /// How many candidates the limit left untried.
    pub untried: usize,
    /// Whether candidates were ranked on a stand-in.
    pub is_estimated: bool,
    /// Whether the limit left no time for fresh seeds.
    pub is_unconfirmed: bool,
}

impl Tuned {
    pub(crate) fn advice_of(&self, index: usize) -> Advice {
        self.tried.advice(index, self.tried.goal.measures())
    }

    /// The choice, if any change is worth making, and then the alternatives.
    pub(crate) fn advice(&self) -> Vec<Advice> {
        self.tried.choice().iter().chain(&self.alternatives).map(|&index| self.advice_of(index)).collect()
    }
}

pub(super) struct Search<'a> {
    tuning: &'a Tuning,
    goal: &'a Goal,
    space: &'a Space,
    runner: Runner<'a>,
    /// If candidates are ranked on a stand-in, how its figures compare with the workload's own.
    correction: Option<Correction>,
    workarounds: Vec<Workaround>,
    columns: Vec<String>,
    trials: Vec<Trial<Candidate>>,
    outcome: Outcome,
    /// The trials of workarounds that help by themselves, other than the choice.
    alternatives: Vec<usize>,
    /// Candidates that the limit left untried.
    untried: Vec<Candidate>,
    /// Fixed at the first confirmation, so that all are paired. Empty if there was no time.
    fresh_seeds: Option<Vec<u64>>,
}

impl<'a> Search<'a> {
    pub(super) fn make(tuning: &'a Tuning, executor: &'a Executor) -> Result<Self> {
        /// The workload as it is, the choice, a workaround, and as long again for the search.
        const FULL_RUNS: usize = 6;
        let mut search = Self {
            tuning,
            goal: &tuning.question.goal,
            space: &tuning.space,
            runner: Runner::new(&tuning.subject, tuning.question.limit, FULL_RUNS, executor)?,
            correction: None,
            workarounds: Vec::new(),
            columns: Vec::new(),
            trials: Vec::new(),
            outcome: Outcome::Keep,
            alternatives: Vec::new(),
            untried: Vec::new(),
            fresh_seeds: None,
        };
        search.run_as_is()?;
        search.explore()?;
        search.outcome = search.decide()?;
        search.confirm_alternatives()?;
        search.look_past_the_end()?;
        Ok(search)
    }

    pub(super) fn conclude(self) -> Tuned {
        let Self { goal, space, trials, columns, outcome, .. } = self;
        let kinds = self.workarounds.chunk_by(Workaround::is_same_kind);
        let useless = kinds.filter(|kind| goal.best_workaround(&trials, &kind[0]).is_none()).filter_map(|kind| {
            trials.iter().rposition(|trial| trial.candidate.sole_workaround().is_some_and(|it| kind.contains(it)))
        });
        let (useless, front) = (useless.collect(), pareto_front(&trials));
        let trials = trials.into_iter().map(|trial| trial.described(|it| space.change(it))).collect();
        let (subject, workload) = (self.tuning.subject.clone(), self.runner.full);
        Tuned {
            tried: Tried { subject, goal: goal.clone(), workload, columns, trials, outcome },
            alternatives: self.alternatives,
            useless,
            front,
            untried: self.untried.len(),
            is_estimated: self.correction.is_some(),
            is_unconfirmed: self.fresh_seeds.is_some_and(|seeds| seeds.is_empty()),
        }
    }

    /// The predicted seconds that ranking the candidates may take.
    fn allowance(&self) -> f64 {
        let unlimited = || SEARCH_SECONDS.max(2.0 * predicted_seconds(&self.runner.full));
        self.runner.budget.work_left(2).unwrap_or_else(unlimited)
    }

    /// Runs the workload with no change, and from that run finds a stand-in, if it needs one, and the workarounds to try.
    fn run_as_is(&mut self) -> Result<()> {
        let full = self.runner.full.clone();
        let mut trial = Trial::new(self.space.as_is(), Vec::new());
        if predicted_seconds_of_candidate(&full) > self.allowance() / USUAL_CANDIDATES as f64 {
            let seeds = self.runner.fresh_seeds();
            trial.add_fresh(self.runner.confirm(&[(full.clone(), Vec::new())], &seeds[..1])?.remove(0));
            self.find_stand_in(&mut trial)?;
        }
        if self.correction.is_none() {
            self.runner.budget.expect(Stage::Searching, &full);
            trial.searched = match trial.fresh.is_empty() || self.runner.budget.allows(2, 0) {
                true => self.runner.search(&[(full.clone(), Vec::new())])?.remove(0),
                false => std::mem::take(&mut trial.fresh),
            };
            trial.fresh_runs.truncate(trial.fresh.len());
        }
        if !self.goal.spares_clients && self.goal.objective.of(trial.latest()).is_none() {
            let what = format!("`{}` is undefined on this workload", self.goal.objective);
            return Err(Problem::new(what, "choose a measure that `ttlsim run` gives a figure for").at("--minimize"));
        }
        self.workarounds = Workaround::all(&full, trial.latest());
        self.workarounds.retain(|workaround| self.space.allows(workaround));
        self.columns = self.space.columns(&self.workarounds);
        for row in trial.searched.iter_mut().chain(&mut trial.estimated).chain(&mut trial.fresh) {
            row.varied = vec![String::new(); self.columns.len()];
        }
        self.trials.push(trial);
        Ok(())
    }

    /// Takes the cheapest that shows what the workload itself did in the fresh run of `as_is`.
    fn find_stand_in(&mut self, as_is: &mut Trial<Candidate>) -> Result<()> {
        let seconds = self.allowance() / USUAL_CANDIDATES as f64;
        let given = &self.tuning.subject.workload;
        for workload in stand_in::candidates(given, &self.runner.full, &as_is.fresh_runs[0], seconds)? {
            self.runner.budget.expect(Stage::Searching, &workload);
            if !self.runner.budget.allows(2, 0) {
                break;
            }
            let rows = self.runner.search(&[(workload.clone(), Vec::new())])?.remove(0);
            let (full, own) = (Group(&as_is.fresh), Group(&rows));
            let length = |group: Group| group.mean(Metric::SimulatedSeconds).unwrap_or(1.0);
            if self.goal.is_shown_by(own, full, 2.0 * length(full) / length(own)) {
                let correction = Correction::new(full, own);
                as_is.estimated = rows.iter().map(|row| correction.estimate(row)).collect();
                (as_is.searched, self.correction, self.runner.searched) = (rows, Some(correction), workload);
                break;
            }
        }
        Ok(())
    }

    /// The landmarks and workarounds, then steps from the best so far until none is new, then the rest if runs are cheap.
    fn explore(&mut self) -> Result<()> {
        let as_is = self.space.as_is();
        self.try_new(self.space.landmarks())?;
        self.try_new(self.workarounds.iter().map(|workaround| as_is.with_workaround(workaround)).collect())?;
        self.step_from_best()?;
        let mut rest = self.space.all();
        rest.retain(|candidate| self.is_new(candidate));
        rest.sort_by_key(Candidate::changes);
        if !self.runner.budget.is_limited() {
            let runs = self.runner.budget.runs_within(Stage::Searching, self.allowance());
            rest.truncate((runs / self.runner.full.seeds.len()).saturating_sub(self.trials.len()));
        }
        self.try_new(rest)?;
        self.step_from_best()?;
        if self.goal.pick(&self.trials, &[]).is_none() {
            self.combine_with_workarounds()?;
        }
        Ok(())
    }

    fn leading_setting(&self) -> Candidate {
        let nearest = || self.goal.nearest(&self.trials, |index| !self.trials[index].candidate.has_workaround());
        let best = self.goal.best_setting(&self.trials, |_| true).or_else(nearest);
        self.trials[best.unwrap_or(AS_IS)].candidate.clone()
    }

    fn step_from_best(&mut self) -> Result<()> {
        while self.try_new(self.space.neighbours(&self.leading_setting()))? > 0 {}
        Ok(())
    }

    /// For terms that nothing meets alone: each workaround with the nearest settings, and with the nearest other workaround.
    fn combine_with_workarounds(&mut self) -> Result<()> {
        let nearest = self.goal.nearest(&self.trials, |index| self.trials[index].candidate.has_workaround());
        let halves = [self.leading_setting()].into_iter().chain(nearest.map(|it| self.trials[it].candidate.clone()));
        let mut combined = Vec::new();
        for half in halves {
            let is_other = |workaround: &&Workaround| !half.workarounds.iter().any(|own| own.is_same_kind(workaround));
            combined
                .extend(self.workarounds.iter().filter(is_other).map(|workaround| half.with_workaround(workaround)));
        }
        self.try_new(combined).map(drop)
    }

    fn is_new(&self, candidate: &Candidate) -> bool {
        !self.trials.iter().map(|trial| &trial.candidate).chain(&self.untried).any(|known| known == candidate)
    }

    /// Runs those that have not been run, as far as the limit allows, and returns how many.
    fn try_new(&mut self, candidates: Vec<Candidate>) -> Result<usize> {
        const MOST_AT_ONCE: usize = 256;
        let (seeds, before) = (self.runner.full.seeds.len(), self.trials.len());
        let mut new: Vec<Candidate> = Vec::new();
        for candidate in candidates {
            new.extend((self.is_new(&candidate) && !new.contains(&candidate)).then_some(candidate));
        }
        let budget = &self.runner.budget;
        for batch in new.chunks(if budget.is_limited() { budget.at_once().div_ceil(seeds) } else { MOST_AT_ONCE }) {
            // Time is kept back to confirm the choice and a workaround, but not before there is a choice.
            let kept_back = if self.trials.len() < 3 { 0 } else { 3 - self.trials[AS_IS].fresh.len() };
            if !self.runner.budget.allows(batch.len() * seeds, kept_back) {
                self.untried.extend_from_slice(batch);
                continue;
            }
            self.try_all(batch)?;
        }
        Ok(self.trials.len() - before)
    }

    /// Those that move a storm's deadlines get the whole run, since a stand-in may end before the trouble that they put off.
    fn try_all(&mut self, candidates: &[Candidate]) -> Result<()> {
        let (mut usual, mut whole) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
        for candidate in candidates {
            let variant = self.variant(&self.runner.searched, candidate)?;
            if self.correction.is_none() || last_moved(&self.runner.searched, &variant.0).is_none() {
                usual.extend([(candidate.clone(), variant)]);
            } else if self.runner.budget.allows(0, whole.0.len() + 2) {
                whole.extend([(candidate.clone(), self.variant(&self.runner.full, candidate)?)]);
            } else {
                self.untried.push(candidate.clone());
            }
        }
        for (candidate, rows) in usual.0.into_iter().zip(self.runner.search(&usual.1)?) {
            let estimate = |row: &Row| self.correction.as_ref().map(|correction| correction.estimate(row));
            let estimated = rows.iter().filter_map(estimate).collect();
            self.trials.push(Trial { estimated, ..Trial::new(candidate, rows) });
        }
        let rows = self.runner.search_in_full(&whole.1)?;
        self.trials.extend(whole.0.into_iter().zip(rows).map(|(candidate, rows)| Trial::new(candidate, rows)));
        Ok(())
    }

    fn variant(&self, base: &Workload, candidate: &Candidate) -> Result<Variant> {
        Ok((self.space.apply(base, candidate)?, self.space.cells(&self.columns, candidate)))
    }
}
