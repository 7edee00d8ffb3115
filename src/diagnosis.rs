//! What is wrong with a server. A run or an observation fills one set of [`Signs`], and each file of `causes/` judges them.

mod books;
mod cause;
mod causes;
mod fact;
mod harm;
mod judgement;
mod levels;
mod libraries;
mod remedy;
mod rule;
mod severity;
mod signs;
mod signs_of_observation;
mod signs_of_run;
mod stairs;
mod trend;

pub(crate) use books::{Books, Part};
pub(crate) use cause::{Cause, Scope};
pub(crate) use causes::{CauseKind, NEGLIGIBLE_SHARE, NOTICED_LAG};
pub(crate) use fact::{Fact, Holder};
pub(crate) use judgement::{Judgement, causes, causes_of_all_models, causes_of_primaries};
pub(crate) use levels::Levels;
pub(crate) use remedy::{Cure, Remedy};
pub(crate) use severity::Severity;
pub(crate) use signs::{BufferKind, BurstTime, CycleState, DAY, Held, Lifespan, Signs, Tally, When};
pub(crate) use signs_of_observation::closed_settings;
pub(crate) use signs_of_run::{cycle_state, largest_holder, stale_share};
