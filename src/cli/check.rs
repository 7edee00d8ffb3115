//! `ttlsim check`.

use std::path::PathBuf;

use clap::Args;

use super::options::RunOptions;
use super::{Status, terminal};
use crate::error::{Problem, Result};
use crate::experiment::{BaselineUse, Check, Requirement};
use crate::report::{Contents, FilesInUse, Gate, OutputFolder, append, write_whole};
use crate::units::parse_number;
use crate::workload::Workload;

const EXAMPLES: &str = "\
Examples:
  ttlsim check demo mass-expiry --baseline baseline.toml --update
  ttlsim check demo mass-expiry --baseline baseline.toml --junit ttlsim.xml
  ttlsim check demo --require 'request_p99_worst_us<=30ms'

It runs `combined` by default, and writes a folder only with --out. Exit status 1 if a check fails.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// Workload files, or the names of built-in ones
    #[arg(value_name = "WORKLOAD", required_unless_present_any = ["trace", "snapshot"])]
    workloads: Vec<PathBuf>,
    /// Fail if a measure in this file has become worse
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write these workloads' figures to the baseline instead
    #[arg(long, requires = "baseline")]
    update: bool,
    /// Gate these measures too, such as keys.orders.lag_p99_ms; or `all`
    #[arg(long, value_name = "MEASURES", value_delimiter = ',', requires = "update")]
    gate: Vec<String>,
    /// How much worse than the baseline a measure may be
    #[arg(long, value_name = "PERCENT", default_value = "5%", requires = "baseline")]
    tolerance: String,
    /// A term that every run must meet, such as 'request_p99_us<=5ms'
    #[arg(long, value_name = "TERM")]
    require: Vec<String>,
    /// Judge a run's figures even if it cannot support an all-clear
    #[arg(long)]
    despite_doubts: bool,
    /// Write the checks as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Add a job summary to this Markdown file
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    #[command(flatten)]
    options: RunOptions,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    let Arguments { options, junit, markdown, update, .. } = arguments;
    let tolerance = parse_tolerance(&arguments.tolerance).map_err(|problem| problem.at("--tolerance"))?;
    let requirements = Requirement::parse_all(&arguments.require)?;
    let workloads: Vec<_> = match &arguments.workloads[..] {
        [] => vec![options.workload(None)?],
        paths => paths.iter().map(|path| options.workload(Some(path))).collect::<Result<_>>()?,
    };
    let baseline = arguments.baseline.as_deref();
    let used = baseline.map(|path| match update {
        true => BaselineUse::Update { path, extra: &arguments.gate },
        false => BaselineUse::Compare { path, tolerance },
    });
    let mut check = Check::plan(&workloads, &requirements, used)?;
    if arguments.despite_doubts {
        check.accept_doubts();
    }
    let mut in_use = arguments.files_in_use(&workloads)?;
    let junit = junit.as_deref().map(|path| in_use.claim(path, "--junit", Gate::JUNIT)).transpose()?;
    let folder = options.out.as_deref().map(|path| OutputFolder::open(path, Contents::Check, &in_use)).transpose()?;
    let checked = options.with_executor(|executor| check.run(executor))?;
    checked.updated.iter().zip(baseline).try_for_each(|(new, path)| write_whole(path, new.to_toml().as_bytes()))?;
    let gate = Gate::of(&checked);
    let findings = gate.findings(checked, baseline.filter(|_| *update));
    folder.iter().try_for_each(|folder| findings.write(folder))?;
    junit.iter().try_for_each(|file| file.write(&gate.to_junit()))?;
    markdown.iter().try_for_each(|path| append(path, &gate.to_markdown()))?;
    terminal::present(&findings, options.format, folder.as_ref())?;
    Ok(if gate.passed() { Status::Done } else { Status::Failed })
}

impl Arguments {
    /// Fails if an output would replace an input or another output.
    fn files_in_use(&self, workloads: &[Workload]) -> Result<FilesInUse> {
        let (compared, updated) = if self.update { (&None, &self.baseline) } else { (&self.baseline, &None) };
        let read = workloads.iter().flat_map(|workload| self.options.files_read(None, workload));
        let mut in_use = FilesInUse::reading(read.chain(self.workloads.iter().chain(compared).cloned()));
        for (path, flag) in [(updated, "--baseline"), (&self.markdown, "--markdown")] {
            path.iter().try_for_each(|path| in_use.add_output(path, flag))?;
        }
        Ok(in_use)
    }
}

fn parse_tolerance(text: &str) -> Result<f64, Problem> {
    match text.trim().strip_suffix('%') {
        Some(percent) => Ok(parse_number(percent, 0.0..=10_000.0)? / 100.0),
        // A bare 0.5 could mean a half or half a percent.
        None => parse_number(text, 0.0..=0.0).map_err(|_| {
            Problem::new(
                format!("`{}` is not a percentage", crate::error::excerpt(text)),
                "write it with its sign, such as 5%",
            )
        }),
    }
}
