//! Real servers: starting one, playing a workload on it, and measuring what its steps cost.
//!
//! It talks only to servers that it started.

mod build;
mod calibrate;
mod connection;
mod play;
mod process;
mod server;

pub(crate) use build::Build;
pub(crate) use calibrate::calibrate;
pub(crate) use play::Plan;
