//! Every sentence, table, plot and file. It draws what it is given, and decides nothing.

mod chart;
mod comparison;
mod diagnosis;
mod files;
mod findings;
mod fit;
mod folder;
mod format;
mod gate;
mod html;
mod info_table;
mod json;
mod memory;
mod plots;
mod sheet;
mod snapshot;
mod sweep;
mod table;
mod tune;
mod validation;
pub(crate) mod words;

pub(crate) use chart::{Axis, Chart, Heat, Line, Scale, Stroke};
pub(crate) use comparison::write_comparison;
pub(crate) use diagnosis::{all_clear, diagnosis_findings};
pub(crate) use findings::Findings;
pub(crate) use fit::{fit_file, fit_findings};
pub(crate) use folder::{Contents, FilesInUse, OutputFolder, Staging, Writer, abandon_writes, append, write_whole};
pub(crate) use format::{command_line, path_argument, prose};
pub(crate) use gate::Gate;
use memory::memory_chart;
use plots::{Series, run_charts};
use sheet::Sheet;
pub(crate) use sweep::{RunFiles, Shards, SweepFile};
pub(crate) use table::Table;
pub(crate) use tune::{write_least, write_tuning};
