//! The words that verdicts share.

use crate::metrics::Metric;

/// A measure's name in sentences, tables and plots.
pub(crate) fn label(metric: Metric) -> &'static str {
    match metric {
        Metric::StaleKeysMean => "stale keys",
        Metric::StaleBytesMean => "stale memory",
        Metric::StaleBytesPeak => "stale memory, peak",
        Metric::StaleReads => "stale reads",
        Metric::LagP99 => "removal lag p99",
        Metric::CycleP50 => "cycle p50",
        Metric::CycleP99 => "cycle p99",
        Metric::TimeLimitHits => "time-limit hits",
        Metric::TimeLimitHitRate => "slow cycles at limit",
        Metric::CycleCpuShare => "cycle CPU",
        Metric::BusyShare => "server CPU",
        Metric::RequestP99 => "client p99",
        Metric::EventLagP99 => "event lateness p99",
        Metric::IndexBytesMean => "index memory",
        Metric::IndexCpuShare => "index CPU on writes",
        Metric::PropagatedBytes => "propagated",
        Metric::ReplicaStaleBytesMean => "replica stale memory",
        Metric::LazyfreeBytesPeak => "lazyfree queue, peak",
        Metric::EvictedKeys => "evicted keys",
        Metric::EvictedLiveWhileStale => "live evicted, stale kept",
        Metric::WritesRefused => "writes refused",
        Metric::WritesRefusedWhileStale => "refused, stale kept",
        Metric::Overloaded => "overloaded",
        Metric::UsedMemoryMean => "memory",
        Metric::UsedMemoryPeak => "memory, peak",
        Metric::MaxmemoryNeeded => "maxmemory needed",
        Metric::RssPeak => "resident memory, peak",
        Metric::StaleFieldsMean => "stale fields",
        Metric::StaleShare => "stale share of memory",
        Metric::TimeAtLimit => "time at the limit",
        Metric::RequestP99Worst => "worst client p99",
        Metric::EvictedLive => "live keys evicted",
        Metric::HitRatio => "hit ratio",
        _ => metric.name(),
    }
}

/// With its first letter in upper case.
pub(crate) fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
