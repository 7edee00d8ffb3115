//! Has a run reached its steady state, and if not, when would it?

use crate::metrics::{Figures, Measurements, Metric, Sample, TooShort, Unsettled};
use crate::units::Nanos;
use crate::workload::{Preload, Workload};

/// A look ahead is judged in blocks of this many samples, each a whole number of periods long.
pub(crate) const BLOCK_SAMPLES: usize = 24;

/// Differences in stale keys of less than this share of memory change no answer.
const NEGLIGIBLE_SHARE: f64 = 0.002;

type Signal = fn(&Sample) -> u64;

impl Unsettled {
    /// `samples` are those after the warm-up.
    pub(super) fn find(workload: &Workload, run: &Measurements, samples: &[Sample]) -> Option<Self> {
        if run.summary.flag(Metric::Overloaded) || workload.has_found_warm_up() {
            return None;
        }
        let duration = workload.duration.or(samples.last().map(|sample| sample.at))?;
        match run.outlook.as_deref().and_then(|outlook| Some((outlook, settling_time(outlook)?))) {
            Some((outlook, settles_at)) => Self::by_outlook(workload, duration, outlook, settles_at),
            None => Self::by_signs(workload, duration, &run.summary, samples),
        }
    }

    /// A run is too short if it ends while less is stale or stored than will be, or before memory has filled.
    fn by_outlook(workload: &Workload, duration: Nanos, outlook: &Measurements, settles_at: Nanos) -> Option<Self> {
        const MANY_PERIODS: u64 = 20;
        const SHORTFALL: f64 = 0.85;
        let period = workload.period().unwrap_or_default();
        if duration >= settles_at + (settles_at / 2).max(period) {
            return None;
        }
        let settled = |metric| outlook.summary.get(metric).unwrap_or(0.0);
        let late = |value| mean_between(&outlook.samples, (workload.warm_up + duration) / 2, duration, value);
        let (stale, memory) = (settled(Metric::StaleBytesMean), settled(Metric::UsedMemoryMean));
        let (middle, end) = (outlook.samples[outlook.samples.len() / 2].at, outlook.samples.last()?.at);
        let with_deadline: Signal = |sample| sample.keys_with_deadline;
        let evicted_by_end = mean_between(&outlook.samples, duration, duration, |sample| sample.evicted_keys);
        let is_short = late(|sample| sample.stale_bytes) < SHORTFALL * stale - NEGLIGIBLE_SHARE * memory
            || late(with_deadline) < SHORTFALL * mean_between(&outlook.samples, middle, end, with_deadline)
            || settled(Metric::EvictedKeys) > 0.0 && evicted_by_end == 0.0;
        if !is_short {
            return None;
        }
        // A part of one period among very many biases nothing.
        let whole = |time: Nanos| match workload.period().filter(|period| time.0 / period.0 < MANY_PERIODS) {
            Some(period) => period * time.0.div_ceil(period.0),
            None => time.rounded_up(),
        };
        let warm_up = whole(settles_at).max(workload.warm_up);
        let suggested = whole((settles_at * 4).max(warm_up + (warm_up / 2).max(period))).min(Nanos::LONGEST);
        Some(Self {
            why: TooShort::LookedAhead { lasts: duration, settles_at, period: workload.period() },
            suggested,
            warm_up: Some(warm_up).filter(|&time| time > workload.warm_up),
            settled: Some(outlook.summary.clone()),
            families: outlook.families.iter().map(|it| (it.name.clone(), it.figures.clone())).collect(),
        })
    }

    /// Where no miniature could look ahead, as for a trace.
    fn by_signs(workload: &Workload, duration: Nanos, summary: &Figures, samples: &[Sample]) -> Option<Self> {
        let thrice = |time: Nanos| (time.min(Nanos::LONGEST) * 3).rounded_up().min(Nanos::LONGEST);
        let unsettled =
            |why, time| Self { why, suggested: thrice(time), warm_up: None, settled: None, families: Vec::new() };
        // Keys that are evicted do not wait for their TTL.
        let evicts = summary.get(Metric::EvictedKeys) > Some(0.0);
        let from_empty =
            workload.families.iter().filter(|it| !evicts && it.is_written() && matches!(it.preload, Preload::Fresh(_)));
        let ttls =
            from_empty.flat_map(|family| family.ttls().filter_map(move |ttl| Some((ttl.longest()?, ttl, family))));
        if let Some((longest, ttl, family)) = ttls.max_by_key(|&(longest, ..)| longest).filter(|it| it.0 >= duration) {
            let can_start_steady = ttl.parts.iter().all(|(_, lifetime)| lifetime.is_relative());
            let why =
                TooShort::LongTtl { lasts: duration, family: family.name.clone(), ttl: longest, can_start_steady };
            return Some(unsettled(why, longest));
        }
        // With nothing in the background, climbing without bound is the result.
        let reclaims = [Metric::SlowCycles, Metric::ExpiredActive].iter().any(|&work| summary.get(work) > Some(0.0));
        (reclaims && still_climbs(samples)).then(|| unsettled(TooShort::StillClimbs, duration))
    }
}

/// When the means of blocks come close to those of the last half, and stay so. `None` if that half still drifts.
pub(crate) fn settling_time(outlook: &Measurements) -> Option<Nanos> {
    const TOLERANCE: f64 = 0.05;
    let samples = &outlook.samples;
    let last = samples.last()?;
    let fields = samples.iter().filter_map(|sample| sample.fields).max().unwrap_or(0);
    let signals: [(Signal, u64); 3] = [
        (|sample| sample.stale_bytes, last.used_memory),
        (|sample| sample.keys_with_deadline, last.keys),
        (|sample| sample.stale_fields.unwrap_or(0), fields),
    ];
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let mut first_settled = 0;
    for (value, whole) in signals {
        let values: Vec<f64> = samples.iter().map(|sample| value(sample) as f64).collect();
        let blocks: Vec<f64> = values.chunks_exact(BLOCK_SAMPLES).map(mean).collect();
        let late = &blocks[blocks.len() / 2..];
        let (level, (earlier, later)) = (mean(late), late.split_at(late.len() / 2));
        // By second differences, which a steady drift does not raise.
        let bends: Vec<f64> = late.windows(3).map(|three| (three[0] - 2.0 * three[1] + three[2]).abs()).collect();
        let noise = if bends.is_empty() { 0.0 } else { mean(&bends) / 2.0 };
        let slack = TOLERANCE * level + NEGLIGIBLE_SHARE * whole as f64 / 2.0;
        if (mean(earlier) - mean(later)).abs() > slack + noise {
            return None;
        }
        // A level that matters must be reached in its own right, however small a part of the whole it is.
        let slack = if level > NEGLIGIBLE_SHARE * whole as f64 { TOLERANCE * level } else { slack };
        let is_off = |block: &f64| (block - level).abs() > slack + 4.0 * noise;
        let by_blocks = blocks[..blocks.len() / 2].iter().rposition(is_off).map_or(0, |off| off + 1) * BLOCK_SAMPLES;
        // A climb that is over early in the first block hardly shows in its mean.
        let lowest_late = values[values.len() / 2..].iter().copied().fold(level, f64::min);
        let by_samples = values.iter().position(|&value| value >= lowest_late - slack)?;
        // Noise hides the end of a slow climb, which is over only once a whole block has reached the level.
        let reached = blocks.iter().position(|&block| block >= level - slack).filter(|&index| index > 0);
        let by_climb = reached.map_or(0, |index| ((index + 1) * BLOCK_SAMPLES).min(samples.len() / 2));
        first_settled = first_settled.max(by_blocks).max(by_samples).max(by_climb);
    }
    Some(samples[first_settled].at)
}

/// Of the straight lines between samples, which may be much further apart than `from` and `to`.
fn mean_between(samples: &[Sample], from: Nanos, to: Nanos, value: Signal) -> f64 {
    const POINTS: u64 = 500;
    let value_at = |at: Nanos| {
        let after = samples.partition_point(|sample| sample.at <= at).min(samples.len() - 1);
        let (low, high) = (&samples[after - 1], &samples[after]);
        let share = ((at - low.at).as_secs_f64() / (high.at - low.at).as_secs_f64()).min(1.0);
        value(low) as f64 * (1.0 - share) + value(high) as f64 * share
    };
    (0..POINTS).map(|point| value_at(from + (to - from) / POINTS * point)).sum::<f64>() / POINTS as f64
}

/// Whether each of the last two quarters holds clearly more than the one before, and the end has not fallen back.
fn still_climbs(samples: &[Sample]) -> bool {
    let quarter = samples.len() / 4;
    if quarter < 2 {
        return false;
    }
    let mean = |part: &[Sample]| part.iter().map(|sample| sample.stale_keys as f64).sum::<f64>() / part.len() as f64;
    let means: Vec<f64> = samples.rchunks_exact(quarter).take(3).map(mean).collect();
    let rises = |pair: &[f64]| pair[0] > pair[1] * 1.05 + 3.0 * pair[1].sqrt() + 10.0;
    means.windows(2).all(rises) && mean(&samples[samples.len() - quarter.div_ceil(4)..]) > means[1]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(stale_keys: impl Fn(u64) -> u64) -> Vec<Sample> {
        (0..100).map(|index| Sample { stale_keys: stale_keys(index), ..Sample::default() }).collect()
    }

    #[test]
    fn a_ramp_still_climbs_but_a_plateau_or_a_drained_storm_does_not() {
        assert!(still_climbs(&series(|index| index * 100)));
        assert!(!still_climbs(&series(|index| index.min(30) * 100)));
        assert!(!still_climbs(&series(|index| if (70..90).contains(&index) { 1_000_000 } else { 0 })));
    }
}
