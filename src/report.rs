//! Tables, CSV, plots and HTML. It defines the types that experiments fill, and never simulates.

mod caveats;
mod chart;
mod comparison;
mod diagnosis;
mod estimate;
mod findings;
mod folder;
mod format;
mod gate;
mod html;
mod plots;
mod row;
mod sheet;
mod snapshot;
mod sweep;
mod table;
mod validation;

pub(crate) use caveats::{Unsettled, warnings};
pub(crate) use chart::{Axis, Chart, Heat, Line, Scale, Stroke};
pub(crate) use comparison::{compare, families, label, side_by_side};
pub(crate) use diagnosis::{NEGLIGIBLE_SHARE, diagnose, largest_holder};
pub(crate) use estimate::{Group, model_error};
pub(crate) use findings::Findings;
pub(crate) use folder::{OutputFolder, Staging, abandon_writes, check_writable, write_whole};
pub(crate) use format::{command_line, exact, human, prose};
pub(crate) use gate::{Case, Gate};
pub(crate) use plots::{Series, cycle_log, run_charts};
pub(crate) use row::{Row, workload_notes};
pub(crate) use sheet::{Sheet, formatted_sample};
pub(crate) use sweep::explain_sweep;
pub(crate) use table::Table;
pub(crate) use validation::{Agreement, Validation};
