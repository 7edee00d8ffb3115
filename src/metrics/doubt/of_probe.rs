//! What the probe could not see of a live server.

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ProbeDoubt {}
