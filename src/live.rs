//! Real servers: starting one, playing a workload on it, and measuring what its steps cost.
//!
//! ttlsim talks only to servers that it started, or that the user named to [`probe`].

mod build;
mod calibrate;
mod connection;
mod play;
mod probe;
mod process;
mod server;

pub(crate) use build::Build;
pub(crate) use calibrate::calibrate;
pub(crate) use play::Plan;
pub(crate) use probe::{Target, TlsFiles, probe, probe_cluster};
