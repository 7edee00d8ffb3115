//! `sweep.json`: which runs a sweep has, and which of them are this shard's.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::store::{Digest, FORMAT, RELEASE, read_json};
use crate::analysis::workload_notes;
use crate::error::{Error, Problem, Result, excerpt};
use crate::experiment::Executor;
use crate::experiment::compare::describe;
use crate::experiment::executor::refuse_pipe;
use crate::experiment::grid::{Dimension, combination, combinations};
use crate::expiry::StrategyKind;
use crate::report::{Staging, command_line, digest_file};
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

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Plan {
    format: u64,
    /// The one that made the runs.
    pub release: String,
    pub shard: Shard,
    pub title: String,
    pub notes: Vec<String>,
    /// Resolved, with the first of each varied value.
    pub workload: String,
    pub dimensions: Vec<Dimension>,
    /// Of every shard's runs: each combination's models, strategies and seeds in turn.
    pub digests: Vec<Digest>,
}

#[derive(Clone, Copy)]
pub(super) struct PlannedRun {
    /// Which combination of values.
    pub point: usize,
    pub within_point: usize,
    pub digest: Digest,
}

impl Plan {
    pub(super) const FILE: &str = "sweep.json";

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
        let mut titled = base.clone();
        titled.duration = base.duration.filter(|_| !dimensions.iter().any(|dimension| dimension.is("duration")));
        let (title, workload) = (describe(&titled), base.resolved_toml());
        let mut plan = Self {
            format: FORMAT,
            release: RELEASE.into(),
            shard,
            title,
            notes: workload_notes(base),
            workload,
            dimensions,
            digests: Vec::new(),
        };
        let mut files = FileDigests::default();
        for point in 0..points {
            let workload = plan.workload_at(base, point)?;
            refuse_pipe(&workload, "a sweep reads it again to resume")?;
            if Run::all(&workload, strategies).count() != each {
                return Err(Problem::new("a value changes the models or seeds", "use --model and --seeds").at("--vary"));
            }
            let (text, scale, rss) = (workload.simulated_toml(), scale_of(&workload), workload.rss);
            let inputs = format!("{RELEASE}\n{text}\n{scale} {rss}\n{:?}", files.of(&workload)?);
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

    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        if !path.exists() {
            let what = format!("this is not the folder of a finished shard: it has no {}", Self::FILE);
            return Err(Problem::new(what, "run that shard again; it resumes").at(folder.display()));
        }
        let plan: Self = read_json(&path)?;
        if plan.digests.is_empty() || !plan.digests.len().is_multiple_of(plan.points()) {
            return Err(Problem::new("its runs do not fit its grid", "run that shard again").at(path.display()));
        }
        Ok(plan)
    }

    pub(super) fn stage(&self, staging: &Staging) -> Result<()> {
        staging.write(Self::FILE, |out| Ok(serde_json::to_writer_pretty(out, self)?))
    }

    fn points(&self) -> usize {
        self.dimensions.iter().fold(1, |points, dimension| points.saturating_mul(dimension.values.len()))
    }

    pub(super) fn own_runs(&self) -> impl Iterator<Item = PlannedRun> {
        let each = self.digests.len() / self.points();
        let own = self.digests.iter().enumerate().filter(|&(index, _)| self.shard.has(index));
        own.map(move |(index, &digest)| PlannedRun { point: index / each, within_point: index % each, digest })
    }

    pub(super) fn values_at(&self, point: usize) -> Vec<&String> {
        combination(self.dimensions.iter().map(|dimension| &dimension.values[..]), point)
    }

    pub(super) fn workload_at(&self, base: &Workload, point: usize) -> Result<Workload> {
        let changes =
            self.dimensions.iter().zip(self.values_at(point)).map(|(dimension, value)| dimension.change(value));
        base.with_all(&changes.collect::<Result<Vec<_>>>()?)
    }

    /// Replays it from the resolved workload.
    pub(super) fn command(&self) -> String {
        let shard = (self.shard != Shard::WHOLE).then(|| ["--shard".to_owned(), self.shard.to_string()]);
        let flags = self.dimensions.iter().map(Dimension::flag).chain(shard).flatten();
        format!("ttlsim sweep workload.toml {}", command_line(flags))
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
