//! Measurements in; estimates, causes, remedies and verdicts out, as plain data. It draws nothing.

mod blind_spots;
mod capacity;
mod cause;
mod causes;
mod caveats;
mod comparison;
pub(crate) mod diagnose;
mod estimate;
mod evidence;
pub(crate) mod fit_check;
pub(crate) mod observed;
mod row;
pub(crate) mod scaled;
pub(crate) mod settling;
pub(crate) mod snapshot;
mod stale;
mod sweep;
pub(crate) mod validation;
mod wording;

pub(crate) use cause::{ALL_CLEAR, Cause, CauseKind, Harm};
pub(crate) use causes::causes;
pub(crate) use caveats::warnings;
pub(crate) use comparison::{causes_of_all_models, compare, lead};
pub(crate) use estimate::{Group, model_error};
pub(crate) use row::{Row, workload_notes};
pub(crate) use scaled::scale_note;
pub(crate) use stale::{NEGLIGIBLE_SHARE, diagnose, largest_holder};
pub(crate) use sweep::{Curve, Swept};
pub(crate) use wording::{capitalized, label};
