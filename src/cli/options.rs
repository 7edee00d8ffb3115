//! The options that `run`, `sweep`, `tune` and `check` share. Each that shapes a run is a change to the workload.

use std::path::{Path, PathBuf};

use clap::Args;

use super::input_options::InputOptions;
use super::terminal::{self, Format};
use crate::error::{Result, excerpt};
use crate::experiment::Executor;
use crate::report::{Contents, FilesInUse, OutputFolder};
use crate::workload::{BUILT_IN, Override, Workload};

#[derive(Args)]
pub(super) struct RunOptions {
    /// Strategies, such as lazy,active,combined, or `all`
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub strategy: Vec<String>,
    /// Server versions, such as redis-7.2,valkey-9.1
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    model: Vec<String>,
    /// The first seed [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<String>,
    /// How many seeds to run; several give 95% intervals [default: 1]
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    seeds: Option<String>,
    /// Change any key of the workload, such as server.hz=100
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Multiply every rate of requests, such as 2; the names stay as many
    #[arg(long, value_name = "FACTOR", allow_negative_numbers = true)]
    traffic: Option<String>,
    /// How long to simulate, such as 10m
    #[arg(long, value_name = "TIME")]
    duration: Option<String>,
    /// Simulate with N times fewer keys; 1 is exact [default: auto]
    #[arg(long, value_name = "N|auto", allow_negative_numbers = true)]
    scale: Option<String>,
    /// Your machine's costs, from `ttlsim calibrate`
    #[arg(long, value_name = "FILE")]
    costs: Option<PathBuf>,
    /// How many runs to make at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// The folder for the results [default: results/<workload>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    #[command(flatten)]
    pub input: InputOptions,
}

/// The changes that `--set` flags ask for.
pub(super) fn assignments(flags: &[String]) -> Result<Vec<Override>> {
    flags.iter().map(|flag| Override::parse(flag, format_args!("--set {}", excerpt(flag)))).collect()
}

impl RunOptions {
    fn overrides(&self) -> Result<Vec<Override>> {
        let mut changes = Vec::new();
        for (path, flag, names) in
            [("server.model", "--model", &self.model), ("run.strategies", "--strategy", &self.strategy)]
        {
            changes.extend((!names.is_empty()).then(|| Override::list(path, names, flag)));
        }
        for (path, flag, value) in [
            ("run.seed", "--seed", &self.seed),
            ("run.seeds", "--seeds", &self.seeds),
            ("run.scale", "--scale", &self.scale),
            ("traffic", "--traffic", &self.traffic),
            ("duration", "--duration", &self.duration),
        ] {
            changes.extend(value.as_ref().map(|value| Override::text(path, value, flag)));
        }
        changes.extend(self.costs.as_deref().map(Override::costs_from).transpose()?);
        Ok(changes)
    }

    /// The named workload, or else the trace or snapshot alone, or else the demo, with every flag applied.
    pub(super) fn workload(&self, file_or_name: Option<&Path>) -> Result<Workload> {
        self.workload_with(file_or_name, Vec::new())
    }

    /// The same with `further` changes after the flags'.
    pub(super) fn workload_with(&self, file_or_name: Option<&Path>, further: Vec<Override>) -> Result<Workload> {
        let open = |changes: &[Override]| match (file_or_name, self.input.file()) {
            (Some(path), _) => Workload::open_with(path, changes),
            (None, Some(file)) => self.input.empty_workload(file, changes),
            (None, None) => Workload::parse(BUILT_IN[0].0, BUILT_IN[0].1, changes),
        };
        self.input.apply(&self.overrides()?, &[assignments(&self.set)?, further].concat(), open)?.or_auto_scale()
    }

    /// Does `work` with the threads asked for, under a progress bar.
    pub(super) fn with_executor<T>(&self, work: impl FnOnce(&Executor) -> Result<T>) -> Result<T> {
        terminal::exit_cleanly_on_signal();
        let bar = terminal::progress_bar();
        work(&Executor::new(self.threads.map(usize::from), &bar)?)
    }

    /// Every file that went into `workload`, which was opened as `file_or_name`.
    pub(super) fn files_read(&self, file_or_name: Option<&Path>, workload: &Workload) -> Vec<PathBuf> {
        let named = file_or_name.into_iter().chain(self.costs.as_deref()).map(Path::to_owned);
        named.chain(self.input.files_read(workload)).collect()
    }

    pub(super) fn folder(
        &self,
        contents: Contents,
        file_or_name: Option<&Path>,
        workload: &Workload,
    ) -> Result<OutputFolder> {
        let path = self.out.clone().unwrap_or_else(|| default_folder(workload));
        OutputFolder::open(&path, contents, &FilesInUse::reading(self.files_read(file_or_name, workload)))
    }
}

pub(super) fn default_folder(workload: &Workload) -> PathBuf {
    // The stem of `...toml` is `..`, which would leave `results`.
    Path::new("results").join(Path::new(&workload.name).file_name().unwrap_or("workload".as_ref()))
}
