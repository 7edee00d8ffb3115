//! How many keys a workload stores and how fast they go stale, worked out without running it.

use std::collections::BTreeMap;

use super::generate::{Crowding, SteadyState, crowding, distinct_names};
use super::schema::{Family, Preload, Rate, ServerSetup, Ttl, Workload};
use crate::units::{Db, Nanos};

/// A family's keys, once its traffic has run for long or else to the end.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Holding {
    pub keys: f64,
    /// In a second.
    pub expiries: f64,
    /// One key's own allocations: their mean, and the mean of their squares.
    pub key_bytes: f64,
    pub key_bytes_squared: f64,
    /// How long its stale keys can wait: about one pass of the real cycle over its database.
    pub pass: Nanos,
    /// How long its keys stay, be it their TTL or eviction that ends that. `None` if nothing does.
    pub stay: Option<Nanos>,
}

impl Holding {
    pub(crate) fn bytes(&self) -> f64 {
        self.keys * self.key_bytes
    }

    /// Its stale keys wait half a pass on average.
    pub(crate) fn stale_keys(&self) -> f64 {
        self.expiries * self.pass.as_secs_f64() / 2.0
    }
}

impl Workload {
    /// Whether any client sends a request, from a trace or from a family's rates.
    pub(crate) fn has_traffic(&self) -> bool {
        self.input.trace.is_some() || self.has_generated_traffic()
    }

    pub(crate) fn has_generated_traffic(&self) -> bool {
        self.families.iter().flat_map(Family::rates).any(|rate| rate.peak() > 0.0)
    }

    pub(crate) fn preloaded_keys(&self) -> f64 {
        let crowding = crowding(self, Family::is_steady);
        self.families.iter().map(|family| family.keys_at_start(crowding)).sum()
    }

    /// About the most keys that the families have stored at once. `stored_per_live` is `None` if nothing removes stale keys.
    pub(crate) fn peak_keys(&self, stored_per_live: Option<f64>) -> f64 {
        let (duration, crowding) = (self.duration.unwrap_or_default(), crowding(self, Family::is_steady));
        self.families.iter().map(|family| family.peak_keys(duration, stored_per_live, crowding)).sum()
    }

    /// About the most hash fields that the families have stored at once. `removed_per_second` is the most that the
    /// server can expire, and `None` if nothing removes stale fields.
    pub(crate) fn peak_fields(&self, removed_per_second: Option<f64>) -> f64 {
        let duration = self.duration.unwrap_or_default();
        self.families.iter().map(|family| family.peak_fields(duration, removed_per_second)).sum()
    }

    /// For each family, under the first model.
    pub(crate) fn holdings(&self) -> Vec<Holding> {
        let crowding = crowding(self, Family::can_settle);
        let (setup, duration) = (self.server(), self.duration.unwrap_or_default());
        let mut holdings: Vec<_> =
            self.families.iter().map(|family| family.holding(setup, duration, crowding)).collect();
        let bytes: f64 = holdings.iter().map(Holding::bytes).sum();
        let fits = setup.settings.maxmemory.map_or(1.0, |limit| (limit.0 as f64 / bytes).min(1.0));
        let mut databases = BTreeMap::<Db, (f64, f64)>::new();
        for (family, holding) in self.families.iter().zip(&mut holdings) {
            holding.keys *= fits;
            let (keys, expiries) = databases.entry(family.db).or_default();
            (*keys, *expiries) = (*keys + holding.keys * family.ttl.expiring_share(), *expiries + holding.expiries);
        }
        for (family, holding) in self.families.iter().zip(&mut holdings) {
            let (keys, expiries) = databases[&family.db];
            holding.pass = self.pass_time(keys, expiries);
        }
        holdings
    }

    /// Whether a run that lasts until `end` gives every key with a TTL time to reach it. A log says for itself if it is too short.
    pub(crate) fn outlasts_ttls(&self, end: Nanos) -> bool {
        let mut ttls = self.families.iter().flat_map(Family::ttls);
        self.input.snapshot.is_none() && ttls.all(|ttl| ttl.longest().is_none_or(|longest| longest < end))
    }

    /// Each family's expected keys with no TTL at time `at`, if nothing is evicted or refused. `None` if they cannot be worked out.
    pub(crate) fn endless_keys(&self, at: Nanos) -> Option<Vec<f64>> {
        let of_family = |family: &Family| {
            let endless = 1.0 - family.ttl.expiring_share();
            // A hash goes with the last of its fields.
            if endless < 1e-9 || family.fields.as_ref().is_some_and(|fields| fields.ttl.expiring_share() == 1.0) {
                return Some(0.0);
            }
            let (deletes, preloaded) = (family.deletes.total(at), family.preloaded_keys());
            let renewals = if family.renew_on_read { family.reads.total(at) * (1.0 - endless) } else { 0.0 };
            let writes: f64 = family.creating_rates().map(|rate| rate.total(at)).sum();
            let has_other_writes = writes > family.writes.total(at) && (endless < 1.0 || deletes > 0.0);
            if family.fields.is_some() || family.population.is_some() && (has_other_writes || renewals > 0.0) {
                return None;
            }
            if family.population.is_none() && deletes + renewals > 0.0 {
                // These pick among all names so far, or else among the latest.
                let each = (deletes + renewals) / (writes + preloaded).max(1.0);
                let spared = if family.recent_names.is_some() { libm::exp(-each) } else { 1.0 / (1.0 + each) };
                return (preloaded == 0.0).then_some(endless * writes * spared);
            }
            // A name has no TTL if the last request to touch it was a write with none.
            let touched = distinct_names(family, writes + deletes);
            let untouched = family.population.map_or(1.0, |names| 1.0 - touched / names as f64);
            Some(endless * (touched * writes / (writes + deletes).max(1.0) + preloaded * untouched))
        };
        self.families.iter().map(of_family).collect::<Option<_>>().filter(|_| !self.input.is_given())
    }

    /// How long the writes of keys with no TTL take to go through all their phases. Zero if they are constant.
    pub(crate) fn endless_phases(&self) -> Nanos {
        let families = self.families.iter().filter(|family| family.ttl.expiring_share() < 1.0);
        let span = |rate: &Rate| {
            let lasts = rate.steps().iter().map(|step| step.lasts).filter(|&lasts| lasts < Nanos::NEVER);
            lasts.fold(Nanos::ZERO, |sum, lasts| (sum + lasts).min(Nanos::LONGEST / 4))
        };
        families.flat_map(Family::creating_rates).map(span).max().unwrap_or_default()
    }

    /// From one cron to the next, under the first model.
    pub(crate) fn tick(&self) -> Nanos {
        Nanos::from_secs(1) / self.server().settings.effective_hz(self.clients.connections)
    }

    /// How long the cycle's cursor takes to go round so many live keys.
    pub(crate) fn pass_time(&self, keys: f64, expiries: f64) -> Nanos {
        let (stale_share, sampled_a_second) = self.cycle_at(expiries);
        Nanos::from_secs_f64(keys / (1.0 - stale_share / 2.0) / sampled_a_second).min(Nanos::LONGEST)
    }

    /// The stale share of the cycle's samples, and the keys that it samples a second. Its cursor goes just fast enough
    /// that the stale keys which it meets match the `expiries` of a second.
    pub(crate) fn cycle_at(&self, expiries: f64) -> (f64, f64) {
        let ServerSetup { model, settings, .. } = self.server();
        let limits = settings.cycle_limits(model, settings.hz);
        let (sample, tick) = (limits.keys_per_loop as f64, self.tick().as_secs_f64());
        // A sample is the last of its cycle unless more of its keys than the threshold are stale.
        let sampled_a_second = |stale_share: f64| {
            let (mut chance, mut is_last) = (libm::pow(1.0 - stale_share, sample), 0.0);
            for stale in 0..=limits.keys_per_loop * limits.stale_percent / 100 {
                is_last += chance;
                chance *= (sample - stale as f64) / (stale + 1) as f64 * stale_share / (1.0 - stale_share);
            }
            sample / is_last / tick
        };
        let (mut low, mut high) = (0.0, 0.99);
        for _ in 0..30 {
            let share = (low + high) / 2.0;
            *if share * sampled_a_second(share) < expiries { &mut low } else { &mut high } = share;
        }
        (low, sampled_a_second(low))
    }
}

impl Family {
    /// With no regard to `maxmemory`.
    pub(crate) fn preloaded_keys(&self) -> f64 {
        self.keys_at_start(Crowding::Room)
    }

    fn keys_at_start(&self, crowding: Crowding) -> f64 {
        match self.preload {
            Preload::Fresh(keys) | Preload::Aged(keys) => keys as f64,
            Preload::Steady => SteadyState::of(self, crowding).keys(),
        }
    }

    pub(crate) fn preloaded_fields(&self) -> f64 {
        self.fields.as_ref().map_or(0.0, |fields| match self.preload {
            Preload::Fresh(hashes) | Preload::Aged(hashes) => hashes as f64 * fields.mean_count(),
            Preload::Steady => self.steady_fields(),
        })
    }

    /// How many fields its writes keep alive.
    pub(crate) fn steady_fields(&self) -> f64 {
        self.fields.as_ref().map_or(0.0, |fields| self.field_writes.settled() * fields.ttl.mean_within(Nanos::LONGEST))
    }

    fn peak_fields(&self, duration: Nanos, removed_per_second: Option<f64>) -> f64 {
        let Some(fields) = &self.fields else { return 0.0 };
        let (rate, written) = (self.field_writes.peak(), self.field_writes.total(duration));
        let kept =
            |most: f64| 1.5 * rate * fields.ttl.mean_within(duration) + (rate - most).max(0.0) * duration.as_secs_f64();
        self.preloaded_fields() + removed_per_second.map_or(written, |most| written.min(kept(most)))
    }

    fn peak_keys(&self, duration: Nanos, stored_per_live: Option<f64>, crowding: Crowding) -> f64 {
        let peak_rate: f64 = self.creating_rates().map(Rate::peak).sum();
        let written: f64 = self.creating_rates().map(|rate| rate.total(duration)).sum();
        let preloaded = self.keys_at_start(crowding);
        let live = peak_rate * self.ttls().map(|ttl| ttl.mean_within(duration)).fold(f64::INFINITY, f64::min);
        let kept = stored_per_live.map_or(written, |factor| written.min(live * factor));
        preloaded
            + distinct_names(self, kept).min(self.population.map_or(f64::INFINITY, |names| names as f64 - preloaded))
    }

    /// How many different names are written in the first `span`.
    pub(crate) fn names_written(&self, span: Nanos) -> f64 {
        distinct_names(self, self.creating_rates().map(|rate| rate.total(span)).sum())
    }

    fn holding(&self, setup: &ServerSetup, duration: Nanos, crowding: Crowding) -> Holding {
        let (keys, expiries) = if self.can_settle() {
            let state = SteadyState::of(self, crowding);
            (state.keys(), state.expiry_rate(self))
        } else {
            let keys = self.peak_keys(duration, Some(1.0), Crowding::Room);
            let all_due = self.ttl.longest().map_or(f64::INFINITY, Nanos::as_secs_f64).max(1e-3);
            // Keys that are all due together are a storm, and no flow.
            let is_flow = self.is_written() || matches!(self.preload, Preload::Aged(_));
            (keys, if is_flow { keys * self.ttl.expiring_share() / all_due } else { 0.0 })
        };
        let evicted_after = match crowding {
            Crowding::Evictions(rate) => Nanos::from_secs_f64(3e-3 / rate),
            Crowding::Room | Crowding::Refusals(_) => Nanos::NEVER,
        };
        Holding {
            keys,
            expiries,
            key_bytes: self.mean_of_key_bytes(setup.model, |bytes| bytes),
            key_bytes_squared: self.mean_of_key_bytes(setup.model, |bytes| bytes * bytes),
            pass: Nanos::ZERO,
            stay: self.ttls().filter_map(Ttl::longest).max().map(|ttl| ttl.min(evicted_after)),
        }
    }
}
