//! `ttlsim fit`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::info_options::InfoOptions;
use super::input_options::InputOptions;
use super::options::assignments;
use super::{Status, terminal};
use crate::diagnosis::Cause;
use crate::error::{Problem, Result};
use crate::experiment::{Diagnosis, Executor, check_fit};
use crate::fit::Naming;
use crate::metrics::doubt::{Doubt, Stated};
use crate::observe::Observation;
use crate::report::{FilesInUse, Writer, all_clear, command_line, fit_file, fit_findings, path_argument};
use crate::workload::Override;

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
    let saved = arguments.saved.read()?;
    let model = arguments.model.iter().map(|model| Override::text("server.model", model, "--model"));
    let set: Vec<Override> = model.chain(assignments(&arguments.set)?).collect();
    let sources = input.sources(saved.as_ref(), None, &set)?;
    let mut in_use = FilesInUse::reading(info.iter().chain(&input.files_read(&sources.files)));
    let file = in_use.claim(out, "--out", Writer::Toml { command: "fit" })?;
    let progress = terminal::progress_bar();
    let mut diagnosis = Diagnosis::of(vec![Observation::merge(sources)?], Some(&Executor::new(None, &())?))?;
    // A dump or a log alone is given for its keys or its traffic, and runs of the model judge those.
    let is_diagnosed = !info.is_empty();
    if is_diagnosed {
        diagnosis.keep_doubts();
    }
    let Diagnosis { seen: observation, mut fit, judgement, books, mut causes, .. } = diagnosis;
    let mut check = None;
    if let Some(fit) = &mut fit {
        let naming = if arguments.keep_prefixes { Naming::ByPrefix } else { Naming::Numbered };
        check = check_fit(&observation, fit, &Executor::new(None, &progress)?)?;
        fit.checked = check.as_ref().map(|check| check.vouches_for(fit)).unwrap_or_default();
        file.write(&fit_file(fit, &observation, naming))?;
        if !is_diagnosed {
            causes = judgement.found().iter().cloned().chain(fit.doubts.iter().map(Cause::from)).collect();
        }
    }
    let mut findings = fit_findings(&observation, fit.as_ref(), check.as_ref());
    findings.all_clear = Some(all_clear(&judgement, &books));
    findings.causes = Some(causes).filter(|causes| is_diagnosed || !causes.is_empty());
    if fit.is_some() {
        findings.advice = ["run", "tune"].map(|command| command_line(["ttlsim", command, &path_argument(out)])).into();
    }
    terminal::present(&findings, arguments.format, None)?;
    let no_keys = || {
        Stated::new(
            "the input holds and writes no key, so there is nothing to fit",
            "give a dump that has keys, or record a longer log",
        )
    };
    let obstacle = observation.doubts.first().filter(|_| !info.is_empty()).map_or_else(no_keys, Doubt::words);
    let refusal = || Problem::new(format!("no workload was written: {}", obstacle.why), &obstacle.remedy).at("fit");
    fit.map(|_| Status::Done).ok_or_else(refusal)
}
