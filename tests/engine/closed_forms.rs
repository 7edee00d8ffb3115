//! Results that can be worked out on paper.

use crate::support::{assert_near, mean, run, workload};

const CACHE: &str = "
duration = '400s'
warm-up = '100s'
[[keys]]
name = 'cache'
ttl = '5s'
population = 10000
write-rate = 1000
read-rate = 1500
";

/// A name's last write is older than the TTL with chance exp(-wT), and the key is still there if no read has come since.
#[test]
fn lazy_expiry_agrees_with_the_closed_form() {
    let (writes, reads, ttl) = (0.1, 0.15, 5.0);
    let past_deadline = libm::exp(-writes * ttl);
    let lazy = run(&workload(CACHE, &[]), "lazy");
    assert_near(lazy.get("stale_keys_mean"), 10_000.0 * past_deadline * writes / (writes + reads), 0.01);
    assert_near(lazy.get("hit_ratio"), 1.0 - past_deadline, 0.01);
    assert_near(lazy.get("lag_p50_ms"), 1000.0 * std::f64::consts::LN_2 / (writes + reads), 0.03);
    assert_eq!((lazy.get("expired_active"), lazy.get("slow_cycles"), lazy.get("stale_reads")), (0.0, 0.0, 0.0));
}

#[test]
fn unread_keys_pile_up_exactly() {
    let text = "duration = '30s'\nclients.arrivals = 'even'\n[[keys]]\nkey-size = 24\nvalue-size = 100\nttl = '10s'\nwrite-rate = 100";
    let lazy = run(&workload(text, &[]), "lazy");
    assert_eq!(
        (lazy.get("requests"), lazy.get("stale_keys_end"), lazy.get("lag_is_lower_bound")),
        (3000.0, 2000.0, 1.0)
    );
    assert_eq!((lazy.at(20.0, "stale_keys"), lazy.at(20.0, "stale_bytes")), (1000.0, 208_000.0));
    // Key i is stale from 10.001 s + i * 10 ms to the end.
    let key_seconds: f64 = (0..2000).map(|key| 19.999 - f64::from(key) / 100.0).sum();
    assert_near(lazy.get("stale_keys_mean"), key_seconds / 30.0, 1e-9);
}

#[test]
fn a_steady_preload_starts_where_the_traffic_would_settle() {
    for changes in [
        &["keys.cache.ttl={ uniform = ['1s', '20s'] }"][..],
        &["keys.cache.popularity.zipf=0.9", "keys.cache.renew-on-read=yes"],
        &["keys.cache.fill-on-miss=yes", "keys.cache.delete-rate=500", "keys.cache.ttl.exponential=8s"],
        &["keys.cache.ttl={ mix = [{ ttl = '2s', weight = 9 }, { ttl = '40s' }] }", "keys.cache.ttl-jitter=20%"],
    ] {
        let steady =
            workload(CACHE, &[changes, &["keys.cache.preload=steady", "warm-up=0s", "duration=100s"]].concat());
        let keys = run(&steady, "ideal").series("keys");
        let settled = mean(&keys[keys.len() / 2..]);
        keys.iter().take(30).for_each(|&early| assert_near(early, settled, 0.06));
    }
}

#[test]
fn spread_ages_make_no_storm() {
    let text = "duration = '30m'\n[[keys]]\nname = 'k'\nttl = '3d'\npreload = 144000\npreload-ages = 'spread'";
    assert_near(run(&workload(text, &[]), "ideal").last("expired_keys"), 1000.0, 0.1);
}

#[test]
fn rates_follow_phases_and_waves_and_shards_divide_them() {
    let text = "duration = '40s'\nclients.arrivals = 'even'\n[[keys]]\nname = 'k'\npreload = 1000";
    let keys_at = |changes: &[&str], time| run(&workload(text, changes), "lazy").at(time, "keys") - 1000.0;
    let phases =
        "keys.k.write-rate={ phases = [{ for = '10s', rate = 100 }, { for = '10s', rate = 0 }, { rate = 5 }] }";
    assert_eq!([10.0, 20.0, 40.0].map(|time| keys_at(&[phases], time)), [1000.0, 1000.0, 1100.0]);
    let repeating =
        "keys.k.write-rate={ phases = [{ for = '5s', rate = 100 }, { for = '5s', rate = 0 }], repeat = true }";
    assert_eq!(keys_at(&[repeating], 40.0), 2000.0);
    let wave = "keys.k.write-rate.wave={ mean = 100, swing = 1, period = '40s' }";
    assert_near(keys_at(&[wave], 10.0), 1000.0 * (1.0 - 2.0 / std::f64::consts::PI), 0.01);
    assert_near(keys_at(&[wave], 40.0), 4000.0, 0.001);
    assert_eq!(keys_at(&["keys.k.write-rate=100", "shards=4"], 40.0), 250.0 + 1000.0 - 1000.0);
}

#[test]
fn a_miss_is_filled_and_a_read_renews() {
    let text =
        "duration = '100s'\n[[keys]]\nname = 'k'\nttl = '2s'\npopulation = 100\nread-rate = 100\nfill-on-miss = true";
    // Each fill is followed by two hits on average; with renewal, a read hits unless the one before was over 2 s ago.
    assert_near(run(&workload(text, &[]), "combined").get("hit_ratio"), 2.0 / 3.0, 0.02);
    assert_near(
        run(&workload(text, &["keys.k.renew-on-read=yes"]), "combined").get("hit_ratio"),
        1.0 - libm::exp(-2.0),
        0.02,
    );
}

#[test]
fn ttls_and_runs_of_a_year_work() {
    let text = "duration = '366d'\nserver.hz = 1\n[[keys]]\nttl = '365d'\npreload = 5\n[[keys]]\nttl = '92d'\nwrite-rate = 0.00001";
    let lazy = run(&workload(text, &[]), "lazy");
    assert_eq!(lazy.0.family_figure("keys-1", "stale_keys_end"), Some(5.0));
    assert_near(lazy.0.family_figure("keys-1", "lag_max_ms").unwrap(), 86_400_000.0, 1e-6);
}

#[test]
fn looking_changes_nothing_and_a_poll_does() {
    let text = "duration = '4s'\n[[keys]]\nttl = '1s'\npreload = 200000";
    let hits = |changes| run(&workload(text, changes), "combined").get("time_limit_hits");
    assert_eq!(hits(&["sample-every=1ms"]), hits(&["sample-every=2s"]));
    assert!(hits(&["clients.poll-every=5ms"]) > 2.0 * hits(&[]));
}

#[test]
fn another_family_disturbs_no_stream() {
    let alone = run(&workload(CACHE, &["warm-up=0s", "duration=20s"]), "lazy");
    let text = CACHE.replace("[[keys]]", "[[keys]]\nname = 'other'\nwrite-rate = 10\n[[keys]]");
    let beside = run(&workload(&text, &["warm-up=0s", "duration=20s"]), "lazy");
    assert_near(beside.get("stale_keys_mean"), alone.get("stale_keys_mean"), 1e-4);
}
