//! `validate` and `calibrate` from end to end. The figures asserted are counts, which hold on a busy machine.

use std::process::{Child, Command, Stdio};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use crate::support::{Printed, Scratch, assert_says, number};
use crate::{eventually, server_path};

/// Stale keys pile up among long-lived ones, at a pace that a late tick hardly changes.
const DILUTED: &str = r#"
duration = "8s"

[[keys]]
name = "profiles"
ttl = "1h"
preload = 60000

[[keys]]
name = "pages"
value-size = 1000
ttl = "500ms"
write-rate = 400
read-rate = 200
"#;

/// Here the cycle's rules decide the stale count.
const CHURN: &str =
    "duration = \"10s\"\nwarm-up = \"2s\"\n[[keys]]\nttl = \"1s\"\npreload = \"steady\"\nwrite-rate = 4000";

fn validate(scratch: &Scratch, workload: &str, flags: &str) -> Command {
    scratch.write("workload.toml", workload);
    let mut command = scratch.command(&format!("validate workload.toml --out out {flags} --server"));
    command.arg(server_path());
    command
}

#[track_caller]
fn exits(status: i32, workload: &str, flags: &str) -> (Scratch, Printed) {
    let scratch = Scratch::new();
    let printed = Printed::expecting(status, validate(&scratch, workload, flags).output().unwrap());
    (scratch, printed)
}

/// The real value of a figure that was judged and passed.
#[track_caller]
fn passed(scratch: &Scratch, figure: &str) -> f64 {
    let rows = scratch.records("out/validation.csv");
    number(rows.iter().find(|row| row["figure"] == figure && row["result"] == "ok").unwrap(), "real")
}

#[test]
fn the_servers_own_model_passes_with_a_replica() {
    let (scratch, printed) = exits(0, DILUTED, "--set replication.delay=500ms");
    assert_says(&printed.stdout, &["model matches", "Costs: built in"]);
    assert!(passed(&scratch, "stale_keys_mean") > 500.0);
    assert!(passed(&scratch, "replica_stale_keys_mean") > 500.0);
    assert!(passed(&scratch, "used_memory_mean") > 10e6);
    let (real, simulated) = (scratch.records("out/real.csv"), scratch.records("out/timeseries.csv"));
    assert!(real[0].keys().eq(simulated[0].keys()));
    assert!(
        real.iter()
            .map(|row| &row["time_s"])
            .eq(simulated.iter().filter(|row| row["seed"] == "1").map(|row| &row["time_s"]))
    );
    assert_eq!((&*real[0]["keys"], &*real[0]["stale_keys"], &*real[0]["stale_bytes"]), ("60000", "0", ""));
    assert_says(&scratch.read("out/stale-keys.svg"), &["real ", "simulated "]);
}

#[test]
fn the_wrong_model_fails() {
    let (_, printed) = exits(1, CHURN, "--model redis-5.0");
    assert_says(&printed.stdout, &["does not match", "`stale_keys_mean`"]);
}

#[test]
fn lazy_expiry_under_maxmemory_passes() {
    let flags = "--strategy lazy --set server.maxmemory=4mb --set server.maxmemory-policy=ALLKEYS_LRU \
                 --set keys.profiles.preload=5000 --set keys.pages.write-rate=1500";
    let (scratch, _) = exits(0, DILUTED, flags);
    assert!(passed(&scratch, "evicted_keys") > 5000.0);
    assert!(passed(&scratch, "stale_keys_mean") > 1000.0);
}

#[test]
fn one_primary_of_a_cluster_passes() {
    let flags = "--set server.cluster-enabled=true --set shards=2 --set duration=5s --set keys.pages.write-rate=1600";
    let (scratch, _) = exits(0, DILUTED, flags);
    assert_eq!(scratch.records("out/real.csv")[0]["keys"], "30000");
    assert!(passed(&scratch, "stale_keys_mean") > 500.0);
}

#[test]
fn scattered_survivors_keep_their_pages_on_the_real_server_too() {
    let workload = "duration = '4s'\nrun.rss = true\n[[keys]]\nvalue-size = 3000\npreload = 30000\n\
                    ttl = { mix = [{ ttl = '1s', weight = 1 }, { ttl = 'none', weight = 1 }] }";
    let (scratch, _) = exits(0, workload, "--set warm-up=2s");
    assert!(passed(&scratch, "rss_end") > 1.7 * passed(&scratch, "used_memory_mean"));
}

#[test]
fn hash_fields_are_counted_or_refused_by_a_version_without_their_ttls() {
    let workload = "duration = '4s'\n[[keys]]\ntype = 'hash'\npopulation = 500\npreload = 'steady'\n\
                    field-ttl = '1s'\nfield-write-rate = 2000";
    let scratch = Scratch::new();
    let output = validate(&scratch, workload, "--strategy lazy").output().unwrap();
    if output.status.code() == Some(2) {
        return assert_says(&Printed::expecting(2, output).stderr, &["field"]);
    }
    Printed::expecting(0, output);
    // With no cycle, every field that falls due stays: 2,000 more each second.
    assert!((passed(&scratch, "stale_fields_mean") / 4000.0 - 1.0).abs() < 0.1);
}

#[test]
fn a_rate_that_the_client_cannot_hold_gets_no_verdict() {
    let workload =
        "duration = \"500ms\"\n[costs]\ncommand = \"1ns\"\nturn = \"1ns\"\n[[keys]]\npopulation = 9\nread-rate = 9e6";
    let (_, printed) = exits(2, workload, "");
    assert_says(&(printed.stdout + &printed.stderr), &["o verdict: the client could not hold the rate"]);
}

fn processes() -> System {
    // Listing them is costly, and this is called in loops.
    std::thread::sleep(std::time::Duration::from_millis(50));
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
    system
}

/// Starts a long validation with a replica, and returns once it has both of its servers.
fn start_playing(scratch: &Scratch) -> (Child, Vec<Pid>) {
    std::fs::create_dir(scratch.path("tmp")).unwrap();
    let mut command = validate(scratch, "duration = '1m'\n[replication]\n[[keys]]\nwrite-rate = 50", "");
    let child = command.env("TMPDIR", scratch.path("tmp")).stderr(Stdio::piped()).spawn().unwrap();
    let servers = eventually("two servers", || {
        let system = processes();
        let children = system.processes().values().filter(|it| it.parent() == Some(Pid::from_u32(child.id())));
        let servers: Vec<Pid> =
            children.filter(|it| it.name().to_string_lossy().contains("server")).map(|it| it.pid()).collect();
        (servers.len() == 2).then_some(servers)
    });
    std::thread::sleep(std::time::Duration::from_secs(1));
    (child, servers)
}

fn signal(name: &str, process: impl ToString) {
    let sent = Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &process.to_string()]).status();
    assert!(sent.unwrap().success());
}

fn assert_nothing_is_left(scratch: &Scratch, servers: &[Pid]) {
    let is_running = |pid: &Pid| processes().process(*pid).is_some_and(|it| it.status() != ProcessStatus::Zombie);
    eventually("the servers to end", || (!servers.iter().any(is_running)).then_some(()));
    assert_eq!(std::fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

#[test]
fn no_server_or_folder_outlives_ttlsim() {
    for name in ["INT", "TERM", "KILL"] {
        let scratch = Scratch::new();
        let (mut ttlsim, servers) = start_playing(&scratch);
        signal(name, ttlsim.id());
        assert!(!ttlsim.wait().unwrap().success());
        assert_nothing_is_left(&scratch, &servers);
    }
}

#[test]
fn the_death_of_either_server_is_reported_at_once() {
    for index in 0..2 {
        let scratch = Scratch::new();
        let (mut ttlsim, mut servers) = start_playing(&scratch);
        servers.sort();
        signal("KILL", servers[index]);
        eventually("ttlsim to end", || ttlsim.try_wait().unwrap());
        assert_says(&Printed::expecting(2, ttlsim.wait_with_output().unwrap()).stderr, &["died", "SIGKILL"]);
        assert_nothing_is_left(&scratch, &servers);
    }
}

#[test]
fn calibration_writes_costs_that_a_run_takes_and_names() {
    let scratch = Scratch::new();
    Printed::expecting(0, scratch.command("calibrate --out costs.toml --server").arg(server_path()).output().unwrap());
    let file: toml::Table = scratch.read("costs.toml").parse().unwrap();
    for step in ["command", "free-key", "free-key-cached", "free-element", "rehash-key", "scan-key"] {
        let cost: ttlsim::Nanos = file["costs"][step].as_str().unwrap().parse().unwrap();
        assert!((5..100_000).contains(&cost.0), "{step} = {cost}");
    }
    scratch.write("churn.toml", CHURN);
    assert_says(&scratch.run("run churn.toml --costs costs.toml").stdout, &[file["costs"]["source"].as_str().unwrap()]);
}

/// Just past the sizes at which Valkey's and Redis's tables grow, a rehash left unfinished would hold a second array.
#[test]
fn the_first_keys_are_rehashed_before_time_zero() {
    for keys in [115_000, 132_000] {
        let (scratch, _) = exits(0, &format!("duration = '1s'\n[[keys]]\nttl = '1h'\npreload = {keys}"), "");
        let [real, simulated] =
            ["out/real.csv", "out/timeseries.csv"].map(|file| number(&scratch.records(file)[0], "used_memory"));
        assert!((real / simulated - 1.0).abs() < 0.01, "{keys} keys: real {real}, simulated {simulated}");
    }
}
