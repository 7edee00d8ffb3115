//! Puts a log's traffic on the keys that another source shows. A log sees only the keys that were used while it ran.

use std::collections::BTreeSet;

use super::Fit;
use super::assumption::Assumption;
use super::family::{Family, Role};
use super::settled::NO_HORIZON;
use super::ttl::Ttl;
use super::values::Values;
use crate::import::Reading;
use crate::model::Model;
use crate::observe::{Disagreement, Observation, Traffic};

/// A log's families stand for a prefix if they would keep this near to the number of keys that it has.
const TOLERANCE: f64 = 0.25;
/// A few keys more or less are chance.
const NOISE: f64 = 50.0;
/// A difference of less than this share of all keys is not worth a word.
const NEGLIGIBLE: f64 = 0.01;

impl Fit {
    pub(super) fn join_log(&mut self, traffic: &Traffic, observation: &Observation) {
        let model = observation.server.server().model;
        let held = std::mem::take(&mut self.families);
        self.add_log(traffic, model);
        let level = observation.level.as_ref().filter(|level| level.keys().unwrap_or(0.0) > 0.0);
        if held.is_empty() && level.is_none() {
            return self.assume(Assumption::OnlyLoggedKeys);
        }
        // A log cannot show how many keys with no TTL there are.
        self.families.retain(|family| !family.ttl.is_none());
        match level {
            Some(level) if held.is_empty() => self.add_unlogged(level, model),
            _ => self.replace_by_prefix(held),
        }
    }

    /// The log's families replace the `held` ones for each prefix whose keys they account for.
    fn replace_by_prefix(&mut self, held: Vec<Family>) {
        let logged = std::mem::replace(&mut self.families, held);
        let all: f64 = self.families.iter().map(Family::keys_at_start).sum();
        for prefix in logged.iter().map(|family| family.prefix.clone()).collect::<BTreeSet<_>>() {
            let is_flow =
                |it: &Family| it.prefix == prefix && !matches!(it.role, Role::NoTtl | Role::Storm | Role::LaterBunch);
            let keys = |families: &[Family]| -> f64 {
                families.iter().filter(|it| is_flow(it) && it.role != Role::Overdue).map(Family::keys_at_start).sum()
            };
            let (by_log, held) = (keys(&logged), keys(&self.families));
            if (by_log - held).abs() <= (TOLERANCE * held).max(NOISE) {
                self.families.retain(|family| !is_flow(family));
                self.families.extend(logged.iter().filter(|family| is_flow(family)).cloned());
            } else if (by_log - held).abs() > NEGLIGIBLE * all {
                self.disagreements.push(Disagreement::LogAndPrefix { prefix, by_log, held });
            }
        }
    }

    /// The keys that INFO counts and the log never touched. They hold the memory that the log's keys leave.
    fn add_unlogged(&mut self, level: &Reading, model: &Model) {
        // Only for sharing out memory: the cycle's samples are about twice as stale as the whole.
        let (stale_share, mut others) = (level.stale_percent.unwrap_or(0.0) / 200.0, Vec::new());
        for database in level.databases() {
            let (db, held) = (database.db, database.expiring);
            let by_log: f64 = self.families.iter().filter(|family| family.db == db).map(Family::keys_at_start).sum();
            if by_log > (1.0 + TOLERANCE) * held + NOISE {
                self.disagreements.push(Disagreement::LogAndDatabase { db, by_log, held });
            }
            others.extend([
                (Role::Standing, db, held * (1.0 - stale_share) - by_log),
                (Role::NoTtl, db, database.keys - held),
            ]);
        }
        others.retain(|&(.., keys)| keys >= 1.0);
        let sum = |of: &dyn Fn(&Family) -> f64| self.families.iter().map(of).sum::<f64>();
        let (bytes, expiries) =
            (|it: &Family| it.values.mean_bytes(true, model), |it: &Family| it.settled(NO_HORIZON).births);
        let stale_bytes = stale_share * level.expiring().unwrap_or(0.0) * sum(&|it| expiries(it) * bytes(it))
            / sum(&expiries).max(1e-9);
        let spoken_for = level.table_bytes(model) + stale_bytes + sum(&|it| it.keys_at_start() * bytes(it));
        let left = level.memory.map_or(0.0, |memory| memory.keys.0 as f64) - spoken_for;
        let each = left / others.iter().map(|(.., keys)| keys).sum::<f64>();
        for (role, db, keys) in others {
            let ttl = if role == Role::Standing { Ttl::outlasting() } else { Ttl::default() };
            self.families
                .push(Family::new(role, db, None, Values::taking(each, !ttl.is_none(), model)).holding(keys, ttl));
            self.assume(Assumption::UnloggedKeys);
        }
    }
}
