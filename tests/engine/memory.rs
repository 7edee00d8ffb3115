//! Bytes a key, against what real servers report for 20,000 keys; and resident memory.

use crate::support::{Run, assert_near, run, workload};

const SHAPES: [&str; 4] = [
    "key-size = 10\nvalue-size = 8",
    "key-size = 16\nvalue-size = 32",
    "key-size = 16\nvalue-size = 100",
    "key-size = 16\ntype = 'integer'",
];

/// `measured` has the bytes for each of [`SHAPES`], without a TTL and with one.
fn assert_bytes_per_key(server: &str, measured: [(f64, f64); 4]) {
    for (shape, (without, with)) in SHAPES.into_iter().zip(measured) {
        for (ttl, expected) in [("none", without), ("1h", with)] {
            let text =
                format!("duration = '1s'\n[server]\n{server}\n[[keys]]\npreload = 20000\nttl = '{ttl}'\n{shape}");
            let per_key = run(&workload(&text, &[]), "lazy").last("used_memory") / 20_000.0;
            assert!((per_key - expected).abs() < 0.25, "{server}, {shape}, ttl {ttl}: {per_key} for {expected}");
        }
    }
}

#[test]
fn memory_per_key_is_what_real_servers_report() {
    assert_bytes_per_key("model = 'redis-7.2'", [(85.1, 122.2), (117.1, 154.2), (189.1, 226.2), (61.1, 98.2)]);
    assert_bytes_per_key("model = 'redis-8.8'", [(65.2, 90.3), (97.1, 122.4), (169.1, 194.4), (57.1, 82.3)]);
    assert_bytes_per_key("model = 'valkey-9.1'", [(54.8, 77.6), (78.8, 109.5), (166.8, 189.5), (54.8, 77.5)]);
}

/// Debian 12's Redis 7.0.15, and the Valkey 8.0.1 of its backports.
#[test]
fn memory_per_key_is_what_builds_on_the_systems_jemalloc_report() {
    let debian = |model| format!("model = '{model}'\nallocator-quantum = 16");
    assert_bytes_per_key(&debian("7.0.15"), [(93.1, 138.2), (141.1, 186.2), (205.1, 250.2), (77.1, 122.2)]);
    assert_bytes_per_key(&debian("valkey-8.0"), [(77.1, 122.2), (125.1, 170.2), (189.1, 234.2), (61.1, 106.2)]);
}

#[test]
fn a_build_on_the_systems_jemalloc_cannot_defragment() {
    let debian = workload("duration = '1s'\nserver.allocator-quantum = 16", &["server.activedefrag=no"]);
    let Err(error) = debian.with(&["server.activedefrag=yes"]) else { panic!("it was accepted") };
    assert!(error.to_string().contains("has no `activedefrag`"), "{error}");
}

/// Nine keys in ten go after a second. That leaves about 25 MB of holes, a quarter of what starts `activedefrag`.
const SCATTERED: &str = "duration = '30s'\nsample-every = '1s'\nrun.rss = true
[[keys]]
name = 'mixed'
value-size = 200
ttl = { mix = [{ ttl = '1s', weight = 9 }, { ttl = 'none', weight = 1 }] }
preload = 100000
[[keys]]
name = 'hot'
population = 10
read-rate = 1000";
const DEFRAGMENTS: [&str; 2] = ["server.activedefrag=yes", "server.active-defrag-ignore-bytes=5mb"];

fn scattered(changes: &[&str]) -> Run {
    run(&workload(SCATTERED, changes), "combined")
}

#[test]
fn following_resident_memory_changes_no_other_figure() {
    let (on, off) = (scattered(&[]), scattered(&["run.rss=false"]));
    for column in ["keys", "used_memory", "cycle_cpu_ms"] {
        assert_eq!(on.series(column), off.series(column));
    }
    assert_eq!((on.get("request_p99_us"), off.0.figure("rss_mean")), (off.get("request_p99_us"), None));
    assert!(on.series("rss").iter().zip(on.series("used_memory")).all(|(&rss, used)| rss >= used));
    // The peak is taken at every tick, and not only at the samples.
    let sampled = on.series("rss").into_iter().fold(0.0, f64::max);
    assert!((sampled..1.01 * sampled).contains(&on.get("rss_peak")));
}

#[test]
fn defragmenting_waits_for_its_threshold_and_for_a_fork_to_end() {
    let untouched = scattered(&[]).last("rss");
    assert_eq!(scattered(&DEFRAGMENTS[..1]).last("rss"), untouched);
    assert!(scattered(&DEFRAGMENTS).last("rss") < untouched / 2.0);
    let with_event = |event: &str, changes: &[&str]| {
        run(&workload(&format!("{SCATTERED}\n[[events]]\n{event}"), changes), "combined").last("rss")
    };
    assert_near(with_event("action = 'bgsave'\nfor = '30s'", &DEFRAGMENTS), untouched, 0.1);
    let switch_on = "at = '5s'\naction = 'set'\nsetting = 'activedefrag'\nvalue = 'yes'";
    assert!(with_event(switch_on, &["run.rss=false", DEFRAGMENTS[1]]) < untouched / 2.0);
}

#[test]
fn defragmenting_stalls_clients_for_a_quarter_of_a_tick_or_for_one_slice() {
    // The keys have gone by the time that it is switched on, so every delay after the warm-up is its own.
    let text = format!("{SCATTERED}\n[[events]]\nat = '8s'\naction = 'set'\nsetting = 'activedefrag'\nvalue = 'yes'");
    let longest = |model: &str| {
        let changes = ["warm-up=7s", DEFRAGMENTS[1], "keys.mixed.preload=200000", &format!("server.model={model}")];
        run(&workload(&text, &changes), "combined").get("request_max_us")
    };
    assert_near(longest("redis-7.2"), 25_000.0, 0.15);
    assert!((400.0..700.0).contains(&longest("valkey-9.1")));
}
