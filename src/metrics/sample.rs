//! One row of the time series.

use serde::{Deserialize, Serialize};

use super::Unit;
use crate::units::Nanos;

macro_rules! series {
    ($($field:ident: $type:ty, $unit:ident, $meaning:literal;)*) => {
        #[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub(crate) struct Sample {
            pub at: Nanos,
            $(#[doc = $meaning] pub $field: $type,)*
        }

        impl Sample {
            /// The name, unit and meaning of each column of `timeseries.csv`, in order.
            pub(crate) const COLUMNS: &[(&str, Unit, &str)] = &[
                ("time_s", Unit::Seconds, "Time since the start of the run"),
                $((stringify!($field), Unit::$unit, $meaning)),*
            ];

            /// A value for each of [`Self::COLUMNS`].
            pub(crate) fn cells(&self) -> Vec<Option<f64>> {
                vec![Some(self.at.as_secs_f64()), $(self.$field.value()),*]
            }
        }
    };
}

series! {
    keys: u64, Count, "Keys stored, stale ones included";
    stale_keys: u64, Count, "Keys stored past their deadline";
    stale_bytes: u64, Bytes, "Those keys' own allocations, tables aside";
    used_memory: u64, Bytes, "What keys, tables and any index add to an empty server";
    expired_keys: u64, Count, "Keys expired so far, as INFO counts them";
    time_limit_hits: u64, Count, "Cycles that have run out of time so far";
    cycle_cpu_ms: Option<f64>, Millis, "Time spent in cycles so far";
    expired_stale_perc: Option<f64>, Percent, "The server's own estimate of the stale share";
    max_cycle_ms: Option<f64>, Millis, "The longest cycle since the last sample";
    keys_with_deadline: u64, Count, "Keys in the expires tables";
    evicted_keys: u64, Count, "Keys evicted so far";
    index_bytes: u64, Bytes, "Memory of the strategy's own index";
    lazyfree_bytes: u64, Bytes, "Memory waiting for the background thread";
    replica_stale_keys: Option<u64>, Count, "Stale keys on a replica";
    replica_stale_bytes: Option<u64>, Bytes, "Stale bytes on a replica";
    request_p99_us: Option<f64>, Micros, "The highest 99th percentile time to a reply in the windows since the last sample";
    fields: Option<u64>, Count, "Hash fields with a deadline of their own, stale ones included";
    stale_fields: Option<u64>, Count, "Hash fields stored past their own deadline";
    rss: Option<u64>, Bytes, "Resident memory over an empty server's";
    no_ttl_bytes: u64, Bytes, "The own allocations of keys with no TTL";
    table_bytes: u64, Bytes, "Memory of the hash tables";
    rehash_bytes: u64, Bytes, "The part of that in old arrays that a rehash has yet to give back";
    stale_field_bytes: Option<u64>, Bytes, "The own bytes of stale hash fields";
    used_memory_peak: Option<u64>, Bytes, "The most memory in use since the last sample";
    stale_bytes_peak: Option<u64>, Bytes, "The most stale bytes since the last sample";
    rss_peak: Option<u64>, Bytes, "The most resident memory since the last sample";
}

impl Sample {
    pub(crate) fn keep_peaks_of(&mut self, other: &Self) {
        self.used_memory_peak = self.used_memory_peak.max(other.used_memory_peak);
        self.stale_bytes_peak = self.stale_bytes_peak.max(other.stale_bytes_peak);
        self.rss_peak = self.rss_peak.max(other.rss_peak);
    }
}

trait Cell {
    fn value(&self) -> Option<f64>;
}

impl Cell for u64 {
    fn value(&self) -> Option<f64> {
        Some(*self as f64)
    }
}

impl Cell for f64 {
    fn value(&self) -> Option<f64> {
        Some(*self)
    }
}

impl<T: Cell> Cell for Option<T> {
    fn value(&self) -> Option<f64> {
        self.as_ref().and_then(Cell::value)
    }
}
