//! What is wrong with a server. A run or an observation fills one set of [`Signs`], and each file of `causes/` judges them.

mod books;
mod cause;
mod causes;
mod fact;
mod harm;
mod judgement;
mod remedy;
mod rule;
mod signs;
mod signs_of_observation;
mod signs_of_run;

pub(crate) use books::Books;
pub(crate) use cause::{Cause, Scope};
pub(crate) use causes::{CauseKind, NEGLIGIBLE_SHARE};
pub(crate) use fact::{Fact, Holder};
pub(crate) use judgement::{Judgement, causes, causes_of_all_models, causes_of_primaries};
pub(crate) use remedy::Remedy;
pub(crate) use signs::{BufferKind, BurstTime, CycleState, Held, Lifespan, Signs, Tally, When};
pub(crate) use signs_of_run::{cycle_state, largest_holder, stale_share};
