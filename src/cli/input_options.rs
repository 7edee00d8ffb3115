//! The options that start a run from a user's own files. Each is a change to the workload, so the result replays.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::error::Result;
use crate::import::{Observed, RedisConf, mode_of, server_of};
use crate::observe::{Probed, Sources};
use crate::workload::{Override, Workload};

#[derive(Args)]
#[command(next_help_heading = "Your own files")]
pub(super) struct InputOptions {
    /// A MONITOR log, or a CSV, Twitter or Meta trace; - is standard input
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// twitter, meta, monitor or csv [default: told from the first lines]
    #[arg(long, value_name = "NAME")]
    trace_format: Option<String>,
    /// Start from the keys of an RDB file
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// When the RDB file was written: Unix seconds, or 2025-03-01T14:30:00Z
    #[arg(long, value_name = "TIME")]
    snapshot_time: Option<String>,
    /// Settings from a config file or from CONFIG GET; --set wins over it
    #[arg(long, value_name = "FILE")]
    pub redis_conf: Option<PathBuf>,
    /// Show keys' names whole, with any person's name or token in them
    #[arg(long)]
    pub show_names: bool,
}

impl InputOptions {
    /// The trace, or else the snapshot.
    pub(super) fn file(&self) -> Option<&Path> {
        self.trace.as_deref().or(self.snapshot.as_deref())
    }

    /// Every file that these options have had read, for no output to replace.
    pub(super) fn files_read(&self, workload: &Workload) -> Vec<PathBuf> {
        // A pipe cannot be read a second time.
        let conf = self.redis_conf.as_deref().filter(|path| path.is_file()).and_then(|path| RedisConf::read(path).ok());
        let named = [&workload.input.trace, &workload.input.snapshot, &self.redis_conf];
        named.into_iter().flatten().cloned().chain(conf.into_iter().flat_map(|conf| conf.included)).collect()
    }

    /// The workload that `open` makes of these files, then `flags`, the config file, and `assignments`.
    pub(super) fn apply(
        &self,
        flags: &[Override],
        assignments: &[Override],
        open: impl Fn(&[Override]) -> Result<Workload>,
    ) -> Result<Workload> {
        let text = |path: &Option<PathBuf>| path.as_ref().map(|path| path.to_string_lossy().into_owned());
        let given = [
            ("trace", text(&self.trace)),
            ("trace-format", self.trace_format.clone()),
            ("snapshot", text(&self.snapshot)),
            ("snapshot-time", self.snapshot_time.clone()),
            ("show-names", self.show_names.then(|| "true".to_owned())),
        ];
        let change = |(key, value): (&str, Option<String>)| {
            Some(Override::text(&format!("input.{key}"), &value?, format_args!("--{key}")))
        };
        let mode = self.snapshot.as_deref().map(mode_of).transpose()?.flatten();
        let files: Vec<Override> = given.into_iter().filter_map(change).chain(mode).collect();
        let open_with = |settings: &[Override]| open(&[&files, flags, settings, assignments].concat());
        let Some(path) = &self.redis_conf else { return open_with(&[]) };
        let conf = RedisConf::read(path)?;
        // If this fails, the workload needs a setting of the config file, or fails again below.
        let models = open_with(&[]).map_or(Vec::new(), |it| it.servers.iter().map(|setup| setup.model).collect());
        let (settings, note) = conf.overrides(&models);
        let mut workload = open_with(&settings)?;
        workload.notes.push(format!("{}: {note}", path.display()));
        Ok(workload)
    }

    /// These files beside the other sources of an observation. It reads a dump once at most, and no log.
    pub(super) fn sources<'a>(
        &self,
        saved: Option<&'a Observed>,
        probed: Option<Probed>,
        set: &'a [Override],
    ) -> Result<Sources<'a>> {
        let readings = probed.as_ref().and_then(|probed| probed.observed.as_ref()).or(saved);
        let files =
            self.apply(&readings.map_or(Vec::new(), Observed::overrides), set, |changes| match self.file() {
                Some(file) => self.empty_workload(file, changes),
                None => Workload::parse("the server", "", changes),
            })?;
        Ok(Sources { files, set, saved, probed })
    }

    /// A workload with no families, named after `file`, on the model of the server that wrote any snapshot.
    pub(super) fn empty_workload(&self, file: &Path, changes: &[Override]) -> Result<Workload> {
        let is_packed = file.extension().is_some_and(|extension| extension == "gz" || extension == "zst");
        let unpacked = if is_packed { file.with_extension("") } else { file.to_owned() };
        let name =
            unpacked.file_stem().filter(|&stem| stem != "-").map_or("trace".into(), |stem| stem.to_string_lossy());
        let server = self.snapshot.as_deref().map(server_of).transpose()?.unwrap_or_default();
        Workload::parse(&name, "", &[server.as_slice(), changes].concat())
    }
}
