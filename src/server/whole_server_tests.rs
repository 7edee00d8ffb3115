//! Seeded random workloads on a whole server. What it keeps count of must agree with a scan of its keys.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use proptest::prelude::{Just, prop, prop_oneof, proptest};
use proptest::strategy::Strategy as Drawn;
use proptest::test_runner::{Config, RngSeed};

use super::Server;
use crate::expiry::{Context, IndexCost, Outcome, Strategy, StrategyKind, Turn};
use crate::keyspace::{Entry, Keyspace, Target};
use crate::metrics::{Measurements, Metric};
use crate::model::MODELS;
use crate::request::{Request, Source};
use crate::units::{Bytes, Deadline, Key, Nanos};
use crate::workload::{Generator, Workload};

const POLICIES: [&str; 6] =
    ["noeviction", "allkeys-lru", "allkeys-random", "volatile-lfu", "volatile-random", "volatile-ttl"];

fn family(name: &'static str) -> impl Drawn<Value = String> {
    let ttl = prop::sample::select(vec![
        "'40ms'",
        "{ uniform = ['1ms', '900ms'] }",
        "{ deadline = '300ms', every = '500ms' }",
        "{ mix = [{ ttl = '100ms' }, { ttl = 'none' }, { ttl = '1h' }] }",
    ]);
    let value = prop::sample::select(vec!["value-size = { uniform = [1, 2000] }", "type = 'set'\nelements = 200"]);
    let flags = (prop::bool::ANY, prop::bool::ANY);
    (ttl, value, 0..2u16, 0..1500u32, flags).prop_map(move |(ttl, value, db, preload, (fills, renews))| {
        format!(
            "[[keys]]\nname = '{name}'\ndb = {db}\nttl = {ttl}\n{value}\npreload = {preload}\npopulation = 2000\n\
             write-rate = 600\nread-rate = 600\ndelete-rate = 50\nincr-rate = 50\n\
             fill-on-miss = {fills}\nrenew-on-read = {renews}\n"
        )
    })
}

fn event() -> impl Drawn<Value = String> {
    let action = prop_oneof![
        Just("action = 'failover'".to_owned()),
        Just("action = 'pause'\nfor = '120ms'".to_owned()),
        Just("action = 'bgsave'\nfor = '400ms'".to_owned()),
        Just("action = 'scan'\nrate = 5000".to_owned()),
        (0..3u32).prop_map(|size| format!("action = 'set'\nsetting = 'maxmemory'\nvalue = '{}kb'", 700 * size)),
    ];
    (action, 0..1000u32).prop_map(|(action, at)| format!("[[events]]\n{action}\nat = '{at}ms'\n"))
}

fn workloads() -> impl Drawn<Value = String> {
    let server = (0..MODELS.len(), 0..3u32, prop::sample::select(&POLICIES[..]), prop::bool::ANY);
    let parts = (family("a"), family("b"), prop::collection::vec(event(), 0..4));
    (60..150u32, server, parts).prop_map(|(samples, (model, size, policy, lazily), (a, b, events))| {
        let events = events.concat();
        let replicas = u8::from(events.contains("failover") || lazily);
        format!(
            "duration = '{samples}0ms'\nsample-every = '10ms'\n[replication]\nreplicas = {replicas}\ndelay = '20ms'\n\
             [server]\nmodel = '{}'\nmaxmemory = '{}kb'\nmaxmemory-policy = '{policy}'\n\
             lazyfree-lazy-expire = {lazily}\n{a}{b}{events}",
            MODELS[model].name,
            500 * size,
        )
    })
}

type Told = Arc<Mutex<BTreeMap<Key, Deadline>>>;

/// The real cycle, with an index of all that it has been told.
struct Listening(Box<dyn Strategy>, Told);

impl Strategy for Listening {
    fn take_turn(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome {
        self.0.take_turn(turn, server)
    }

    fn wants_before_sleep(&self, server: &Context<'_>) -> bool {
        self.0.wants_before_sleep(server)
    }

    fn index(&self) -> Option<IndexCost> {
        Some(IndexCost::new(Bytes(0), 0))
    }

    fn deadline_changed(&mut self, key: Key, old: Option<Deadline>, new: Option<Deadline>) {
        let mut told = self.1.lock().unwrap();
        assert_eq!(told.remove(&key), old);
        told.extend(new.map(|new| (key, new)));
    }
}

fn scan(keyspace: &Keyspace) -> BTreeMap<Key, Entry> {
    let targets = keyspace
        .in_use()
        .iter()
        .flat_map(|&db| keyspace.database(db).positions().into_iter().map(move |position| Target { db, position }));
    targets.map(|target| (keyspace.key(target), keyspace.peek(target).unwrap())).collect()
}

/// Feeds the workload in batches of one size, and calls `look` before the first and after each.
fn play(workload: &Workload, kind: &StrategyKind, size: usize, mut look: impl FnMut(&mut Server)) -> Measurements {
    let end = workload.duration.unwrap();
    let mut source = Generator::new(workload, 1, end).unwrap();
    let mut server = Server::new(workload, workload.server(), kind, 1);
    let (mut stored, mut batch, mut requests) = (Vec::new(), Vec::new(), Vec::<Request>::new());
    while source.next_stored(&mut stored).is_ok() && !stored.is_empty() {
        server.preload(&stored, source.stored_fields(), source.catalog());
    }
    server.start();
    while source.next_requests(&mut batch).is_ok() && !batch.is_empty() {
        requests.extend(&batch);
    }
    look(&mut server);
    for batch in requests.chunks(size) {
        server.feed(batch, source.catalog());
        look(&mut server);
    }
    server.finish(end, source.catalog())
}

fn check_against_scan(server: &mut Server, published: &mut Option<BTreeSet<Key>>, told: &Told) {
    let store = server.current_store();
    let (keys, now) = (scan(&store.keyspace), store.clock.now);
    let published = published.get_or_insert_with(|| keys.keys().copied().collect());
    for (_, key, removal) in store.listeners.log.replace(Vec::new()).unwrap_or_default() {
        match removal {
            Some(_) => assert!(published.remove(&key), "a removal was published twice"),
            None => _ = published.insert(key),
        }
    }
    assert!(published.iter().eq(keys.keys()), "a change was not published");
    let deadlines = keys.iter().filter_map(|(&key, entry)| Some((key, entry.deadline?)));
    assert_eq!(*told.lock().unwrap(), deadlines.collect());

    let bytes = |entry: &Entry| store.keyspace.bytes_of(entry);
    assert_eq!(store.keyspace.used_bytes() - store.keyspace.table_bytes(), keys.values().map(bytes).sum());
    assert_eq!(store.keyspace.no_ttl_bytes(), keys.values().filter(|it| it.deadline.is_none()).map(bytes).sum());
    let in_tables = store.keyspace.in_use().iter().map(|&db| store.keyspace.database(db).main.keys());
    assert_eq!(in_tables.sum::<u64>(), keys.len() as u64);
    assert!(store.books().balance());
    if store.settings.maxmemory.is_some() {
        assert_eq!(store.holds_stale_key(), keys.values().any(|entry| entry.is_stale(now)));
    }
    if let Some(replica) = &mut store.listeners.replica {
        replica.apply_all(now);
        assert!(scan(&replica.keyspace).keys().eq(keys.keys()), "the replica holds other keys");
    }
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_count_agrees_with_a_scan(text in workloads()) {
        let (workload, told) = (Workload::from_toml(&text).unwrap(), Told::default());
        let index = told.clone();
        let kind = StrategyKind::new("listening", move || {
            index.lock().unwrap().clear();
            Listening(StrategyKind::real().make(), index.clone())
        });
        let mut published = None;
        let run = play(&workload, &kind, 256, |server| check_against_scan(server, &mut published, &told));
        // The samples come from the ledger, and the figure from a scan.
        let last = run.samples.last().unwrap();
        assert_eq!(Some(last.stale_keys as f64), run.summary.get(Metric::StaleKeysEnd));
        assert_eq!((last.at, last.keys), (workload.duration.unwrap(), run.books.present));
        assert!(run.samples.iter().zip(0..).all(|(sample, index)| sample.at == Nanos::from_millis(10 * index)));
    }

    #[test]
    fn the_size_of_a_batch_changes_nothing(text in workloads(), kind in prop::sample::select(StrategyKind::all())) {
        let workload = Workload::from_toml(&text).unwrap();
        let [one, seven, many] = [1, 7, 256].map(|size| play(&workload, &kind, size, |_| {}));
        assert!(one == seven && one == many);
    }
}
