//! Picks and joins a workload's sources of keys and requests.

use super::{Generator, Source, Workload};
use crate::error::Result;

impl Workload {
    /// The keys of time zero and the requests, from the families and from any trace or snapshot.
    pub(crate) fn source(&self, seed: u64) -> Result<Box<dyn Source>> {
        Ok(Box::new(Generator::new(self, seed, self.duration.unwrap_or_default())?))
    }

    /// About the most keys that the trace and the snapshot store at once.
    pub(crate) fn input_keys_estimate(&self) -> f64 {
        0.0
    }
}
