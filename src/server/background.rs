//! The server's side of a strategy's [`Context`](crate::expiry::Context).

use super::state::State;
use crate::expiry::{ExpiresTable, Host, Sampled};
use crate::keyspace::{Among, Cause, Entry, Target, Visit};
use crate::model::{Cost, CycleLimits, CycleRules, Pick};
use crate::units::{Db, Deadline, Key, Millis, Nanos};

impl Host for State {
    fn now(&self) -> Nanos {
        self.clock.now
    }

    fn rules(&self) -> &CycleRules {
        &self.model.cycle
    }

    fn limits(&self) -> &CycleLimits {
        &self.limits
    }

    fn databases(&self) -> u16 {
        self.settings.databases
    }

    fn databases_in_use(&self) -> &[Db] {
        self.keyspace.in_use()
    }

    fn expires_table(&self, db: Db) -> ExpiresTable {
        let table = &self.keyspace.database(db).expires;
        ExpiresTable { keys: table.keys(), buckets: table.buckets() }
    }

    fn stale_estimate(&self) -> f64 {
        self.stale_estimate
    }

    fn sample(&mut self, db: Db, keys: u64) -> Sampled {
        let (rules, table) = (self.model.cycle, self.expires_table(db));
        if rules.pick == Pick::Random {
            return self.sample_at_random(db, keys);
        }
        if rules.wrap_ends_visit && table.is_sparse() {
            self.keyspace.database_mut(db).restart_cursor();
            return Sampled { finished_pass: true, ..Sampled::default() };
        }
        let (wanted, before) = (keys.min(table.keys), self.first_live_deadline());
        let most_steps = wanted * rules.steps_per_key;
        let (mut sampled, mut steps) = (Sampled::default(), 0);
        while sampled.keys < wanted && steps < most_steps && !sampled.finished_pass {
            let database = self.keyspace.database_mut(db);
            let visit = match rules.pick {
                Pick::ScanCursor => {
                    database.advance_scan_cursor(wanted - sampled.keys, most_steps - steps, before, &mut self.found)
                }
                _ => database.advance_linear_cursor(before, &mut self.found),
            };
            steps += visit.steps;
            sampled.keys += visit.keys;
            sampled.finished_pass = visit.wrapped && rules.wrap_ends_visit;
            sampled.expired += self.expire_found(db, visit, rules.pick == Pick::ScanCursor);
        }
        self.recorder.count_sample(sampled);
        sampled
    }

    fn sample_at_random(&mut self, db: Db, keys: u64) -> Sampled {
        let (before, mut sampled) = (self.first_live_deadline(), Sampled::default());
        for _ in 0..keys.min(self.expires_table(db).keys) {
            let resizing = self.keyspace.resizing;
            let database = self.keyspace.database_mut(db);
            database.expires.look_up(&resizing, &mut self.clock);
            let Some((position, deadline)) = database.random_key(Among::WithDeadline, &mut self.picks) else { break };
            // The server draws buckets until one is not empty.
            let empties = database.expires.buckets() / database.expires.keys();
            self.found.extend((deadline < before).then_some(position));
            sampled.keys += 1;
            sampled.expired += self.expire_found(db, Visit { keys: 1, steps: 1 + empties, wrapped: false }, false);
        }
        self.recorder.count_sample(sampled);
        sampled
    }

    fn expire(&mut self, key: Key) -> bool {
        self.record_if_due();
        let Some(entry) = self.keyspace.peek(self.keyspace.target(key)) else { return false };
        self.recorder.tally.expired_early += u64::from(!entry.is_stale(self.clock.now));
        self.expire_in_background(entry);
        true
    }

    fn charge(&mut self, cost: Cost, steps: u64) {
        self.clock.charge(cost, steps);
    }
}

impl State {
    /// A cycle takes keys with an earlier deadline. It reads the clock once for each loop.
    fn first_live_deadline(&self) -> Deadline {
        Deadline::after(self.clock.now, Millis(self.model.cycle.takes_at_deadline.into()))
    }

    #[inline(always)]
    fn expire_in_background(&mut self, entry: Entry) {
        self.remove(entry, Cause::ExpiredInBackground);
        self.clock.charge(Cost::FreeKeyAfterSleep, self.just_woke.into());
    }

    #[inline]
    pub(super) fn charge_samples(&mut self, db: Db, keys: u64) {
        let bits = self.keyspace.database(db).main.capacity_bits();
        self.clock.spend(self.clock.costs.sample_key_among(bits) * keys);
    }

    /// Charges for a visit and removes the stale keys that it found.
    #[inline]
    fn expire_found(&mut self, db: Db, visit: Visit, scanning: bool) -> u64 {
        self.charge_samples(db, visit.keys);
        self.clock.charge(Cost::EmptyBucket, visit.steps.saturating_sub(visit.keys));
        let count = self.found.len();
        if count > 0 {
            self.keyspace.database_mut(db).expires.scanning = scanning;
            // From the last, so that no removal shifts a key that is about to go.
            while let Some(position) = self.found.pop() {
                self.record_if_due();
                let entry = self.keyspace.peek(Target { db, position }).expect("a walk meets each key once");
                self.expire_in_background(entry);
            }
            self.keyspace.database_mut(db).expires.scanning = false;
        }
        count as u64
    }
}
