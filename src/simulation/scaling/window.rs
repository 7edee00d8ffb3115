//! Plays a burst by itself at full size, from the keys that the miniature holds just before it.

mod clones;

use super::bursts::Burst;
use super::choice::work_at;
use super::enlarge::enlarge;
use super::miniatures::Miniatures;
use crate::error::Result;
use crate::metrics::{Measurements, Metric, Sample};
use crate::model::Cost;
use crate::simulation::pass::Pass;
use crate::units::{Nanos, Scale};
use crate::workload::{Preload, Shrink, Workload};
use clones::Clones;

pub(super) const MOST_WINDOWS: usize = 3;
/// Past these a window is itself made smaller, but only while its latency windows still span several ticks.
pub(in crate::simulation) const MOST_KEYS: u64 = 6_000_000;
const MOST_WORK: f64 = 5e7;
const FEWEST_TICKS: u64 = 5;

pub(super) struct Window {
    pub burst: Burst,
    start: Nanos,
    /// Its times count from `start`.
    pub measured: Measurements,
}

/// Stops at the first that is too large to play.
pub(super) fn play_largest(miniatures: &Miniatures, bursts: &[Burst]) -> Result<Vec<Window>> {
    // The keys that are handed over carry no fields.
    if miniatures.workload.families.iter().any(|family| family.fields.is_some()) {
        return Ok(Vec::new());
    }
    bursts.iter().take(MOST_WINDOWS).map_while(|burst| play(miniatures, burst).transpose()).collect()
}

fn play(miniatures: &Miniatures, burst: &Burst) -> Result<Option<Window>> {
    let (workload, shrink) = (&miniatures.workload, miniatures.shrink);
    let latency_window = workload.clients.latency_window;
    // Before it by more than the miniature's rounding, and where the full run's latency windows begin.
    let before = burst.at.saturating_sub(shrink.keys.full_time(Nanos::from_millis(1)));
    let start = latency_window * (before.0 / latency_window.0);
    let part = part_from(workload, start, burst);
    let held = miniatures.load(shrink)?.keys_at(shrink.run.small_time(start))?;
    let fits = |&scale: &Scale| {
        held.keys.len() as u64 * shrink.keys.factor() / scale.factor() <= MOST_KEYS
            && work_at(&part, scale) <= MOST_WORK
    };
    let scales = (0..=shrink.keys.factor().ilog2()).map(|bits| Scale::new(1 << bits));
    let resolves =
        |scale: &Scale| scale.is_exact() || scale.small_time(latency_window) >= workload.tick() * FEWEST_TICKS;
    let Some(scale) = scales.take_while(resolves).find(fits) else { return Ok(None) };

    let mut played = part.miniature(Shrink::evenly(scale));
    played.clients.latency_window = scale.small_time(latency_window);
    let run = miniatures.run_of(&played);
    let source = Clones::new(held, &played, shrink.keys, start, run.seed)?;
    let mut measured = Pass::load_from(Box::new(source), &[run], miniatures.cutoff)?.play(&mut |_| {})?.remove(0);
    enlarge(&mut measured, &part, Shrink::evenly(scale));
    Ok(Some(Window { burst: burst.clone(), start, measured }))
}

/// The workload from `start` until the burst has drained, with no keys of its own.
fn part_from(workload: &Workload, start: Nanos, burst: &Burst) -> Workload {
    /// The cycle has a quarter of the time, and does more than free.
    const DRAIN_FACTOR: f64 = 8.0;
    const MOST_SAMPLES: u64 = 10_000;
    let drain = Nanos::from_secs_f64(burst.keys * workload.server().costs[Cost::FreeKey].as_secs_f64() * DRAIN_FACTOR);
    let end = burst.at + burst.lasts + drain + workload.clients.latency_window * 2;
    let duration = end.min(workload.duration.unwrap_or(end)) - start;
    let mut part = workload.starting_at(start);
    part.duration = Some(duration);
    part.warm_up = workload.warm_up.saturating_sub(start);
    part.sample_every = Some((duration / MOST_SAMPLES).max(Nanos::from_millis(100)).rounded_up());
    (part.input.snapshot, part.rss) = (None, false);
    part.families.iter_mut().for_each(|family| family.preload = Preload::Fresh(0));
    part
}

impl Window {
    /// Puts what the window saw into a miniature's enlarged measurements.
    pub(super) fn correct(&self, miniatures: &Miniatures, run: &mut Measurements) {
        let (workload, shrink) = (&miniatures.workload, miniatures.shrink);
        let (seen, times) = (&self.measured.summary, self.burst.times as f64);
        let slow_cycles = seen.get(Metric::SlowCycles).zip(run.summary.get(Metric::SlowCycles));
        for (metric, factor) in [
            (Metric::CycleMax, 1.0),
            (Metric::RequestMax, 1.0),
            (Metric::RequestP99Worst, 1.0),
            (Metric::LazyfreeBytesPeak, 1.0),
            (Metric::Overloaded, 1.0),
            (Metric::TimeLimitHits, times),
            (Metric::TimeAtLimit, times),
            (Metric::ExpiredAtLimit, times),
            (Metric::TimeLimitHitRate, slow_cycles.map_or(0.0, |(own, all)| times * own / all)),
        ] {
            let figures = [run.summary.get(metric), seen.get(metric).map(|value| value * factor)];
            run.summary.set(metric, figures.into_iter().flatten().reduce(f64::max));
        }
        for (family, seen) in run.families.iter_mut().zip(&self.measured.families) {
            let figures = [
                family.figures.get(Metric::ExpiredAtLimit),
                seen.figures.get(Metric::ExpiredAtLimit).map(|it| it * times),
            ];
            family.figures.set(Metric::ExpiredAtLimit, figures.into_iter().flatten().reduce(f64::max));
        }
        self.correct_series(shrink.keys.full_time(workload.tick() * 2), &mut run.samples);
        // The miniature's own peaks stand: a burst holds as much there, if for too long.
        let measured = &run.samples[run.samples.partition_point(|sample| sample.at < workload.warm_up)..];
        let (stale, memory) =
            (measured.iter().map(|it| it.stale_bytes).max(), measured.iter().map(|it| it.used_memory).max());
        for (metric, sampled) in
            [(Metric::StaleBytesPeak, stale), (Metric::UsedMemoryPeak, memory), (Metric::MaxmemoryNeeded, memory)]
        {
            run.summary.set(metric, run.summary.get(metric).map(|peak| peak.max(sampled.unwrap_or(0) as f64)));
        }
    }

    /// Whether the interval that ends at `sample` overlaps the window.
    pub(super) fn overlaps(&self, previous: &Sample, sample: &Sample) -> bool {
        sample.at > self.burst.at && previous.at < self.end()
    }

    fn end(&self) -> Nanos {
        self.start + self.measured.samples.last().map_or(Nanos::ZERO, |last| last.at)
    }

    /// The miniature may take up to `lateness` longer over the burst than the window does.
    fn correct_series(&self, lateness: Nanos, samples: &mut [Sample]) {
        let own = &self.measured.samples;
        let up_to = |at: Nanos| own.partition_point(|sample| self.start + sample.at <= at);
        let first = samples.partition_point(|sample| sample.at <= self.burst.at).max(1);
        let last = samples.partition_point(|sample| sample.at < self.end() + lateness).min(samples.len() - 1);
        let (hits_before, small_hits_after) = (samples[first - 1].time_limit_hits, samples[last].time_limit_hits);
        for index in first..=last {
            let seen = &own[up_to(samples[index - 1].at)..up_to(samples[index].at)];
            let (latest, sample) = (own[up_to(samples[index].at) - 1], &mut samples[index]);
            if !seen.is_empty() {
                sample.max_cycle_ms = seen.iter().filter_map(|sample| sample.max_cycle_ms).reduce(f64::max);
                sample.request_p99_us = seen.iter().filter_map(|sample| sample.request_p99_us).reduce(f64::max);
            }
            sample.time_limit_hits = hits_before + latest.time_limit_hits;
            if sample.at < self.end() + lateness {
                for keys in [&mut sample.keys, &mut sample.keys_with_deadline] {
                    *keys = keys.saturating_sub(sample.stale_keys) + latest.stale_keys;
                }
                sample.used_memory = sample.used_memory.saturating_sub(sample.stale_bytes) + latest.stale_bytes;
                (sample.stale_keys, sample.stale_bytes) = (latest.stale_keys, latest.stale_bytes);
                sample.stale_bytes_peak = sample.stale_bytes_peak.max(Some(sample.stale_bytes));
                sample.used_memory_peak = sample.used_memory_peak.max(Some(sample.used_memory));
            }
        }
        let hits_after = samples[last].time_limit_hits;
        for sample in &mut samples[last + 1..] {
            sample.time_limit_hits = sample.time_limit_hits - small_hits_after + hits_after;
        }
    }
}
