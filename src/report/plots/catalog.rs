//! Every plot against time: the stem of its files, and what it shows.

use crate::metrics::{Sample, Unit};

#[derive(Clone, Copy)]
pub(in crate::report) struct Plot {
    pub name: &'static str,
    pub title: &'static str,
    pub unit: Unit,
    pub value: fn(&Sample) -> Option<f64>,
}

/// The stem of the plot of a history.
pub(in crate::report) const HISTORY: &str = "history";

macro_rules! plots {
    ($($constant:ident: $name:literal, $title:literal, $unit:ident, $value:expr;)*) => {$(
        pub(in crate::report) const $constant: Plot = Plot { name: $name, title: $title, unit: Unit::$unit, value: $value };
    )*};
}

plots! {
    MEMORY: "memory", "What memory holds", Bytes, |it| Some(it.used_memory as f64);
    STALE_MEMORY: "stale-memory", "Memory held by stale keys", Bytes, |it| Some(it.stale_bytes_peak.unwrap_or(it.stale_bytes) as f64);
    STALE_FIELDS: "stale-fields", "Hash fields stored past their deadline", Count, |it| Some(it.stale_fields? as f64);
    LATENCY: "client-latency", "Client p99, window by window", Micros, |it| it.request_p99_us;
    HITS: "time-limit-hits", "Cycles that ran out of time, so far", Count, |it| Some(it.time_limit_hits as f64);
    STALE_KEYS: "stale-keys", "Keys stored past their deadline", Count, |it| Some(it.stale_keys as f64);
    USED: "used-memory", "Memory above an empty server's", Bytes, |it| Some(it.used_memory as f64);
    ON_REPLICA: "replica-stale-keys", "Stale keys on the replica", Count, |it| Some(it.replica_stale_keys? as f64);
    RESIDENT: "resident-memory", "Resident memory above an empty server's", Bytes, |it| Some(it.rss_peak.or(it.rss)? as f64);
    EVICTED: "evicted-keys", "Keys evicted, so far", Count, |it| Some(it.evicted_keys as f64);
}

pub(in crate::report) const OF_RUNS: [Plot; 5] = [MEMORY, STALE_MEMORY, STALE_FIELDS, LATENCY, HITS];
/// The first two are drawn even if they are all zero.
pub(in crate::report) const OF_VALIDATION: [Plot; 7] =
    [STALE_KEYS, USED, ON_REPLICA, STALE_FIELDS, RESIDENT, EVICTED, HITS];

/// Of a run's one plot that is against percentiles.
pub(in crate::report) const CYCLE_LATENCY: &str = "cycle-latency";
/// A measure's name follows each of these.
pub(in crate::report) const SWEPT: &str = "sweep-";
pub(in crate::report) const HEAT: &str = "heat-";
pub(in crate::report) const FRONT: &str = "front-";
/// Of a diagnosis's plots of what if.
pub(in crate::report) const HITS_BY_TTL: &str = "hits-by-ttl";
pub(in crate::report) const MEMORY_BY_TTL: &str = "memory-by-ttl";
pub(in crate::report) const HITS_BY_LIMIT: &str = "hits-by-maxmemory";
