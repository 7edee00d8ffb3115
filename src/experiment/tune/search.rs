//! Which candidates are run, in what order, and for as long as the time budget lasts.
//!
//! Every run has the full duration: a shortened one would miss a late storm or a slow build-up.

use std::time::{Duration, Instant};

use super::Tuning;
use super::space::Candidate;
use crate::analysis::{Group, Row};
use crate::error::{Problem, Result};
use crate::experiment::{Executor, Run};
use crate::metrics::Measurements;
use crate::workload::Workload;

/// The trial of the workload as it is.
pub(super) const AS_IS: usize = 0;
const FRESH_SEEDS: usize = 3;

pub(super) struct Trial {
    pub candidate: Candidate,
    /// On the workload's seeds.
    pub searched: Vec<Row>,
    /// On seeds that took no part in the choice; empty for all but finalists.
    pub fresh: Vec<Row>,
    pub fresh_runs: Vec<Measurements>,
}

impl Trial {
    pub(super) fn group(&self) -> Group<'_> {
        Group(&self.searched)
    }

    /// On fresh seeds, if it was run on them.
    pub(super) fn latest(&self) -> Group<'_> {
        Group(if self.fresh.is_empty() { &self.searched } else { &self.fresh })
    }
}

pub(super) struct Search<'a> {
    tuning: &'a Tuning,
    executor: &'a Executor<'a>,
    pub trials: Vec<Trial>,
    /// Combinations left out because one of their values did no good alone.
    pub dropped: usize,
    /// Candidates that the time budget left untried.
    pub untried: usize,
    /// Fixed at the first confirmation, so that all are paired. Empty if there was no time.
    pub fresh_seeds: Option<Vec<u64>>,
    started: Instant,
    /// The longest that one run on every thread has taken.
    slowest_wave: Duration,
}

impl<'a> Search<'a> {
    pub(super) fn new(tuning: &'a Tuning, executor: &'a Executor) -> Self {
        let (started, slowest_wave) = (Instant::now(), Duration::ZERO);
        Self { tuning, executor, trials: Vec::new(), dropped: 0, untried: 0, fresh_seeds: None, started, slowest_wave }
    }

    /// Tries each value alone, then the combinations of those that did some good, the most promising first.
    pub(super) fn explore(&mut self) -> Result<()> {
        let Tuning { base, space, wishes, .. } = self.tuning;
        let goal = &wishes.goal;
        self.try_all(&[space.as_is()])?;
        if goal.objective.of(self.trials[AS_IS].group()).is_none() {
            let what = format!("`{}` is undefined on this workload", goal.objective);
            return Err(Problem::new(what, "choose a measure that `ttlsim run` gives a figure for").at("--minimize"));
        }
        let (mut singles, combined): (Vec<_>, Vec<_>) =
            space.all().into_iter().skip(1).partition(|one| one.changes() == 1);
        // Lists end in their strongest values, which say the most if time runs out.
        singles.sort_by_key(|single| std::cmp::Reverse(single.picks.iter().flatten().next().copied()));
        self.try_within_budget(&[singles, space.scans(base, self.trials[AS_IS].group())].concat())?;
        let as_is = self.trials[AS_IS].group();
        let helpful: Vec<(&Candidate, f64)> = self
            .trials
            .iter()
            .filter_map(|trial| Some((&trial.candidate, goal.promise(as_is, trial.group())?)))
            .collect();
        let promise = |candidate: &Candidate| -> Option<f64> {
            let picks = candidate.picks.iter().enumerate().filter(|(_, pick)| pick.is_some());
            picks
                .map(|(key, pick)| helpful.iter().find(|(single, _)| single.picks[key] == *pick).map(|found| found.1))
                .sum()
        };
        let mut kept: Vec<(f64, &Candidate)> = combined.iter().filter_map(|one| Some((promise(one)?, one))).collect();
        kept.sort_by(|a, b| b.0.total_cmp(&a.0));
        let kept: Vec<Candidate> = kept.into_iter().map(|(_, candidate)| candidate.clone()).collect();
        *if self.untried == 0 { &mut self.dropped } else { &mut self.untried } += combined.len() - kept.len();
        self.try_within_budget(&kept)
    }

    /// Whether so many more runs would end within the budget.
    fn has_time_for(&self, runs: usize) -> bool {
        /// For runs slower than any so far, and for writing the results.
        const ALLOWANCE: f64 = 1.25;
        let needed = self.slowest_wave.mul_f64(runs.div_ceil(self.executor.threads()) as f64 * ALLOWANCE);
        self.tuning.wishes.time_budget.is_none_or(|budget| self.started.elapsed() + needed <= budget)
    }

    fn try_within_budget(&mut self, candidates: &[Candidate]) -> Result<()> {
        const MOST_AT_ONCE: usize = 256;
        let seeds = self.tuning.base.seeds.len();
        let Some(budget) = self.tuning.wishes.time_budget else {
            return candidates.chunks(MOST_AT_ONCE).try_for_each(|batch| self.try_all(batch));
        };
        for batch in candidates.chunks(self.executor.threads().div_ceil(seeds)) {
            // Time is kept back for confirming, but never over half the budget.
            let kept_back = if self.started.elapsed() < budget / 2 { 0 } else { 2 * FRESH_SEEDS };
            if self.has_time_for(batch.len() * seeds + kept_back) {
                self.try_all(batch)?;
            } else {
                self.untried += batch.len();
            }
        }
        Ok(())
    }

    fn try_all(&mut self, candidates: &[Candidate]) -> Result<()> {
        let seeds = &self.tuning.base.seeds;
        let rows = self.measure(candidates, seeds, |row, _| row)?;
        self.trials.extend(candidates.iter().zip(rows.chunks(seeds.len())).map(|(candidate, rows)| Trial {
            candidate: candidate.clone(),
            searched: rows.to_vec(),
            fresh: Vec::new(),
            fresh_runs: Vec::new(),
        }));
        Ok(())
    }

    /// Whether there is time to confirm one more trial.
    pub(super) fn can_confirm(&self) -> bool {
        self.fresh_seeds.as_ref().is_some_and(|seeds| !seeds.is_empty() && self.has_time_for(seeds.len()))
    }

    /// Runs these trials on fresh seeds, unless they have been.
    pub(super) fn confirm(&mut self, trials: &[usize]) -> Result<()> {
        const MOST_FRESH_SEEDS: usize = 30;
        let mut waiting: Vec<usize> =
            trials.iter().copied().filter(|&index| self.trials[index].fresh.is_empty()).collect();
        waiting.dedup();
        let seeds = self.fresh_seeds.take().unwrap_or_else(|| {
            let used = &self.tuning.base.seeds;
            let counts = 1..=used.len().clamp(FRESH_SEEDS, MOST_FRESH_SEEDS);
            let affordable = counts.take_while(|count| self.has_time_for(count * waiting.len()));
            affordable.map(|count| used[used.len() - 1].wrapping_add(count as u64)).collect()
        });
        let candidates: Vec<Candidate> = waiting.iter().map(|&index| self.trials[index].candidate.clone()).collect();
        let mut made = self.measure(&candidates, &seeds, |row, run| (row, run))?.into_iter();
        for index in waiting {
            let trial = &mut self.trials[index];
            (trial.fresh, trial.fresh_runs) = made.by_ref().take(seeds.len()).unzip();
        }
        self.fresh_seeds = Some(seeds);
        Ok(())
    }

    /// Each candidate on each seed.
    fn measure<T: Send>(
        &mut self,
        candidates: &[Candidate],
        seeds: &[u64],
        keep: fn(Row, Measurements) -> T,
    ) -> Result<Vec<T>> {
        let Tuning { base, space, strategy, .. } = self.tuning;
        let workloads: Vec<Workload> = candidates.iter().map(|one| space.apply(base, one)).collect::<Result<_>>()?;
        let runs = workloads.iter().flat_map(|workload| {
            seeds.iter().map(move |&seed| Run { workload, setup: &workload.servers[0], strategy, seed })
        });
        let runs: Vec<Run> = runs.collect();
        self.executor.expect(runs.len());
        let began = Instant::now();
        let kept = self.executor.execute(&runs, |index, measured| {
            let varied = space.cells(&candidates[index / seeds.len()]);
            Ok(keep(Row { varied, ..Row::of(runs[index].workload, &measured) }, measured))
        })?;
        let waves = runs.len().div_ceil(self.executor.threads()).max(1);
        self.slowest_wave = self.slowest_wave.max(began.elapsed() / waves as u32);
        Ok(kept)
    }
}
