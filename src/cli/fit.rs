//! `ttlsim fit`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::input_options::InputOptions;
use super::options::assignments;
use super::{Status, terminal};
use crate::error::Result;
use crate::experiment::{Executor, Fit};
use crate::import::Observed;
use crate::report::{FilesInUse, command_line, path_argument, write_whole};
use crate::workload::{Override, Workload};

const EXAMPLES: &str = "\
Examples:
  ttlsim fit --snapshot dump.rdb --redis-conf redis.conf --out mine.toml
  ttlsim fit --trace monitor.log --model valkey-9.1 --out mine.toml
  ttlsim fit --info first.txt second.txt --out mine.toml";

#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("from").required(true).args(["trace", "snapshot", "info"])))]
pub(super) struct Arguments {
    /// The workload file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The server's version [default: as a snapshot or INFO says]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Change a setting, such as server.databases=64 or input.prefix-depth=2
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    input: InputOptions,
    /// Two dumps of INFO from one server, a minute or more apart
    #[arg(long, value_name = "FILE", num_args = 1..)]
    info: Vec<PathBuf>,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    let Arguments { out, input, info, .. } = arguments;
    let observed = (!info.is_empty()).then(|| Observed::read(info)).transpose()?;
    let mut flags = observed.as_ref().map_or(Vec::new(), Observed::overrides);
    flags.extend(arguments.model.as_ref().map(|model| Override::text("server.model", model, "--model")));
    let base = input.apply(&flags, &assignments(&arguments.set)?, |changes| match input.file() {
        Some(file) => input.empty_workload(file, changes),
        None => Workload::parse("INFO", "", changes),
    })?;
    FilesInUse::reading(info.iter().chain(&input.files_read(&base))).add_output(out, "--out")?;
    let fit = Fit::new(&base, observed)?;
    write_whole(out, fit.text().as_bytes())?;
    let mut findings = fit.compare(&Executor::new(None, &terminal::progress_bar())?)?;
    let file = path_argument(out);
    findings.advice = ["run", "tune"].map(|command| command_line(["ttlsim", command, &file])).into();
    terminal::present(&findings, terminal::Format::Table, None)?;
    Ok(Status::Done)
}
