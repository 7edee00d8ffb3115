//! Replicas, pauses, freeing and the other timed events, in whole runs.

use ttlsim::Workload;

use crate::support::{assert_near, run, workload};

const CHURN: &str = "
duration = '60s'
clients.arrivals = 'even'
[[keys]]
name = 'k'
key-size = 24
ttl = '5s'
preload = 'steady'
write-rate = 1000
";

const BURST: &str = "duration = '20s'\n[[keys]]\nname = 'k'\nttl = { deadline = '2s' }\npreload = 100000";

#[test]
fn a_replica_holds_stale_keys_for_the_delay_longer() {
    // With absolute deadlines the replica waits a delay more for each DEL; with relative ones its deadlines are as much later.
    for (model, extra) in [("redis-7.2", 500.0), ("redis-6.2", 0.0)] {
        let run = run(
            &workload(CHURN, &["replication.delay=500ms", "warm-up=20s", &format!("server.model={model}")]),
            "combined",
        );
        assert_near(run.get("replica_stale_keys_mean"), run.get("stale_keys_mean") + extra, 0.01);
        assert_near(run.get("replica_stale_bytes_mean"), 208.0 * run.get("replica_stale_keys_mean"), 1e-9);
    }
    assert_eq!(run(&workload(CHURN, &[]), "combined").0.figure("replica_stale_keys_mean"), None);
}

#[test]
fn each_expiry_sends_a_del_or_an_unlink_to_every_replica_and_the_aof() {
    let del = "*2\r\n$3\r\nDEL\r\n$24\r\n\r\n".len() as f64 + 24.0;
    for (changes, bytes) in [
        (&[][..], 0.0),
        (&["replication.replicas=2", "server.appendonly=yes"], 3.0 * del),
        (&["replication.replicas=1", "server.lazyfree-lazy-expire=yes"], del + 3.0),
    ] {
        let run = run(&workload(CHURN, changes), "combined");
        assert_eq!(run.get("propagated_bytes"), bytes * run.last("expired_keys"));
    }
}

#[test]
fn promotion_inherits_the_backlog() {
    let run =
        run(&workload(BURST, &["replication.delay=1s", "events.f.action=failover", "events.f.at=2200ms"]), "combined");
    assert!(run.at(2.25, "stale_keys") > 30_000.0);
    assert_eq!((run.last("expired_keys"), run.last("keys"), run.last("replica_stale_keys")), (100_000.0, 0.0, 0.0));
}

#[test]
fn a_pause_stops_expiry_and_holds_writes() {
    let pause =
        ["keys.k.read-rate=500", "events.p.action=pause", "events.p.at=10s", "events.p.for=5s", "sample-every=100ms"];
    let paused = run(&workload(CHURN, &pause), "combined");
    for column in ["keys", "expired_keys", "cycle_cpu_ms"] {
        assert_eq!(paused.at(10.1, column), paused.at(15.0, column), "{column}");
    }
    assert_eq!((paused.get("requests"), paused.get("stale_reads"), paused.get("overloaded")), (90_000.0, 0.0, 0.0));
    assert_near(paused.get("request_max_us"), 5e6, 0.01);
    assert!(paused.at(16.0, "expired_keys") > paused.at(15.0, "expired_keys") + 4000.0);
}

#[test]
fn a_server_that_cannot_keep_up_ends_as_overloaded() {
    let drowned = run(&workload(CHURN, &["duration=300d", "costs.command=4ms"]), "combined");
    assert_eq!(drowned.get("overloaded"), 1.0);
    assert_near(drowned.get("simulated_s"), 80.0, 0.1);
    assert_eq!(run(&workload(CHURN, &["duration=10s", "costs.command=2ms"]), "combined").get("overloaded"), 1.0);
    let stuck = ["duration=300d", "events.p.action=pause", "events.p.for=100d"];
    assert_near(run(&workload(CHURN, &stuck), "combined").get("simulated_s"), 60.0, 0.01);
}

#[test]
fn big_values_overrun_the_limit_unless_they_are_freed_in_the_background() {
    let big = Workload::open("case-big-values").unwrap().with(&["sample-every=100ms"]).unwrap();
    let (inline, lazily) =
        (run(&big, "combined"), run(&big.with(&["server.lazyfree-lazy-expire=yes"]).unwrap(), "combined"));
    assert!(inline.get("cycle_max_us") > 40_000.0 && lazily.get("cycle_max_us") < 27_000.0);
    assert!(inline.get("lag_max_ms") > 8.0 * lazily.get("lag_max_ms"));
    assert_eq!(inline.get("lazyfree_bytes_peak"), 0.0);
    assert_eq!((lazily.at(2.0, "keys"), lazily.last("lazyfree_bytes")), (0.0, 0.0));
    assert!(
        lazily.at(2.0, "lazyfree_bytes") > 0.0 && lazily.at(2.0, "used_memory") >= lazily.at(2.0, "lazyfree_bytes")
    );
}

#[test]
fn only_values_past_the_threshold_go_to_the_background() {
    for (elements, handed_over) in [(64, false), (65, true)] {
        let set = [
            "keys.k.preload=100",
            "keys.k.value-size=200",
            "server.lazyfree-lazy-expire=yes",
            &format!("keys.k.elements={elements}"),
        ];
        assert_eq!(run(&workload(BURST, &set), "combined").get("lazyfree_bytes_peak") > 0.0, handed_over);
    }
}

#[test]
fn expiry_stalls_on_a_sparse_table_that_cannot_shrink() {
    let left = |changes: &[&str]| run(&workload(BURST, changes), "combined").get("stale_keys_end");
    assert_eq!(left(&[]), 0.0);
    assert_near(left(&["events.s.action=bgsave", "events.s.for=1m"]), 131_072.0 / 100.0, 0.03);
    assert_eq!(left(&["events.s.action=bgsave", "events.s.for=10s"]), 0.0);
    assert_near(
        left(&["server.activerehashing=no", "keys.k.preload=500000", "duration=40s"]),
        (524_288.0 + 65_536.0) / 100.0,
        0.03,
    );
}

#[test]
fn one_scan_clears_what_lazy_expiry_leaves_and_repeats_when_told() {
    let scan = ["events.s.action=scan", "events.s.at=5s", "events.s.rate=50000", "sample-every=1s"];
    let once = run(&workload(BURST, &scan), "lazy");
    assert_near(once.at(6.0, "stale_keys"), 50_000.0, 0.05);
    assert_eq!(once.at(8.0, "stale_keys"), 0.0);
    let repeated = run(&workload(CHURN, &[&scan[..], &["events.s.every=10s"]].concat()), "lazy");
    assert_near(repeated.last("stale_keys"), 5000.0, 0.05);
}

#[test]
fn a_setting_changes_during_a_run_and_many_clients_raise_hz() {
    let cycles = |changes: &[&str]| run(&workload(CHURN, changes), "combined").get("slow_cycles");
    assert_near(cycles(&[]), 600.0, 0.015);
    let event = "events=[{ action = 'set', at = '30s', setting = 'hz', value = 20 }]";
    assert_near(cycles(&[event]), 300.0 + 600.0, 0.02);
    assert_near(cycles(&["clients.connections=3000"]), 1200.0, 0.025);
    assert_near(cycles(&["clients.connections=3000", "server.dynamic-hz=no"]), 600.0, 0.015);
}

#[test]
fn the_cycles_constants_can_be_patched() {
    let stale = |changes: &[&str]| run(&workload(CHURN, &[changes, &["warm-up=20s"]].concat()), "combined");
    let plain = stale(&[]);
    assert_eq!(plain.get("fast_cycles"), 0.0);
    for patch in ["cycle.repaired-fast-trigger=yes", "cycle.keys-per-loop=2000", "cycle.stale-threshold=2"] {
        assert!(stale(&[patch]).get("stale_keys_mean") < 0.7 * plain.get("stale_keys_mean"), "{patch}");
    }
    let longest = |changes: &[&str]| run(&workload(BURST, changes), "combined").get("cycle_max_us");
    assert_near(longest(&["cycle.slow-budget-percent=5", "cycle.time-check-interval=1"]), 5000.0, 0.02);
}

#[test]
fn empty_databases_waste_cycles_before_7_4() {
    let text = "duration = '16s'\nserver.databases = 256\n[[keys]]\ndb = 3\nttl = '1h'\npreload = 10000";
    let sampled = |model| run(&workload(text, &[model]), "combined").get("sampled_keys");
    assert_near(sampled("server.model=redis-7.4") / sampled("server.model=redis-7.2"), 16.0, 0.05);
}
