//! Feeds one stream of requests to one or more simulated servers.

use crate::error::Result;
use crate::expiry::StrategyKind;
use crate::metrics::Measurements;
use crate::units::{Bytes, Nanos};
use crate::workload::{ServerSetup, Workload};

/// One server to simulate.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub workload: &'a Workload,
    /// One of the workload's `servers`.
    pub setup: &'a ServerSetup,
    pub strategy: &'a StrategyKind,
    pub seed: u64,
}

/// x
pub struct Simulation;

/// Makes `runs` in one pass over the traffic of the first; the caller groups only runs that share their traffic.
/// `progress` is told the virtual time now and then.
pub(crate) fn simulate_together(_runs: &[Run], _progress: &mut dyn FnMut(Nanos)) -> Result<Vec<Measurements>> {
    todo!()
}

/// About how much of this machine's memory a run takes at its peak.
pub(crate) fn host_bytes(_run: Run) -> Bytes {
    todo!()
}
