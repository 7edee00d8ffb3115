//! How far a miniature's figures may be from an exact run's.
//!
//! Its errors grow in step with its scale, so a second miniature of half the size is about as far from it as it is from
//! the truth. What chance could hide in that one difference is worked out from the number of keys.

use super::bursts::Burst;
use super::miniatures::Miniatures;
use crate::analysis::scaled::{JUDGED, UNRESOLVED};
use crate::metrics::{Figures, Measurements, Metric, Sample, ScaleLimit};
use crate::units::Bytes;
use crate::workload::{Family, Holding, Rate};

/// How many standard deviations the largest of a few hundred samples lies above their mean.
const PEAK_DEVIATIONS: f64 = 2.5;

/// How many times the distance between the two miniatures is stated. The error is as often above that distance as below.
const TIMES_THE_DISTANCE: f64 = 1.5;
const MOST: f64 = 10.0;
/// One playing of a burst differs from another by up to this much in its p99.
const OF_ONE_BURST: f64 = 0.24;
/// A miniature has few slabs to leave holes in, so the full server may have this many times its holes besides.
const OF_HOLES: f64 = 1.5;

/// A miniature's reads meet a burst's keys a little too early or too late, which moves the hit ratio by about this much.
const OF_HITS: f64 = 0.012;
/// A count of stale fields is rough while they are about this few.
const FEW_FIELDS: f64 = 200.0;
/// Neither empties a figure.
const MOST_BY_FEWNESS: f64 = 0.25;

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
        let (fine, coarse, floor) = (&run.summary, &coarser.summary, floors.get(metric).unwrap_or(0.0));
        // A miniature's peak is too high by some share of itself. Chance moves one of stale bytes more than the scale does.
        let of_peak = |weight: f64| {
            let excess = weight * distance(fine, coarse, metric)? + floor;
            Some((excess / (1.0 - excess).max(0.0)).min(MOST))
        };
        let error = match metric {
            Metric::StaleBytesPeak => of_peak(0.25),
            Metric::UsedMemoryPeak | Metric::RssPeak => of_peak(1.0),
            _ => difference(fine, coarse, metric).map(|found| found + floor),
        };
        errors.set(metric, error);
    }
    run.scale_errors = errors;
    // Each size class wastes a slab or so, in a heap of any size. The second miniature shows how much that was multiplied.
    let waste = |run: &Measurements| Some(run.lasting_rss?.0.saturating_sub(run.samples.last()?.used_memory));
    if let (Some(rss), Some(fine), Some(coarse)) = (run.lasting_rss, waste(run), waste(coarser)) {
        run.lasting_rss = Some(rss - Bytes(coarse.saturating_sub(fine).min(fine)));
    }
    for (family, coarser) in run.families.iter_mut().zip(&coarser.families) {
        if difference(&family.figures, &coarser.figures, Metric::StaleKeysMean) > Some(UNRESOLVED) {
            super::limits::OF_STALE_KEYS
                .iter()
                .chain([&Metric::StaleBytesPeak])
                .for_each(|&metric| family.figures.unset(metric));
            run.scale_limits.push(ScaleLimit::FewStaleKeys { family: family.name.clone() });
        }
    }
}

/// Between the two figures, as a share of the finer.
fn distance(fine: &Figures, coarse: &Figures, metric: Metric) -> Option<f64> {
    let (fine, coarse) = (fine.get(metric)?, coarse.get(metric).unwrap_or(0.0));
    Some(((fine - coarse).abs() / fine.max(f64::MIN_POSITIVE)).min(MOST))
}

/// What is stated for that distance, as a share of the least that the truth may then be.
fn difference(fine: &Figures, coarse: &Figures, metric: Metric) -> Option<f64> {
    let (fine, coarse) = (fine.get(metric)?, coarse.get(metric).unwrap_or(0.0));
    let truth = fine.min(fine - TIMES_THE_DISTANCE * (coarse - fine)).max(f64::MIN_POSITIVE);
    Some((TIMES_THE_DISTANCE * (fine - coarse).abs() / truth).min(MOST))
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
    // Large keys that are rare come whole or not at all, and a peak is where several come together.
    let one_key = scale * holdings.iter().map(|it| it.key_bytes_squared / it.key_bytes).fold(0.0, f64::max);
    let excess = (rounding + PEAK_DEVIATIONS * (memory_noise + one_key)) / figure(Metric::UsedMemoryPeak);
    // A miniature's tick is a long one, and what goes stale in it waits for the next.
    let fastest = |family: &Family| family.creating_rates().map(Rate::peak).sum::<f64>();
    let written: f64 = workload.families.iter().zip(&holdings).map(|(family, it)| fastest(family) * it.key_bytes).sum();
    let one_tick = |metric| (2.0 * half_tick * written / figure(metric)).min(1.0);
    let of_peak = excess + one_tick(Metric::UsedMemoryPeak);
    floors.set(Metric::UsedMemoryPeak, of_peak);
    floors.set(
        Metric::StaleBytesMean,
        2.0 * stale_noise(Metric::StaleBytesMean) / turnovers.sqrt() + 2.0 * waiting / figure(Metric::StaleBytesMean),
    );
    let jumps = (PEAK_DEVIATIONS * scatter_of_stale_bytes(run, lag / span) / figure(Metric::StaleBytesPeak))
        .min(MOST_BY_SCATTER);
    let by_chance = (PEAK_DEVIATIONS * stale_noise(Metric::StaleBytesPeak)).max(jumps);
    floors.set(Metric::StaleBytesPeak, 1.25 * by_chance + one_tick(Metric::StaleBytesPeak));
    if !bursts.is_empty() {
        floors.set(Metric::HitRatio, (OF_HITS / figure(Metric::HitRatio)).min(MOST_BY_FEWNESS));
    }
    floors.set(Metric::StaleFieldsMean, (FEW_FIELDS / figure(Metric::StaleFieldsMean)).min(MOST_BY_FEWNESS));
    // The full server has many more windows, so where they differ, its worst is worse.
    let unevenness = 1.0 - figure(Metric::RequestP99) / figure(Metric::RequestP99Worst);
    floors.set(Metric::RequestP99Worst, if bursts.is_empty() { unevenness / 2.0 } else { OF_ONE_BURST });
    // Where the full server evicts or refuses, a miniature's chance surplus of bytes does too.
    for metric in [Metric::EvictedKeys, Metric::WritesRefused] {
        floors.set(
            metric,
            2.0 * (shrink.run.as_f64() / figure(metric)).sqrt() + 2.0 * memory_noise / figure(Metric::UsedMemoryMean),
        );
    }
    let unseen = OF_HOLES * (1.0 - figure(Metric::UsedMemoryMean) / figure(Metric::RssMean));
    floors.set(Metric::RssMean, unseen / (1.0 + unseen) + memory_noise / figure(Metric::RssMean));
    floors.set(Metric::RssPeak, floors.get(Metric::RssMean).map(|of_mean| of_mean / 2.0 + of_peak));
    // At the limit, chance in the keys' sizes decides how many there are for the cycle to free.
    if figure(Metric::EvictedKeys) + figure(Metric::WritesRefused) > 0.0 {
        floors.set(Metric::CycleCpuShare, 2.0 * memory_noise / figure(Metric::UsedMemoryMean));
    }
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
