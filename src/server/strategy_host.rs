//! The server's side of a strategy's [`Context`](crate::expiry::Context).

mod field_access;

use super::recorder::RecordedStore;
use super::store::CronRate;
use crate::expiry::{ExpiresTable, FieldHost, Host, Sampled};
use crate::keyspace::{Among, Cause, Entry, Picks, Position, Target, Visit};
use crate::model::{ColdStart, Cost, CycleLimits, CycleRules, Pick};
use crate::random::Stream;
use crate::units::{Bytes, Db, Deadline, FamilyId, Key, Millis, Nanos};

/// What the server keeps for the strategy's turns.
pub(super) struct TurnState {
    pub rate: CronRate,
    /// What the turn under way has yet to pay for the time since the one before.
    pub cold: ColdStart,
    /// What the turn under way has sampled.
    pub sampled: Sampled,
    /// The family of each key that it has removed.
    pub freed: Vec<FamilyId>,
    picks: Picks,
    /// The strategy's own random numbers.
    draws: Stream,
    /// The stale keys of one walk over a table.
    found: Vec<Position>,
}

impl TurnState {
    pub(super) fn new(rate: CronRate, seed: u64) -> Self {
        Self {
            rate,
            cold: ColdStart::default(),
            sampled: Sampled::default(),
            freed: Vec::new(),
            picks: Picks::new(Stream::new(seed, &["primary", "picks"])),
            draws: Stream::new(seed, &["primary", "strategy"]),
            found: Vec::new(),
        }
    }
}

pub(super) struct StrategyHost<'a> {
    pub store: &'a mut RecordedStore,
    pub turn: &'a mut TurnState,
}

impl Host for StrategyHost<'_> {
    fn now(&self) -> Nanos {
        self.store.clock.now
    }

    fn rules(&self) -> &CycleRules {
        &self.store.model.cycle
    }

    fn limits(&self) -> &CycleLimits {
        &self.turn.rate.limits
    }

    fn hz(&self) -> u64 {
        self.turn.rate.hz
    }

    fn databases(&self) -> u16 {
        self.store.settings.databases
    }

    fn databases_in_use(&self) -> &[Db] {
        self.store.keyspace.in_use()
    }

    fn expires_table(&self, db: Db) -> ExpiresTable {
        let table = &self.store.keyspace.database(db).expires;
        ExpiresTable { keys: table.keys(), buckets: table.buckets() }
    }

    fn keys(&self, db: Db) -> u64 {
        self.store.keyspace.database(db).main.keys()
    }

    fn used_memory(&self) -> Bytes {
        self.store.used_memory()
    }

    fn stale_estimate(&self) -> f64 {
        self.store.totals.stale_estimate
    }

    fn sample(&mut self, db: Db, keys: u64) -> Sampled {
        let (rules, table) = (self.store.model.cycle, self.expires_table(db));
        if rules.pick == Pick::Random {
            return self.sample_at_random(db, keys);
        }
        if rules.wrap_ends_visit && table.is_sparse() && !self.store.keyspace.database(db).has_tables_per_slot() {
            self.store.change().keyspace.database_mut(db).restart_cursor();
            return Sampled { finished_pass: true, ..Sampled::default() };
        }
        self.advance_cursor(db, keys, rules)
    }

    fn walk(&mut self, db: Db, keys: u64) -> Sampled {
        // So many that no gap between keys ends a walk.
        const STEPS_PER_KEY: u64 = 1 << 16;
        let rules = self.store.model.cycle;
        let whole = CycleRules { pick: Pick::ScanCursor, wrap_ends_visit: true, steps_per_key: STEPS_PER_KEY, ..rules };
        self.advance_cursor(db, keys, whole)
    }

    fn walk_on_thread(&mut self, db: Db, keys: u64) -> (Sampled, Nanos) {
        let (all, with_deadline) = (self.keys(db), self.expires_table(db).keys);
        let bits = self.store.keyspace.capacity_bits(db);
        let pace = self.store.clock().swap_pace(0);
        let sampled = self.walk(db, keys);
        let store = self.store.change();
        store.clock.swap_pace(pace);
        let passed = sampled.keys * all / with_deadline.max(1);
        let took = store.clock.sample_key_among(bits) * passed + store.clock.free_key_among(bits) * sampled.expired;
        store.tally.cycle_time += took;
        store.totals.cycle_time += took;
        (sampled, took)
    }

    fn sample_at_random(&mut self, db: Db, keys: u64) -> Sampled {
        let (before, mut sampled) = (self.first_live_deadline(), Sampled::default());
        for _ in 0..keys.min(self.expires_table(db).keys) {
            let store = self.store.change();
            store.keyspace.step_expires_rehash(db, &mut store.clock);
            let database = store.keyspace.database(db);
            let Some((position, deadline)) = database.random_key(Among::WithDeadline, &mut self.turn.picks) else {
                break;
            };
            // The server draws buckets until one is not empty.
            let empties = database.expires.buckets() / database.expires.keys();
            self.turn.found.extend((deadline < before).then_some(position));
            sampled.keys += 1;
            sampled.expired +=
                self.expire_found(db, Visit { keys: 1, steps: 1 + empties, wrapped: false }, Pick::Random);
        }
        self.count(sampled)
    }

    fn expire(&mut self, key: Key) -> bool {
        let store = self.store.change();
        let Some(entry) = store.keyspace.peek(store.keyspace.target(key)) else { return false };
        store.tally.expired_early += u64::from(!entry.is_stale(store.clock.now));
        self.expire_in_background(entry);
        true
    }

    fn charge(&mut self, cost: Cost, steps: u64) {
        self.store.clock().charge(cost, steps);
    }

    fn fields(&mut self) -> Option<&mut dyn FieldHost> {
        if self.store.fields.get().is_some() { Some(self) } else { None }
    }

    fn random_below(&mut self, bound: u64) -> u64 {
        self.turn.draws.below(bound)
    }
}

impl StrategyHost<'_> {
    #[inline(always)]
    fn advance_cursor(&mut self, db: Db, keys: u64, rules: CycleRules) -> Sampled {
        let (wanted, before) = (keys.min(self.expires_table(db).keys), self.first_live_deadline());
        let most_steps = wanted * rules.steps_per_key;
        let (mut sampled, mut steps) = (Sampled::default(), 0);
        while sampled.keys < wanted && steps < most_steps && !sampled.finished_pass {
            let (database, found) = (self.store.change().keyspace.database_mut(db), &mut self.turn.found);
            let visit = match rules.pick {
                Pick::ScanCursor => {
                    database.advance_scan_cursor(wanted - sampled.keys, most_steps - steps, before, found)
                }
                _ => database.advance_linear_cursor(before, found),
            };
            steps += visit.steps;
            sampled.keys += visit.keys;
            sampled.finished_pass = visit.wrapped && rules.wrap_ends_visit;
            sampled.expired += self.expire_found(db, visit, rules.pick);
        }
        self.count(sampled)
    }

    /// A cycle takes keys with an earlier deadline. It reads the clock once for each loop.
    fn first_live_deadline(&self) -> Deadline {
        Deadline::after(self.now(), Millis(self.store.model.cycle.takes_at_deadline.into()))
    }

    fn count(&mut self, sampled: Sampled) -> Sampled {
        self.store.clock().charge(Cost::SampleKeyCold, self.turn.cold.take_keys(sampled.keys));
        self.turn.sampled.keys += sampled.keys;
        self.turn.sampled.expired += sampled.expired;
        sampled
    }

    #[inline(always)]
    fn expire_in_background(&mut self, entry: Entry) {
        let store = self.store.change();
        self.turn.freed.push(store.keyspace.price(entry.shape).family);
        store.remove(entry, Cause::ExpiredInBackground);
        store.clock.spend(self.turn.cold.for_each_free);
    }

    /// Charges for a visit and removes the stale keys that it found.
    #[inline(always)]
    fn expire_found(&mut self, db: Db, visit: Visit, pick: Pick) -> u64 {
        let (bits, clock) = (self.store.keyspace.capacity_bits(db), self.store.clock());
        let passing = clock.costs.empty_bucket_among(bits) * visit.steps.saturating_sub(visit.keys);
        clock.spend(clock.sample_key_among(bits) * visit.keys + passing);
        let count = self.turn.found.len();
        if count > 0 {
            self.store.change().keyspace.database_mut(db).expires.scanning = pick == Pick::ScanCursor;
            // From the last, so that no removal shifts a key that is about to go.
            while let Some(position) = self.turn.found.pop() {
                let entry = self.store.keyspace.peek(Target { db, position }).expect("a walk meets each key once");
                self.expire_in_background(entry);
            }
            self.store.change().keyspace.database_mut(db).expires.scanning = false;
        }
        count as u64
    }
}
