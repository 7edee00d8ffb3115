//! Whether a workload can leave holes in memory, worked out without running it.
//!
//! A hole is left where keys go and none of their size take their place. So some family's memory has to fall.

use super::generate::distinct_names;
use super::schema::{Action, Family, Lifetime, Preload, Rate, Workload};
use crate::units::Nanos;

/// Both are well under what counts as fragmentation, since the estimate is rough.
const LEAST_FALL_BYTES: f64 = 2e6;
const LEAST_FALL_SHARE: f64 = 0.25;

impl Workload {
    /// A snapshot's or a trace's keys are not known ahead, so only a run of those can tell.
    pub(super) fn can_leave_holes(&self) -> bool {
        let (duration, setup) = (self.duration.unwrap_or_default(), self.server());
        let is_displaced = setup.settings.maxmemory.is_some() && self.families.len() > 1;
        let (mut fall, mut rest) = (0.0, 0.0);
        for family in &self.families {
            let (bytes, [most, fewest]) =
                (family.mean_of_key_bytes(setup.model, |bytes| bytes), family.range_of_keys(duration, is_displaced));
            fall += (most - fewest).max(0.0) * bytes;
            rest += fewest * bytes;
        }
        let sets_limit = |action: &Action| matches!(action, Action::Set { setting, .. } if setting == "maxmemory");
        fall >= LEAST_FALL_BYTES.max(LEAST_FALL_SHARE * rest)
            || self.events.iter().any(|event| sets_limit(&event.action))
    }
}

impl Family {
    /// The most keys that it holds, and the fewest after that.
    fn range_of_keys(&self, duration: Nanos, is_displaced: bool) -> [f64; 2] {
        let varies = |rate: &Rate| rate.steps().len() > 1;
        let lowest = |rate: &Rate| match rate.period() {
            Some(_) => rate.steps().iter().map(|step| step.per_second).fold(f64::INFINITY, f64::min),
            None => rate.steps()[rate.steps().len() - 1].per_second,
        };
        let life = self.ttls().map(|ttl| ttl.mean_within(duration)).fold(f64::INFINITY, f64::min);
        let kept = |of: &dyn Fn(&Rate) -> f64| distinct_names(self, self.creating_rates().map(of).sum::<f64>() * life);
        let (preloaded, most, fewest) = (self.preloaded_keys(), kept(&Rate::peak), kept(&lowest));
        let goes_together =
            |part: &(f64, Lifetime)| matches!(part.1, Lifetime::Shared { at, .. } if Nanos::from(at) <= duration);
        if self.ttl.parts.iter().any(goes_together) || varies(&self.deletes) {
            return [preloaded + most, 0.0];
        }
        let lived = |span| self.ttl.mean_within(span);
        let outlasting = match self.preload {
            Preload::Aged(_) => 1.0 - lived(duration) / lived(Nanos::LONGEST),
            _ => self.ttl.parts.iter().map(|&(share, lifetime)| share * share_outlasting(lifetime, duration)).sum(),
        };
        let survivors = preloaded * outlasting;
        let with_survivors = survivors + fewest * self.population.map_or(1.0, |names| 1.0 - survivors / names as f64);
        match self.preload {
            Preload::Steady if !self.creating_rates().any(varies) => [preloaded; 2],
            Preload::Steady => [most, fewest],
            _ if is_displaced || self.deletes.peak() > 0.0 => [preloaded.max(most), fewest],
            _ => [preloaded.max(most), with_survivors],
        }
    }
}

fn share_outlasting(lifetime: Lifetime, span: Nanos) -> f64 {
    let span = span.as_millis_f64();
    match lifetime {
        Lifetime::Endless | Lifetime::Shared { .. } => 1.0,
        Lifetime::Uniform(low, high) => ((high.0 as f64 - span) / (high.0 - low.0).max(1) as f64).clamp(0.0, 1.0),
        Lifetime::Exponential(mean) => libm::exp(-span / mean.0 as f64),
    }
}
