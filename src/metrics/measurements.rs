//! Everything that one run measured.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Doubt, Figures, Metric, Sample, ScaleLimit, TimeHistogram};
use crate::units::{Bytes, Nanos};

/// What one run measured: one model, one strategy, one seed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Measurements {
    pub(crate) model: String,
    pub(crate) strategy: String,
    pub(crate) role: Role,
    pub(crate) seed: u64,
    /// Leaves out the warm-up, as do the families and the cycle times.
    pub(crate) summary: Figures,
    pub(crate) families: Vec<FamilyFigures>,
    /// From time zero to the end.
    pub(crate) samples: Vec<Sample>,
    pub(crate) slow_cycles: CycleTimes,
    pub(crate) fast_cycles: CycleTimes,
    pub(crate) marks: Vec<Mark>,
    /// What the reader should know of the input, such as a trace's commands that were not modelled.
    pub(crate) notes: Vec<String>,
    pub(crate) doubts: Vec<Doubt>,
    pub(crate) sizing_obstacle: Option<SizingObstacle>,
    pub(crate) books: Books,
    /// What resident memory would fall to, were the server left as it is at the end.
    pub(crate) lasting_rss: Option<Bytes>,
    /// Each family's large keys at the end, and their bytes.
    pub(crate) large_keys: Vec<(u64, Bytes)>,
    /// The workload's, or what `warm-up = "auto"` came to.
    pub(crate) warm_up: Nanos,
    /// In a scaled run: the estimated error of some figures, as a share of each.
    pub(crate) scale_errors: Figures,
    /// Those that rule out an all-clear are among the doubts instead.
    pub(crate) scale_limits: Vec<ScaleLimit>,
    /// For a run that may be too short: a miniature of its workload under the real cycle, played far past its end.
    pub(crate) outlook: Option<Arc<Self>>,
}

/// Why a run that met its `maxmemory` could not be made again with none, to find what it needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SizingObstacle {
    Pipe,
    Memory,
}

impl Measurements {
    /// Every figure that is defined in this run, under its column name in `summary.csv`, and in that order.
    pub fn figures(&self) -> impl Iterator<Item = (&'static str, f64)> {
        Metric::ALL.iter().filter_map(|&metric| Some((metric.name(), self.summary.get(metric)?)))
    }

    /// The names of the families of keys.
    pub fn family_names(&self) -> impl Iterator<Item = &str> {
        self.families.iter().map(|family| family.name.as_str())
    }

    /// The names that [`Self::series`] takes.
    pub fn series_names(&self) -> impl Iterator<Item = &'static str> {
        Sample::COLUMNS.iter().map(|&(name, ..)| name)
    }

    /// A figure by its column name in `summary.csv`. `None` if it is undefined in this run, or no such column exists.
    pub fn figure(&self, name: &str) -> Option<f64> {
        self.summary.get(Metric::named(name).ok()?)
    }

    /// A figure of one family of keys, by its column name in `families.csv`.
    pub fn family_figure(&self, family: &str, name: &str) -> Option<f64> {
        self.families.iter().find(|found| found.name == family)?.figures.get(Metric::named(name).ok()?)
    }

    /// A column of `timeseries.csv` by its name, with a cell for each sample.
    pub fn series(&self, name: &str) -> Option<Vec<Option<f64>>> {
        let column = Sample::COLUMNS.iter().position(|&(found, ..)| found == name)?;
        Some(self.samples.iter().map(|sample| sample.cells()[column]).collect())
    }
}

/// What a run's strategy stands for, so that nothing has to know it by its name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// What a real server runs.
    Real,
    /// It leaves untouched keys for good, as a real server does with its cycle switched off.
    LazyOnly,
    /// Its turns come exactly when it asks and take no time, as no real strategy's can.
    Oracle,
    #[default]
    Other,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FamilyFigures {
    pub name: String,
    pub figures: Figures,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct CycleTimes {
    pub durations: TimeHistogram,
    /// The time limit at the start of the run.
    pub limit: Nanos,
}

/// A timed event, for plots to mark.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub at: Nanos,
    pub lasts: Nanos,
    pub label: String,
}

/// Where every key went, over the whole run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Books {
    pub stored: u64,
    pub present: u64,
    pub overwritten: u64,
    pub deleted: u64,
    pub expired: u64,
    pub evicted: u64,
}

impl Books {
    pub(crate) fn balance(&self) -> bool {
        self.stored == self.present + self.overwritten + self.deleted + self.expired + self.evicted
    }
}
