//! Which runs a sweep has, and which of them are this shard's.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Problem, Result, excerpt};
use crate::experiment::Executor;
use crate::experiment::executor::refuse_pipe;
use crate::experiment::grid::{Dimension, combination, combinations};
use crate::expiry::StrategyKind;
use crate::import::digest_file;
use crate::simulation::{Run, scale_of};
use crate::units::parse_count;
use crate::workload::Workload;

const MOST_RUNS: usize = 100_000;
const MOST_SHARDS: u64 = 10_000;

/// One of so many fixed shares of a sweep's runs, from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Shard {
    pub number: usize,
    pub of: usize,
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { number: 1, of: 1 };

    /// Each deal starts one shard further on, or with three strategies one of three shards would get every slow run.
    fn has(self, run: usize) -> bool {
        (run + run / self.of) % self.of == self.number - 1
    }
}

impl FromStr for Shard {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let fix = "write the shard's number, from 1, and how many there are: 2/8";
        let (number, of) =
            text.split_once('/').ok_or_else(|| Problem::new(format!("`{}` is not a shard", excerpt(text)), fix))?;
        let of = parse_count(of, 1..=MOST_SHARDS)?;
        Ok(Self { number: parse_count(number, 1..=of)? as usize, of: of as usize })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}

impl TryFrom<String> for Shard {
    type Error = Problem;

    fn try_from(text: String) -> Result<Self, Problem> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

/// Of all that decides a run's result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Digest(pub u64);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SweepPlan {
    pub shard: Shard,
    pub dimensions: Vec<Dimension>,
    /// Of every shard's runs: each combination's models, strategies and seeds in turn.
    pub digests: Vec<Digest>,
}

#[derive(Clone, Copy)]
pub(crate) struct PlannedRun {
    /// Which combination of values.
    pub point: usize,
    pub within_point: usize,
    pub digest: Digest,
}

impl SweepPlan {
    pub(super) fn new(
        base: &Workload,
        strategies: &[StrategyKind],
        dimensions: Vec<Dimension>,
        shard: Shard,
        executor: &Executor,
    ) -> Result<Self> {
        let each = Run::all(base, strategies).count();
        let points = combinations(dimensions.iter().map(|dimension| dimension.values.len()), MOST_RUNS)?;
        if points * each > MOST_RUNS {
            let what = format!("{points} combinations of {each} runs each are over the limit of {MOST_RUNS} runs");
            return Err(Problem::new(what, "use fewer values, models, strategies or seeds").at("--vary"));
        }
        let mut plan = Self { shard, dimensions, digests: Vec::new() };
        let mut files = FileDigests::default();
        for point in 0..points {
            let workload = plan.workload_at(base, point)?;
            refuse_pipe(&workload, "a sweep reads it again to resume")?;
            if Run::all(&workload, strategies).count() != each {
                return Err(Problem::new("a value changes the models or seeds", "use --model and --seeds").at("--vary"));
            }
            let (text, scale, rss) = (workload.simulated_toml(), scale_of(&workload), workload.rss);
            let inputs = format!("{}\n{text}\n{scale} {rss}\n{:?}", env!("CARGO_PKG_VERSION"), files.of(&workload)?);
            let inputs = xxh3_64(inputs.as_bytes());
            for run in Run::all(&workload, strategies) {
                if shard.has(plan.digests.len()) {
                    executor.admit(run)?;
                }
                let identity = format!("{inputs} {} {} {}", run.setup.model.name, run.strategy.name, run.seed);
                plan.digests.push(Digest(xxh3_64(identity.as_bytes())));
            }
        }
        Ok(plan)
    }

    /// Whether every combination has as many runs as the others, as in any plan that was not damaged.
    pub(crate) fn is_whole(&self) -> bool {
        !self.digests.is_empty() && self.digests.len().is_multiple_of(self.points())
    }

    fn points(&self) -> usize {
        self.dimensions.iter().fold(1, |points, dimension| points.saturating_mul(dimension.values.len()))
    }

    pub(crate) fn own_runs(&self) -> impl Iterator<Item = PlannedRun> {
        let each = self.digests.len() / self.points();
        let own = self.digests.iter().enumerate().filter(|&(index, _)| self.shard.has(index));
        own.map(move |(index, &digest)| PlannedRun { point: index / each, within_point: index % each, digest })
    }

    pub(crate) fn values_at(&self, point: usize) -> Vec<&String> {
        combination(self.dimensions.iter().map(|dimension| &dimension.values[..]), point)
    }

    pub(super) fn workload_at(&self, base: &Workload, point: usize) -> Result<Workload> {
        let changes =
            self.dimensions.iter().zip(self.values_at(point)).map(|(dimension, value)| dimension.change(value));
        base.with_all(&changes.collect::<Result<Vec<_>>>()?)
    }
}

/// Traces and snapshots count by their contents: they may change in place, or lie elsewhere on another machine.
#[derive(Default)]
struct FileDigests(std::collections::BTreeMap<PathBuf, u64>);

impl FileDigests {
    fn of(&mut self, workload: &Workload) -> Result<[Option<u64>; 2]> {
        let mut digest = |path: &PathBuf| -> Result<u64> {
            if !self.0.contains_key(path) {
                self.0.insert(path.clone(), digest_file(path).map_err(Error::io("read", path))?);
            }
            Ok(self.0[path])
        };
        let trace = workload.input.trace.as_ref().map(&mut digest).transpose()?;
        Ok([trace, workload.input.snapshot.as_ref().map(digest).transpose()?])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_run_is_in_one_shard_and_shards_differ_by_one_run_at_most() {
        for of in 1..=7 {
            let shards: Vec<Shard> = (1..=of).map(|number| Shard { number, of }).collect();
            assert!((0..100).all(|run| shards.iter().filter(|shard| shard.has(run)).count() == 1));
            assert!(shards.iter().all(|shard| (0..100).filter(|&run| shard.has(run)).count() - 100 / of <= 1));
        }
    }
}
