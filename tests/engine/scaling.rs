//! Miniatures against exact runs, and steady preloads against their own futures.

use ttlsim::expiry::StrategyKind;

use crate::support::{Run, assert_near, mean, run, run_seed, workload};

const CACHE: &str = "
duration = '40m'
warm-up = '15m'
[[keys]]
name = 'a'
ttl = { uniform = ['5m', '15m'] }
population = 600000
popularity = { zipf = 0.9 }
preload = 'steady'
read-rate = { wave = { mean = 600, period = '20m' } }
fill-on-miss = true
";

fn exact_and_scaled(text: &str, changes: &[&str], scale: u64) -> (Run, Run) {
    let exact = workload(text, changes);
    (run(&exact, "combined"), run(&exact.with(&[format!("run.scale={scale}")]).unwrap(), "combined"))
}

#[test]
fn a_miniature_gives_the_full_servers_figures_at_the_same_instants() {
    let (exact, scaled) = exact_and_scaled(CACHE, &[], 10);
    assert_eq!((exact.get("scale"), scaled.get("scale")), (1.0, 10.0));
    assert_eq!(scaled.series("time_s"), exact.series("time_s"));
    for figure in ["requests", "stale_bytes_mean", "used_memory_mean", "hit_ratio", "expired_active", "lag_p50_ms"] {
        assert_near(scaled.get(figure), exact.get(figure), 0.05);
    }
    for figure in ["cycle_cpu_share", "request_p99_us"] {
        assert_near(scaled.get(figure), exact.get(figure), 0.15);
    }
    // A miniature's noise raises its peak: by 4% to 15% over ten seeds, and by 9% on average.
    let miniature = workload(CACHE, &["run.scale=10"]);
    let peaks = [1, 2, 3, 4].map(|seed| run_seed(&miniature, &StrategyKind::real(), seed).get("stale_bytes_peak"));
    assert_near(mean(&peaks), exact.get("stale_bytes_peak"), 0.15);
    assert_near(scaled.last("expired_keys"), exact.last("expired_keys"), 0.05);
    assert_eq!(scaled.0.figure("cycle_max_us"), None);
}

#[test]
fn eviction_keeps_the_full_servers_clocks() {
    for policy in ["allkeys-lru", "allkeys-lfu"] {
        let changes =
            ["server.maxmemory=8mb", "duration=20m", "warm-up=5m", &format!("server.maxmemory-policy={policy}")];
        let (exact, scaled) = exact_and_scaled(CACHE, &changes, 16);
        assert_near(scaled.get("evicted_keys"), exact.get("evicted_keys"), 0.05);
        assert_near(scaled.get("hit_ratio"), exact.get("hit_ratio"), 0.02);
    }
}

#[test]
fn short_ttls_under_a_long_wave_shrink_only_the_wave() {
    let text = "duration = '1h'\n[[keys]]\nttl = '1s'\nwrite-rate = { wave = { mean = 400, period = '1h' } }";
    let (exact, scaled) = exact_and_scaled(text, &[], 32);
    for figure in ["stale_keys_mean", "keys_mean", "lag_p50_ms", "expired_active"] {
        assert_near(scaled.get(figure), exact.get(figure), 0.05);
    }
}

const STORM: &str = "
duration = '10m'
[[keys]]
name = 'daily'
preload = 400000
ttl = { deadline = '5m' }
[[keys]]
name = 'others'
population = 100000
preload = 100000
read-rate = 1000
";

#[test]
fn a_storm_is_played_at_full_size() {
    let (exact, scaled) = exact_and_scaled(STORM, &[], 100);
    assert!(exact.get("request_p99_worst_us") > 10_000.0);
    for figure in ["request_p99_worst_us", "cycle_max_us", "stale_bytes_peak"] {
        assert_near(scaled.get(figure), exact.get(figure), 0.15);
    }
}

#[test]
fn a_huge_value_or_a_wait_of_under_a_tick_leaves_its_figures_empty() {
    let huge = ["keys.daily.preload=3", "keys.daily.type=set", "keys.daily.elements=1000000", "run.scale=100"];
    let scaled = run(&workload(STORM, &huge), "combined");
    for figure in ["request_p99_worst_us", "request_max_us", "free_max_us", "used_memory_mean"] {
        assert_eq!(scaled.0.figure(figure), None, "{figure}");
    }
    let indexed = run(&workload(CACHE, &["run.scale=20"]), "ordered-index");
    assert_eq!((indexed.0.figure("stale_bytes_mean"), indexed.0.figure("lag_p50_ms")), (None, None));
    assert!(indexed.get("used_memory_mean") > 0.0);
}

#[test]
fn a_steady_preload_is_steady_in_every_combination() {
    let text = "duration = '80s'\n[[keys]]\nname = 'a'\nttl = '20s'\npreload = 'steady'\nwrite-rate = 500";
    let wave = "write-rate={ wave = { mean = 500, swing = 0.9, period = '40s', peak-at = '10s' } }";
    let traffic: [&[&str]; 8] = [
        &["read-rate=5000", "renew-on-read=yes"],
        &["read-rate=300", "renew-on-read=yes", "ttl={ exponential = '8s' }"],
        &["read-rate=2000", "renew-on-read=yes", "delete-rate=300", "ttl={ uniform = ['1s', '30s'] }"],
        &["delete-rate=400"],
        &["incr-rate=300"],
        &[wave],
        &[wave, "read-rate=2000", "renew-on-read=yes"],
        &["write-rate={ phases = [{ for = '30s', rate = 0 }, { for = '10s', rate = 2000 }], repeat = true }"],
    ];
    for changes in traffic {
        for population in [None, Some("population=30000")] {
            let changes: Vec<_> = changes.iter().copied().chain(population).map(|it| format!("keys.a.{it}")).collect();
            let run = run(&workload(text, &[]).with(&changes).unwrap(), "ideal");
            for time in [0.0, 10.0] {
                let (first, later) = (run.at(time, "keys"), run.at(time + 40.0, "keys"));
                assert!((first / later - 1.0).abs() < 0.06, "{changes:?}: {first} at {time} s, then {later}");
            }
        }
    }
}

#[test]
fn a_steady_preload_stops_at_maxmemory() {
    let text = "[server]\nmaxmemory = '5mb'\n[[keys]]\nname = 'a'\nttl = '7d'\npreload = 'steady'\nwrite-rate = 100";
    let renewed = ["keys.a.read-rate=500", "keys.a.renew-on-read=yes"];
    for policy in ["volatile-lru", "noeviction"] {
        for changes in [&[][..], &renewed, &["keys.a.population=1e9", "keys.a.popularity={ zipf = 0.9 }"]] {
            let limited = workload(text, changes).with(&[format!("server.maxmemory-policy={policy}")]).unwrap();
            let memory = run(&limited, "combined").series("used_memory");
            assert_near(memory[0], 5.0 * 1024.0 * 1024.0, 0.05);
            assert_near(mean(&memory), memory[0], 0.05);
        }
    }
}
