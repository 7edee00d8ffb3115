//! How far a miniature's figures may be from an exact run's.
//!
//! Its errors grow in step with its scale, so a second miniature of half the size is about as far from it as it is from
//! the truth. What chance could hide in that one difference is worked out from the number of keys.

use super::bursts::Burst;
use super::miniatures::Miniatures;
use crate::analysis::scaled::{JUDGED, UNRESOLVED};
use crate::metrics::{Figures, Measurements, Metric, Sample, ScaleLimit};
use crate::units::Bytes;
use crate::workload::Holding;

/// How many standard deviations the largest of a few hundred samples lies above their mean.
const PEAK_DEVIATIONS: f64 = 2.5;

/// How many times the distance between the two miniatures is stated. A mean's error is as often above that distance as below.
/// A peak's comes partly of chance, which grows only as the root of the scale.
const OF_MEAN: f64 = 1.5;
const OF_PEAK: f64 = 2.0;
const MOST: f64 = 10.0;
/// One playing of a burst differs from another by up to this much in its p99.
const OF_ONE_BURST: f64 = 0.2;
/// A miniature has few slabs to leave holes in, so the full server may have this many times its holes besides.
const OF_HOLES: f64 = 1.5;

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
        let (floor, found) =
            (floors.get(metric).unwrap_or(0.0), |times| difference(&run.summary, &coarser.summary, metric, times));
        errors.set(
            metric,
            match metric {
                Metric::StaleBytesPeak | Metric::UsedMemoryPeak => {
                    found(OF_PEAK).zip(found(1.0)).map(|(all, once)| all.max(once + floor))
                }
                _ => found(OF_MEAN).map(|found| found + floor),
            },
        );
    }
    run.scale_errors = errors;
    // Each size class wastes a slab or so, in a heap of any size. The second miniature shows how much that was multiplied.
    let waste = |run: &Measurements| Some(run.lasting_rss?.0.saturating_sub(run.samples.last()?.used_memory));
    if let (Some(rss), Some(fine), Some(coarse)) = (run.lasting_rss, waste(run), waste(coarser)) {
        run.lasting_rss = Some(rss - Bytes(coarse.saturating_sub(fine).min(fine)));
    }
    for (family, coarser) in run.families.iter_mut().zip(&coarser.families) {
        if difference(&family.figures, &coarser.figures, Metric::StaleKeysMean, OF_MEAN) > Some(UNRESOLVED) {
            super::limits::OF_STALE_KEYS
                .iter()
                .chain([&Metric::StaleBytesPeak])
                .for_each(|&metric| family.figures.unset(metric));
            run.scale_limits.push(ScaleLimit::FewStaleKeys { family: family.name.clone() });
        }
    }
}

/// So many `times` the distance between the two figures, as a share of the least that the truth may then be.
fn difference(fine: &Figures, coarse: &Figures, metric: Metric, times: f64) -> Option<f64> {
    let (fine, coarse) = (fine.get(metric)?, coarse.get(metric).unwrap_or(0.0));
    let truth = fine.min(fine - times * (coarse - fine)).max(f64::MIN_POSITIVE);
    Some((times * (fine - coarse).abs() / truth).min(MOST))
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
    floors.set(Metric::UsedMemoryPeak, (excess / (1.0 - excess).max(0.0)).min(MOST));
    floors.set(
        Metric::StaleBytesMean,
        2.0 * stale_noise(Metric::StaleBytesMean) / turnovers.sqrt() + waiting / figure(Metric::StaleBytesMean),
    );
    let jumps = (PEAK_DEVIATIONS * scatter_of_stale_bytes(run, lag / span) / figure(Metric::StaleBytesPeak))
        .min(MOST_BY_SCATTER);
    floors.set(Metric::StaleBytesPeak, (PEAK_DEVIATIONS * stale_noise(Metric::StaleBytesPeak)).max(jumps));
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
