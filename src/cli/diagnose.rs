//! `ttlsim diagnose`.

mod history;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{ArgGroup, Args, ValueEnum};

use super::connection::{ConnectionOptions, require_figures};
use super::info_options::InfoOptions;
use super::input_options::InputOptions;
use super::options::assignments;
use super::{Status, terminal};
use crate::diagnosis::Severity;
use crate::error::{Problem, Result};
use crate::experiment::{Diagnosis, Executor};
use crate::model::Settings;
use crate::observe::Observation;
use crate::report::{Contents, FilesInUse, OutputFolder, diagnosis_findings};
use crate::units::parse_choice;
use history::GivenHistory;

const AFTER_HELP: &str = "\
Examples:
  ttlsim diagnose --url redis://cache.internal:6379
  ttlsim diagnose --url rediss://reader@cache.internal:6380 --askpass --cluster
  ttlsim diagnose --snapshot dump.rdb --info first.txt second.txt --trace monitor.log

--url is safe on production: it never writes, reads no value, and takes under 2% of the server's
time. The stale keys that it meets are deleted, as by any read. docs/probe.md has the least ACL user.";

/// The model gets what is left of this, or else `LEAST_FOR_THE_MODEL` after a long watch.
const WHOLE_COMMAND: Duration = Duration::from_secs(52);
const LEAST_FOR_THE_MODEL: Duration = Duration::from_secs(15);

#[derive(Args)]
#[command(after_help = AFTER_HELP)]
#[command(override_usage = "ttlsim diagnose [OPTIONS] <--url|--info|--snapshot|--trace|--redis-conf|--history>")]
#[command(group(ArgGroup::new("from").required(true).multiple(true).args(["url", "info", "snapshot", "trace", "redis_conf", "history", "stray"])))]
#[command(mut_arg("cluster", |cluster| cluster.conflicts_with_all(["info", "snapshot", "trace"])))]
pub(super) struct Arguments {
    /// The folder for report.html and workload.toml
    #[arg(long, value_name = "DIR", default_value = "results/diagnose")]
    out: PathBuf,
    /// What to print
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// A setting that no source shows, such as server.active-expire-effort=4
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Exit with status 1 from this severity on: minor, worth-fixing or urgent
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<String>,
    /// A setting that you cannot change, such as hz, so that no advice names it
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    fixed: Vec<String>,
    /// What `ttlsim watch` kept: slow leaks, waves, and what a change did
    #[arg(long, value_name = "FILE", conflicts_with = "info")]
    history: Option<PathBuf>,
    /// Caught here, since the usual message for a stray word would repeat a URL's password.
    #[arg(hide = true)]
    stray: Vec<String>,
    #[command(flatten)]
    connection: ConnectionOptions,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    saved: InfoOptions,
}

#[derive(Debug, Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    let Arguments { connection, input, saved: InfoOptions { info, .. }, .. } = arguments;
    if !arguments.stray.is_empty() || info.iter().any(|path| path.to_string_lossy().contains("://")) {
        let fix = "put --url before an address, and --info, --snapshot, --trace or --redis-conf before a file";
        return Err(Problem::new("an argument lacks its flag", fix).at("diagnose"));
    }
    let start = Instant::now();
    let saved = arguments.saved.read()?;
    // Everything that can be refused is refused before the server is touched.
    let set = assignments(&arguments.set)?;
    let fail_on = arguments
        .fail_on
        .as_ref()
        .map(|it| parse_choice("severity", it, &Severity::NAMED).map_err(|it| it.at("--fail-on")));
    let (fail_on, fixed) =
        (fail_on.transpose()?, arguments.fixed.iter().map(|key| setting_named(key)).collect::<Result<Vec<_>>>()?);
    let history = arguments.history.as_deref().map(GivenHistory::read).transpose()?;
    let of_files = input.sources(saved.as_ref(), None, &set)?;
    let read = info
        .iter()
        .chain(&arguments.history)
        .cloned()
        .chain(input.files_read(&of_files.files))
        .chain(connection.files_read());
    let folder =
        OutputFolder::open(&arguments.out, Contents::Diagnosis, &FilesInUse::reading(read.collect::<Vec<_>>()))?;
    let target = connection.target()?;
    terminal::exit_cleanly_on_signal();

    let mut servers: Vec<Observation> = match (target, history) {
        (Some(target), history) => {
            let subject = history.as_ref().map(|history| history.check(&target)).transpose()?;
            let examine = |probed| Observation::merge(input.sources(saved.as_ref(), Some(probed), &set)?);
            let probed = connection.probe(&target, input.show_names, history.is_some())?;
            if saved.is_none() && of_files.files.input.snapshot.is_none() && of_files.files.input.trace.is_none() {
                require_figures(&probed)?;
            }
            let mut servers = probed.into_iter().map(examine).collect::<Result<Vec<_>>>()?;
            history.zip(subject).into_iter().for_each(|(history, subject)| history.join(&mut servers, &subject));
            servers
        }
        (None, Some(history)) => history.recall(|readings, settings| {
            Observation::merge(input.sources(Some(readings), None, &[settings, &set].concat())?)
        })?,
        (None, None) => vec![Observation::merge(of_files)?],
    };
    servers.iter_mut().for_each(|seen| seen.fixed.clone_from(&fixed));
    let deadline = (start + WHOLE_COMMAND).max(Instant::now() + LEAST_FOR_THE_MODEL);
    let executor = Executor::new(None, &())?.until(deadline);
    let mut diagnosis = Diagnosis::of(servers, Some(&executor))?;
    diagnosis.keep_doubts();
    let what_if = diagnosis.ask_what_if(&executor);
    diagnosis.find_savings(&executor);
    let mut findings = diagnosis_findings(&diagnosis);
    findings.add_what_if(&diagnosis, &what_if, &arguments.out);
    findings.write(&folder)?;
    let format = match arguments.format {
        Format::Table => terminal::Format::Table,
        Format::Json => terminal::Format::Json,
    };
    terminal::present(&findings, format, Some(&folder))?;
    let fails = fail_on.is_some_and(|least| diagnosis.causes.iter().any(|cause| cause.finding.severity >= least));
    Ok(if fails { Status::Failed } else { Status::Done })
}

/// As redis.conf has it, or as `--set` does.
fn setting_named(key: &str) -> Result<String> {
    let name = key.trim().to_ascii_lowercase().trim_start_matches("server.").to_owned();
    let is_known = Settings::SERVER_KEYS.contains(&name.as_str());
    if is_known { Ok(name) } else { Err(Problem::unknown("setting", key, Settings::SERVER_KEYS).at("--fixed")) }
}
