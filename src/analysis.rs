//! Measurements in; means, intervals, trends and comparisons out, as plain data. It draws nothing.

mod capacity;
mod comparison;
mod estimate;
mod evidence;
pub(crate) mod fit_check;
mod notes;
mod row;
pub(crate) mod scaled;
pub(crate) mod settling;
mod storm_cost;
mod sweep;
mod unchecked;
pub(crate) mod validation;

pub(crate) use capacity::Need;
pub(crate) use comparison::{Rivals, lead, models_apart, stale_bytes};
pub(crate) use estimate::{Group, SeedMean, model_error};
pub(crate) use evidence::{Deadlines, Evicts, FieldPace, Setup, Trends};
pub(crate) use notes::Note;
pub(crate) use row::Row;
pub(crate) use storm_cost::{StormCost, storm_cost};
pub(crate) use sweep::{Curve, Spread, Swept};
