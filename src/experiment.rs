//! Which runs to make, and what to conclude from their measurements.

mod admission;
mod capacity;
mod check;
mod compare;
mod diagnose;
mod executor;
mod fit;
mod grid;
mod look_ahead;
mod pass;
mod requirement;
mod run;
mod scaling;
mod screening;
mod simulate;
mod sweep;
mod tune;

pub(crate) use check::{BaselineUse, Check};
pub(crate) use compare::Comparison;
pub(crate) use diagnose::{Examined, diagnose};
pub(crate) use executor::{Executor, Progress};
pub(crate) use fit::Fit;
pub(crate) use grid::Dimension;
pub(crate) use requirement::{Measure, Requirement};
pub(crate) use run::Run;
pub(crate) use scaling::{coarsest_scale, scale_of, work_of};
pub(crate) use screening::{pinned, screening};
pub use simulate::Simulation;
pub(crate) use simulate::simulate_together;
pub(crate) use sweep::{Shard, Shards, Sweep};
pub(crate) use tune::{Goal, LeastSearch, Limit, Question, Range, Subject, Terms, Tuning};
