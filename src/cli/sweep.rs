//! `ttlsim sweep`.

use std::path::PathBuf;

use clap::Args;

use super::options::{RunOptions, default_folder};
use super::{Status, terminal};
use crate::error::{Problem, Result};
use crate::experiment::{Dimension, Shard, Sweep};
use crate::report::{Contents, FilesInUse, OutputFolder, RunFiles, SweepFile};

const EXAMPLES: &str = "\
Examples:
  ttlsim sweep short-among-long --strategy combined --vary server.hz=10,50,100 --seeds 3
  ttlsim sweep mass-expiry --vary server.hz=10,100 --vary keys.batch.ttl-jitter=0s,10s,30s
  ttlsim sweep mass-expiry --vary server.hz=10,50,100 --shard 2/3 --out shards/2

An interrupted sweep resumes when the same command is given again.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A workload file, or the name of a built-in one [default: the demo]
    workload: Option<PathBuf>,
    /// A key of the workload and its values, such as server.hz=10,50,100
    #[arg(long, value_name = "KEY=VALUES", required = true, num_args = 1)]
    vary: Vec<String>,
    /// Make only this share of the runs, such as 2/8, for `ttlsim merge`
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    #[command(flatten)]
    options: RunOptions,
}

pub(super) fn execute(Arguments { workload: named, vary, shard, options }: &Arguments) -> Result<Status> {
    let dimensions = Dimension::parse_all(vary)?;
    let shard =
        shard.as_deref().map_or(Ok(Shard::WHOLE), str::parse).map_err(|problem: Problem| problem.at("--shard"))?;
    // The workload may be whole only with a varied key, such as the rate of an event that --set adds.
    let first: Vec<_> = dimensions.iter().map(|varied| varied.change(&varied.values[0])).collect::<Result<_>>()?;
    let workload = options.workload_with(named.as_deref(), first)?;
    let (findings, made, folder) = options.with_executor(|executor| {
        let sweep = Sweep::plan(&workload, dimensions, shard, executor)?;
        let path = options.out.clone().unwrap_or_else(|| match shard {
            Shard::WHOLE => default_folder(&workload),
            Shard { number, of } => default_folder(&workload).join(format!("shard-{number}-of-{of}")),
        });
        let in_use = FilesInUse::reading(options.files_read(named.as_deref(), &workload));
        let folder = OutputFolder::open(&path, Contents::Sweep, &in_use)?;
        let files = RunFiles::create(&folder)?;
        let missing: Vec<_> = sweep.plan.own_runs().filter(|run| files.load(run.digest).is_err()).collect();
        sweep.run(&missing, executor, |digest, row, samples| files.save(digest, row, samples))?;
        let findings = executor.install(|| SweepFile::new(&workload, sweep.plan).write_results(&folder))?;
        Ok((findings, missing.len(), folder))
    })?;
    let reused = findings.rows.len() - made;
    if reused > 0 {
        terminal::tell(&format!("Resumed: {reused} of {} runs were already done.", findings.rows.len()));
    }
    terminal::present(&findings, options.format, Some(&folder))?;
    Ok(Status::Done)
}
