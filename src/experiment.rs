//! Which runs to make, and what to conclude from their measurements.

mod compare;
mod executor;
mod fit;
mod simulate;

pub(crate) use compare::Comparison;
pub(crate) use executor::{Executor, Progress};
pub(crate) use fit::Fit;
pub use simulate::Simulation;
pub(crate) use simulate::{Run, host_bytes, simulate_together};
