//! A node of a cluster, against figures that were measured on real servers.

use crate::support::{assert_near, run, workload};

const ALL_WITH_TTL: &str = "
duration = '1s'
[[keys]]
name = 'k'
key-size = 16
ttl = '1h'
preload = 200000";

/// Redis 8.8 takes 10 bytes more in the first seconds, until each slot's table has been rehashed.
#[test]
fn each_version_pays_its_own_price_for_slots() {
    for (model, bytes_a_key) in
        [("redis-6.2", 264.0), ("redis-7.2", 237.0), ("redis-7.4", 239.0), ("redis-8.8", 204.7), ("valkey-9.1", 204.0)]
    {
        let node = workload(ALL_WITH_TTL, &[&format!("server.model={model}"), "server.cluster-enabled=yes"]);
        assert_near(run(&node, "combined").last("used_memory") / 200_000.0, bytes_a_key, 0.03);
    }
}

const STORM: &str = "
duration = '5s'
[server]
activerehashing = 'no'
[[keys]]
ttl = { deadline = '1s' }
preload = 150000";

#[test]
fn small_tables_are_never_too_sparse_to_sample_and_go_with_their_last_key() {
    for model in ["server.model=redis-7.4", "server.model=redis-8.8", "server.model=valkey-9.1"] {
        assert!(run(&workload(STORM, &[model]), "combined").last("keys") > 300.0, "{model}");
        let node = run(&workload(STORM, &[model, "server.cluster-enabled=yes"]), "combined");
        assert_eq!((node.last("keys"), node.last("used_memory")), (0.0, 0.0), "{model}");
    }
}

#[test]
fn a_slot_with_many_keys_is_skipped_once_it_is_sparse() {
    let few_slots = ["server.model=redis-7.4", "server.cluster-enabled=yes", "shards=4096", "keys.keys-1.preload=6e8"];
    assert!(run(&workload(STORM, &few_slots), "combined").last("keys") > 300.0);
}

#[test]
fn tables_grow_slot_by_slot_with_no_doubling_of_the_whole() {
    let text = "duration = '30s'\nserver.model = 'redis-7.4'\n[[keys]]\nttl = '1h'\nwrite-rate = 10000";
    let steepest = |changes: &[&str]| {
        let tables = run(&workload(text, changes), "combined").series("table_bytes");
        tables[100..].windows(2).map(|pair| pair[1] / pair[0]).fold(0.0, f64::max)
    };
    assert!(steepest(&[]) > 2.0 && steepest(&["server.cluster-enabled=yes"]) < 1.05);
}

#[test]
fn eviction_keeps_as_many_hits_as_with_one_table() {
    let text = "duration = '20s'\n[server]\nmodel = 'redis-7.4'\nmaxmemory = '20mb'\nmaxmemory-policy = 'allkeys-lru'\n\
                [[keys]]\nvalue-size = 4000\npopulation = 50000\npopularity = { zipf = 0.9 }\nread-rate = 10000\nfill-on-miss = true";
    let [alone, node] =
        ["no", "yes"].map(|mode| run(&workload(text, &[&format!("server.cluster-enabled={mode}")]), "combined"));
    assert!(node.get("evicted_keys") > 10_000.0);
    assert_near(node.get("hit_ratio"), alone.get("hit_ratio"), 0.02);
}

#[test]
fn a_cluster_has_only_the_first_database() {
    for model in ["redis-6.2", "redis-7.2"] {
        let text = format!("[server]\nmodel = '{model}'\ncluster-enabled = true\n[[keys]]\ndb = 1");
        assert!(ttlsim::Workload::from_toml(&text).unwrap_err().to_string().contains("cluster"), "{model}");
    }
}
