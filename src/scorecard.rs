//! Strategies side by side on a fixed suite of workloads: what each costs, and who is beaten on every count.
//!
//! ```no_run
//! use ttlsim::{expiry::StrategyKind, scorecard::Scorecard};
//! # use ttlsim::expiry::{Context, Outcome, Strategy, Turn};
//! # #[derive(Default)]
//! # struct Mine;
//! # impl Strategy for Mine { fn take_turn(&mut self, _: Turn, _: &mut Context<'_>) -> Outcome { Outcome::Skipped } }
//!
//! for score in Scorecard::with(StrategyKind::new("mine", Mine::default))?.scores() {
//!     println!("{} on {}: {:?}, beaten by {:?}", score.strategy, score.workload, score.counts, score.beaten_by);
//! }
//! # Ok::<(), ttlsim::Error>(())
//! ```

mod score;
mod suite;

pub use score::{Counts, Fault, Score, Standing};
pub use suite::suite;
pub(crate) use suite::suite_with;

use rayon::prelude::*;

use crate::analysis::{Group, Row};
use crate::error::{Problem, Result};
use crate::expiry::StrategyKind;
use crate::metrics::Role;
use crate::simulation::Simulation;
use crate::workload::Workload;

/// The fewest that give an interval of any use.
pub(crate) const SEEDS: u64 = 3;

/// Every strategy's score on every workload.
#[derive(Debug, Clone)]
pub struct Scorecard {
    scores: Vec<Score>,
    pub(crate) rows: Vec<Row>,
}

impl Scorecard {
    /// Your strategy and every built-in one, on the [`suite`], with three seeds. It uses every core.
    pub fn with(yours: StrategyKind) -> Result<Self> {
        Self::of(&[StrategyKind::all(), vec![yours]].concat(), &suite(), SEEDS)
    }

    /// These strategies on these workloads, each on its first model, with the seeds from 1 to `seeds`.
    pub fn of(strategies: &[StrategyKind], workloads: &[Workload], seeds: u64) -> Result<Self> {
        Self::watched(strategies, workloads, seeds, &|| {})
    }

    /// `after_run` is called as each run ends.
    pub(crate) fn watched(
        strategies: &[StrategyKind],
        workloads: &[Workload],
        seeds: u64,
        after_run: &(dyn Fn() + Sync),
    ) -> Result<Self> {
        refuse_twins("strategies", strategies.iter().map(StrategyKind::name).collect())?;
        refuse_twins("workloads", workloads.iter().map(|workload| &*workload.name).collect())?;
        let pairs = workloads.iter().flat_map(|workload| strategies.iter().map(move |strategy| (workload, strategy)));
        let runs: Vec<_> = pairs.flat_map(|pair| (1..=seeds).map(move |seed| (pair, seed))).collect();
        if runs.is_empty() {
            let fix = "give at least one strategy, one workload and one seed";
            return Err(Problem::new("there is nothing to run", fix).at("scorecard"));
        }
        let row = |&((workload, strategy), seed): &((&Workload, _), _)| {
            let measured = Simulation::new(workload, strategy, seed)?.run()?;
            after_run();
            Ok(Row { varied: vec![workload.name.clone()], ..Row::of(workload, &measured) })
        };
        let rows: Vec<Row> = runs.par_iter().with_max_len(1).map(row).collect::<Result<_>>()?;
        let is_bound: Vec<bool> = strategies.iter().map(|strategy| strategy.role == Role::Oracle).collect();
        let groups = Group::all(&rows);
        let scores = groups.chunks(strategies.len()).flat_map(|field| Score::of_each(field, &is_bound)).collect();
        Ok(Self { scores, rows })
    }

    /// Workload by workload, in the order given.
    pub fn scores(&self) -> &[Score] {
        &self.scores
    }

    /// Each strategy over all the workloads.
    pub fn standings(&self) -> Vec<Standing> {
        let first = self.scores.iter().take_while(|score| score.workload == self.scores[0].workload);
        let all_of =
            |one: &Score| self.scores.iter().filter(|score| score.strategy == one.strategy).collect::<Vec<_>>();
        first.map(|score| Standing::of(&all_of(score))).collect()
    }
}

fn refuse_twins(what: &str, mut names: Vec<&str>) -> Result<()> {
    names.sort_unstable();
    names.windows(2).find(|pair| pair[0] == pair[1]).map_or(Ok(()), |pair| {
        Err(Problem::new(format!("two {what} are named `{}`", pair[0]), "rename one, or leave it out").at("scorecard"))
    })
}
