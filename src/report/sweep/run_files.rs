//! `runs/`: a file for each finished run, named by a digest of all that decides its result.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::analysis::{Note, Row};
use crate::error::{Error, Problem, Result};
use crate::experiment::Digest;
use crate::metrics::doubt::{Doubt, Stated};
use crate::metrics::{Metric, Sample};
use crate::report::sheet::formatted_sample;
use crate::report::{Contents, OutputFolder, words, write_whole};

/// Of `sweep.json` and of run files.
pub(super) const FORMAT: u64 = 1;

impl Digest {
    fn file_name(self) -> String {
        format!("{:016x}.run.json", self.0)
    }
}

#[derive(Serialize, Deserialize)]
struct StoredDoubt {
    family: Option<String>,
    why: String,
    remedy: String,
    #[serde(default)]
    only_of: Vec<Metric>,
}

/// Notes and doubts are stored in words, so that their types can change from release to release.
#[derive(Serialize, Deserialize)]
struct StoredRow {
    #[serde(flatten)]
    row: Row,
    notes: Vec<String>,
    #[serde(default)]
    doubts: Vec<StoredDoubt>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredRun {
    format: u64,
    digest: Digest,
    row: StoredRow,
    /// The figures of each row of `timeseries.csv`, as they are written there.
    series: Vec<String>,
}

impl StoredRun {
    pub(super) fn into_parts(self) -> (Row, Vec<String>) {
        let StoredRow { row, notes, doubts } = self.row;
        let stated =
            |StoredDoubt { family, why, remedy, only_of }| Doubt { family, only_of, ..Stated { why, remedy }.into() };
        let (notes, doubts) = (notes.into_iter().map(Note::Stated).collect(), doubts.into_iter().map(stated).collect());
        (Row { notes, doubts, ..row }, self.series)
    }
}

pub(crate) struct RunFiles {
    folder: PathBuf,
}

impl RunFiles {
    pub(super) fn within(results: &Path) -> Self {
        Self { folder: results.join(Contents::SWEEP_RUNS) }
    }

    /// The same, for runs that are yet to be saved.
    pub(crate) fn create(results: &OutputFolder) -> Result<Self> {
        let store = Self::within(results.path());
        fs::create_dir_all(&store.folder).map_err(Error::io("create the folder", &store.folder))?;
        Ok(store)
    }

    pub(crate) fn save(&self, digest: Digest, row: Row, samples: &[Sample]) -> Result<()> {
        let stored = |doubt: &Doubt| {
            let Stated { why, remedy } = doubt.words();
            StoredDoubt { family: doubt.family.clone(), why, remedy, only_of: doubt.only_of.clone() }
        };
        let (notes, doubts) = (row.notes.iter().map(words::note).collect(), row.doubts.iter().map(stored).collect());
        let series = samples.iter().map(|sample| formatted_sample(sample, &row)).collect();
        self.insert(&StoredRun { format: FORMAT, digest, row: StoredRow { row, notes, doubts }, series })
    }

    pub(super) fn insert(&self, record: &StoredRun) -> Result<()> {
        let bytes = serde_json::to_vec(record).expect("a record is plain data");
        write_whole(&self.folder.join(record.digest.file_name()), &bytes)
    }

    pub(crate) fn load(&self, digest: Digest) -> Result<StoredRun> {
        let path = self.folder.join(digest.file_name());
        let mut record: StoredRun = read_json(&path)?;
        if record.digest != digest {
            return Err(Problem::new("the file holds another run", "run that sweep or shard again").at(path.display()));
        }
        // Columns that came after the release that made the run are empty.
        for figures in &mut record.series {
            let cells = figures.split(',').count();
            figures.push_str(&",".repeat(Sample::COLUMNS.len().saturating_sub(cells)));
        }
        Ok(record)
    }

    /// Removes the run files of earlier sweeps. One that cannot be removed does no harm.
    pub(super) fn keep_only(&self, digests: &[Digest]) {
        let kept: BTreeSet<&Digest> = digests.iter().collect();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let digest = name.get(..16).and_then(|hex| u64::from_str_radix(hex, 16).ok()).map(Digest);
            if digest.is_some_and(|digest| digest.file_name() == name && !kept.contains(&digest)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

/// The format's version is read first, since a later one may differ in anything else.
pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }
    let bytes = fs::read(path).map_err(Error::io("read", path))?;
    let damaged = |error: serde_json::Error| {
        Problem::new(format!("the file is damaged: {error}"), "run that sweep or shard again").at(path.display())
    };
    match serde_json::from_slice::<Versioned>(&bytes).map_err(damaged)?.format {
        ..=FORMAT => serde_json::from_slice(&bytes).map_err(damaged),
        later => Err(Problem::later_format(later).at(path.display())),
    }
}
