//! Joining the shards of a sweep.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{RunFiles, SweepFile};
use crate::error::{Problem, Result, excerpt};
use crate::experiment::{Shard, SweepPlan};
use crate::report::{Findings, OutputFolder};

/// Every shard of one sweep, once each.
pub(crate) struct Shards<'a> {
    file: SweepFile,
    /// By the shard's number.
    folders: BTreeMap<usize, &'a Path>,
}

impl<'a> Shards<'a> {
    /// `folders` is not empty.
    pub(crate) fn gather(folders: &'a [PathBuf]) -> Result<Self> {
        let first = folders[0].display();
        let mut shards = Self { file: SweepFile::read(&folders[0])?, folders: BTreeMap::new() };
        let of = shards.file.plan.shard.of;
        for folder in folders {
            let SweepFile { release, plan: SweepPlan { shard, dimensions, digests }, .. } = SweepFile::read(folder)?;
            let refuse = |what: String, fix| Err(Problem::new(what, fix).at(folder.display()));
            if release != shards.file.release {
                let (own, other) = (excerpt(&release), excerpt(&shards.file.release));
                let what = format!("ttlsim {own} ran shard {shard}, but ttlsim {other} ran {first}");
                return refuse(what, "run every shard with one release");
            }
            if (&dimensions, &digests) != (&shards.file.plan.dimensions, &shards.file.plan.digests) {
                let what = format!("shard {shard} is from another sweep than {first}");
                return refuse(what, "run every shard with the same workload and flags");
            }
            if shard.of != of {
                let what =
                    format!("shard {shard} is from another split of the sweep than {first}, which is one of {of}");
                return refuse(what, "name the shards of one split, and nothing else");
            }
            if let Some(earlier) = shards.folders.insert(shard.number, folder) {
                return refuse(format!("shard {shard} is repeated: {} has it too", earlier.display()), "name it once");
            }
        }
        const MOST_NAMED: usize = 20;
        let missing: Vec<String> = (1..=of)
            .filter(|number| !shards.folders.contains_key(number))
            .map(|number| Shard { number, of }.into())
            .collect();
        let what = match missing.len() {
            0 => return Ok(shards),
            1 => format!("shard {} is missing", missing[0]),
            count @ ..=MOST_NAMED => format!("{count} shards are missing: {}", missing.join(", ")),
            count => format!("{count} shards are missing: {}, ...", missing[..MOST_NAMED].join(", ")),
        };
        Err(Problem::new(what, "run each with `ttlsim sweep --shard`, and name its folder too").at("merge"))
    }

    /// The plans that were read.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.folders.values().map(|folder| folder.join(SweepFile::NAME))
    }

    /// Leaves `out` as one whole sweep would have.
    pub(crate) fn merge(mut self, out: &OutputFolder) -> Result<Findings> {
        let merged = RunFiles::create(out)?;
        for (&number, folder) in &self.folders {
            self.file.plan.shard.number = number;
            let store = RunFiles::within(folder);
            self.file.plan.own_runs().try_for_each(|run| merged.insert(&store.load(run.digest)?))?;
        }
        self.file.plan.shard = Shard::WHOLE;
        self.file.write_results(out)
    }
}
