//! Why stale keys stay.

use super::{Group, Row};
use crate::metrics::{Figures, Metric, Sample, Unit, human};
use crate::units::Nanos;

/// Below this share of memory, stale keys are not worth acting on.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 0.01;

/// The share of stale memory, over time, that was held between the pairs of samples that `counts`.
pub(super) fn stale_share_where(samples: &[Sample], mut counts: impl FnMut(&[Sample]) -> bool) -> f64 {
    let bytes = |pair: &[Sample]| (pair[0].stale_bytes + pair[1].stale_bytes) as f64;
    let all: f64 = samples.windows(2).map(bytes).sum();
    if all > 0.0 { samples.windows(2).filter(|pair| counts(pair)).map(bytes).sum::<f64>() / all } else { 0.0 }
}

/// Samples can be closer together than cycles, so a hit counts until the next `tick` of cron.
pub(super) fn stale_share_at_limit(samples: &[Sample], tick: Nanos) -> f64 {
    let mut limited_until = Nanos::ZERO;
    stale_share_where(samples, |pair| {
        if pair[1].time_limit_hits > pair[0].time_limit_hits {
            limited_until = pair[1].at + tick;
        }
        pair[1].at <= limited_until
    })
}

/// The share of the server's memory that stale keys hold.
pub(crate) fn stale_share(group: Group) -> f64 {
    let share = group.mean(Metric::StaleBytesMean).zip(group.mean(Metric::UsedMemoryMean));
    share.filter(|&(_, used)| used > 0.0).map_or(0.0, |(stale, used)| (stale / used).min(1.0))
}

/// The family with the most stale bytes, and its share of them.
pub(crate) fn largest_holder(group: Group<'_>) -> Option<(&str, f64)> {
    let stale = |figures: &Figures| figures.get(Metric::StaleBytesMean).unwrap_or(0.0);
    let largest = group.first().families.iter().max_by(|a, b| stale(&a.figures).total_cmp(&stale(&b.figures)))?;
    let share = stale(&group.means(Some(&largest.name))) / group.mean(Metric::StaleBytesMean)?;
    (share > 0.0).then_some((&largest.name, share.min(1.0)))
}

/// Which family holds the stale bytes, and what keeps the cycle from freeing them.
pub(crate) fn diagnose(group: Group) -> Option<String> {
    let (family, share) = largest_holder(group)?;
    let holder = format!("`{family}` holds {:.0}% of the stale bytes", share * 100.0);
    Some(match cycle_state(group) {
        Some(state) => format!("{holder}, and the cycle {state}."),
        None => format!("{holder}."),
    })
}

fn cycle_state(group: Group) -> Option<String> {
    /// Half of what one loop wants at the lowest effort.
    const FEW_KEYS_A_CYCLE: f64 = 10.0;
    const MOSTLY_STALE: f64 = 0.75;
    let cycles = group.mean(Metric::SlowCycles).filter(|&cycles| cycles > 0.0)?;
    let shown = |metric: Metric| human(metric.unit(), group.mean(metric).unwrap_or(0.0));
    let mean = |share: fn(&Row) -> f64| group.0.iter().map(share).sum::<f64>() / group.0.len() as f64;
    if mean(|row| row.stale_share_in_pause) >= 0.5 {
        return Some("cannot run while clients are paused".to_owned());
    }
    let hits = format!("{} hits, with cycles of up to {}", shown(Metric::TimeLimitHits), shown(Metric::CycleMax));
    if mean(|row| row.stale_share_at_limit) >= 0.5 {
        return Some(format!("is held back by its time limit ({hits})"));
    }
    let sampled = group.mean(Metric::SampledKeys).unwrap_or(0.0);
    let mostly = if stale_share(group) < NEGLIGIBLE_SHARE {
        "keeps up".to_owned()
    } else if sampled == 0.0 {
        return None;
    } else if group.mean(Metric::ExpiredActive) > Some(sampled * MOSTLY_STALE) {
        "frees most of what it samples, so keys wait mainly for its next tick".to_owned()
    } else if sampled / cycles < FEW_KEYS_A_CYCLE {
        format!("mostly finds nothing to sample ({} keys a cycle)", human(Unit::MeanCount, sampled / cycles))
    } else {
        let stale = shown(Metric::TrueStalePercMean);
        format!("stops early because its samples look clean, though {stale} of keys with a TTL are stale")
    };
    Some(if group.has(Metric::TimeLimitHits) {
        format!("{mostly}; at times it also meets its time limit ({hits})")
    } else {
        mostly
    })
}
