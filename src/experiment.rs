//! Which runs to make, and what to conclude from their measurements.

mod capacity;
mod check;
mod compare;
mod diagnose;
mod executor;
mod fit;
mod grid;
mod requirement;
mod screening;
mod sweep;
mod tune;

pub(crate) use check::{BaselineUse, Check};
pub(crate) use compare::Comparison;
pub(crate) use diagnose::{Examined, diagnose};
pub(crate) use executor::{Executor, Progress};
pub(crate) use fit::Fit;
pub(crate) use grid::Dimension;
pub(crate) use requirement::{Measure, Requirement};
pub(crate) use screening::{pinned, screening};
pub(crate) use sweep::{Shard, Shards, Sweep};
pub(crate) use tune::{Goal, LeastSearch, Limit, Question, Range, Subject, Terms, Tuning};
