//! Families from an inventory, which gives TTLs and sizes, and from INFO's rate of new keys.
//!
//! The number of stale keys is not used where keys are being written, so it can check the fit.

use std::collections::BTreeMap;

use super::Fit;
use super::assumption::Assumption;
use super::family::{Family, Role};
use super::rate::Rate;
use super::reads::{self, Habit};
use super::ttl::Ttl;
use super::values::Values;
use super::written_ttls::Writes;
use crate::observe::{Bunch, Inventory, MOST_GROUPS, Observation, Origin, Stock};
use crate::units::{Bytes, Db, Nanos};

/// For keys that are met only when stale: short enough that few are alive.
const UNSEEN_TTL_SECS: f64 = 0.1;
/// A storm that is farther off is brought this near, so that a run need not wait for it.
const LONGEST_WAIT: Nanos = Nanos::from_secs(30);
/// A run looks at one thing: at stale keys if they hold this share of memory now, and else at the worst storm.
const MUCH_STALE: f64 = 0.05;
/// Names that were fitted to a sample speak for up to so many times the memory that it showed.
const REACH: f64 = 4.5;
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
        // Eviction takes keys long before any storm of theirs.
        let evicts = observation.readings.as_ref().and_then(|it| it.rate(|it| it.evicted)) > Some(0.0);
        let places: Vec<_> = stocks.iter().map(|(&(db, prefix), stock)| (db, prefix, stock)).collect();
        let mut habits = reads::habits(&places, observation);
        let is_in_storm =
            |it: &Family| storm.iter().flat_map(|it| &it.shares).any(|share| it.prefix.as_ref() == Some(&share.prefix));
        habits.retain(|habit| evicts || habit.family.ttl.is_none() || !is_in_storm(&habit.family));
        let mut births = observation.birth_rate;
        for ((db, prefix), mut stock) in stocks {
            let mut habit = |has_ttl: bool| {
                let is_its = |it: &Family| (it.db, it.prefix.as_deref(), it.ttl.is_none()) == (db, prefix, !has_ttl);
                habits.iter().position(|habit| is_its(&habit.family)).map(|index| habits.swap_remove(index))
            };
            let (endless, expiring) = (habit(false).filter(|it| it.is_reused()), habit(true));
            let is_seen = expiring.is_some();
            let expiring = expiring.filter(Habit::is_reused);
            let (is_table, has_endless, has_expiring) = (
                endless.as_ref().is_some_and(|it| it.family.role == Role::Table),
                endless.is_some(),
                expiring.is_some(),
            );
            for Habit { family, births: own } in endless.into_iter().chain(expiring) {
                births = births.map(|births| (births - own).max(0.0));
                self.reach =
                    self.reach.or((family.fills_on_miss && family.names.is_some())
                        .then(|| Bytes((REACH * inventory.bytes()) as u64)));
                self.families.push(Family { is_seen: true, ..family });
                self.assume(Assumption::Habits);
            }
            if stock.endless_sizes.keys() > 0.0 && (is_table || !has_endless) {
                let keys = Family::new(Role::NoTtl, db, prefix, Values::of(&stock.endless_sizes, model));
                let rate = leak.take_if(|(_, leaking)| Some(leaking.as_str()) == prefix).map_or(0.0, |(rate, _)| rate);
                let held = if is_table { 0.0 } else { stock.endless_sizes.keys() };
                let family = Family { writes: Rate::Constant(rate), ..keys.holding(held, Ttl::default()) };
                self.families.extend((held + rate > 0.0).then_some(family));
            }
            let values = match stock.stale {
                _ if has_expiring => continue,
                _ if stock.expiring_sizes.keys() > 0.0 => Values::of(&stock.expiring_sizes, model),
                stale if stale.keys > 0.0 => Values::taking(stale.bytes.value / stale.keys, true, model),
                _ => continue,
            };
            let (keys, weight) = (
                Family { is_seen, ..Family::new(Role::Steady, db, prefix, values) },
                stock.remaining.keys() / stock.remaining_seen,
            );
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
        let expiries = observation.expiry_rate.map_or(f64::INFINITY, |it| it.keys_a_second);
        births
            .into_iter()
            .for_each(|births| match_births(&mut flows, births, if evicts { expiries } else { f64::INFINITY }));
        for mut flow in flows {
            let watched = observation.watched.as_ref().zip(flow.keys.prefix.as_deref());
            if watched.is_some_and(|(watched, prefix)| watched.rules_out_arrivals(prefix, flow.filling_rate)) {
                flow.filling_rate = 0.0;
            }
            self.add_flow(flow);
        }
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
fn match_births(flows: &mut [Flow], births: f64, most_stale_only: f64) {
    let sum = |of: fn(&Flow) -> f64| flows.iter().map(of).sum::<f64>();
    let (missing, variance) = (births - sum(|it| it.writes.rate), sum(|it| it.writes.variance));
    let (stale_only, standing) = (sum(|it| it.stale_only), sum(|it| it.writes.standing));
    let is_noise = missing.abs() <= CHANCE * variance.sqrt();
    for flow in flows {
        if missing > 0.0 && stale_only > 0.0 && !is_noise {
            flow.writes.rate += missing.min(most_stale_only) * flow.stale_only / stale_only;
        } else if is_noise && variance > 0.0 {
            flow.writes.rate = (flow.writes.rate + missing * flow.writes.variance / variance).max(0.0);
        } else if missing > 0.0 && standing > 0.0 {
            flow.filling_rate = missing * flow.writes.standing / standing;
        }
    }
}
