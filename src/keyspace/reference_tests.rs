//! Seeded random operations on the keyspace and on a naive map, which must agree.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::model::{MODELS, Value};
use crate::request::Shape;
use crate::units::{KeyId, Millis};

const SAMPLE_EVERY: Nanos = Nanos::from_millis(7);

#[derive(Debug, Clone)]
enum Step {
    /// Writes a run of names, so that tables grow.
    Write {
        names: std::ops::Range<u64>,
        shape: u32,
        ttl: Option<u64>,
    },
    Remove {
        names: std::ops::Range<u64>,
    },
    Wait {
        micros: u64,
    },
    Cron,
}

fn steps() -> impl Strategy<Value = Vec<(u16, Step)>> {
    let names = || (0..400u64, 1..120u64).prop_map(|(first, count)| first..first + count);
    let step = prop_oneof![
        (names(), 0..3u32, prop::option::weighted(0.8, 0..60u64)).prop_map(|(names, shape, ttl)| Step::Write {
            names,
            shape,
            ttl
        }),
        names().prop_map(|names| Step::Remove { names }),
        (0..20_000u64).prop_map(|micros| Step::Wait { micros }),
        Just(Step::Cron),
    ];
    prop::collection::vec((0..2u16, step), 1..80)
}

struct Pair {
    fast: Keyspace,
    naive: BTreeMap<Key, (ShapeId, Option<Deadline>)>,
    clock: Clock,
    next_sample: Nanos,
    /// Summed over each wait, key by key.
    stale_key_nanos: i128,
}

impl Pair {
    fn new(model: &'static Model, seed: u64) -> Self {
        let (mut catalog, clock) = (Catalog::default(), Clock::new(crate::model::Costs::FREE));
        let family = catalog.add_family("all");
        for size in [8, 100, 5000] {
            catalog.intern(Shape { family, key_size: 20, value: Value::Text(size) }).unwrap();
        }
        let mut fast = Keyspace::new(model, &Settings::defaults(model), Scale::EXACT, seed);
        fast.learn(&catalog, &clock.costs);
        fast.plan_samples(Nanos::ZERO, SAMPLE_EVERY, 1000);
        Self { fast, naive: BTreeMap::new(), clock, next_sample: Nanos::ZERO, stale_key_nanos: 0 }
    }

    fn find(&mut self, key: Key) -> Option<Entry> {
        let (target, expected, now) = (self.fast.target(key), self.naive.get(&key).copied(), self.clock.now);
        let database = self.fast.database_mut(key.db);
        let stale = expected.and_then(|(_, deadline)| deadline).is_some_and(|deadline| deadline.has_passed(now));
        let has_effects = stale || database.main.is_rehashing() || database.expires.is_rehashing();
        assert_eq!(
            database.lookups().and_then(|mut it| it.contains::<true>(
                target.position,
                Deadline::after(now, Millis(0)),
                None::<fn(&mut u32)>
            )),
            (!has_effects).then_some(expected.is_some())
        );

        let entry = self.fast.find(target, &mut self.clock);
        assert_eq!(entry.map(|entry| (entry.shape, entry.deadline)), expected);
        entry
    }

    fn apply(&mut self, db: Db, step: Step) {
        match step {
            Step::Write { names, shape, ttl } => {
                let (shape, deadline) = (ShapeId(shape), ttl.map(|ttl| Deadline::after(self.clock.now, Millis(ttl))));
                for key in names.map(|name| Key { db, id: KeyId(name) }) {
                    match self.find(key) {
                        Some(old) => self.fast.overwrite(old, shape, deadline, &mut self.clock),
                        None => self.fast.insert(self.fast.target(key), shape, deadline, 0, &mut self.clock),
                    }
                    self.naive.insert(key, (shape, deadline));
                }
            }
            Step::Remove { names } => {
                for key in names.map(|name| Key { db, id: KeyId(name) }) {
                    self.find(key)
                        .into_iter()
                        .for_each(|entry| self.fast.remove(entry, Cause::Deleted, &mut self.clock));
                    self.naive.remove(&key);
                }
            }
            Step::Wait { micros } => self.wait_until(self.clock.now + Nanos::from_micros(micros)),
            Step::Cron => self.fast.maintain(&Settings::defaults(self.fast.model), 10, &mut self.clock),
        }
    }

    fn wait_until(&mut self, until: Nanos) {
        let deadlines = || self.naive.values().filter_map(|&(shape, deadline)| Some((shape, deadline?)));
        while self.next_sample < until {
            let stale: Vec<_> = deadlines().filter(|(_, deadline)| deadline.has_passed(self.next_sample)).collect();
            let bytes = stale.iter().map(|&(shape, deadline)| self.fast.price(shape).bytes(Some(deadline)).0).sum();
            assert_eq!(self.fast.stale_at_next_sample(), Stock { keys: stale.len() as u64, bytes });
            self.next_sample += SAMPLE_EVERY;
        }
        let stale_for = |(_, deadline): (_, Deadline)| {
            i128::from(until.saturating_sub(deadline.stale_from().max(self.clock.now)).0)
        };
        self.stale_key_nanos += deadlines().map(stale_for).sum::<i128>();
        self.clock.now = until;
    }

    fn positions(&self, db: Db, wanted: impl Fn(Option<Deadline>) -> bool) -> Vec<Position> {
        let keys = self.naive.iter().filter(|(key, (_, deadline))| key.db == db && wanted(*deadline));
        let mut positions: Vec<_> = keys.map(|(&key, _)| self.fast.target(key).position).collect();
        positions.sort_unstable();
        positions
    }

    /// One pass of each cursor meets every key that it should, once.
    fn check_walks(&mut self, db: Db) {
        let before = Deadline::after(self.clock.now, Millis(0));
        let (all, stale) = (
            self.positions(db, |_| true),
            self.positions(db, |deadline| deadline.is_some_and(|deadline| deadline < before)),
        );
        let database = self.fast.database_mut(db);
        assert_eq!(database.main.keys(), all.len() as u64);

        let (mut met, mut found, mut cursor) = (Vec::new(), Vec::new(), None);
        while cursor != Some(0) {
            cursor = Some(database.scan(cursor.unwrap_or(0), 5, &mut found));
            met.extend(&found);
        }
        assert_eq!(met, all);

        met.clear();
        database.restart_cursor();
        while !database.advance_scan_cursor(20, 400, before, &mut met).wrapped {}
        assert_eq!(met, stale);

        met.clear();
        (0..database.expires.buckets()).for_each(|_| _ = database.advance_linear_cursor(before, &mut met));
        met.sort_unstable();
        met.dedup();
        assert_eq!(met, stale);
    }
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_keyspace_agrees_with_a_naive_map(steps in steps(), model in 0..MODELS.len(), seed: u64) {
        let mut pair = Pair::new(&MODELS[model], seed);
        for (db, step) in steps {
            pair.apply(Db(db), step);
            pair.check_walks(Db(db));
        }
        prop_assert_eq!(pair.fast.counts().total(), pair.naive.len() as u64);
        let key_bytes = pair.naive.values().map(|&(shape, deadline)| pair.fast.price(shape).bytes(deadline)).sum();
        prop_assert_eq!(pair.fast.key_bytes, key_bytes);
        prop_assert_eq!(pair.fast.stale_totals(pair.clock.now)[0].key_nanos, pair.stale_key_nanos);
    }
}
