//! The probe on simulated servers, over many seeds, against their truth.

mod changes;
mod large_keys;
mod names;
mod troubles;

use super::*;
use crate::observe::SimulatedServer;

const WATCH: Nanos = Nanos::from_secs(20);
const TENTH: Nanos = Nanos::from_millis(100);

/// With so many ordinary keys, none of which is due within the hour.
fn cache(seed: u64, keys: u64) -> SimulatedServer {
    let mut server = SimulatedServer::new(seed);
    server.send_each(0..keys, |key| format!("SET cache:{key} *200 EX {}", 3600 + key % 80_000));
    server
}

fn look(server: &mut SimulatedServer) -> Probed {
    probe(server, "simulated", ProbeOptions::of_watch(WATCH))
}

#[track_caller]
fn assert_near(value: f64, truth: f64, tolerance: f64) {
    assert!((value / truth - 1.0).abs() <= tolerance, "{value} for {truth}");
}

fn stale_bytes(probed: &Probed, prefix: &str) -> f64 {
    let parts = probed.sample.as_ref().unwrap().stale_by_prefix.iter();
    parts.filter(|((_, label), _)| label == prefix).map(|(_, stale)| stale.bytes.value).sum()
}

#[test]
fn stale_keys_of_unequal_sizes_are_weighed_without_bias_and_their_prefix_is_spelt() {
    const SEEDS: u64 = 40;
    let (mut covered, mut ratios) = (0, 0.0);
    for seed in 0..SEEDS {
        let mut server = cache(seed, 30_000);
        server.send("CONFIG SET hz 1");
        server.send_each(0..1500, |key| format!("SET page:{key} *{} PX 1", 500 + key * 3));
        server.sleep(TENTH);
        let truth = server.stale("").bytes as f64;
        let probed = look(&mut server);
        let stale = probed.sample.as_ref().unwrap().stale.unwrap().bytes;
        assert_near(stale_bytes(&probed, "page:*"), truth, 0.2);
        covered += u64::from((stale.bounds().0..stale.bounds().1).contains(&truth));
        ratios += stale.value / truth;
        assert_eq!(probed.doubts, []);
        assert!(server.probe_time.as_secs_f64() < 0.02 * probed.cost.seconds);
    }
    // Fewer would happen to a 95% interval once in a hundred times.
    assert!(covered >= 35, "{covered}");
    assert_near(ratios / SEEDS as f64, 1.0, 0.03);
}

#[test]
fn a_steady_backlog_is_measured_as_a_twin_that_nobody_probes_has_it() {
    for seed in 0..8 {
        let [mut server, mut twin] = [(); 2].map(|()| {
            let mut server = cache(seed, 20_000);
            server.every(TENTH, |server, turn| {
                server.send_each(0..40, |key| format!("SET page:{} *1000 EX 5", 40 * turn + key));
            });
            server.sleep(Nanos::from_secs(120));
            server
        });
        let mut after_a_second = || {
            twin.sleep(Nanos::from_secs(1));
            twin.stale("").bytes as f64
        };
        let truth = (0..20).map(|_| after_a_second()).sum::<f64>() / 20.0;
        assert_near(stale_bytes(&look(&mut server), "page:*"), truth, 0.25);
    }
}

#[test]
fn live_keys_are_shared_out_among_prefixes_and_databases() {
    for seed in 0..10 {
        let mut server = cache(seed, 20_000);
        server.send_each(0..4000, |key| format!("HSET cart:{key} item *900"));
        server.send("SELECT 3");
        server.send_each(0..900, |key| format!("SET image:{key} *5000"));
        let sample = look(&mut server).sample.unwrap();
        for prefix in ["cache:", "cart:", "image:"] {
            let keys = sample.keys.iter().filter(|key| key.prefix.starts_with(prefix));
            assert_near(keys.map(|key| key.weight).sum(), server.live(prefix).keys as f64, 0.15);
        }
        assert_eq!(sample.stale.unwrap().keys, 0.0);
    }
}

#[test]
fn a_refusal_or_a_lost_connection_leaves_what_was_learnt_and_a_doubt() {
    let mut server = cache(1, 5000);
    server.refused.insert("memory", "NOPERM");
    let refusal = Stop::Refused { command: "MEMORY USAGE", code: "NOPERM".to_owned() };
    assert_eq!(look(&mut server).doubts, [refusal.doubt(Unlearnt::SizesOrTtls)]);

    let mut server = cache(1, 5000);
    server.every(Nanos::from_secs(3), |server, turn| server.is_down = turn > 0);
    let probed = look(&mut server);
    assert_eq!(probed.doubts, [Stop::Lost.doubt(Unlearnt::TheRest)]);
    assert_eq!(probed.observed.unwrap().now().keys(), Some(5000.0));
}
