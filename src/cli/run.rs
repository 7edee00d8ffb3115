//! `ttlsim run`.

use std::path::PathBuf;

use clap::Args;

use super::options::RunOptions;
use super::{Status, terminal};
use crate::error::Result;
use crate::experiment::Comparison;
use crate::report::{Contents, write_comparison};

const EXAMPLES: &str = "\
Examples:
  ttlsim run
  ttlsim run mass-expiry --strategy combined --model redis-6.2,redis-7.2,valkey-9.1
  ttlsim run steady-churn --strategy all --seeds 5
  ttlsim run short-among-long --set server.hz=100 --set keys.pages.ttl=30s
  ttlsim run results/diagnose/workload.toml --traffic 2
  ttlsim run --snapshot dump.rdb --redis-conf redis.conf";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A workload file, or the name of a built-in one [default: the demo]
    workload: Option<PathBuf>,
    #[command(flatten)]
    options: RunOptions,
}

pub(super) fn execute(Arguments { workload: named, options }: &Arguments) -> Result<Status> {
    let workload = options.workload(named.as_deref())?;
    let (findings, folder) = options.with_executor(|executor| {
        let comparison = Comparison::plan(&workload, executor)?;
        let folder = options.folder(Contents::Comparison, named.as_deref(), &workload)?;
        let compared = comparison.run(executor)?;
        Ok((executor.install(|| write_comparison(compared, &folder))?, folder))
    })?;
    terminal::present(&findings, options.format, Some(&folder))?;
    Ok(Status::Done)
}
