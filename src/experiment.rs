//! Which runs to make, and what to conclude from their measurements. It returns data, and writes nothing.

mod capacity;
mod check;
mod compare;
mod examination;
mod executor;
mod fit;
mod grid;
mod requirement;
mod screening;
mod sweep;
mod tune;

pub(crate) use check::{BaselineUse, Case, Check, Checked, Failure, Judged, Test, rounded};
pub(crate) use compare::{Compared, Comparison};
pub(crate) use examination::{Diagnosis, Forecast, Saving, WhatIf};
pub(crate) use executor::{Executor, Progress};
pub(crate) use fit::check_fit;
pub(crate) use grid::{Dimension, server_setting};
pub(crate) use requirement::{Caveat, Measure, Requirement};
pub(crate) use screening::{pinned, screening};
pub(crate) use sweep::{Digest, Shard, Sweep, SweepPlan};
pub(crate) use tune::{
    AS_IS, Advice, Change, Effect, Goal, HARMLESS_P99_US, LateDeadlines, Least, LeastRange, LeastSearch, Limit,
    Outcome, Question, Subject, TRADE_OFF, Tried, Tuned, Tuning, Workaround,
};
