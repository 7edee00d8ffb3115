//! Measurements in; estimates, causes, remedies and verdicts out, as plain data. It draws nothing.

mod capacity;
mod cause;
mod causes;
mod comparison;
pub(crate) mod diagnose;
mod estimate;
mod evidence;
pub(crate) mod fit_check;
mod notes;
pub(crate) mod observed;
mod row;
pub(crate) mod scaled;
pub(crate) mod settling;
pub(crate) mod snapshot;
mod stale;
mod sweep;
pub(crate) mod validation;
mod wording;

pub(crate) use capacity::Need;
pub(crate) use cause::{ALL_CLEAR, Cause, CauseKind, Harm};
pub(crate) use causes::causes;
pub(crate) use comparison::{Rivals, causes_of_all_models, lead, models_apart, stale_bytes};
pub(crate) use estimate::{Group, model_error};
pub(crate) use notes::Note;
pub(crate) use row::Row;
pub(crate) use stale::{NEGLIGIBLE_SHARE, diagnose, largest_holder, stale_share};
pub(crate) use sweep::{Curve, Spread, Swept};
pub(crate) use wording::{capitalized, label};
