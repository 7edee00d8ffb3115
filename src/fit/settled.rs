//! Where a family's traffic settles, in closed form.
//!
//! A name is a key until a whole TTL passes with no renewal, or it goes unused for a *horizon*, and is then absent until
//! a request creates it. One horizon for all keys stands for LRU (Che, Tung and Wang, IEEE JSAC, 2002).

use derive_more::{Add, Sum};

use super::family::{Family, Role};
use super::rate::Rate;
use crate::workload::Preload;

/// In seconds: longer than any key stays.
pub(super) const NO_HORIZON: f64 = 1e9;

/// Live keys, and so many a second.
#[derive(Debug, Clone, Copy, Default, Add, Sum)]
pub(super) struct Settled {
    pub keys: f64,
    pub births: f64,
    pub reads: f64,
    pub hits: f64,
}

/// The mean time until requests at a rate leave a gap of `span`.
fn until_gap(rate: f64, span: f64) -> f64 {
    if rate * span < 1e-9 { span } else { libm::expm1((rate * span).min(100.0)) / rate }
}

/// The mean wait for a request, counting no more than `span`.
fn wait_within(rate: f64, span: f64) -> f64 {
    if rate * span < 1e-9 { span.max(0.0) } else { -libm::expm1(-rate * span) / rate }
}

/// A family's requests a second that use a key, that create one, and that renew one.
#[derive(Clone, Copy)]
struct Requests {
    using: f64,
    creating: f64,
    renewing: f64,
}

impl Family {
    pub(super) fn requests_a_second(&self) -> f64 {
        let fills = if self.fills_on_miss && self.names.is_some() { self.settled(NO_HORIZON).births } else { 0.0 };
        self.rates().map(Rate::mean).iter().sum::<f64>() + fills
    }

    pub(super) fn keys_at_start(&self) -> f64 {
        match self.preload {
            Preload::Fresh(keys) | Preload::Aged(keys) => keys as f64,
            Preload::Steady => self.settled(NO_HORIZON).keys,
        }
    }

    fn requests(&self) -> Requests {
        let (writes, increments, reads) = (self.writes.mean(), self.increments.mean(), self.reads.mean());
        let reads_if = |is_so: bool| if is_so { reads } else { 0.0 };
        Requests {
            using: writes + increments + reads,
            creating: writes + increments + reads_if(self.fills_on_miss && self.names.is_some()),
            renewing: writes + reads_if(self.renews_on_read),
        }
    }

    fn over_ttls(&self, of: impl Fn(f64) -> f64) -> f64 {
        if self.ttl.is_none() { of(NO_HORIZON) } else { self.ttl.mean_of(of) }
    }

    /// For a name with a `share` of the requests: the share of the time that it is a key, and its births a second.
    fn of_name(&self, all: Requests, share: f64, horizon: f64) -> (f64, f64) {
        if self.role == Role::Table {
            return (1.0, 0.0);
        }
        let by_use = until_gap(all.using * share, horizon);
        let life = self.over_ttls(|ttl| match by_use - horizon {
            // Past the horizon a key goes at about an even rate, until its TTL ends that.
            extra if all.renewing == 0.0 && horizon < ttl && extra > 0.0 => {
                horizon + wait_within(1.0 / extra, ttl - horizon)
            }
            _ => until_gap(all.renewing * share, ttl).min(by_use),
        });
        let births = 1.0 / (life + 1.0 / (all.creating * share));
        (life * births, births)
    }

    /// The share of the time that a name which gets so many requests a second is a key.
    pub(super) fn share_held(&self, rate: f64, horizon: f64) -> f64 {
        self.of_name(self.requests(), rate / self.requests().using, horizon).0
    }

    /// For new names: the seconds that one spends idle for less than `limit`, if nothing removes it.
    fn idle_seconds(&self, limit: f64) -> f64 {
        let Some(used_for) = self.used_for else { return limit };
        let (rate, within) = (self.reads.mean() / (self.writes.mean() * used_for), limit.min(used_for));
        limit + used_for - (used_for - within) * libm::exp(-rate * within) - wait_within(rate, within)
    }

    fn life_of_new_name(&self, horizon: f64) -> f64 {
        let by_ttl = |ttl| if self.renews_on_read { self.idle_seconds(ttl) } else { ttl };
        self.over_ttls(|ttl| by_ttl(ttl).min(self.idle_seconds(horizon)))
    }

    pub(super) fn settled(&self, horizon: f64) -> Settled {
        let (all, reads) = (self.requests(), self.reads.mean());
        let Some(names) = self.names else {
            // Reads that come after the TTL, or after a gap as long, miss.
            let kept = |ttl: f64| match self.used_for {
                Some(used_for) if self.renews_on_read => {
                    let rate = reads / (all.creating * used_for);
                    let (lapse, later) = (libm::exp(-rate * ttl), (used_for - ttl).max(0.0));
                    let later =
                        if self.fills_on_miss { later * (1.0 - lapse) } else { wait_within(rate * lapse, later) };
                    (later + ttl.min(used_for)) / used_for
                }
                used_for => used_for.map_or(1.0, |used_for| (ttl / used_for).min(1.0)),
            };
            let hits = reads * self.over_ttls(|ttl| kept(ttl.min(horizon)));
            return Settled { keys: all.creating * self.life_of_new_name(horizon), births: all.creating, reads, hits };
        };
        let of_group = |(names, share): (f64, f64)| {
            let (held, births) = self.of_name(all, share, horizon);
            Settled {
                keys: names * held,
                births: names * births,
                reads: names * share * reads,
                hits: names * share * reads * held,
            }
        };
        names.groups().into_iter().map(of_group).sum()
    }

    /// The keys that were last used less than each of so many seconds ago.
    pub(super) fn keys_idle_below(&self, edges: &[f64], horizon: f64) -> Vec<f64> {
        let all = self.requests();
        let Some(names) = self.names else {
            return edges
                .iter()
                .map(|&edge| all.creating * self.idle_seconds(edge).min(self.life_of_new_name(horizon)))
                .collect();
        };
        let mut below = vec![0.0; edges.len()];
        for (names, share) in names.groups() {
            // In proportion to the keys that have been idle for longer.
            let longer = |idle: f64| {
                libm::exp(-all.using * share * idle)
                    * self.over_ttls(|ttl| wait_within(all.renewing * share, ttl - idle))
            };
            let (keys, first) = (names * self.of_name(all, share, horizon).0, longer(0.0));
            let each = keys / (first - longer(horizon)).max(1e-12);
            below.iter_mut().zip(edges).for_each(|(sum, &edge)| *sum += each * (first - longer(edge.min(horizon))));
        }
        below
    }

    /// The keys that have less than each of so many seconds gone from the `longest` TTL, where none is evicted.
    pub(super) fn keys_younger_than(&self, edges: &[f64], longest: f64) -> Vec<f64> {
        let all = self.requests();
        let younger = |renewing: f64, edge: f64| self.over_ttls(|ttl| wait_within(renewing, ttl - longest + edge));
        let of_new_names =
            |&edge: &f64| all.creating * if self.renews_on_read { self.idle_seconds(edge) } else { younger(0.0, edge) };
        let Some(names) = self.names.filter(|_| !edges.is_empty()) else {
            return edges.iter().map(of_new_names).collect();
        };
        let mut below = vec![0.0; edges.len()];
        for (names, share) in names.groups() {
            let each = names * self.of_name(all, share, NO_HORIZON).0 / younger(all.renewing * share, longest);
            below.iter_mut().zip(edges).for_each(|(sum, &edge)| *sum += each * younger(all.renewing * share, edge));
        }
        below
    }
}
