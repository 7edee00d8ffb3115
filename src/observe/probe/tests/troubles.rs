//! Servers in trouble, and the probe's own effects on them.

use super::*;
use crate::import::Reading;

fn with_stale_pages(seed: u64) -> SimulatedServer {
    let mut server = cache(seed, 20_000);
    server.send("CONFIG SET hz 1");
    server.send_each(0..1000, |key| format!("SET page:{key} *4000 PX 1"));
    server.sleep(TENTH);
    server
}

#[test]
fn the_readings_are_those_of_a_twin_that_nobody_probes() {
    let (mut server, mut twin) = (with_stale_pages(1), with_stale_pages(1));
    let probed = look(&mut server);
    twin.sleep(Nanos::from_secs_f64(probed.cost.seconds));
    let observed = probed.observed.unwrap();
    assert!(probed.cost.deleted > 200 && observed.readings.len() >= 38);
    assert_near(observed.now().memory.unwrap().used.0 as f64, twin.used_memory() as f64, 0.01);
    assert_near(observed.now().keys().unwrap(), (twin.live("").keys + twin.stale("").keys) as f64, 0.002);
    let counters: [fn(&Reading) -> Option<f64>; 4] =
        [|it| it.commands, |it| it.hits, |it| it.misses, |it| it.calls_of(&["scan", "pttl", "memory|usage"])];
    assert_eq!(counters.map(|counter| observed.change(counter)), [Some(0.0); 4]);
}

#[test]
fn a_full_server_is_sampled_and_only_its_own_evictions_are_counted() {
    for (policy, writes) in [("noeviction", 0), ("allkeys-lru", 0), ("allkeys-lru", 2)] {
        let mut server = cache(1, 20_000);
        server.send(&format!("CONFIG SET maxmemory-policy {policy}"));
        server.send(&format!("CONFIG SET maxmemory {}", server.used_memory() - 10_000));
        server.every(TENTH, move |server, turn| {
            server.send_each(0..writes, |key| format!("SET cache:9{turn}00{key} *200 EX 9000"))
        });
        server.sleep(TENTH);
        let probed = look(&mut server);
        assert_eq!((&probed.doubts[..], probed.sample.unwrap().stale.unwrap().keys), (&[][..], 0.0));
        let evictions = probed.observed.unwrap().rate(|reading| reading.evicted).unwrap();
        assert!((evictions - 10.0 * writes as f64).abs() <= writes as f64, "{evictions}");
    }
}

#[test]
fn it_keeps_to_its_share_among_large_stale_collections_and_says_what_it_took() {
    let mut server = cache(1, 20_000);
    server.send("CONFIG SET hz 1");
    let members = "*8 ".repeat(999) + "*8";
    server.send_each(0..30 * 20, |nth| format!("SADD seen:{} {members}", nth % 30));
    server.send_each(0..30, |key| format!("PEXPIRE seen:{key} 1"));
    let options = ProbeOptions { share: 0.002, ..ProbeOptions::of_watch(WATCH) };
    let cost = probe(&mut server, "simulated", options).cost;
    assert_near(cost.server_seconds, server.probe_time.as_secs_f64(), 0.02);
    assert!(cost.deleted > 0 && cost.server_seconds < 1.1 * options.share * cost.seconds, "{cost:?}");
}

#[test]
fn lazily_freed_keys_are_weighed_beside_heavy_writes() {
    for (seed, micros_between_writes) in [(1, 4000), (2, 700), (3, 250)] {
        let mut server = cache(seed, 30_000);
        server.send("CONFIG SET hz 1");
        server.send("CONFIG SET lazyfree-lazy-expire yes");
        let members = "*150 ".repeat(99) + "*150";
        server.send_each(0..1000, |key| format!("SADD cart:{key} {members}"));
        server.send_each(0..1000, |key| format!("PEXPIRE cart:{key} 1"));
        server.every(Nanos::from_micros(micros_between_writes), |server, _| {
            let (key, size) = (server.random.below(100), 1000 + server.random.below(40_000));
            server.send(&format!("SET image:{key} *{size} EX 9000"));
        });
        server.sleep(Nanos::from_secs(1));
        let truth = server.stale("").bytes as f64;
        assert_near(stale_bytes(&look(&mut server), "cart:*"), truth, 0.15);
    }
}

#[test]
fn a_replicas_stale_keys_are_not_taken_for_live_ones() {
    let mut server = cache(1, 10_000);
    server.is_replica = true;
    server.send_each(0..10_000, |key| format!("SET page:{key} x PX 1"));
    let probed = look(&mut server);
    let sample = probed.sample.unwrap();
    assert_near(sample.keys.iter().map(|key| key.weight).sum(), 10_000.0, 0.05);
    assert_near(probed.watched.hidden_keys, 10_000.0, 0.05);
    assert_eq!((sample.stale, probed.doubts), (None, vec![ProbeDoubt::Replica.into()]));
}

#[test]
fn a_failover_and_a_long_load_are_named_and_a_short_load_is_waited_for() {
    let mut server = cache(1, 5000);
    server.every(Nanos::from_secs(12), |server, turn| server.is_replica = turn > 0);
    assert_eq!(look(&mut server).doubts[0], Stop::FailedOver.doubt(Unlearnt::TheRest));

    let loading = Stop::Refused { command: "SCAN", code: "LOADING".to_owned() }.doubt(Unlearnt::Everything);
    for (seconds, doubts) in [(3, vec![]), (60, vec![loading])] {
        let mut server = cache(1, 5000);
        server.refused.insert("scan", "LOADING");
        server.every(Nanos::from_secs(seconds), |server, turn| server.refused.retain(|_, _| turn == 0));
        assert_eq!(look(&mut server).doubts, doubts);
    }
}
