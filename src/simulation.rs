//! Makes one run: exactly, or in miniature with its figures in the full server's units.

mod admission;
mod cutoff;
mod look_ahead;
mod pass;
mod run;
mod scaling;
mod simulate;

pub(crate) use admission::{admit, free_memory};
pub(crate) use cutoff::Cutoff;
pub(crate) use look_ahead::{outlook, warmed_up};
pub(crate) use run::Run;
pub(crate) use scaling::{SECONDS_A_REQUEST, expected_seconds, scale_of, scale_within, work_of};
pub use simulate::Simulation;
pub(crate) use simulate::simulate_together;
