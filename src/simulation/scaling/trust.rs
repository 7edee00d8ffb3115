//! How far a miniature's figures may be from an exact run's.
//!
//! Its errors grow in step with its scale, so a second miniature of half the size is about as far from it as it is from
//! the truth. What chance could hide in that one difference is worked out from the number of keys.

use super::bursts::Burst;
use super::miniatures::Miniatures;
use crate::analysis::scaled::{JUDGED, UNRESOLVED};
use crate::metrics::{Figures, Measurements, Metric, Sample, ScaleLimit};
use crate::workload::Holding;

/// How many standard deviations the largest of a few hundred samples lies above their mean.
const PEAK_DEVIATIONS: f64 = 2.5;

/// Scatter may be the server's own, so it earns a warning, but never empties a figure.
const MOST_BY_SCATTER: f64 = 0.3;

/// Sets the run's `scale_errors`, and drops a family's figures where they say more of the scale than of the server.
pub(super) fn estimate_errors(
    miniatures: &Miniatures,
    bursts: &[Burst],
    coarser: &Measurements,
    run: &mut Measurements,
) {
    let floors = least_errors(miniatures, bursts, run);
    let mut errors = Figures::default();
    for &(metric, _) in JUDGED {
        let found = difference(&run.summary, &coarser.summary, metric);
        errors.set(metric, found.map(|found| found.max(floors.get(metric).unwrap_or(0.0))));
    }
    run.scale_errors = errors;
    for (family, coarser) in run.families.iter_mut().zip(&coarser.families) {
        if difference(&family.figures, &coarser.figures, Metric::StaleKeysMean) > Some(UNRESOLVED) {
            super::limits::OF_STALE_KEYS.iter().for_each(|&metric| family.figures.unset(metric));
            run.scale_limits.push(ScaleLimit::FewStaleKeys { family: family.name.clone() });
        }
    }
}

/// As a share of where the two figures point to at scale 1.
fn difference(fine: &Figures, coarse: &Figures, metric: Metric) -> Option<f64> {
    const MOST: f64 = 10.0;
    let (fine, coarse) = (fine.get(metric)?, coarse.get(metric).unwrap_or(0.0));
    let truth = fine.min(2.0 * fine - coarse).max(f64::MIN_POSITIVE);
    Some(((fine - coarse).abs() / truth).min(MOST))
}

/// The errors that come of few keys, and of storms that wait for a tick.
fn least_errors(miniatures: &Miniatures, bursts: &[Burst], run: &Measurements) -> Figures {
    let (workload, shrink, figures) = (&miniatures.workload, miniatures.shrink, &run.summary);
    let (scale, holdings) = (shrink.keys.as_f64(), workload.holdings());
    let sum = |term: &dyn Fn(&Holding) -> f64| holdings.iter().map(term).sum::<f64>();
    let figure = |metric| figures.get(metric).unwrap_or(0.0);
    let span = figure(Metric::SimulatedSeconds) - workload.warm_up.as_secs_f64();

    let small = workload.miniature(shrink).holdings();
    let rounding: f64 =
        holdings.iter().zip(small).map(|(full, small)| (small.bytes() * scale - full.bytes()).abs()).sum();
    let rounding = miniatures.dump.as_ref().map_or(rounding, |dump| dump.missed_bytes);
    let memory_noise = (scale * sum(&|it| it.keys * it.key_bytes_squared)).sqrt();
    // The size of the key that a stale byte belongs to.
    let stale_size = (sum(&|it| it.stale_keys() * it.key_bytes_squared) / sum(&|it| it.stale_keys() * it.key_bytes))
        .max(figure(Metric::StaleBytesMean) / figure(Metric::StaleKeysMean));
    let stale_noise = |metric| (scale * stale_size / figure(metric)).sqrt();
    let lag =
        figure(Metric::StaleKeysMean) / (figure(Metric::ExpiredActive) + figure(Metric::ExpiredLazy)).max(1.0) * span;
    let turnovers = (span * scale / shrink.run.as_f64() / (2.0 * lag)).max(1.0);
    let half_tick = shrink.keys.full_time(workload.tick()).as_secs_f64() / 2.0;
    let waiting: f64 = bursts.iter().map(|burst| burst.bytes * burst.times as f64 * half_tick / span).sum();

    let mut floors = Figures::default();
    floors.set(Metric::UsedMemoryMean, (rounding + memory_noise) / figure(Metric::UsedMemoryMean));
    floors.set(Metric::UsedMemoryPeak, (rounding + PEAK_DEVIATIONS * memory_noise) / figure(Metric::UsedMemoryPeak));
    floors.set(
        Metric::StaleBytesMean,
        2.0 * stale_noise(Metric::StaleBytesMean) / turnovers.sqrt() + waiting / figure(Metric::StaleBytesMean),
    );
    let jumps = (PEAK_DEVIATIONS * scatter_of_stale_bytes(run, lag / span) / figure(Metric::StaleBytesPeak))
        .min(MOST_BY_SCATTER);
    floors.set(Metric::StaleBytesPeak, (PEAK_DEVIATIONS * stale_noise(Metric::StaleBytesPeak)).max(jumps));
    if bursts.is_empty() {
        // The full server has many more windows, so where they differ, its worst is worse.
        let unevenness = 1.0 - figure(Metric::RequestP99) / figure(Metric::RequestP99Worst);
        floors.set(Metric::RequestP99Worst, (unevenness / 2.0).min(MOST_BY_SCATTER));
    }
    floors.set(Metric::EvictedKeys, 2.0 * (shrink.run.as_f64() / figure(Metric::EvictedKeys)).sqrt());
    floors
}

/// The standard deviation of stale bytes, over steps in which they turn over: that `share` of the run. It is taken
/// from the median bend, which no trend or storm moves.
fn scatter_of_stale_bytes(run: &Measurements, share: f64) -> f64 {
    /// The median of |a - 2b + c|, for three independent standard normal values.
    const MEDIAN_BEND: f64 = 1.652;
    let measured = &run.samples[run.samples.partition_point(|sample| sample.at < run.warm_up)..];
    let step = ((measured.len() as f64 * (2.0 * share).min(0.25)) as usize).max(1);
    let bend = |it: &[Sample]| (it[0].stale_bytes + it[2 * step].stale_bytes).abs_diff(2 * it[step].stale_bytes);
    let mut bends: Vec<u64> = measured.windows(2 * step + 1).map(bend).collect();
    bends.sort_unstable();
    bends.get(bends.len() / 2).map_or(0.0, |&bend| bend as f64 / MEDIAN_BEND)
}
