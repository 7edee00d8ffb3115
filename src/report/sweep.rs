//! A sweep's folder: `sweep.json`, a file for each finished run, and the results that are made from those alone.

mod figures;
mod run_files;
mod shards;
mod verdict;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub(crate) use run_files::RunFiles;
pub(crate) use shards::Shards;

use super::format::vary_flag;
use super::{Findings, OutputFolder, Sheet, command_line, words};
use crate::analysis::{Note, Row};
use crate::error::{Problem, Result, excerpt};
use crate::experiment::{Shard, SweepPlan};
use crate::workload::Workload;
use run_files::{FORMAT, read_json};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub(crate) struct SweepFile {
    format: u64,
    /// The one that made the runs.
    release: String,
    title: String,
    notes: Vec<String>,
    /// Resolved, with the first of each varied value.
    workload: String,
    #[serde(flatten)]
    plan: SweepPlan,
}

impl SweepFile {
    const NAME: &str = "sweep.json";

    pub(crate) fn new(base: &Workload, plan: SweepPlan) -> Self {
        let mut titled = base.clone();
        titled.duration = base.duration.filter(|_| !plan.dimensions.iter().any(|dimension| dimension.is("duration")));
        let notes = Note::of_workload(base).map(|note| words::note(&note)).collect();
        let (title, workload) = (words::title(&titled), base.resolved_toml());
        Self { format: FORMAT, release: RELEASE.into(), title, notes, workload, plan }
    }

    fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::NAME);
        if !path.exists() {
            let what = format!("this is not the folder of a finished shard: it has no {}", Self::NAME);
            return Err(Problem::new(what, "run that shard again; it resumes").at(folder.display()));
        }
        let file: Self = read_json(&path)?;
        if !file.plan.is_whole() {
            return Err(Problem::new("its runs do not fit its grid", "run that shard again").at(path.display()));
        }
        Ok(file)
    }

    /// Writes the results from the folder's run files, however they came to be there.
    pub(crate) fn write_results(&self, folder: &OutputFolder) -> Result<Findings> {
        let (plan, files) = (&self.plan, RunFiles::within(folder.path()));
        let keys: Vec<String> = plan.dimensions.iter().map(|dimension| dimension.key.clone()).collect();
        let staging = folder.stage()?;
        let mut rows = Vec::new();
        staging.write("timeseries.csv", |out| {
            let mut sheet = Sheet::timeseries(out, &keys)?;
            for run in plan.own_runs() {
                let (row, series) = files.load(run.digest).map_err(std::io::Error::other)?.into_parts();
                let row = Row { varied: plan.values_at(run.point).into_iter().cloned().collect(), ..row };
                let labels = row.labels();
                series.iter().try_for_each(|figures| sheet.formatted_row(&labels, figures))?;
                rows.push(row);
            }
            sheet.finish()
        })?;
        let findings = self.explain(Findings::about(self.title.clone(), keys, rows));
        findings.stage(&staging)?;
        staging.write(Self::NAME, |out| Ok(serde_json::to_writer_pretty(out, self)?))?;
        staging.commit()?;
        files.keep_only(&plan.digests);
        Ok(findings)
    }

    fn explain(&self, mut findings: Findings) -> Findings {
        let SweepPlan { shard, dimensions, digests } = &self.plan;
        findings.notes.splice(..0, self.notes.clone());
        if self.release != RELEASE {
            let release = excerpt(&self.release);
            findings.notes.push(format!("ttlsim {release} made these runs, so measures that came after it are empty"));
        }
        let mut flags: Vec<[String; 2]> = dimensions.iter().map(vary_flag).collect();
        if *shard == Shard::WHOLE {
            figures::explain(&mut findings);
        } else {
            let (own, all) = (findings.rows.len(), digests.len());
            findings.verdict =
                vec![format!("Shard {shard} has {own} of the {all} runs. `ttlsim merge` joins the shards.")];
            flags.push(["--shard".to_owned(), shard.to_string()]);
        }
        let command = format!("ttlsim sweep workload.toml {}", command_line(flags.concat()));
        Findings { replay: Some((self.workload.clone(), command)), ..findings }
    }
}
