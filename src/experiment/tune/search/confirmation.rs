//! Which of the best candidates hold up on fresh seeds.

use super::{Outcome, SEARCH_SECONDS, Search, USUAL_CANDIDATES};
use crate::error::Result;
use crate::experiment::tune::budget::Stage;
use crate::experiment::tune::trial::LateDeadlines;
use crate::experiment::tune::trial::{AS_IS, Trial};

/// Past this many, a candidate that is confirmed has had too many tries for that to mean much.
const MOST_FINALISTS: usize = 4;

impl Search<'_> {
    /// The first of the best candidates that holds up on fresh seeds.
    pub(super) fn decide(&mut self) -> Result<Outcome> {
        let goal = self.goal;
        let mut rejected = Vec::new();
        // A stand-in's figures are too rough to rule out a candidate that misses the terms narrowly.
        let is_estimate = |trials: &[Trial<_>], index: usize| !trials[index].estimated.is_empty();
        let near_miss =
            |trials: &[Trial<_>]| goal.nearest(trials, |_| true).filter(|&index| is_estimate(trials, index));
        while let Some(index) = goal.pick(&self.trials, &rejected).or_else(|| near_miss(&self.trials)) {
            let is_spent = rejected.len() == MOST_FINALISTS || !self.can_confirm();
            if rejected.contains(&index) || (!rejected.is_empty() && is_spent) {
                break;
            }
            self.confirm(index)?;
            let (before, after) = (self.trials[AS_IS].latest(), self.trials[index].latest());
            if index == AS_IS && goal.is_met(before) {
                break;
            }
            if goal.prefers(before, after) {
                return Ok(Outcome::Change(index));
            }
            rejected.push(index);
        }
        if goal.is_met(self.trials[AS_IS].latest()) {
            return Ok(Outcome::Keep);
        }
        Ok(Outcome::Unmet(goal.nearest(&self.trials, |_| true).unwrap_or(AS_IS)))
    }

    /// The best workaround of each kind. Where runs are long, only the first that holds up.
    pub(super) fn confirm_alternatives(&mut self) -> Result<()> {
        let mut best: Vec<usize> = self
            .workarounds
            .iter()
            .filter_map(|workaround| self.goal.best_workaround(&self.trials, workaround))
            .collect();
        best.dedup();
        let are_runs_long = self.runner.budget.runs_within(Stage::Confirming, SEARCH_SECONDS) < USUAL_CANDIDATES / 4;
        for index in best {
            if self.outcome == Outcome::Change(index) || !self.can_confirm() {
                continue;
            }
            self.confirm(index)?;
            if self.goal.prefers(self.trials[AS_IS].latest(), self.trials[index].latest()) {
                self.alternatives.push(index);
                if are_runs_long && !self.runner.budget.is_limited() {
                    break;
                }
            }
        }
        Ok(())
    }

    pub(super) fn look_past_the_end(&mut self) -> Result<()> {
        let choice = if let Outcome::Change(index) = self.outcome { Some(index) } else { None };
        for index in choice.into_iter().chain(self.alternatives.clone()) {
            let changed = self.space.apply(&self.runner.full, &self.trials[index].candidate)?;
            self.trials[index].late = LateDeadlines::find(&mut self.runner, &changed, &self.goal.requirements)?;
        }
        Ok(())
    }

    /// Whether there is time to confirm one more trial.
    fn can_confirm(&self) -> bool {
        self.fresh_seeds.as_ref().is_some_and(|seeds| !seeds.is_empty() && self.runner.budget.allows(0, seeds.len()))
    }

    /// Runs this trial, and the workload as it is, on the fresh seeds that they lack.
    fn confirm(&mut self, index: usize) -> Result<()> {
        let seeds = self.fresh_seeds.take().unwrap_or_else(|| self.affordable_seeds());
        for index in [AS_IS, index] {
            let lacking = seeds.get(self.trials[index].fresh.len()..).unwrap_or_default();
            let variant = self.variant(&self.runner.full, &self.trials[index].candidate)?;
            let runs = self.runner.confirm(&[variant], lacking)?.remove(0);
            self.trials[index].add_fresh(runs);
        }
        self.fresh_seeds = Some(seeds);
        Ok(())
    }

    /// A first seed for the choice if it can be had, and more only if a workaround can have as many.
    fn affordable_seeds(&self) -> Vec<u64> {
        let (budget, made) = (&self.runner.budget, self.trials[AS_IS].fresh.len());
        let runs = |seeds: usize| if seeds == 1 { 2 } else { 3 * seeds.next_multiple_of(budget.at_once()) } - made;
        let seeds = self.runner.fresh_seeds().into_iter().zip(1..);
        seeds.take_while(|&(_, count)| budget.allows(0, runs(count))).map(|(seed, _)| seed).collect()
    }
}
