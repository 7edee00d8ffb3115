//! Families from an inventory, which gives TTLs and sizes, and from INFO's rate of new keys.
//!
//! The number of stale keys is not used where keys are being written, so it can check the fit.

use std::collections::BTreeMap;

use super::Fit;
use super::assumption::Assumption;
use super::family::{Family, Role, Ttl};
use super::rate::Rate;
use super::values::Values;
use super::written_ttls::Writes;
use crate::observe::{Bunch, Inventory, MOST_GROUPS, Observation, Origin, Stock};
use crate::units::{Db, Nanos};

/// For keys that are met only when stale: short enough that few are alive.
const UNSEEN_TTL_SECS: f64 = 0.1;
/// A storm that is farther off is brought this near, so that a run need not wait for it.
const LONGEST_WAIT: Nanos = Nanos::from_secs(30);
/// A run looks at one thing: at stale keys if they hold this share of memory now, and else at the worst storm.
const MUCH_STALE: f64 = 0.05;
/// In standard errors. A smaller gap between two rates is chance.
const CHANCE: f64 = 3.0;

/// The keys with a TTL under one prefix, but for its bunches.
struct Flow {
    /// With their place and sizes.
    keys: Family,
    writes: Writes,
    /// Writes a second that add to the standing keys.
    filling_rate: f64,
    /// Stale keys that no steady writes explain.
    stale_only: f64,
}

impl Fit {
    pub(super) fn add_inventory(&mut self, inventory: &Inventory, observation: &Observation) {
        let (server, model, total) = (&observation.server, observation.server.server().model, inventory.total());
        if total.keys() == 0.0 {
            return;
        }
        self.assumptions.extend([Assumption::SteadyState, Assumption::NewNames]);
        if inventory.origin == Origin::Probe && total.kinds().iter().any(Option::is_some) {
            self.assume(Assumption::ElementSize);
        }
        let is_clean = total.stale.bytes.value < MUCH_STALE * inventory.bytes();
        let storm = inventory.bunches.first().filter(|bunch| is_clean && bunch.stall(server).is_some());
        let leak = observation.readings.as_ref().and_then(|it| it.endless_growth().and(it.trend(|it| it.endless())));
        let (mut leak, mut flows) = (leak.zip(inventory.leaking_prefix()), Vec::new());
        // Beyond the largest, each database's stocks are one, with no prefix.
        let mut largest = Vec::from_iter(&inventory.stocks);
        largest.sort_by(|one, other| other.1.bytes().total_cmp(&one.1.bytes()));
        let modelled = |db: Db, prefix: &str| {
            largest.iter().take(MOST_GROUPS).find(|(it, _)| it.0 == db && it.1 == prefix).map(|(it, _)| it.1.as_str())
        };
        let mut stocks = BTreeMap::<_, Stock>::new();
        largest
            .iter()
            .for_each(|((db, prefix), stock)| stocks.entry((*db, modelled(*db, prefix))).or_default().merge(stock));
        for ((db, prefix), mut stock) in stocks {
            if stock.endless_sizes.keys() > 0.0 {
                let keys = Family::new(Role::NoTtl, db, prefix, Values::of(&stock.endless_sizes, model));
                let rate = leak.take_if(|(_, leaking)| Some(leaking.as_str()) == prefix).map_or(0.0, |(rate, _)| rate);
                self.families.push(Family {
                    writes: Rate::Constant(rate),
                    ..keys.holding(stock.endless_sizes.keys(), Ttl::default())
                });
            }
            let values = match stock.stale {
                _ if stock.expiring_sizes.keys() > 0.0 => Values::of(&stock.expiring_sizes, model),
                stale if stale.keys > 0.0 => Values::taking(stale.bytes.value / stale.keys, true, model),
                _ => continue,
            };
            let (keys, weight) =
                (Family::new(Role::Steady, db, prefix, values), stock.remaining.keys() / stock.remaining_seen);
            let (mut due, mut later) = (0.0, 0.0);
            for bunch in &inventory.bunches {
                for share in bunch.shares.iter().filter(|it| it.db == db && prefix == modelled(it.db, &it.prefix)) {
                    stock.remaining.remove(&share.left, share.amount.keys);
                    *(if Some(bunch) == storm { &mut due } else { &mut later }) += share.amount.keys;
                }
            }
            storm.into_iter().filter(|_| due > 0.0).for_each(|storm| self.add_storm(storm, &keys, due));
            self.add_standing(Role::LaterBunch, &keys, later);
            let writes = Writes::leaving(&stock.remaining, weight);
            flows.push(Flow {
                keys,
                stale_only: if writes.rate > 0.0 { 0.0 } else { stock.stale.keys },
                writes,
                filling_rate: 0.0,
            });
        }
        observation.birth_rate.into_iter().for_each(|births| match_births(&mut flows, births));
        flows.into_iter().for_each(|flow| self.add_flow(flow));
    }

    fn add_storm(&mut self, storm: &Bunch, like: &Family, keys: f64) {
        let start = storm.due.start.min(LONGEST_WAIT.as_secs_f64());
        if start < storm.due.start {
            self.assume(Assumption::StormBroughtForward(LONGEST_WAIT));
        }
        let ttl = Ttl(vec![([start, start + storm.due.end - storm.due.start], 1.0)]);
        self.families.push(Family { role: Role::Storm, ..like.clone() }.holding(keys, ttl));
    }

    /// So many keys that outlast the run.
    pub(super) fn add_standing(&mut self, role: Role, like: &Family, keys: f64) {
        let family = Family::new(role, like.db, like.prefix.as_deref(), like.values.clone());
        self.families.extend((keys >= 0.5).then(|| family.holding(keys, Ttl::outlasting())));
    }

    fn add_flow(&mut self, Flow { keys, writes, filling_rate, stale_only }: Flow) {
        if writes.rate > 0.0 {
            let ttl = if stale_only > 0.0 { Ttl::fixed(UNSEEN_TTL_SECS) } else { writes.ttl.clone() };
            self.families.push(keys.clone().written(Rate::Constant(writes.rate), ttl));
            if stale_only > 0.0 {
                self.assume(Assumption::StaleOnlyIsWritten);
            }
        } else if stale_only >= 0.5 {
            self.families.push(Family { role: Role::Overdue, ..keys.clone() }.holding(stale_only, Ttl::fixed(0.0)));
        }
        if writes.standing >= 0.5 {
            self.assume(Assumption::Outlasting);
            self.add_standing(Role::Standing, &keys, writes.standing);
        }
        if filling_rate > 0.0 {
            self.families.push(Family {
                role: Role::Filling,
                ttl: writes.ttl,
                writes: Rate::Constant(filling_rate),
                ..keys
            });
        }
    }
}

/// Brings the flows' rates to INFO's total, which is exact. Each gives way by as much as it is uncertain.
fn match_births(flows: &mut [Flow], births: f64) {
    let sum = |of: fn(&Flow) -> f64| flows.iter().map(of).sum::<f64>();
    let (missing, variance) = (births - sum(|it| it.writes.rate), sum(|it| it.writes.variance));
    let (stale_only, standing) = (sum(|it| it.stale_only), sum(|it| it.writes.standing));
    let is_noise = missing.abs() <= CHANCE * variance.sqrt();
    for flow in flows {
        if missing > 0.0 && stale_only > 0.0 && !is_noise {
            flow.writes.rate += missing * flow.stale_only / stale_only;
        } else if is_noise && variance > 0.0 {
            flow.writes.rate = (flow.writes.rate + missing * flow.writes.variance / variance).max(0.0);
        } else if missing > 0.0 && standing > 0.0 {
            flow.filling_rate = missing * flow.writes.standing / standing;
        }
    }
}
