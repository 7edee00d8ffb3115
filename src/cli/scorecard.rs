//! `ttlsim scorecard`.

use std::path::PathBuf;

use clap::Args;

use super::Status;
use super::options::assignments;
use super::terminal::{self, Format};
use crate::error::{Placed, Problem, Result};
use crate::experiment::{Executor, Progress};
use crate::expiry::StrategyKind;
use crate::report::{Contents, FilesInUse, OutputFolder, write_scorecard};
use crate::scorecard::{SEEDS, Scorecard, suite_with};
use crate::workload::{Override, Workload};

const EXAMPLES: &str = "\
Examples:
  ttlsim scorecard
  ttlsim scorecard --strategy combined,paced --model valkey-9.1
  ttlsim scorecard mine.toml rate-limiter --seeds 5";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// Workload files or built-in names, in place of the suite
    workloads: Vec<PathBuf>,
    /// Strategies, such as combined,paced
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "all")]
    strategy: Vec<String>,
    /// The server version, such as valkey-9.1
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// How many seeds to run
    #[arg(long, value_name = "COUNT", default_value_t = SEEDS, value_parser = clap::value_parser!(u64).range(1..=100))]
    seeds: u64,
    /// How long to simulate, such as 10m
    #[arg(long, value_name = "TIME")]
    duration: Option<String>,
    /// Change any key of the workload, such as server.hz=100
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Your machine's costs, from `ttlsim calibrate`
    #[arg(long, value_name = "FILE")]
    costs: Option<PathBuf>,
    /// How many runs to make at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// The folder for the results
    #[arg(long, value_name = "DIR", default_value = "results/scorecard")]
    out: PathBuf,
    /// What to print
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    terminal::exit_cleanly_on_signal();
    let named = |name: &String| Placed { value: name.clone(), place: "--strategy".into() };
    let strategies = StrategyKind::chosen(&arguments.strategy.iter().map(named).collect::<Vec<_>>())?;
    let workloads = arguments.workloads()?;
    let inputs = workloads.iter().flat_map(|workload| [&workload.input.trace, &workload.input.snapshot]).flatten();
    let in_use = FilesInUse::reading(arguments.workloads.iter().chain(&arguments.costs).chain(inputs));
    let folder = OutputFolder::open(&arguments.out, Contents::Scorecard, &in_use)?;
    let findings = {
        let bar = terminal::progress_bar();
        bar.expect((strategies.len() * workloads.len()) as u64 * arguments.seeds);
        Executor::new(arguments.threads.map(usize::from), &bar)?.install(|| {
            write_scorecard(&Scorecard::watched(&strategies, &workloads, arguments.seeds, &|| bar.advance(1))?, &folder)
        })?
    };
    terminal::present(&findings, arguments.format, Some(&folder))?;
    Ok(Status::Done)
}

impl Arguments {
    fn workloads(&self) -> Result<Vec<Workload>> {
        let mut changes = Vec::from_iter(self.model.as_ref().map(|it| Override::text("server.model", it, "--model")));
        changes.extend(self.duration.as_ref().map(|it| Override::text("duration", it, "--duration")));
        changes.extend(self.costs.as_deref().map(Override::costs_from).transpose()?);
        changes.extend(assignments(&self.set)?);
        let workloads = match &self.workloads[..] {
            [] => suite_with(&changes)?,
            paths => {
                paths.iter().map(|path| Workload::open_with(path, &changes)?.or_auto_scale()).collect::<Result<_>>()?
            }
        };
        let is_odd =
            |it: &&Workload| it.servers.len() > 1 || it.server().model.name != workloads[0].server().model.name;
        if let Some(odd) = workloads.iter().find(is_odd) {
            return Err(Problem::new("a scorecard is for one model", "name one with --model").at(&odd.name));
        }
        Ok(workloads)
    }
}
