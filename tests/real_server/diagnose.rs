//! `diagnose --url` on servers whose truth is known. `scripts/diagnose` has the scenarios that take minutes.

mod connecting;
mod troubles;

use std::collections::BTreeSet;
use std::time::Duration;

use redis::{Connection, InfoDict};
use serde_json::Value;

use crate::eventually;
use crate::real_pair::{Server, version};
use crate::support::{Printed, Scratch, assert_says};

/// As docs/probe.md has it.
const READER: &str = "user reader on >secret-of-reader ~* +info +scan +type +pttl +memory|usage";

/// `ttl_ms` gives each key's TTL by its number, or 0 for none.
fn fill(connection: &mut Connection, prefix: &str, keys: u64, size: usize, ttl_ms: impl Fn(u64) -> u64) {
    let (mut pipe, value) = (redis::pipe(), "v".repeat(size));
    for key in 0..keys {
        let ttl = Some(("PX", ttl_ms(key))).filter(|&(_, ttl)| ttl > 0);
        pipe.cmd("SET").arg(format!("{prefix}{}", 1_000_000 + key)).arg(&value).arg(ttl).ignore();
    }
    pipe.exec(connection).unwrap();
}

fn with_long_lived_keys(settings: &str) -> (Server, Connection) {
    let server = Server::start(settings);
    let mut connection = server.connect();
    if settings.contains("cluster-enabled") {
        redis::cmd("CLUSTER").arg("ADDSLOTS").arg(Vec::from_iter(0..16_384)).exec(&mut connection).unwrap();
        wait_for_cluster(&mut connection);
    }
    fill(&mut connection, "user:", 40_000, 40, |key| 600_000 + key * 2000);
    (server, connection)
}

fn info(connection: &mut Connection, section: &str) -> InfoDict {
    redis::cmd("INFO").arg(section).query(connection).unwrap()
}

fn used(connection: &mut Connection) -> f64 {
    info(connection, "memory").get("used_memory").unwrap()
}

#[track_caller]
fn send(connection: &mut Connection, line: &str) {
    redis::Cmd::new().arg(Vec::from_iter(line.split(' '))).exec(connection).unwrap();
}

fn wait_for_cluster(connection: &mut Connection) {
    let mut state = || redis::cmd("CLUSTER").arg("INFO").query::<String>(connection).unwrap();
    eventually("the cluster to form", || state().contains("cluster_state:ok").then_some(()));
}

fn wait_for_sync(replica: &Server) {
    let mut connection = replica.connect();
    let mut link = || info(&mut connection, "replication").get::<String>("master_link_status");
    eventually("the replica to fill", || link().filter(|status| status == "up"));
}

#[track_caller]
fn assert_near(value: f64, truth: f64, tolerance: f64) {
    assert!((value / truth - 1.0).abs() <= tolerance, "{value} for {truth}");
}

fn live_keys(report: &Value, prefix: &str) -> f64 {
    let row = report["now"]["prefixes"].as_array().unwrap().iter().find(|row| row["prefix"] == prefix);
    row.and_then(|row| row["live_keys"].as_f64()).unwrap_or_else(|| panic!("{report}"))
}

/// Also gives all that was printed and written.
fn diagnose(login: &str, server: &Server) -> (Value, String) {
    let scratch = Scratch::new();
    let url = format!("redis://{login}127.0.0.1:{}", server.port);
    let printed = scratch.run(&format!("diagnose --url {url} --watch 2s --out out --format json"));
    let everything =
        [&*printed.stdout, &printed.stderr, &scratch.read("out/report.html"), &scratch.read("out/workload.toml")];
    (serde_json::from_str(&printed.stdout).unwrap(), everything.concat())
}

#[test]
fn stale_keys_are_weighed_and_their_prefix_is_found_with_no_live_key_to_show_it() {
    // At the least `hz`, the cycle takes almost none of them meanwhile.
    let has_users = version().1 >= 6;
    let (server, mut connection) = with_long_lived_keys(&format!("hz 1\n{}", if has_users { READER } else { "" }));
    let before = used(&mut connection);
    fill(&mut connection, "page:", 3000, 4000, |_| 300);
    std::thread::sleep(Duration::from_millis(400));
    let truth = used(&mut connection) - before;
    redis::cmd("CONFIG").arg("RESETSTAT").exec(&mut connection).unwrap();

    let (report, everything) = diagnose(if has_users { "reader:secret-of-reader@" } else { "" }, &server);
    let first = &report["causes"][0];
    assert_eq!((first["cause"].as_str(), first["family"].as_str()), (Some("stale-keys"), Some("page:*")), "{report}");
    let measured = report["now"]["stale_bytes"].as_f64().unwrap();
    assert!((measured / truth - 1.0).abs() < 0.2, "{measured} for {truth}");
    assert!(!["secret-of-reader", "user:10", "page:10"].iter().any(|secret| everything.contains(secret)));

    let expired: u64 = info(&mut connection, "stats").get("expired_keys").unwrap();
    let deleted = report["probe"]["stale_keys_deleted"].as_u64().unwrap();
    assert!((expired * 8 / 10..=expired).contains(&deleted), "{deleted} of {expired}");
    let stats = info(&mut connection, "commandstats");
    let sent: BTreeSet<&str> =
        stats.keys().filter_map(|name| name.strip_prefix("cmdstat_")?.split('|').next()).collect();
    let allowed = ["auth", "config", "info", "select", "scan", "pttl", "type", "memory", "object"];
    assert!(sent.contains("scan") && sent.is_subset(&allowed.into()), "{sent:?}");
}

#[test]
fn a_healthy_server_gets_an_all_clear_and_its_replica_does_not() {
    let (primary, _) = with_long_lived_keys("");
    let replica = Server::start(&format!("replicaof 127.0.0.1 {}", primary.port));
    wait_for_sync(&replica);
    assert_eq!(diagnose("", &primary).0["causes"], Value::Array(Vec::new()));

    let (report, _) = diagnose("", &replica);
    assert_eq!(
        (&report["now"]["stale_bytes"], report["now"]["prefixes"][0]["prefix"].as_str()),
        (&Value::Null, Some("user:*"))
    );
    assert_says(report["causes"][0]["text"].as_str().unwrap(), &["Cannot tell", "replica"]);
}

#[test]
fn a_coming_storm_is_found_in_another_database() {
    let (server, mut connection) = with_long_lived_keys("");
    redis::cmd("SELECT").arg(3).exec(&mut connection).unwrap();
    fill(&mut connection, "quota:", 60_000, 1, |_| 0);
    let script = "for key = 1000000, 1059999 do redis.call('EXPIREAT', 'quota:' .. key, ARGV[1]) end";
    let (now, _): (u64, u64) = redis::cmd("TIME").query(&mut connection).unwrap();
    redis::cmd("EVAL").arg(script).arg(0).arg(now + 900).exec(&mut connection).unwrap();
    let first = &diagnose("", &server).0["causes"][0];
    assert_eq!((first["cause"].as_str(), first["family"].as_str()), (Some("storm"), Some("quota:*")));
}
