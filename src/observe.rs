//! What can be seen of a real server.

#[cfg(feature = "cli")]
mod probe;
#[cfg(all(test, feature = "cli"))]
mod simulated;

#[cfg(feature = "cli")]
pub(crate) use probe::{Network, Target, TlsFiles, probe, probe_cluster};
#[cfg(all(test, feature = "cli"))]
pub(crate) use simulated::SimulatedServer;
