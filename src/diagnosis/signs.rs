//! What causes are judged by. A sign that is `None` could not be seen, which is not the same as a sign of zero.
//!
//! Sizes are in bytes, waits in microseconds, and other times in seconds.

mod amounts;
mod of_expiry;
mod of_memory;

pub(crate) use amounts::{DAY, Held, Tally, When};
pub(crate) use of_expiry::{Burst, BurstTime, CycleState, Events, Load, SlowFree, StaleFields, StaleKeys, Waits};
pub(crate) use of_memory::{
    BufferKind, Buffers, Evictions, Growth, LargeKeys, Lifespan, Refusals, Resident, Scripts, Settling, Tables,
};

use crate::analysis::{Need, Setup};
use crate::metrics::Doubt;

#[derive(Debug, Clone, Default)]
pub(crate) struct Signs {
    /// What is in force, so that no remedy repeats it.
    pub setup: Setup,
    /// Settings that no remedy may change.
    pub closed: Vec<String>,
    /// The least `maxmemory` that would have been enough.
    pub needed: Option<Need>,
    pub stale_keys: Option<StaleKeys>,
    pub stale_fields: Option<StaleFields>,
    pub events: Option<Events>,
    pub bursts: Option<Vec<Burst>>,
    pub slowest_free: Option<SlowFree>,
    pub large_keys: Option<LargeKeys>,
    pub tables: Option<Tables>,
    pub evictions: Option<Evictions>,
    pub refusals: Option<Refusals>,
    pub no_ttl_growth: Option<Growth>,
    pub growth: Option<Growth>,
    pub resident: Option<Resident>,
    pub buffers: Option<Buffers>,
    pub scripts: Option<Scripts>,
    pub load: Option<Load>,
    /// Each rules out an all-clear.
    pub doubts: Vec<Doubt>,
    /// These do too, but beside a cause they would only distract.
    pub lesser_doubts: Vec<Doubt>,
}

impl Signs {
    /// Whether the server loses keys or writes for lack of memory.
    pub(super) fn is_crowded(&self) -> bool {
        self.evictions.as_ref().is_some_and(|it| it.tally.is_some() && !it.is_past)
            || self.refusals.as_ref().is_some_and(|it| it.is_stuck || it.tally.is_some_and(Tally::is_some))
    }
}
