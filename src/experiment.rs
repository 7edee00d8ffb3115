//! Which runs to make, and what to conclude from their measurements.

mod simulate;

pub use simulate::Simulation;
pub(crate) use simulate::{Run, host_bytes, simulate_together};
