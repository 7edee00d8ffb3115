//! A miniature's measurements in the full server's units. Every figure and column is named here, so none can be forgotten.

use crate::metrics::{Figures, Measurements, Metric, Sample, TimeHistogram};
use crate::units::{Nanos, Scale};
use crate::workload::{Shrink, Workload};

/// What a figure grows with.
#[derive(Clone, Copy)]
enum Growth {
    /// What is stored at one time, and the times in a key's life.
    Keys,
    /// What adds up over the run.
    Run,
    /// Shares, and the times of the server's own steps.
    Nothing,
}

fn growth(metric: Metric) -> Growth {
    use Metric::*;
    match metric {
        StaleKeysMean
        | StaleBytesMean
        | StaleBytesPeak
        | StaleKeysEnd
        | KeysMean
        | UsedMemoryMean
        | UsedMemoryPeak
        | IndexBytesMean
        | ReplicaStaleKeysMean
        | ReplicaStaleBytesMean
        | MaxmemoryNeeded
        | MaxmemoryAdvised
        | StaleFieldsMean
        | StaleFieldBytesMean
        | RssMean
        | RssPeak
        | NoTtlKeysGrowth
        | NoTtlBytesGrowth
        | LagP50
        | LagP99
        | LagMax
        | EventLagP50
        | EventLagP99
        | EvictedTtlLeft
        | MaxmemoryForStale => Growth::Keys,
        Requests
        | ExpiredLazy
        | ExpiredActive
        | ExpiredEarly
        | ExpiredFields
        | ExpiredEvents
        | StaleReads
        | SlowCycles
        | FastCycles
        | TimeLimitHits
        | TimeAtLimit
        | SampledKeys
        | PropagatedBytes
        | EvictedKeys
        | EvictedStale
        | EvictedLive
        | EvictedLiveWhileStale
        | WritesRefused
        | WritesRefusedWhileStale
        | SimulatedSeconds
        | ExpiredAtLimit => Growth::Run,
        TimeLimitHitRate | CycleP50 | CycleP99 | FastCycleP99 | CycleMax | CycleCpuShare | LagIsLowerBound
        | RequestP50 | RequestP99 | RequestP99Worst | RequestMax | HitRatio | ExpiredStalePercMean
        | TrueStalePercMean | StaleShare | IndexCpuShare | BusyShare | LazyfreeBytesPeak | FreeMax | Overloaded
        | NeedIsLowerBound | Scale => Growth::Nothing,
    }
}

/// `workload` is the full one.
pub(super) fn enlarge(run: &mut Measurements, workload: &Workload, shrink: Shrink) {
    enlarge_figures(&mut run.summary, shrink);
    run.families.iter_mut().for_each(|family| enlarge_figures(&mut family.figures, shrink));
    for sample in &mut run.samples {
        *sample = enlarged_sample(*sample, full_instant(sample.at, workload, shrink.run), shrink);
    }
    for mark in &mut run.marks {
        (mark.at, mark.lasts) =
            (to_nearest_milli(shrink.run.full_time(mark.at)), to_nearest_milli(shrink.run.full_time(mark.lasts)));
    }
    for cycles in [&mut run.slow_cycles, &mut run.fast_cycles] {
        let small = std::mem::take::<TimeHistogram>(&mut cycles.durations);
        for bucket in small.hdr().iter_recorded() {
            cycles.durations.record_n(Nanos(bucket.value_iterated_to()), bucket.count_at_value() * shrink.run.factor());
        }
    }
    run.lasting_rss = run.lasting_rss.map(|rss| rss * shrink.keys.factor());
    run.large_keys.iter_mut().for_each(|it| *it = (it.0 * shrink.keys.factor(), it.1 * shrink.keys.factor()));
    run.warm_up = workload.warm_up;
    run.summary.set(Metric::SimulatedSeconds, run.samples.last().map(|last| last.at.as_secs_f64()));
    run.summary.set_count(Metric::Scale, shrink.run.factor());
}

fn enlarge_figures(figures: &mut Figures, shrink: Shrink) {
    for &metric in Metric::ALL {
        let scale = match growth(metric) {
            Growth::Keys => shrink.keys,
            Growth::Run => shrink.run,
            Growth::Nothing => Scale::EXACT,
        };
        figures.set(metric, figures.get(metric).map(|value| value * scale.as_f64()));
    }
}

/// Counted in samples first, as the miniature's own times were.
fn full_instant(at: Nanos, workload: &Workload, scale: Scale) -> Nanos {
    let Some(every) = workload.sample_every else { return scale.full_time(at) };
    let small = scale.small_time(every).max(Nanos(1));
    to_nearest_milli(every * (at.0 / small.0) + scale.full_time(Nanos(at.0 % small.0)))
}

fn to_nearest_milli(time: Nanos) -> Nanos {
    (time + Nanos::from_micros(500)).whole_millis().into()
}

fn enlarged_sample(small: Sample, at: Nanos, shrink: Shrink) -> Sample {
    let stored = |count: u64| count.saturating_mul(shrink.keys.factor());
    let so_far = |count: u64| count.saturating_mul(shrink.run.factor());
    Sample {
        at,
        keys: stored(small.keys),
        stale_keys: stored(small.stale_keys),
        stale_bytes: stored(small.stale_bytes),
        used_memory: stored(small.used_memory),
        expired_keys: so_far(small.expired_keys),
        time_limit_hits: so_far(small.time_limit_hits),
        cycle_cpu_ms: small.cycle_cpu_ms.map(|time| time * shrink.run.as_f64()),
        expired_stale_perc: small.expired_stale_perc,
        max_cycle_ms: small.max_cycle_ms,
        keys_with_deadline: stored(small.keys_with_deadline),
        evicted_keys: so_far(small.evicted_keys),
        index_bytes: stored(small.index_bytes),
        lazyfree_bytes: small.lazyfree_bytes,
        replica_stale_keys: small.replica_stale_keys.map(stored),
        replica_stale_bytes: small.replica_stale_bytes.map(stored),
        request_p99_us: small.request_p99_us,
        fields: small.fields.map(stored),
        stale_fields: small.stale_fields.map(stored),
        stale_field_bytes: small.stale_field_bytes.map(stored),
        rss: small.rss.map(stored),
        used_memory_peak: small.used_memory_peak.map(stored),
        stale_bytes_peak: small.stale_bytes_peak.map(stored),
        rss_peak: small.rss_peak.map(stored),
        no_ttl_bytes: stored(small.no_ttl_bytes),
        table_bytes: stored(small.table_bytes),
        rehash_bytes: stored(small.rehash_bytes),
    }
}
