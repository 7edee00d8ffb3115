//! Makes the runs of a search, and charges them to its budget.

use std::time::Instant;

use super::Subject;
use super::budget::{Budget, Limit, Stage, predicted_seconds};
use super::stand_in;
use super::workaround::has_storm;
use crate::analysis::Row;
use crate::error::Result;
use crate::experiment::Executor;
use crate::metrics::Measurements;
use crate::simulation::Run;
use crate::workload::Workload;

/// A changed workload, and the cells that name it in the CSV files.
pub(super) type Variant = (Workload, Vec<String>);

pub(super) struct Runner<'a> {
    subject: &'a Subject,
    executor: &'a Executor<'a>,
    /// What finalists are confirmed on: the subject with its scale and warm-up fixed, so that all runs share them.
    pub full: Workload,
    /// What candidates are ranked on: the same, or else a stand-in.
    pub searched: Workload,
    pub budget: Budget,
}

impl<'a> Runner<'a> {
    /// A search makes about `full_runs` of the workload itself, so an automatic scale may be coarser than for one run.
    pub(super) fn new(subject: &'a Subject, limit: Limit, full_runs: usize, executor: &'a Executor) -> Result<Self> {
        const USUAL_SECONDS: f64 = 2.0;
        /// A miniature sees a storm or a dump only in part, so those stay exact for longer.
        const PATIENT_SECONDS: f64 = 15.0;
        let (given, mut budget) = (&subject.workload, Budget::new(limit, executor.threads()));
        let unlimited = if given.input.is_given() || has_storm(given) { PATIENT_SECONDS } else { USUAL_SECONDS };
        let seconds = budget.work_left(0).map_or(unlimited, |work| work / (budget.at_once() * full_runs) as f64);
        let full = stand_in::sized(given, seconds)?;
        budget.expect(Stage::Searching, &full);
        budget.expect(Stage::Confirming, &full);
        Ok(Self { subject, executor, searched: stand_in::without_outlook(&full)?, full, budget })
    }

    /// Seeds that follow the workload's own. A long run gets fewer: its many keys leave little to chance.
    pub(super) fn fresh_seeds(&self) -> Vec<u64> {
        const USUAL: usize = 3;
        const MOST: usize = 30;
        const SECONDS_FOR_EACH_FINALIST: f64 = 2.0;
        let used = &self.full.seeds;
        let affordable = match self.budget.is_limited() {
            true => USUAL,
            false => (SECONDS_FOR_EACH_FINALIST / predicted_seconds(&self.full)) as usize,
        };
        let count = affordable.clamp(1, USUAL).max(used.len()).min(MOST);
        (1..=count as u64).map(|step| used[used.len() - 1].wrapping_add(step)).collect()
    }

    /// Each variant's rows on the workload's own seeds.
    pub(super) fn search(&mut self, variants: &[Variant]) -> Result<Vec<Vec<Row>>> {
        self.measure(Stage::Searching, variants, &self.full.seeds.clone(), |row, _| row)
    }

    /// The same for variants of the workload itself, while others are searched on a stand-in.
    pub(super) fn search_in_full(&mut self, variants: &[Variant]) -> Result<Vec<Vec<Row>>> {
        self.measure(Stage::Confirming, variants, &self.full.seeds.clone(), |row, _| row)
    }

    pub(super) fn confirm(&mut self, variants: &[Variant], seeds: &[u64]) -> Result<Vec<Vec<(Row, Measurements)>>> {
        self.measure(Stage::Confirming, variants, seeds, |row, run| (row, run))
    }

    fn measure<T: Send>(
        &mut self,
        stage: Stage,
        variants: &[Variant],
        seeds: &[u64],
        keep: fn(Row, Measurements) -> T,
    ) -> Result<Vec<Vec<T>>> {
        let strategy = &self.subject.strategy;
        let runs = variants.iter().flat_map(|(workload, _)| {
            seeds.iter().map(move |&seed| Run { workload, setup: workload.server(), strategy, seed })
        });
        let runs: Vec<Run> = runs.collect();
        self.executor.expect(runs.len());
        let began = Instant::now();
        let keep = |index: usize, measured: Measurements| {
            let (workload, cells) = &variants[index / seeds.len()];
            Ok(keep(Row { varied: cells.clone(), ..Row::of(workload, &measured) }, measured))
        };
        let kept = match self.subject.needs_sizing {
            true => self.executor.execute_sized(&runs, keep)?,
            false => self.executor.execute(&runs, keep)?,
        };
        self.budget.spend(stage, runs.len(), began.elapsed());
        let mut kept = kept.into_iter();
        Ok(variants.iter().map(|_| kept.by_ref().take(seeds.len()).collect()).collect())
    }
}
