//! What memory holds now.

use crate::observe::{Basis, Inventory, Observation, Origin, StaleKeys, Stock};

/// Of one server, or of all the primaries of a cluster. Amounts are in bytes, and `None` where no source shows them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Books {
    pub used_memory: Option<f64>,
    pub maxmemory: Option<f64>,
    pub resident: Option<f64>,
    pub keys: Option<f64>,
    pub stale: Option<StaleKeys>,
    /// The most bytes first. Empty with neither a probe nor a dump.
    pub prefixes: Vec<(String, Stock)>,
    pub origin: Option<Origin>,
    pub tables: Option<f64>,
    /// Of clients, replicas and the AOF.
    pub buffers: Option<f64>,
}

impl Books {
    pub(crate) fn of(servers: &[Observation]) -> Self {
        let sum = |of: fn(&Observation) -> Option<f64>| servers.iter().filter_map(of).reduce(|sum, one| sum + one);
        let both = |a: Option<StaleKeys>, b: Option<StaleKeys>| {
            a.zip(b).map(|(a, b)| StaleKeys { keys: a.keys.plus(b.keys), bytes: a.bytes.plus(b.bytes), basis: a.basis })
        };
        let inventories = || servers.iter().flat_map(|it| &it.inventory);
        Self {
            used_memory: sum(|it| Some(it.used_memory?.0 as f64)),
            maxmemory: sum(|it| Some(it.readings.as_ref()?.maxmemory()?.0 as f64)),
            resident: sum(|it| Some(it.level.as_ref()?.memory?.resident?.0 as f64)),
            keys: sum(Observation::keys),
            stale: servers.iter().map(|it| it.stale).reduce(both).flatten(),
            prefixes: Inventory::by_prefix(inventories()),
            origin: inventories().next().map(|inventory| inventory.origin),
            tables: sum(|it| Some(it.inventory.as_ref()?.tables)),
            buffers: sum(|it| {
                it.level.as_ref()?.memory.map(|it| {
                    [it.clients, it.replicas, it.backlog, it.aof, it.unnamed]
                        .iter()
                        .flatten()
                        .map(|it| it.0 as f64)
                        .sum()
                })
            }),
        }
    }

    /// Unless INFO alone gave them.
    pub(crate) fn counted_stale(&self) -> Option<StaleKeys> {
        self.stale.filter(|stale| stale.basis != Basis::Assumed)
    }

    /// The fullest primary's memory over the mean.
    pub(crate) fn skew(primaries: &[(String, Self)]) -> Option<f64> {
        let used: Vec<f64> = primaries.iter().filter_map(|(_, books)| books.used_memory).collect();
        Some(used.iter().copied().reduce(f64::max)? * used.len() as f64 / used.iter().sum::<f64>())
    }
}
