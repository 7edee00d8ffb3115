//! Turns a run's counters into its figures.

use derive_more::{Add, Sum};

use super::Recorder;
use crate::keyspace::StaleTotals;
use crate::metrics::{Books, Figures, Metric, Sample, TimeHistogram};
use crate::server::store::{FamilyTally, Store, Tally};
use crate::units::{Bytes, Nanos};

/// Keys still stale make a percentile a lower bound if, by staying for good, they would raise it by more than this.
const NEGLIGIBLE_RISE: f64 = 0.01;

/// What the store has to say at a run's end. The loop adds names, request latencies and events.
#[derive(Debug)]
pub(in crate::server) struct Closing {
    pub summary: Figures,
    pub families: Vec<Figures>,
    pub samples: Vec<Sample>,
    pub slow_cycles: TimeHistogram,
    pub fast_cycles: TimeHistogram,
    pub books: Books,
}

impl Recorder {
    pub(super) fn close_books(&mut self, store: &mut Store, end: Nanos) -> Closing {
        let span = end.saturating_sub(self.warm_up);
        let families = store.keyspace.stale_totals(end);
        let whole = sum(&families);
        let on_replica = store.listeners.replica.as_ref().map(|replica| sum(&replica.keyspace.stale_totals(end)));
        if self.samples.last().is_none_or(|last| last.at < end) {
            self.take_sample(store, end, whole.at_end, on_replica.as_ref().map(|totals| totals.at_end));
        }
        let tally = std::mem::take(&mut store.tally);
        let (peaks, stale_peaks) =
            self.close_peaks(store, end, store.totals.evicted_keys == 0 && tally.writes_refused == 0);
        let samples = std::mem::take(&mut self.samples);

        let no_ttl = store.keyspace.no_ttl_by_family();
        let growth = |index: usize| {
            let (start, end) = (self.no_ttl_at_start.get(index).copied().unwrap_or_default(), no_ttl[index]);
            Growth { keys: end.keys as f64 - start.keys as f64, bytes: end.bytes as f64 - start.bytes as f64 }
        };
        let mut summary = stale_figures(&whole, span);
        add_family_counts(&mut summary, tally.families.iter().copied().sum(), (0..no_ttl.len()).map(growth).sum());
        Metric::ALL.iter().for_each(|&metric| summary.set(metric, peaks.get(metric)));
        add_counts(&mut summary, &tally);
        add_times(&mut summary, &tally, span);
        add_sampled(&mut summary, &samples[samples.partition_point(|sample| sample.at < self.warm_up)..]);
        summary.set(
            Metric::ReplicaStaleKeysMean,
            on_replica.as_ref().map(|totals| totals.key_nanos as f64 / span.0 as f64),
        );
        summary.set(
            Metric::ReplicaStaleBytesMean,
            on_replica.as_ref().map(|totals| totals.byte_nanos as f64 / span.0 as f64),
        );
        summary.set(Metric::SimulatedSeconds, end.as_secs_f64());
        let family = |(index, totals): (usize, _)| {
            let mut figures = stale_figures(totals, span);
            add_family_counts(&mut figures, tally.families.get(index).copied().unwrap_or_default(), growth(index));
            figures.set_count(Metric::StaleBytesPeak, stale_peaks.get(index).map_or(0, |peak: &Bytes| peak.0));
            figures
        };
        Closing {
            summary,
            families: families.iter().enumerate().map(family).collect(),
            samples,
            slow_cycles: tally.slow,
            fast_cycles: tally.fast,
            books: store.books(),
        }
    }
}

fn sum(families: &[StaleTotals]) -> StaleTotals {
    let mut sum = StaleTotals::default();
    families.iter().for_each(|family| sum.add(family));
    sum
}

/// The figures that a family has too.
fn stale_figures(totals: &StaleTotals, span: Nanos) -> Figures {
    let mut figures = Figures::default();
    figures.set(Metric::StaleKeysMean, totals.key_nanos as f64 / span.0 as f64);
    figures.set(Metric::StaleBytesMean, totals.byte_nanos as f64 / span.0 as f64);
    figures.set_count(Metric::StaleKeysEnd, totals.at_end.keys);
    let notified = totals.notified.to_histogram();
    figures.set_count(Metric::ExpiredEvents, notified.len());

    let mut removed = totals.notified.clone();
    removed.add(&totals.silent);
    let mut lags = removed.clone();
    lags.add(&totals.remaining);
    let (removed, lags) = (removed.to_histogram(), lags.to_histogram());
    let millis = |time: Option<Nanos>| time.map(Nanos::as_millis_f64);
    figures.set(Metric::LagP50, millis(lags.quantile(0.5)));
    figures.set(Metric::LagP99, millis(lags.quantile(0.99)));
    figures.set(Metric::LagMax, millis(lags.max()));
    figures.set_flag(
        Metric::LagIsLowerBound,
        [0.5, 0.99].into_iter().any(|quantile| could_rise(&lags, &removed, quantile)),
    );
    figures.set(Metric::EventLagP50, millis(notified.quantile(0.5)));
    figures.set(Metric::EventLagP99, millis(notified.quantile(0.99)));
    figures
}

/// Of keys with no deadline, since the warm-up.
#[derive(Clone, Copy, Add, Sum)]
struct Growth {
    keys: f64,
    bytes: f64,
}

fn add_family_counts(figures: &mut Figures, tally: FamilyTally, growth: Growth) {
    figures.set_count(Metric::EvictedKeys, tally.evicted);
    figures.set_count(Metric::EvictedLive, tally.evicted_live);
    figures.set(Metric::EvictedTtlLeft, tally.evicted_millis_left as f64 / 1e3 / tally.evicted_before_deadline as f64);
    figures.set_count(Metric::ExpiredAtLimit, tally.expired_at_limit);
    figures.set(Metric::FreeMax, tally.longest_free.0.as_micros_f64());
    // A sum of no floats is a negative zero, which would be printed with its sign.
    figures.set(Metric::NoTtlKeysGrowth, growth.keys + 0.0);
    figures.set(Metric::NoTtlBytesGrowth, growth.bytes + 0.0);
}

fn could_rise(lags: &TimeHistogram, removed: &TimeHistogram, quantile: f64) -> bool {
    let Some(so_far) = lags.quantile(quantile) else { return false };
    let at_most = Nanos::from_secs_f64(so_far.as_secs_f64() * (1.0 + NEGLIGIBLE_RISE));
    (removed.count_up_to(at_most) as f64) < quantile * lags.len() as f64
}

fn add_counts(summary: &mut Figures, tally: &Tally) {
    for (metric, count) in [
        (Metric::ExpiredLazy, tally.expired_lazy),
        (Metric::ExpiredActive, tally.expired_active),
        (Metric::ExpiredEarly, tally.expired_early),
        (Metric::StaleReads, tally.stale_reads),
        (Metric::SampledKeys, tally.sampled),
        (Metric::SlowCycles, tally.slow.len()),
        (Metric::FastCycles, tally.fast.len()),
        (Metric::TimeLimitHits, tally.slow_timeouts + tally.fast_timeouts),
        (Metric::PropagatedBytes, tally.propagated.0),
        (Metric::LazyfreeBytesPeak, tally.lazyfree_peak.0),
        (Metric::EvictedStale, tally.evicted_stale),
        (Metric::EvictedLiveWhileStale, tally.evicted_live_while_stale),
        (Metric::WritesRefused, tally.writes_refused),
        (Metric::WritesRefusedWhileStale, tally.writes_refused_while_stale),
    ] {
        summary.set_count(metric, count);
    }
    summary.set(Metric::HitRatio, (tally.found - tally.stale_reads) as f64 / tally.reads as f64);
    summary.set(Metric::TimeLimitHitRate, tally.slow_timeouts as f64 / tally.slow.len() as f64);
}

fn add_times(summary: &mut Figures, tally: &Tally, span: Nanos) {
    for (metric, time) in [
        (Metric::CycleP50, tally.slow.quantile(0.5)),
        (Metric::CycleP99, tally.slow.quantile(0.99)),
        (Metric::FastCycleP99, tally.fast.quantile(0.99)),
        (Metric::CycleMax, tally.slow.max().max(tally.fast.max())),
    ] {
        summary.set(metric, time.map(Nanos::as_micros_f64));
    }
    let share = |time: Nanos| time.min(span).0 as f64 / span.0 as f64;
    summary.set(Metric::TimeAtLimit, tally.time_at_limit.min(span).as_secs_f64());
    summary.set(Metric::CycleCpuShare, share(tally.cycle_time));
    summary.set(Metric::IndexCpuShare, share(tally.index_time));
    summary.set(Metric::BusyShare, share(span.saturating_sub(tally.asleep)));
}

fn add_sampled(summary: &mut Figures, samples: &[Sample]) {
    let mean = |value: fn(&Sample) -> f64| samples.iter().map(value).sum::<f64>() / samples.len() as f64;
    summary.set(Metric::KeysMean, mean(|sample| sample.keys as f64));
    summary.set(Metric::UsedMemoryMean, mean(|sample| sample.used_memory as f64));
    if samples.iter().all(|sample| sample.rss.is_some()) {
        summary.set(Metric::RssMean, mean(|sample| sample.rss.unwrap_or(0) as f64));
    }
    let stale = summary.get(Metric::StaleBytesMean).zip(summary.get(Metric::UsedMemoryMean));
    summary.set(Metric::StaleShare, stale.map(|(stale, used)| if used > 0.0 { (stale / used).min(1.0) } else { 0.0 }));
    summary.set(Metric::IndexBytesMean, mean(|sample| sample.index_bytes as f64));
    summary.set(Metric::ExpiredStalePercMean, mean(|sample| sample.expired_stale_perc.unwrap_or(0.0)));
    summary.set(
        Metric::TrueStalePercMean,
        mean(|sample| 100.0 * sample.stale_keys as f64 / sample.keys_with_deadline.max(1) as f64),
    );
}
