//! How many keys a workload stores, worked out without running it.

use super::generate::{distinct_names, steady_keys};
use super::schema::{Family, Preload, Rate, Workload};
use crate::units::Nanos;

impl Workload {
    pub(crate) fn preloaded_keys(&self) -> f64 {
        self.families.iter().map(Family::preloaded_keys).sum()
    }

    /// About the most keys that the families have stored at once. `stored_per_live` is `None` if nothing removes stale keys.
    pub(crate) fn peak_keys(&self, stored_per_live: Option<f64>) -> f64 {
        self.families.iter().map(|family| family.peak_keys(self.duration.unwrap_or_default(), stored_per_live)).sum()
    }
}

impl Family {
    pub(crate) fn preloaded_keys(&self) -> f64 {
        match self.preload {
            Preload::Fresh(keys) | Preload::Aged(keys) => keys as f64,
            Preload::Steady => steady_keys(self),
        }
    }

    fn peak_keys(&self, duration: Nanos, stored_per_live: Option<f64>) -> f64 {
        let peak_rate: f64 = self.creating_rates().map(Rate::peak).sum();
        let written: f64 = self.creating_rates().map(|rate| rate.total(duration)).sum();
        let preloaded = self.preloaded_keys();
        let live = peak_rate * self.ttl.mean_within(duration);
        let kept = stored_per_live.map_or(written, |factor| written.min(live * factor));
        preloaded
            + distinct_names(self, kept).min(self.population.map_or(f64::INFINITY, |names| names as f64 - preloaded))
    }
}
