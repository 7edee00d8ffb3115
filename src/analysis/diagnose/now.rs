//! What memory holds now, on one server or on all the primaries of a cluster.

use crate::observe::{Basis, Inventory, Observation, Origin, Range, Stale, Stock};

/// Sizes that MEMORY USAGE gives are rough, so the sample may fall this far short of INFO before a large key is suspected.
const MOST_UNACCOUNTED: f64 = 0.3;
const LEAST_UNACCOUNTED: f64 = 4e6;

#[derive(Debug, Clone, Copy)]
pub(crate) struct StaleNow {
    pub keys: f64,
    pub bytes: Range,
    pub basis: Basis,
}

/// Amounts are in bytes, and `None` where no source shows them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Now {
    pub used_memory: Option<f64>,
    pub maxmemory: Option<f64>,
    pub keys: Option<f64>,
    pub stale: Option<StaleNow>,
    /// The most bytes first. Empty with neither a probe nor a dump.
    pub prefixes: Vec<(String, Stock)>,
    pub source: Option<Origin>,
    pub tables: Option<f64>,
    /// Of clients, replicas and the AOF.
    pub buffers: Option<f64>,
    pub resident: Option<f64>,
    /// What INFO gives to keys and the sample did not find: a few large keys, live or stale.
    pub unaccounted: Option<f64>,
}

impl Now {
    pub(crate) fn of(servers: &[&Observation]) -> Self {
        let sum = |of: &dyn Fn(&Observation) -> Option<f64>| {
            servers.iter().filter_map(|it| of(it)).reduce(|sum, one| sum + one)
        };
        let memory = |evidence: &Observation| evidence.level.as_ref()?.memory;
        let prefixes = Inventory::by_prefix(servers.iter().flat_map(|it| &it.inventory));
        let unaccounted = sum(&unaccounted);
        Self {
            used_memory: sum(&|it| Some(it.used_memory?.0 as f64)),
            maxmemory: sum(&|it| Some(it.readings.as_ref()?.maxmemory?.0 as f64)),
            keys: sum(&|it| it.keys()),
            stale: measured_stale(servers, unaccounted).or_else(|| stale_by_info(servers)),
            prefixes,
            source: servers.iter().find_map(|it| it.inventory.as_ref()).map(|contents| contents.origin),
            tables: sum(&|it| Some(it.inventory.as_ref()?.tables)),
            buffers: sum(&|it| {
                memory(it).map(|memory| (memory.clients + memory.replication + memory.unnamed).0 as f64)
            }),
            resident: sum(&|it| Some(memory(it)?.resident?.0 as f64)),
            unaccounted,
        }
    }

    /// The fullest primary's memory over the mean.
    pub(crate) fn skew(primaries: &[(String, Self)]) -> Option<f64> {
        let used: Vec<f64> = primaries.iter().filter_map(|(_, now)| now.used_memory).collect();
        Some(used.iter().copied().reduce(f64::max)? * used.len() as f64 / used.iter().sum::<f64>())
    }

    pub(crate) fn is_stale_measured(&self) -> bool {
        self.stale.is_some_and(|stale| stale.basis == Basis::Measured)
    }

    /// What shares of memory are taken of.
    pub(crate) fn memory(&self) -> f64 {
        let of_keys =
            self.prefixes.iter().map(|(_, holding)| holding.bytes()).sum::<f64>() + self.tables.unwrap_or(0.0);
        self.used_memory.unwrap_or(0.0).max(if self.used_memory.is_none() { of_keys } else { 1.0 }).max(1.0)
    }
}

fn unaccounted(evidence: &Observation) -> Option<f64> {
    let by_info = evidence.level.as_ref()?.memory?.keys.0 as f64;
    evidence.unsampled_bytes().filter(|&missing| missing > (MOST_UNACCOUNTED * by_info).max(LEAST_UNACCOUNTED))
}

/// Only if every server that has keys had them counted.
fn measured_stale(servers: &[&Observation], unaccounted: Option<f64>) -> Option<StaleNow> {
    let of = |evidence: &&Observation| match &evidence.inventory {
        Some(contents) => contents.stale,
        None => evidence.is_of_an_empty_server().then(Stale::default),
    };
    let Stale { keys, bytes } = servers.iter().map(of).sum::<Option<Stale>>()?;
    let (low, high) = bytes.bounds();
    let bytes = Range { low, likely: bytes.value, high: high + unaccounted.unwrap_or(0.0) };
    Some(StaleNow { keys, bytes, basis: Basis::Measured })
}

/// A probe that failed to count them reports that, and no guess in its place.
fn stale_by_info(servers: &[&Observation]) -> Option<StaleNow> {
    let [evidence] = servers else { return None };
    let estimate = evidence.stale?;
    Some(StaleNow { keys: estimate.keys.likely, bytes: estimate.bytes, basis: Basis::Assumed })
}
