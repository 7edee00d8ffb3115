//! `ttlsim diagnose`.

mod connection;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{ArgGroup, Args, ValueEnum};

use super::info_options::InfoOptions;
use super::input_options::InputOptions;
use super::options::assignments;
use super::{Status, terminal};
use crate::error::{Problem, Result};
use crate::experiment::{Examined, diagnose};
use crate::fit::Probed;
use crate::import::Observed;
use crate::model::{Model, Settings};
use crate::report::{Contents, FilesInUse, OutputFolder};
use crate::workload::{Override, Workload};
use connection::ConnectionOptions;

const AFTER_HELP: &str = "\
Examples:
  ttlsim diagnose --url redis://cache.internal:6379
  ttlsim diagnose --url rediss://reader@cache.internal:6380 --askpass --cluster
  ttlsim diagnose --snapshot dump.rdb --info first.txt second.txt --trace monitor.log

--url is safe on production. It never writes, never reads a value, and never sends KEYS, MONITOR, DEBUG or CONFIG SET.
It takes under 2% of the server's time. Its only effect is that the stale keys that it meets are deleted, as by any read,
and it counts them. No password and no whole key name is shown. A user needs +@read +info +multi +exec +memory,
and +select for databases other than 0. The password comes from the URL, --askpass or REDISCLI_AUTH.";

/// The model gets what is left of this, or else `LEAST_FOR_THE_MODEL` after a long watch.
const WHOLE_COMMAND: Duration = Duration::from_secs(52);
const LEAST_FOR_THE_MODEL: Duration = Duration::from_secs(15);

#[derive(Args)]
#[command(after_help = AFTER_HELP)]
#[command(group(ArgGroup::new("from").required(true).multiple(true).args(["url", "info", "snapshot", "trace", "redis_conf", "stray"])))]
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
    let of_files = arguments.examine(saved.as_ref(), None)?;
    let read = info.iter().cloned().chain(input.files_read(&of_files.base)).chain(connection.files_read());
    let folder =
        OutputFolder::open(&arguments.out, Contents::Diagnosis, &FilesInUse::reading(read.collect::<Vec<_>>()))?;
    let target = connection.target()?;
    terminal::exit_cleanly_on_signal();

    let servers = match target {
        Some(target) => {
            let examine = |probed| arguments.examine(saved.as_ref(), Some(probed));
            connection.probe(&target)?.into_iter().map(examine).collect::<Result<_>>()?
        }
        None => vec![of_files],
    };
    let deadline = (start + WHOLE_COMMAND).max(Instant::now() + LEAST_FOR_THE_MODEL);
    let findings = diagnose(&servers, saved.as_ref(), deadline, &folder)?;
    let format = match arguments.format {
        Format::Table => terminal::Format::Table,
        Format::Json => terminal::Format::Json,
    };
    terminal::present(&findings, format, Some(&folder))?;
    Ok(Status::Done)
}

impl Arguments {
    /// What a server says that it runs with wins over its config file, and `--set` over both.
    fn examine(&self, saved: Option<&Observed>, probed: Option<Probed>) -> Result<Examined> {
        let observed = probed.as_ref().and_then(|probed| probed.observed.as_ref()).or(saved);
        let shown = observed.map_or(Vec::new(), Observed::overrides);
        let open = |changes: &[Override]| match self.input.file() {
            Some(file) => self.input.empty_workload(file, changes),
            None => Workload::parse("diagnose", "", changes),
        };
        let set = assignments(&self.set)?;
        let mut base = self.input.apply(&shown, &set, open)?;
        let by_file = base.given_settings.clone();
        let running = probed.as_ref().map_or(Vec::new(), |probed| settings_of(probed, base.server().model, &by_file));
        let notes = std::mem::take(&mut base.notes);
        let (written, mut base) = (base.server().settings.clone(), base.with_all(&[shown, running, set].concat())?);
        base.notes = notes;
        let differs = |(name, value): &(String, String)| {
            let mut changed = written.clone();
            let (_, was) = by_file.iter().find(|(known, _)| known == name)?;
            (changed.set(base.server().model, name, value).is_ok() && changed != written)
                .then(|| format!("`{name}` is {value} on the server, but {was} in the config file."))
        };
        let disagreements =
            base.given_settings.iter().filter(|_| self.input.redis_conf.is_some()).filter_map(differs).collect();
        Ok(Examined { base, probed, disagreements })
    }
}

/// Those that the model takes, and that are not its defaults or else undo what is `given`.
fn settings_of(probed: &Probed, model: &Model, given: &[(String, String)]) -> Vec<Override> {
    let matters = |(name, value): &&(&str, String)| {
        let mut settings = Settings::defaults(model);
        settings.set(model, name, value).is_ok()
            && (settings != Settings::defaults(model) || given.iter().any(|(known, _)| known == name))
    };
    let change = |(name, value): &(&str, String)| Override::text(&format!("server.{name}"), value, "CONFIG GET");
    probed.settings.iter().flatten().filter(matters).map(change).collect()
}
