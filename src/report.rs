//! Tables, CSV, plots and HTML. It defines the types that experiments fill, and never simulates.

mod chart;
mod comparison;
mod diagnosis;
mod estimate;
mod findings;
mod folder;
mod format;
mod html;
mod plots;
mod row;
mod sheet;
mod snapshot;
mod table;
mod validation;

pub(crate) use chart::{Axis, Chart, Line, Scale, Stroke};
pub(crate) use comparison::compare;
pub(crate) use diagnosis::{Unsettled, diagnose, warnings};
pub(crate) use estimate::{Estimate, Group};
pub(crate) use findings::Findings;
pub(crate) use folder::{OutputFolder, Staging, abandon_writes, write_whole};
pub(crate) use format::{command_line, human, prose};
pub(crate) use plots::{Series, cycle_log, run_charts};
pub(crate) use row::Row;
pub(crate) use sheet::Sheet;
pub(crate) use table::Table;
pub(crate) use validation::{Agreement, Validation};
