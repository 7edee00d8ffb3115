//! What can be seen of a real server.

#[cfg(feature = "cli")]
mod probe;

#[cfg(feature = "cli")]
pub(crate) use probe::{Target, TlsFiles, probe, probe_cluster};
