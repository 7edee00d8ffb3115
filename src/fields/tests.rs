//! The engine against a naive list of fields, and the rules of each version's index.

use std::collections::BTreeMap;

use super::*;
use crate::model::FieldSizes;
use crate::units::KeyId;

const MODELS: [&str; 3] = ["redis-7.4", "redis-8.8", "valkey-9.1"];

fn engine(model: &str) -> Fields {
    Fields::new(Model::nearest(model).unwrap().0, Indexing::Model, Scale::EXACT, Stream::new(1, &["fields"]))
}

fn key(number: u64) -> Key {
    Key { db: Db(0), id: KeyId(number) }
}

fn put(fields: &mut Fields, key: Key, id: u32, value: u32, deadline: Option<i64>, now: Nanos) {
    if !fields.knows(key) {
        fields.open(Owner { key, family: FamilyId(0), key_size: 8, slot: None }, None);
    }
    let (sizes, deadline) = (FieldSizes { name: 8, value }, deadline.map(Deadline::from_millis));
    fields.put(key, Field { id: FieldId(id), sizes, deadline }, now);
}

#[test]
fn stale_fields_match_a_count_of_every_field_at_every_millisecond() {
    for model in MODELS {
        let (mut fields, mut stream) = (engine(model), Stream::new(7, &[model]));
        let mut naive = BTreeMap::<(Key, u32), Option<i64>>::new();
        let (millisecond, mut field_millis) = (Nanos::from_millis(1), 0);
        fields.plan_samples(Nanos::ZERO, millisecond, 2000, Nanos::from_millis(100));
        for millis in 0..2000 {
            let now = millisecond * millis as u64;
            let stale = |naive: &BTreeMap<_, Option<i64>>| naive.values().flatten().filter(|&&at| at < millis).count();
            assert_eq!(fields.stale_at_next_sample().fields, stale(&naive) as u64, "{model} at {now}");
            for _ in 0..4 {
                let (key, id) = (key(stream.below(3)), stream.below(600) as u32);
                match stream.below(2000) {
                    0 => {
                        fields.forget(key, now);
                        naive.retain(|&(other, _), _| other != key);
                    }
                    1..40 => {
                        let reclaimed = fields.reclaim(key, 30, now).fields;
                        let gone: Vec<_> =
                            naive.extract_if(.., |&(key, id), _| fields.get(key, FieldId(id)).is_none()).collect();
                        assert_eq!(gone.len() as u64, reclaimed);
                        assert!(gone.iter().all(|(_, deadline)| deadline.is_some_and(|at| at < millis)));
                    }
                    40..300 => {
                        fields.remove(key, FieldId(id), now);
                        naive.remove(&(key, id));
                    }
                    draw => {
                        let deadline = (draw > 400).then(|| millis + stream.below(500) as i64);
                        put(&mut fields, key, id, if draw == 1999 { 100 } else { 20 }, deadline, now);
                        naive.insert((key, id), deadline);
                    }
                }
            }
            field_millis += stale(&naive) as u128;
        }
        assert_eq!(fields.with_deadline(), naive.values().flatten().count() as u64);
        assert_eq!(fields.stale_totals(millisecond * 2000)[0].unwrap().field_nanos, field_millis * 1_000_000);
    }
}

#[test]
fn redis_leaves_a_hash_in_place_when_its_earliest_deadline_moves_by_under_four_seconds() {
    for (sooner, due_at) in [(6001, 10_001), (6000, 6001)] {
        let mut fields = engine("redis-7.4");
        put(&mut fields, key(1), 1, 20, Some(10_000), Nanos::ZERO);
        put(&mut fields, key(1), 2, 20, Some(sooner), Nanos::ZERO);
        assert_eq!(fields.next_due(Db(0), Nanos::from_millis(due_at - 1)), None);
        assert_eq!(fields.next_due(Db(0), Nanos::from_millis(due_at)), Some(key(1)));
    }
}

#[test]
fn valkey_is_exact_up_to_127_fields_and_then_waits_for_the_end_of_a_window() {
    let longest_wait = |count: u32| {
        let mut fields = engine("valkey-9.1");
        (0..count).for_each(|id| put(&mut fields, key(1), id, 20, Some(i64::from(id) * 1000), Nanos::ZERO));
        let waits = (0..60_000).map(Nanos::from_millis).filter_map(|now| {
            let oldest = fields.hashes[&key(1)].earliest()?;
            (fields.reclaim(key(1), 80, now).fields > 0).then(|| oldest.lag(now))
        });
        waits.max().unwrap()
    };
    assert_eq!(longest_wait(127), Nanos::ZERO);
    assert!((Nanos::from_secs(7)..Nanos::from_millis(8192)).contains(&longest_wait(128)));
}
