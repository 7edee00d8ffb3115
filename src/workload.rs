//! The workload file: its schema, and the generators that turn its families into requests.

mod builtin;
mod document;
mod estimate;
mod generate;
mod holes;
mod limit;
mod load;
mod schema;
mod shift;
mod shrink;

pub(crate) use builtin::BUILT_IN;
pub(crate) use document::{Override, family_path, quoted_name, split_assignment};
pub(crate) use estimate::Holding;
pub(crate) use generate::Generator;
pub use schema::Workload;
pub(crate) use schema::{
    Action, Checked, DEFAULT_DURATION, Event, FORMAT, Family, Input, Lifetime, Overhead, PauseMode, Preload, Purpose,
    Rate, Replication, ServerSetup, TraceFormat, WantedScale, WarmUp,
};
pub(crate) use shrink::Shrink;
