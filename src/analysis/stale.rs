//! Why stale keys stay.

use super::Group;
use crate::metrics::{Figures, Metric, Unit, human};

/// Below this share of memory, stale keys are not worth acting on.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 0.01;
/// Below this share of memory, no setting has much to win, unless the server is large.
pub(super) const WORTH_TUNING: f64 = 0.05;

/// Whether so many bytes of stale keys, out of so much memory, are a cause.
pub(super) fn is_worth_freeing(stale: f64, memory: f64) -> bool {
    const FEW_BYTES: f64 = 65_536.0;
    const MANY_BYTES: f64 = 100.0 * 1_048_576.0;
    stale >= (memory * WORTH_TUNING).max(FEW_BYTES) || stale >= (memory * NEGLIGIBLE_SHARE).max(MANY_BYTES)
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
    if group.mean_of(|row| row.stale_share_in_pause) >= 0.5 {
        return Some("cannot run while clients are paused".to_owned());
    }
    let hits = format!("{} hits, with cycles of up to {}", shown(Metric::TimeLimitHits), shown(Metric::CycleMax));
    if group.mean_of(|row| row.stale_share_at_limit) >= 0.5 {
        return Some(format!("is held back by its time limit ({hits})"));
    }
    let sampled = group.mean(Metric::SampledKeys).unwrap_or(0.0);
    let mostly = if stale_share(group) < NEGLIGIBLE_SHARE {
        (!group.has_doubts()).then(|| "keeps up".to_owned())?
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
