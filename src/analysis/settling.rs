//! Has a run reached its steady state?

use serde::{Deserialize, Serialize};

use crate::metrics::{Doubt, Figures, Metric, Sample};
use crate::units::Nanos;
use crate::workload::{Preload, Workload};

/// A run that ended before it reached its steady state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unsettled {
    pub why: String,
    pub suggested: Nanos,
}

impl Unsettled {
    pub(super) fn doubt(&self) -> Doubt {
        Doubt::new(format!("the run has not settled: {}", self.why), format!("try `--duration {}`", self.suggested))
    }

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
