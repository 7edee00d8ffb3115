//! Every summary figure, defined once. Tables, CSV columns, gates and `list` all read this.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::Problem;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    /// A whole number of things.
    Count,
    /// An average number of things.
    MeanCount,
    Bytes,
    Micros,
    Millis,
    Seconds,
    /// From 0 to 1.
    Share,
    /// From 0 to 100.
    Percent,
    /// 0 or 1.
    Flag,
}

/// Which way a change is a regression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Worse {
    Higher,
    Lower,
    Neither,
}

macro_rules! catalog {
    ($($variant:ident $name:literal $unit:ident $worse:ident $meaning:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub(crate) enum Metric {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Metric {
            /// The columns of `summary.csv`, in order.
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub(crate) fn unit(self) -> Unit {
                match self { $(Self::$variant => Unit::$unit),* }
            }

            pub(crate) fn worse(self) -> Worse {
                match self { $(Self::$variant => Worse::$worse),* }
            }

            pub(crate) fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning),* }
            }
        }
    };
}

catalog! {
    Requests "requests" Count Neither "Requests that clients sent";
    StaleKeysMean "stale_keys_mean" MeanCount Higher "Keys stored past their deadline, averaged over time";
    StaleBytesMean "stale_bytes_mean" Bytes Higher "Stale keys' own allocations, averaged over time";
    StaleBytesPeak "stale_bytes_peak" Bytes Higher "The most stale bytes at any moment";
    ExpiredLazy "expired_lazy" Count Neither "Stale keys deleted because a command touched them";
    ExpiredActive "expired_active" Count Neither "Stale keys deleted in the background";
    StaleReads "stale_reads" Count Higher "Reads that were served an expired value";
    StaleKeysEnd "stale_keys_end" Count Higher "Stale keys still stored at the end";
    SlowCycles "slow_cycles" Count Neither "Cycles run from cron";
    FastCycles "fast_cycles" Count Neither "Cycles run between turns of the event loop";
    TimeLimitHits "time_limit_hits" Count Higher "Cycles of either kind that ran out of time";
    TimeLimitHitRate "time_limit_hit_rate" Share Higher "Share of slow cycles that ran out of time";
    CycleP50 "cycle_p50_us" Micros Higher "Median duration of a slow cycle";
    CycleP99 "cycle_p99_us" Micros Higher "99th percentile duration of a slow cycle";
    FastCycleP99 "fast_cycle_p99_us" Micros Higher "99th percentile duration of a fast cycle";
    CycleMax "cycle_max_us" Micros Higher "The longest cycle of either kind";
    CycleCpuShare "cycle_cpu_share" Share Higher "Share of the time spent in cycles";
    LagP50 "lag_p50_ms" Millis Higher "Median time from a key going stale to its removal";
    LagP99 "lag_p99_ms" Millis Higher "99th percentile of that lag";
    LagIsLowerBound "lag_is_lower_bound" Flag Neither "Keys still stale at the end could raise a lag percentile";
    RequestP99 "request_p99_us" Micros Higher "99th percentile time from sending a request to its reply";
    HitRatio "hit_ratio" Share Lower "Reads that found a live key, out of all reads";
    LagMax "lag_max_ms" Millis Higher "The longest lag";
    RequestP50 "request_p50_us" Micros Higher "Median time from sending a request to its reply";
    RequestMax "request_max_us" Micros Higher "The longest wait for a reply";
    KeysMean "keys_mean" MeanCount Neither "Keys stored, averaged over the samples";
    UsedMemoryMean "used_memory_mean" Bytes Higher "What keys, tables and any index add to an empty server, averaged over the samples";
    UsedMemoryPeak "used_memory_peak" Bytes Higher "The most of that memory at any moment";
    ExpiredStalePercMean "expired_stale_perc_mean" Percent Neither "The server's own estimate of the stale share, averaged over the samples";
    TrueStalePercMean "true_stale_perc_mean" Percent Higher "The true stale share of keys with a deadline, averaged over the samples";
    SampledKeys "sampled_keys" Count Neither "Keys that cycles looked at";
    ExpiredEarly "expired_early" Count Higher "Live keys that the strategy removed: none, for every built-in one";
    IndexBytesMean "index_bytes_mean" Bytes Higher "Memory of the strategy's own index, averaged over the samples";
    IndexCpuShare "index_cpu_share" Share Higher "Share of the time that writes spend on that index";
    BusyShare "busy_share" Share Higher "Share of the time that the main thread is not asleep";
    ExpiredEvents "expired_events" Count Neither "`expired` notifications sent";
    EventLagP50 "event_lag_p50_ms" Millis Higher "Median lateness of the notifications that were sent";
    EventLagP99 "event_lag_p99_ms" Millis Higher "99th percentile of that lateness";
    PropagatedBytes "propagated_bytes" Bytes Neither "DEL and UNLINK that expiry and eviction sent to all replicas and the AOF";
    ReplicaStaleKeysMean "replica_stale_keys_mean" MeanCount Higher "Stale keys on a replica, averaged over time";
    ReplicaStaleBytesMean "replica_stale_bytes_mean" Bytes Higher "Stale bytes on a replica, averaged over time";
    LazyfreeBytesPeak "lazyfree_bytes_peak" Bytes Higher "The most memory that waited for the background thread";
    EvictedKeys "evicted_keys" Count Higher "Keys evicted under maxmemory";
    EvictedStale "evicted_stale" Count Neither "Evicted keys that were already stale, and so sent no `expired` notification";
    EvictedLiveWhileStale "evicted_live_while_stale" Count Higher "Live keys evicted while stale ones held memory";
    WritesRefused "writes_refused" Count Higher "Writes refused for lack of memory";
    WritesRefusedWhileStale "writes_refused_while_stale" Count Higher "Writes refused while stale keys held memory";
    Overloaded "overloaded" Flag Higher "The server could not keep up with its arrivals";
    SimulatedSeconds "simulated_s" Seconds Neither "Time simulated: less than the duration if overload ended the run";
    Scale "scale" Count Neither "How many times smaller than the server the simulated one was: 1 is an exact run";
    RequestP99Worst "request_p99_worst_us" Micros Higher "The highest 99th percentile time to a reply in any window of `clients.latency-window`";
    StaleShare "stale_share" Share Higher "Share of memory that stale keys and stale hash fields hold";
    MaxmemoryNeeded "maxmemory_needed" Bytes Higher "What the keys alone need, for no live key to be evicted and no write refused";
    StaleFieldsMean "stale_fields_mean" MeanCount Higher "Hash fields stored past their own deadline, averaged over time";
    RssMean "rss_mean" Bytes Higher "Resident memory over an empty server's, averaged over the samples";
    RssPeak "rss_peak" Bytes Higher "The most resident memory at any moment";
    TimeAtLimit "time_at_limit_s" Seconds Higher "How long the cycle was behind: from each cycle that ran out of time to the next that did not";
    EvictedLive "evicted_live" Count Higher "Evicted keys that were still alive";
    EvictedTtlLeft "evicted_ttl_left_s" Seconds Higher "The mean TTL that evicted live keys had left";
    FreeMax "free_max_us" Micros Higher "The longest that freeing one value held up the main thread";
    NoTtlKeysGrowth "no_ttl_keys_growth" Count Higher "Keys with no TTL at the end, less those after the warm-up";
    NoTtlBytesGrowth "no_ttl_bytes_growth" Bytes Higher "The same for their memory";
    ExpiredAtLimit "expired_at_limit" Count Higher "Keys that expired while the cycle was behind";
    MaxmemoryForStale "maxmemory_for_stale" Bytes Higher "How much less `maxmemory` would be needed if no key were stale";
    NeedIsLowerBound "maxmemory_needed_is_lower_bound" Flag Neither "Memory was still rising at the end, so a longer run needs more";
    StaleFieldBytesMean "stale_field_bytes_mean" Bytes Higher "Memory of stale hash fields, averaged over time";
    ExpiredFields "expired_fields" Count Neither "Hash fields expired, on access or by the cycle";
    MaxmemoryAdvised "maxmemory_advised" Bytes Higher "`maxmemory_needed` with the empty server, buffers, the backlog and some room: a figure to set";
}

impl Metric {
    /// The columns of `families.csv`, in order.
    pub(crate) const OF_FAMILY: &[Self] = &[
        Self::StaleKeysMean,
        Self::StaleBytesMean,
        Self::LagP50,
        Self::LagP99,
        Self::LagMax,
        Self::LagIsLowerBound,
        Self::StaleKeysEnd,
        Self::ExpiredEvents,
        Self::EventLagP50,
        Self::EventLagP99,
        Self::EvictedKeys,
        Self::EvictedLive,
        Self::EvictedTtlLeft,
        Self::FreeMax,
        Self::NoTtlKeysGrowth,
        Self::NoTtlBytesGrowth,
        Self::StaleFieldsMean,
        Self::StaleFieldBytesMean,
        Self::ExpiredAtLimit,
        Self::StaleBytesPeak,
    ];

    pub(crate) fn named(name: &str) -> Result<Self, Problem> {
        let wanted = name.trim().to_lowercase().replace('-', "_");
        let all = Self::ALL.iter().copied();
        all.clone()
            .find(|metric| metric.name() == wanted)
            .ok_or_else(|| Problem::unknown("measure", name, all.map(Self::name)))
    }
}

/// A value for each metric that is defined in a run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Figures(BTreeMap<Metric, f64>);

impl Figures {
    pub(crate) fn get(&self, metric: Metric) -> Option<f64> {
        self.0.get(&metric).copied()
    }

    /// `None`, or a quotient of zeros, leaves the figure undefined.
    pub(crate) fn set(&mut self, metric: Metric, value: impl Into<Option<f64>>) {
        if let Some(value) = value.into().filter(|value| value.is_finite()) {
            self.0.insert(metric, value);
        }
    }

    pub(crate) fn unset(&mut self, metric: Metric) {
        self.0.remove(&metric);
    }

    pub(crate) fn set_count(&mut self, metric: Metric, count: u64) {
        self.set(metric, count as f64);
    }

    pub(crate) fn set_flag(&mut self, metric: Metric, flag: bool) {
        self.set_count(metric, flag.into());
    }

    pub(crate) fn flag(&self, metric: Metric) -> bool {
        self.get(metric) == Some(1.0)
    }
}
