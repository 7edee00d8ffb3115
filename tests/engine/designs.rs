//! What sets each of the other servers' designs apart, and what `paced` promises.

use ttlsim::scorecard::suite;

use crate::support::{assert_near, run, workload};

const CHURN: &str =
    "duration = '40s'\nwarm-up = '20s'\n[[keys]]\nname = 'k'\nttl = '20s'\npreload = 'steady'\nwrite-rate = 2000";

#[test]
fn paced_meets_its_targets_on_the_suite() {
    let names = ["churn", "short-among-long", "storm", "large-values", "databases", "eviction", "idle", "scanned"];
    for (name, workload) in names.into_iter().zip(suite()) {
        let (real, paced) = (run(&workload, "combined"), run(&workload, "paced"));
        let most_stale = if name == "storm" { 1.25 } else { 2.0 / 3.0 };
        assert!(paced.get("stale_bytes_mean") <= most_stale * real.get("stale_bytes_mean"), "{name}");
        assert!(paced.get("cycle_cpu_share") <= real.get("cycle_cpu_share") + 0.012, "{name}");
        assert!(name == "large-values" || paced.0.figure("request_p99_worst_us") <= Some(500.0), "{name}");
    }
}

#[test]
fn paced_looks_twice_as_far_as_the_real_cycle_and_no_further_when_nothing_is_stale() {
    let clean = workload("duration = '20s'\n[[keys]]\nttl = '1h'\npreload = 50000", &[]);
    assert_near(run(&clean, "paced").get("sampled_keys"), 2.0 * run(&clean, "combined").get("sampled_keys"), 0.4);
}

#[test]
fn a_window_narrows_as_its_keys_get_denser() {
    let lag_ms = |rate: u32| {
        let changes = [&format!("keys.k.write-rate={rate}"), "duration=200s", "server.hz=500"];
        run(&workload(CHURN, &changes), "window-index").get("lag_max_ms")
    };
    // Nothing fills a window of 8,192 ms; then 127 keys take a quarter of a second.
    assert_near(lag_ms(10), 8192.0, 0.02);
    assert!((250.0..400.0).contains(&lag_ms(500)), "{}", lag_ms(500));
}

#[test]
fn a_heartbeat_walks_further_the_more_it_deletes_but_never_for_long() {
    // One bucket of ten and a half keys, a hundred times a second.
    let clean = run(&workload(CHURN, &["keys.k.ttl=1h", "keys.k.preload=50000", "keys.k.write-rate=0"]), "heartbeat");
    assert_near(clean.get("sampled_keys"), 20.0 * 1050.0, 0.12);
    // It meets r keys a second, of which 2,000 are stale, where r = 1,050 × (200 × 2,000 ÷ r) ÷ 3.
    assert_near(run(&workload(CHURN, &[]), "heartbeat").get("sampled_keys"), 20.0 * 11_832.0, 0.12);
    let storm = run(&workload("duration = '15s'\n[[keys]]\nttl = '1s'\npreload = 200000", &[]), "heartbeat");
    assert!((1000.0..1200.0).contains(&storm.get("cycle_max_us")) && storm.get("stale_keys_end") == 0.0);
}

#[test]
fn a_crawler_holds_what_memcached_held_and_keeps_no_client_waiting() {
    // Means of memcached 1.6.18, by scripts/designs/memcached.py.
    for (lasting, rate, ttl, real) in [(100, 300, "60s", 1051.0), (50_000, 3, "120s", 99.0)] {
        let text = format!(
            "duration = '480s'\nwarm-up = '200s'\nclients.arrivals = 'even'
            [[keys]]\nttl = '1d'\npreload = {lasting}
            [[keys]]\nttl = '{ttl}'\nwrite-rate = {{ phases = [{{ for = '3s', rate = 0 }}, {{ rate = {rate} }}] }}"
        );
        let crawler = run(&workload(&text, &[]), "crawler");
        assert_near(crawler.get("stale_keys_mean"), real, 0.15);
        assert!(crawler.get("cycle_cpu_share") > 0.0 && crawler.get("cycle_max_us") == 0.0);
    }
}

#[test]
fn a_miniature_of_each_design_gives_its_stale_memory_or_none() {
    let changes = ["keys.k.ttl=100s", "keys.k.write-rate=1000", "duration=400s", "warm-up=200s"];
    let full = workload(CHURN, &changes);
    for strategy in ["paced", "heartbeat", "crawler", "window-index"] {
        match run(&full.with(&["run.scale=8"]).unwrap(), strategy).0.figure("stale_bytes_mean") {
            Some(small) => assert_near(small, run(&full, strategy).get("stale_bytes_mean"), 0.1),
            // Its keys wait for a tick, which a miniature does not shorten.
            None => assert_eq!(strategy, "window-index"),
        }
    }
}
