//! `maxmemory` and its policies.

use crate::support::{Run, assert_near, run, workload};

const FULL: &str = "
duration = '30s'
[server]
maxmemory = '3mb'
[[keys]]
name = 'kept'
ttl = 'none'
population = 2000
preload = 2000
read-rate = 20000
[[keys]]
name = 'long'
ttl = '1h'
preload = 5000
[[keys]]
name = 'short'
value-size = 1000
ttl = '500ms'
write-rate = 1000
";

fn under(policy: &str) -> Run {
    run(&workload(FULL, &[&format!("server.maxmemory-policy={policy}")]), "lazy")
}

fn evicted(run: &Run, family: &str) -> f64 {
    run.0.family_figure(family, "evicted_keys").unwrap()
}

#[test]
fn noeviction_refuses_writes_while_stale_keys_hold_the_memory() {
    let run = under("noeviction");
    assert_near(run.get("writes_refused"), 28_500.0, 0.03);
    assert_eq!(
        (run.get("writes_refused_while_stale"), run.get("evicted_keys"), run.get("hit_ratio")),
        (run.get("writes_refused"), 0.0, 1.0)
    );
}

#[test]
fn every_policy_holds_the_limit_and_an_evicted_key_sends_no_event() {
    for policy in [
        "allkeys-lru",
        "allkeys-lfu",
        "allkeys-random",
        "volatile-lru",
        "volatile-lfu",
        "volatile-random",
        "volatile-ttl",
    ] {
        let run = under(policy);
        assert_near(run.get("used_memory_peak"), f64::from(3 << 20), 0.03);
        assert_eq!((run.get("writes_refused"), run.get("expired_events")), (0.0, 0.0), "{policy}");
        assert_eq!(run.get("evicted_keys"), run.get("evicted_stale") + run.get("evicted_live_while_stale"), "{policy}");
        assert!(policy.starts_with("allkeys") || evicted(&run, "kept") == 0.0, "{policy}");
    }
}

#[test]
fn policies_choose_as_their_names_say() {
    let random = evicted(&under("allkeys-random"), "kept");
    assert!(random > 1900.0);
    assert!(evicted(&under("allkeys-lfu"), "kept") < random / 4.0);
    assert!(evicted(&under("allkeys-lru"), "kept") < random / 2.0);
    assert!(evicted(&under("volatile-ttl"), "long") < evicted(&under("volatile-lru"), "long"));
}

#[test]
fn a_limit_set_during_a_run_takes_effect() {
    let set = "events=[{ action = 'set', at = '10s', setting = 'maxmemory', value = '3mb' }]";
    let run = run(&workload(FULL, &["server.maxmemory=0", "server.maxmemory-policy=allkeys-lru", set]), "lazy");
    assert!(run.at(10.0, "used_memory") > 1e7);
    assert_near(run.at(11.0, "used_memory"), f64::from(3 << 20), 0.03);
}

#[test]
fn with_nothing_stale_no_eviction_is_blamed_on_stale_keys() {
    let run = run(&workload(FULL, &["server.maxmemory-policy=allkeys-lru", "keys.short.ttl=1h"]), "combined");
    assert!(run.get("evicted_keys") > 20_000.0);
    assert_eq!(run.get("evicted_live_while_stale") + run.get("evicted_stale"), 0.0);
}

#[test]
fn lrm_evicts_keys_that_are_read_but_never_written_and_lru_keeps_them() {
    let text = "duration = '60s'\n[server]\nmodel = 'redis-8.8'\nmaxmemory = '2mb'\n\
                [[keys]]\nname = 'read'\npopulation = 500\npreload = 500\nread-rate = 2000\n\
                [[keys]]\nname = 'written'\nwrite-rate = 1000";
    let evicted = |policy: &str| {
        let run = run(&workload(text, &[&format!("server.maxmemory-policy={policy}")]), "combined");
        run.0.family_figure("read", "evicted_keys").unwrap()
    };
    assert!(evicted("allkeys-lrm") > 490.0 && evicted("allkeys-lru") < 10.0);
    let refused = workload(text, &[]).with(&["server.model=redis-7.2", "server.maxmemory-policy=volatile-lrm"]);
    assert!(refused.unwrap_err().to_string().contains("redis-8.8"));
}
