//! A workload's miniature: fewer keys and shorter times, at the same rates.
//!
//! The tick and the cycle's budgets stay too, so the cycle races the writes as it does on the full server.

use super::schema::{Action, Event, Family, Lifetime, Preload, Workload};
use crate::units::{Bytes, Millis, Nanos, Scale};

/// By how much a miniature is smaller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shrink {
    /// Divides the keys, their TTLs and `maxmemory`.
    pub keys: Scale,
    /// Divides the run and the periods of its rates. It is greater than `keys` only where keys come and go so much
    /// faster than rates change that the server is settled at every moment.
    pub run: Scale,
}

impl Shrink {
    pub(crate) fn evenly(scale: Scale) -> Self {
        Self { keys: scale, run: scale }
    }
}

impl Workload {
    pub(crate) fn miniature(&self, shrink: Shrink) -> Self {
        let mut small = self.clone();
        // Counted in samples first, so that the miniature's fall on the same instants.
        let on_grid = |time: Nanos| match self.sample_every {
            Some(every) => {
                shrink.run.small_time(every) * (time.0 / every.0) + shrink.run.small_time(Nanos(time.0 % every.0))
            }
            None => shrink.run.small_time(time),
        };
        small.shrunk_by = shrink.keys;
        small.duration = self.duration.map(|duration| on_grid(duration).max(Nanos(1)));
        small.warm_up = on_grid(self.warm_up);
        small.sample_every = self.sample_every.map(|every| shrink.run.small_time(every).max(Nanos(1)));
        small.families.iter_mut().for_each(|family| family.shrink(shrink));
        small.events.iter_mut().for_each(|event| event.shrink(shrink.keys));
        for setup in &mut small.servers {
            setup.settings.maxmemory = setup.settings.maxmemory.map(|limit| small_limit(limit, shrink.keys));
        }
        if let Some(replication) = &mut small.replication {
            replication.delay = shrink.keys.small_time(replication.delay);
        }
        small
    }
}

fn small_limit(limit: Bytes, scale: Scale) -> Bytes {
    Bytes(scale.small_count(limit.0).max(limit.0.min(1)))
}

impl Family {
    fn shrink(&mut self, Shrink { keys, run }: Shrink) {
        let some = |names: u64| keys.small_count(names).max(1);
        self.preload = match self.preload {
            Preload::Fresh(count) => Preload::Fresh(keys.small_count(count)),
            Preload::Aged(count) => Preload::Aged(keys.small_count(count)),
            Preload::Steady => Preload::Steady,
        };
        self.population = self.population.map(some);
        self.recent_names = self.recent_names.map(some);
        self.popularity.ranks_per_name = keys.factor();
        // A key lives half a millisecond past its TTL on average, so rounding down leaves no bias.
        let ttl = |ttl: Millis| Millis((ttl.0 / keys.factor()).max(1));
        let span = |span: Millis| Millis(keys.small_count(span.0));
        self.ttls_mut().for_each(|ttl| ttl.change_jitter(span));
        for (_, lifetime) in self.ttls_mut().flat_map(|ttl| &mut ttl.parts) {
            *lifetime = match *lifetime {
                Lifetime::Endless => Lifetime::Endless,
                Lifetime::Uniform(low, high) => Lifetime::Uniform(ttl(low), ttl(high)),
                Lifetime::Exponential(mean) => Lifetime::Exponential(ttl(mean)),
                Lifetime::Shared { at, every } => Lifetime::Shared {
                    at: Millis(at.0.div_ceil(keys.factor())),
                    every: every.map(|every| Millis(some(every.0))),
                },
            };
        }
        self.rates_mut().into_iter().for_each(|rate| rate.shorten(run));
    }
}

impl Event {
    fn shrink(&mut self, scale: Scale) {
        let shorten = |time: &mut Nanos| *time = scale.small_time(*time).max(Nanos(1));
        self.at = scale.small_time(self.at);
        self.every.iter_mut().for_each(shorten);
        match &mut self.action {
            Action::Pause { lasts, .. } | Action::Bgsave { lasts } => shorten(lasts),
            Action::Scan { lasts, .. } => lasts.iter_mut().for_each(shorten),
            Action::Set { setting, value } if setting == "maxmemory" => {
                *value =
                    small_limit(value.parse().expect("it was checked when the workload was read"), scale).0.to_string();
            }
            Action::Set { .. } | Action::Failover => {}
        }
    }
}
