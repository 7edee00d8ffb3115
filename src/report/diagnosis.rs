//! Why stale keys stay, and whether a run's figures can be taken at face value.

use serde::{Deserialize, Serialize};

use super::{Group, Row, human};
use crate::metrics::{Figures, Metric, Sample, Unit};
use crate::units::Nanos;
use crate::workload::{Preload, Workload};

/// Below this share of memory, stale keys are not worth acting on.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 0.01;

/// A run that ended before it reached its steady state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unsettled {
    why: String,
    suggested: Nanos,
}

impl Unsettled {
    /// `samples` are those after the warm-up.
    pub(super) fn find(workload: &Workload, summary: &Figures, samples: &[Sample]) -> Option<Self> {
        if summary.flag(Metric::Overloaded) {
            return None;
        }
        let duration = workload.duration.or(samples.last().map(|sample| sample.at))?;
        let thrice = |time: Nanos| (time.min(Nanos::LONGEST) * 3).rounded_up().min(Nanos::LONGEST);
        let from_empty = workload
            .families
            .iter()
            .filter(|family| family.is_written() && matches!(family.preload, Preload::Fresh(_)));
        let longest = from_empty.filter_map(|family| Some((family.ttl.longest()?, family))).max_by_key(|&(ttl, _)| ttl);
        if let Some((ttl, family)) = longest.filter(|&(ttl, _)| ttl >= duration) {
            let can_be_steady = family.ttl.parts.iter().all(|(_, lifetime)| lifetime.is_relative());
            let hint = if can_be_steady { " (`preload = \"steady\"` starts it settled)" } else { "" };
            let why = format!("it lasts {duration}, but `{}` writes TTLs of up to {ttl}{hint}", family.name);
            return Some(Self { why, suggested: thrice(ttl) });
        }
        // With nothing in the background, climbing without bound is the result.
        let reclaims = [Metric::SlowCycles, Metric::ExpiredActive].iter().any(|&work| summary.get(work) > Some(0.0));
        (reclaims && still_climbs(samples))
            .then(|| Self { why: "stale keys still climb at the end".to_owned(), suggested: thrice(duration) })
    }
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

/// Samples can be closer together than cycles, so a hit counts until the next `tick` of cron.
pub(super) fn stale_share_at_limit(samples: &[Sample], tick: Nanos) -> f64 {
    let mut limited_until = Nanos::ZERO;
    let (mut at_limit, mut all) = (0.0, 0.0);
    for pair in samples.windows(2) {
        let bytes = (pair[0].stale_bytes + pair[1].stale_bytes) as f64;
        all += bytes;
        if pair[1].time_limit_hits > pair[0].time_limit_hits {
            limited_until = pair[1].at + tick;
        }
        if pair[1].at <= limited_until {
            at_limit += bytes;
        }
    }
    if all > 0.0 { at_limit / all } else { 0.0 }
}

/// What the reader must know before believing these runs.
pub(crate) fn warnings(rows: &[Row]) -> Vec<String> {
    let among = |count: usize| match count {
        _ if count == rows.len() => String::new(),
        _ => format!(" ({count} of {} runs)", rows.len()),
    };
    let mut warnings = Vec::new();
    let unsettled: Vec<&Unsettled> = rows.iter().filter_map(|row| row.unsettled.as_ref()).collect();
    if let Some(Unsettled { why, suggested }) = unsettled.iter().max_by_key(|found| found.suggested) {
        let among = among(unsettled.len());
        warnings.push(format!("the run has not settled{among}: {why}. Try --duration {suggested}"));
    }
    let overloaded: Vec<&Row> = rows.iter().filter(|row| row.summary.flag(Metric::Overloaded)).collect();
    if let Some(first) = overloaded.first() {
        warnings.push(format!(
            "the server was overloaded{}: with `{}` it could not keep up with its arrivals, and the figures cover {}",
            among(overloaded.len()),
            first.strategy,
            human(Unit::Seconds, first.summary.get(Metric::SimulatedSeconds).unwrap_or(0.0)),
        ));
    }
    warnings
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
    let cycles = group.mean(Metric::SlowCycles).filter(|&cycles| cycles > 0.0)?;
    let shown = |metric: Metric| human(metric.unit(), group.mean(metric).unwrap_or(0.0));
    let at_limit = group.0.iter().map(|row| row.stale_share_at_limit).sum::<f64>() / group.0.len() as f64;
    let hits = format!("{} hits, with cycles of up to {}", shown(Metric::TimeLimitHits), shown(Metric::CycleMax));
    if at_limit >= 0.5 {
        return Some(format!("is held back by its time limit ({hits})"));
    }
    let sampled = group.mean(Metric::SampledKeys).unwrap_or(0.0);
    let mostly = if stale_share(group) < NEGLIGIBLE_SHARE {
        "keeps up".to_owned()
    } else if sampled == 0.0 {
        return None;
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
