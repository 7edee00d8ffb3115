//! TTLs on hash fields: recordings, each version's limits, and a hash's place among other keys.

use std::collections::HashMap;
use std::path::Path;

use ttlsim::expiry::StrategyKind;
use ttlsim::{Nanos, Reply, Session, Simulation, Workload};

use crate::support::{Run, assert_near, mean, run, workload};

const MODELS: [&str; 3] = ["redis-7.4", "redis-8.8", "valkey-9.1"];

const CARTS: &str = r#"
duration = "10s"
sample-every = "10ms"
server.model = "redis-7.4"
[[keys]]
name = "carts"
value-size = 40
population = 1000
field-ttl = "2s"
preload = "steady"
field-write-rate = 2000
"#;

/// 400,000 fields, all due after a second.
const STORM: &str = r#"
duration = "3s"
sample-every = "1s"
server.model = "redis-7.4"
[[keys]]
name = "carts"
value-size = 10
field-ttl = "950ms"
preload = 20000
elements = 20
"#;

fn carts(model: &str, strategy: &str, changes: &[&str]) -> Run {
    run(&workload(CARTS, &[&[format!("server.model={model}").as_str()], changes].concat()), strategy)
}

#[test]
fn stale_fields_and_memory_are_near_those_of_real_servers() {
    for (folder, build) in [
        ("steady", "redis-7.4.7"),
        ("steady", "valkey-9.1.0"),
        ("large", "redis-8.8.0"),
        ("large", "valkey-9.1.0"),
        ("cluster", "redis-8.8.0"),
    ] {
        println!("{folder} on {build}");
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/fields").join(folder);
        let mut recording = csv::Reader::from_path(folder.join(format!("{build}.csv"))).unwrap();
        let real: Vec<HashMap<String, f64>> = recording.deserialize().map(Result::unwrap).collect();
        let workload = Workload::open(folder.join("workload.toml")).unwrap();
        let simulated = run(&workload.with(&[format!("server.model={build}")]).unwrap(), "combined");
        for (column, tolerance) in [("stale_fields", 0.15), ("used_memory", 0.10), ("fields", 0.03), ("keys", 0.03)] {
            let real: Vec<f64> = real.iter().map(|row| row[column]).collect();
            assert_near(mean(&simulated.series(column)), mean(&real), tolerance);
        }
    }
}

#[test]
fn redis_takes_ten_thousand_fields_a_second_for_each_database_whatever_hz() {
    for (changes, per_second) in [
        (&[][..], 160_000.0),
        (&["server.hz=50"], 160_000.0),
        (&["server.databases=4"], 40_000.0),
        (&["server.cluster-enabled=true"], 10_000.0),
    ] {
        let storm = run(
            &workload(
                STORM,
                &[changes, &["costs.free-element=0ns", "costs.sample-key=0ns", "costs.sample-key-is-whole=yes"]]
                    .concat(),
            ),
            "combined",
        );
        assert_near(storm.at(1.0, "fields") - storm.at(2.0, "fields"), per_second, 0.12);
    }
}

#[test]
fn redis_8_8_clears_one_slot_of_a_cluster_a_tick() {
    let changes = ["server.model=redis-8.8", "server.cluster-enabled=true", "server.hz=100"];
    let storm = run(&workload(STORM, &changes), "combined");
    // A slot that has any of these hashes has 1.73 on average.
    assert_near(storm.at(1.0, "keys") - storm.at(3.0, "keys"), 200.0 * 1.73, 0.15);
}

#[test]
fn a_steady_preload_starts_where_the_traffic_stays() {
    let carts = carts("redis-7.4", "combined", &[]);
    for (column, settled) in [("fields", 4000.0), ("keys", 982.0)] {
        assert_near(carts.at(0.0, column), settled, 0.05);
        assert_near(carts.at(1.0, column), settled, 0.07);
        assert_near(carts.last(column), settled, 0.07);
    }
}

#[test]
fn the_mean_of_stale_fields_is_that_of_the_series_and_of_the_family() {
    for model in MODELS {
        let carts = carts(model, "combined", &[]);
        assert_near(carts.get("stale_fields_mean"), mean(&carts.series("stale_fields")), 0.1);
        assert_near(carts.get("stale_field_bytes_mean"), mean(&carts.series("stale_field_bytes")), 0.1);
        assert_eq!(carts.0.family_figure("carts", "stale_fields_mean"), carts.0.figure("stale_fields_mean"));
        assert_eq!(carts.get("stale_keys_mean"), 0.0);
    }
}

#[test]
fn each_strategy_has_a_meaning_for_fields() {
    for model in MODELS {
        let stale = |strategy| carts(model, strategy, &[]).get("stale_fields_mean");
        assert_eq!(stale("ideal"), 0.0);
        assert_near(stale("lazy"), 2000.0 * 5.0, 0.05);
        for strategy in ["active", "ordered-index", "timer-wheel"] {
            assert_near(stale(strategy), stale("combined"), 0.1);
        }
    }
}

#[test]
fn a_read_frees_a_stale_field_on_redis_and_only_hides_it_on_valkey() {
    let reading = |model, strategy| carts(model, strategy, &["keys.carts.read-rate=2000"]);
    assert!(reading("redis-7.4", "lazy").get("expired_fields") > 5000.0);
    assert_eq!(reading("valkey-9.1", "lazy").get("expired_fields"), 0.0);
    assert!(reading("valkey-9.1", "active").get("stale_reads") > 100.0);
    let combined = reading("valkey-9.1", "combined");
    assert_eq!(combined.get("stale_reads"), 0.0);
    assert!((0.5..0.65).contains(&combined.get("hit_ratio")), "{}", combined.get("hit_ratio"));
}

#[test]
fn a_hash_takes_its_fields_with_it_however_it_goes() {
    for model in MODELS {
        for way in ["keys.carts.ttl=500ms", "keys.carts.delete-rate=2000", "server.maxmemory=200kb"] {
            let changes = [way, "server.maxmemory-policy=allkeys-lru", "replication.replicas=1", "run.rss=true"];
            let carts = carts(model, "combined", &changes);
            assert!((100.0..3000.0).contains(&carts.last("fields")), "{model}, {way}: {}", carts.last("fields"));
        }
    }
}

#[test]
fn memory_goes_with_the_last_field() {
    for model in MODELS {
        let storm = run(&workload(STORM, &[&format!("server.model={model}"), "keys.carts.preload=500"]), "combined");
        assert_eq!([storm.last("keys"), storm.last("fields"), storm.get("expired_fields")], [0.0, 0.0, 10_000.0]);
        assert!(storm.last("used_memory") < storm.at(0.0, "used_memory") / 100.0);
    }
}

#[test]
fn a_model_without_field_ttls_refuses_them() {
    let old = workload(CARTS, &["server.model=redis-7.2"]);
    let refusal = Simulation::new(&old, &StrategyKind::real(), 1).err().unwrap().to_string();
    assert!(refusal.contains("redis-7.2 has no TTLs on hash fields") && refusal.contains("redis-7.4"), "{refusal}");
    let as_string = Workload::from_toml(CARTS).unwrap().with(&["keys.carts.type=string"]);
    assert!(as_string.unwrap_err().to_string().contains("only a hash has fields"));
}

#[test]
fn a_session_sees_a_field_go_stale_and_then_its_hash_go() {
    for (model, length_after_read) in [("redis-7.4", 1), ("valkey-9.1", 2)] {
        let mut session = Session::new(&workload("", &[&format!("server.model={model}")])).unwrap();
        let send = |session: &mut Session, line: &str| session.execute(&line.split(' ').collect::<Vec<_>>());
        let codes = |codes: &[i64]| Reply::Array(codes.iter().copied().map(Reply::Integer).collect());
        session.sleep(Nanos::from_millis(5));
        assert_eq!(send(&mut session, "HSET cart a 1 b 2"), Reply::Integer(2));
        assert_eq!(send(&mut session, "HPEXPIRE cart 20 FIELDS 2 a c"), codes(&[1, -2]));
        assert_eq!(send(&mut session, "HEXPIRE cart 86400 NX FIELDS 2 a b"), codes(&[0, 1]));
        session.sleep(Nanos::from_millis(21));
        assert_eq!(send(&mut session, "HLEN cart"), Reply::Integer(2));
        assert_eq!(session.execute_on_replica(&["HKEYS", "cart"]), Reply::Array(vec![Reply::Bulk(b"b".into())]));
        assert_eq!(send(&mut session, "HGET cart a"), Reply::Nil);
        assert_eq!(send(&mut session, "HLEN cart"), Reply::Integer(length_after_read));
        assert!(matches!(send(&mut session, "GET cart"), Reply::Error(error) if error.starts_with("WRONGTYPE")));
        session.sleep(Nanos::from_secs(86_401));
        assert_eq!(send(&mut session, "DBSIZE"), Reply::Integer(0));
        assert_eq!(session.execute_on_replica(&["HLEN", "cart"]), Reply::Integer(0));
    }
}
