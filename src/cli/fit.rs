//! `ttlsim fit`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::info_options::InfoOptions;
use super::input_options::InputOptions;
use super::options::assignments;
use super::{Status, terminal};
use crate::error::{Problem, Result};
use crate::experiment::{Executor, Fit};
use crate::fit::Naming;
use crate::import::Observed;
use crate::report::{FilesInUse, command_line, path_argument, write_whole};
use crate::workload::{Override, Workload};

const EXAMPLES: &str = "\
Examples:
  ttlsim fit --snapshot dump.rdb --redis-conf redis.conf --out mine.toml
  ttlsim fit --trace monitor.log --model valkey-9.1 --out mine.toml
  ttlsim fit --info first.txt second.txt --out mine.toml
  ttlsim fit --snapshot dump.rdb --trace monitor.log --info info.txt --keep-prefixes --out mine.toml";

#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("from").required(true).multiple(true).args(["trace", "snapshot", "info"])))]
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
    /// Name each family after its keys' prefix, which the file then gives away
    #[arg(long)]
    keep_prefixes: bool,
    /// What to print
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: terminal::Format,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    saved: InfoOptions,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    let Arguments { out, input, saved: InfoOptions { info, .. }, .. } = arguments;
    let observed = arguments.saved.read()?;
    let mut flags = observed.as_ref().map_or(Vec::new(), Observed::overrides);
    flags.extend(arguments.model.as_ref().map(|model| Override::text("server.model", model, "--model")));
    let base = input.apply(&flags, &assignments(&arguments.set)?, |changes| match input.file() {
        Some(file) => input.empty_workload(file, changes),
        None => Workload::parse("INFO", "", changes),
    })?;
    FilesInUse::reading(info.iter().chain(&input.files_read(&base))).add_output(out, "--out")?;
    let naming = if arguments.keep_prefixes { Naming::ByPrefix } else { Naming::Numbered };
    let fit = Fit::new(&base, observed, naming)?;
    let text = fit.text();
    text.iter().try_for_each(|text| write_whole(out, text.as_bytes()))?;
    let mut findings = fit.findings(&Executor::new(None, &terminal::progress_bar())?)?;
    if text.is_some() {
        findings.advice = ["run", "tune"].map(|command| command_line(["ttlsim", command, &path_argument(out)])).into();
    }
    terminal::present(&findings, arguments.format, None)?;
    match fit.obstacle() {
        Some(doubt) => {
            Err(Problem::new(format!("no workload was written: {}", doubt.words().why), doubt.words().remedy)
                .at("--info"))
        }
        None => Ok(Status::Done),
    }
}
