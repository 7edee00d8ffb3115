//! When to give a run up.

use std::time::Instant;

use crate::error::{Error, Result};

/// The wall clock decides only whether a run ends, never what it measures.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cutoff(pub Option<Instant>);

impl Cutoff {
    pub(crate) const NONE: Self = Self(None);

    /// Asked between batches.
    pub(super) fn check(self) -> Result<()> {
        if self.0.is_some_and(|at| Instant::now() >= at) { Err(Error::OutOfTime) } else { Ok(()) }
    }
}
