//! `[input]`: a user's own trace or snapshot.

use std::path::PathBuf;

use super::table_reader::Fields;
use crate::error::{Problem, Result, excerpt};
use crate::units::parse_date;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Input {
    pub trace: Option<PathBuf>,
    /// `None`: the first lines decide.
    pub trace_format: Option<TraceFormat>,
    /// Requests a second, for a trace that has no times.
    pub trace_rate: Option<f64>,
    pub snapshot: Option<PathBuf>,
    /// In Unix milliseconds. `None`: the dump's own.
    pub snapshot_time: Option<i64>,
    /// How many parts of a key's name make its family. `None`: all before its first id.
    pub prefix_depth: Option<u64>,
    /// Whether outputs may show the parts of names that could be identifiers.
    pub show_names: bool,
    /// Families to show by these names, though they would be masked.
    pub show_families: Vec<String>,
    /// Whether a trace's reads get their prefix too, as a fit needs and a run does not.
    pub labels_reads: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TraceFormat {
    Twitter,
    Meta,
    Monitor,
    Csv,
}

impl TraceFormat {
    pub(crate) const NAMED: [(&str, Self); 4] =
        [("twitter", Self::Twitter), ("meta", Self::Meta), ("monitor", Self::Monitor), ("csv", Self::Csv)];
}

impl Input {
    /// The keys that hold paths, which are relative to the workload file.
    pub(in crate::workload) const PATH_KEYS: [&str; 2] = ["trace", "snapshot"];

    pub(super) fn read(top: &Fields) -> Result<Self> {
        let keys = [
            "trace",
            "trace-format",
            "trace-rate",
            "snapshot",
            "snapshot-time",
            "prefix-depth",
            "show-names",
            "show-families",
        ];
        let input = top.section("input", &keys)?;
        Ok(Self {
            trace: input.text("trace")?.map(PathBuf::from),
            trace_format: input.choice("trace-format", &TraceFormat::NAMED)?,
            trace_rate: input.number("trace-rate", 1.0..=super::MOST_RATE)?,
            snapshot: input.text("snapshot")?.map(PathBuf::from),
            snapshot_time: input.parse("snapshot-time", parse_moment)?,
            labels_reads: false,
            prefix_depth: input.count("prefix-depth", 0..=8)?,
            show_names: input.switch("show-names")?,
            show_families: input.names("show-families", &[])?.into_iter().map(|name| name.value).collect(),
        })
    }

    pub(crate) fn is_given(&self) -> bool {
        self.trace.is_some() || self.snapshot.is_some()
    }
}

fn parse_moment(text: &str) -> Result<i64, Problem> {
    let seconds = text.trim().parse::<f64>().ok().filter(|seconds| (0.0..1e11).contains(seconds));
    let date = || parse_date(text).map(|since_epoch| since_epoch.as_millis() as i64);
    seconds.map(|seconds| (seconds * 1e3).round() as i64).or_else(date).ok_or_else(|| {
        Problem::new(format!("`{}` is not a moment", excerpt(text)), "write Unix seconds, or 2025-03-01T14:30:00Z")
    })
}
