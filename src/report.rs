//! Tables, CSV, plots and HTML. It draws what it is given, and decides nothing.

mod chart;
mod comparison;
mod diagnose;
mod files;
mod findings;
mod fit;
mod folder;
mod format;
mod gate;
mod html;
mod memory;
mod plots;
mod sheet;
mod snapshot;
mod sweep;
mod table;
mod validation;
mod words;

pub(crate) use chart::{Axis, Chart, Heat, Line, Scale, Stroke};
pub(crate) use comparison::{compare, families, side_by_side};
pub(crate) use diagnose::{diagnosis_findings, stale_outlook_chart};
pub(crate) use findings::Findings;
pub(crate) use fit::{fit_table, info_table};
pub(crate) use folder::{
    Contents, FilesInUse, OutputFolder, Staging, abandon_writes, append, digest_file, write_whole,
};
pub(crate) use format::{command_line, exact, path_argument, prose};
pub(crate) use gate::{Case, Gate, Severity};
pub(crate) use memory::memory_chart;
pub(crate) use plots::{Series, cycle_log, run_charts};
pub(crate) use sheet::{Sheet, formatted_sample};
pub(crate) use sweep::explain_sweep;
pub(crate) use table::Table;
