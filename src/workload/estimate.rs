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

    /// About the most hash fields that the families have stored at once. `removed_per_second` is the most that the
    /// server can expire, and `None` if nothing removes stale fields.
    pub(crate) fn peak_fields(&self, removed_per_second: Option<f64>) -> f64 {
        let duration = self.duration.unwrap_or_default();
        self.families.iter().map(|family| family.peak_fields(duration, removed_per_second)).sum()
    }
}

impl Family {
    pub(crate) fn preloaded_keys(&self) -> f64 {
        match self.preload {
            Preload::Fresh(keys) | Preload::Aged(keys) => keys as f64,
            Preload::Steady => steady_keys(self),
        }
    }

    pub(crate) fn preloaded_fields(&self) -> f64 {
        self.fields.as_ref().map_or(0.0, |fields| match self.preload {
            Preload::Fresh(hashes) | Preload::Aged(hashes) => hashes as f64 * fields.mean_count(),
            Preload::Steady => self.field_writes.settled() * fields.ttl.mean_within(Nanos::LONGEST),
        })
    }

    fn peak_fields(&self, duration: Nanos, removed_per_second: Option<f64>) -> f64 {
        let Some(fields) = &self.fields else { return 0.0 };
        let (rate, written) = (self.field_writes.peak(), self.field_writes.total(duration));
        let kept =
            |most: f64| 1.5 * rate * fields.ttl.mean_within(duration) + (rate - most).max(0.0) * duration.as_secs_f64();
        self.preloaded_fields() + removed_per_second.map_or(written, |most| written.min(kept(most)))
    }

    fn peak_keys(&self, duration: Nanos, stored_per_live: Option<f64>) -> f64 {
        let peak_rate: f64 = self.creating_rates().map(Rate::peak).sum();
        let written: f64 = self.creating_rates().map(|rate| rate.total(duration)).sum();
        let preloaded = self.preloaded_keys();
        let live = peak_rate * self.ttls().map(|ttl| ttl.mean_within(duration)).fold(f64::INFINITY, f64::min);
        let kept = stored_per_live.map_or(written, |factor| written.min(live * factor));
        preloaded
            + distinct_names(self, kept).min(self.population.map_or(f64::INFINITY, |names| names as f64 - preloaded))
    }
}
