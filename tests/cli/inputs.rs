//! Runs from a user's own trace, snapshot and config file.

use std::fs::File;

use crate::support::{Printed, Record, Scratch, assert_says, number};

/// A dump written at second 1000, with a string for each name and deadline in Unix milliseconds.
pub fn dump(keys: impl IntoIterator<Item = (String, Option<u64>)>) -> Vec<u8> {
    let mut bytes = b"REDIS0009\xfa\x05ctime\x041000\xfe\0".to_vec();
    for (name, deadline) in keys {
        bytes.extend(deadline.into_iter().flat_map(|at| [0xfc].into_iter().chain(at.to_le_bytes())));
        bytes.extend([&[0, name.len() as u8], name.as_bytes(), &[50], &[b'v'; 50]].concat());
    }
    [&bytes[..], b"\xff\0\0\0\0\0\0\0\0"].concat()
}

pub fn named(prefix: &str, count: u64, deadline: impl Fn(u64) -> Option<u64>) -> Vec<(String, Option<u64>)> {
    (0..count).map(|index| (format!("{prefix}:{index:06}"), deadline(index))).collect()
}

fn ends(scratch: &Scratch) -> (Record, Record) {
    let samples = scratch.records("out/timeseries.csv");
    (samples[0].clone(), samples[samples.len() - 1].clone())
}

#[test]
fn a_monitor_log_ends_with_the_keys_that_its_server_had() {
    let scratch = Scratch::with_fixtures(&["trace/monitor.log"]);
    let printed = scratch.run("run --trace monitor.log --strategy combined --out out");
    // The server's INFO then showed db0:keys=10,expires=2 and db2:keys=1,expires=0.
    let (_, last) = ends(&scratch);
    assert_eq!((number(&last, "keys"), number(&last, "keys_with_deadline")), (11.0, 2.0));
    assert_says(&printed.stdout, &["not modelled, and left out: SCAN (1)"]);
}

#[test]
fn a_pipe_serves_one_pass_and_no_more() {
    let scratch = Scratch::with_fixtures(&["trace/twitter.csv"]);
    let piped = |arguments: &str, status| {
        let output = scratch.command(arguments).stdin(File::open(scratch.path("twitter.csv")).unwrap()).output();
        Printed::expecting(status, output.unwrap())
    };
    assert_eq!(
        piped("run --trace - --format csv", 0).stdout,
        scratch.run("run --trace twitter.csv --format csv --out out").stdout
    );
    assert_eq!(number(&ends(&scratch).1, "time_s"), 5.0);
    assert_eq!(scratch.run("run out/workload.toml --format csv").stdout, scratch.read("out/summary.csv"));
    assert_says(&piped("run --trace - --seeds 2", 2).stderr, &["a pipe can be read only once"]);
    assert_says(&piped("run --snapshot -", 2).stderr, &["pipe"]);
    scratch.refuses("run --trace twitter.csv --trace-format monitor", &["redis-cli monitor"]);
}

#[test]
fn a_trace_and_a_workloads_families_share_the_server() {
    let scratch = Scratch::with_fixtures(&["trace/twitter.csv"]);
    scratch.write("w.toml", "[clients]\narrivals = 'even'\n[[keys]]\npreload = 7\nwrite-rate = 1000");
    for (duration, generated) in [("", 5000.0), ("--duration 8s", 8000.0)] {
        scratch.run(&format!("run w.toml --trace twitter.csv --strategy combined --out out {duration}"));
        let requests = number(&scratch.records("out/summary.csv")[0], "requests");
        assert!((requests - generated - 8.0).abs() <= 1.0 && number(&ends(&scratch).0, "keys") == 7.0, "{requests}");
    }
}

#[test]
fn a_snapshot_alone_answers_by_prefix_and_forecasts_its_storm() {
    let scratch = Scratch::new();
    let keys = [
        named("old", 3000, |_| Some(999_000)),
        named("job", 30_000, |_| Some(1_020_000)),
        named("user", 500, |_| None),
    ];
    scratch.write("dump.rdb", dump(keys.concat()));
    let printed = scratch.run("run --snapshot dump.rdb --strategy combined --out out");
    // Each key with a deadline takes two entries of 24 bytes, a name of 16, an object of 16 and a value of 56.
    let said = ["old:* 3000 3000 398 KiB 0 B 0 B", "20s 1s 30000 3.9 MiB", "expiry was a problem", "assumes no writes"];
    assert_says(&printed.stdout, &said);
    let (first, last) = ends(&scratch);
    assert_eq!(
        [number(&first, "keys"), number(&first, "stale_bytes"), number(&last, "keys")],
        [33_500.0, 408_000.0, 500.0]
    );
    assert!(scratch.records("out/timeseries.csv").len() <= 1001);
    scratch.run("run --snapshot dump.rdb --snapshot-time 1970-01-01T00:16:30Z --strategy lazy --out out");
    assert_eq!(number(&ends(&scratch).0, "stale_keys"), 0.0);
}

#[test]
fn a_snapshots_keys_replace_the_preload_and_receive_the_traffic() {
    let scratch = Scratch::new();
    scratch.write("dump.rdb", dump([named("old", 100, |_| Some(999_000)), named("user", 50, |_| None)].concat()));
    scratch.write("t.csv", "time,op,key\n0,get,old:000007\n0,get,user:000001");
    let family = "duration = '2s'\n[[keys]]\npreload = 9\npopulation = 10\nread-rate = 2000\n";
    for (workload, expired, hits) in [("prefix = 'old:'", 100.0, 0.0), ("name = 'user'", 0.0, 1.0), ("", 100.0, 0.33)] {
        scratch.write("w.toml", format!("{family}{workload}"));
        scratch.run("run w.toml --snapshot dump.rdb --strategy lazy --out out");
        let summary = &scratch.records("out/summary.csv")[0];
        assert_eq!((number(&ends(&scratch).0, "keys"), number(summary, "expired_lazy")), (150.0, expired));
        assert!((number(summary, "hit_ratio") - hits).abs() < 0.03, "{workload}");
    }
    scratch.run("run --trace t.csv --snapshot dump.rdb --strategy lazy --out out");
    let summary = &scratch.records("out/summary.csv")[0];
    assert_eq!((number(summary, "expired_lazy"), number(summary, "hit_ratio")), (1.0, 0.5));
}

#[test]
fn a_dump_picks_its_servers_model_and_must_fit_the_databases() {
    let scratch = Scratch::with_fixtures(&["rdb/valkey-9.1.0.rdb"]);
    scratch.run("run --snapshot valkey-9.1.0.rdb --strategy lazy --duration 1s --out out");
    assert_eq!(ends(&scratch).0["model"], "valkey-9.1");
    scratch.refuses("run --snapshot valkey-9.1.0.rdb --set server.databases=4", &["offset", "server.databases=10"]);
}

#[test]
fn the_config_file_comes_after_the_workload_and_before_set() {
    let scratch = Scratch::with_fixtures(&["conf/redis.conf", "conf/local.conf"]);
    scratch.write("w.toml", "duration = '1s'\n[server]\nhz = 5\nactive-expire-effort = 9\nlfu-log-factor = 3");
    let printed = scratch.run("run w.toml --redis-conf redis.conf --set server.active-expire-effort=4 --out out");
    assert_says(&scratch.read("out/workload.toml"), &["hz = 20", "active-expire-effort = 4", "lfu-log-factor = 3"]);
    assert_says(&printed.stdout, &["redis.conf: took databases 16, maxmemory 2gb", "hz 20"]);
    scratch.write("local.conf", "\nmaxmemory lots");
    scratch.refuses("run w.toml --redis-conf redis.conf", &["local.conf:2", "`lots` is not a size"]);
}

#[test]
fn sweep_and_check_take_a_trace_and_notice_when_it_changes() {
    let scratch = Scratch::with_fixtures(&["trace/plain.csv"]);
    let sweep = "sweep --trace plain.csv --strategy combined --vary server.hz=10,50 --out out";
    let requests = || scratch.records("out/summary.csv").iter().map(|run| number(run, "requests")).collect::<Vec<_>>();
    scratch.run(sweep);
    assert_eq!(requests(), [8.0, 8.0]);
    scratch.run("check --trace plain.csv --require requests<=8");
    scratch.write("plain.csv", scratch.read("plain.csv") + "7,get,a\n");
    scratch.run(sweep);
    assert_eq!(requests(), [9.0, 9.0]);
    scratch.exits(1, "check --trace plain.csv --require requests<=8");
}

#[test]
fn a_workload_file_may_be_pasted_from_a_page_but_not_empty() {
    let scratch = Scratch::new();
    let clean = "duration = '1s'\n[[keys]]\nttl = '100ms'\nwrite-rate = 500\n";
    let summary = |text: &str| {
        scratch.write("w.toml", text);
        scratch.run("run w.toml --strategy combined --format csv").stdout
    };
    assert_eq!(summary(&clean.replace(' ', "\u{a0}").replace('\n', "\r")), summary(clean));
    scratch.write("w.toml", "\n");
    scratch.refuses("run w.toml", &["w.toml: the file is empty"]);
}

#[test]
fn a_config_is_read_by_its_version_and_a_file_that_is_none_is_refused() {
    let scratch = Scratch::with_fixtures(&["conf/get-piped.txt", "conf/lrm.conf", "conf/samples-100.conf"]);
    scratch.write("w.toml", "duration = '1s'");
    scratch.run("run w.toml --redis-conf get-piped.txt --strategy lazy --out out");
    assert_says(&scratch.read("out/workload.toml"), &["hz = 50", "maxmemory = 268435456", "allkeys-lru"]);
    scratch.run("run w.toml --redis-conf lrm.conf --model redis-8.8 --format csv --out out");
    scratch.run("run w.toml --redis-conf samples-100.conf --model redis-6.2,redis-7.2 --format csv --out out");
    scratch.refuses("run w.toml --redis-conf samples-100.conf --model redis-7.4", &["samples-100.conf:1", "64"]);
    scratch.refuses("run w.toml --redis-conf w.toml", &["no line of it is a setting of the server"]);
}

/// A dump with one more of the fields that describe its server.
fn with_field(dump: &[u8], name: &str, value: &str) -> Vec<u8> {
    let field = [&[0xfa, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat();
    [&dump[..9], &field, &dump[9..]].concat()
}

#[test]
fn a_dump_that_lacks_keys_cannot_tell() {
    let scratch = Scratch::with_fixtures(&["rdb/redis-3.2-omits-overdue.rdb"]);
    let whole = dump(named("user", 50, |_| None));
    scratch.write("tail.aof", [&whole[..], &b"*2\r\n$3\r\nDEL\r\n$4\r\n*1\r\n\r\n".repeat(3)].concat());
    scratch.write("a.1.base.rdb", with_field(&whole, "aof-base", "1"));
    scratch.write("a.1.incr.aof", "*1\r\n$4\r\nPING\r\n");
    scratch.write("buffers.rdb", with_field(&whole, "used-mem", "52428800"));
    for (file, why) in [
        ("redis-3.2-omits-overdue.rdb", "cannot show stale keys; the dump's `used-mem` is 15.4 MiB"),
        ("tail.aof", "the 3 commands after its preamble are left out"),
        ("a.1.base.rdb", "the commands in its `.incr.aof` files are left out"),
        ("buffers.rdb", "the dump's `used-mem` is 50.0 MiB, and its keys take only"),
    ] {
        let printed = scratch.run(&format!("run --snapshot {file} --strategy combined --duration 1s --out out")).stdout;
        assert_says(&printed, &["[cannot-tell]", why]);
        assert!(!printed.contains("not the problem"), "{printed}");
    }
    scratch.run("fit --snapshot tail.aof --out w.toml");
    assert_says(&scratch.read("w.toml"), &["[[doubts]]", "after its preamble"]);
}

#[test]
fn a_dump_shows_cluster_mode_and_the_allocators_quantum() {
    let scratch = Scratch::new();
    let resolved = |dump: Vec<u8>| {
        scratch.write("dump.rdb", dump);
        scratch.run("run --snapshot dump.rdb --strategy lazy --duration 1s --out out");
        scratch.read("out/workload.toml")
    };
    assert_says(&resolved(with_field(&dump(named("a", 9, |_| None)), "slot-info", "1,9,0")), &["cluster-enabled"]);
    // Each key takes 136 bytes, or 160 with no classes of 24 and 56. The two tables take 1 MiB.
    let keys = dump(named("user", 50_000, |_| Some(9_000_000)));
    let using = |bytes_each: u64| with_field(&keys, "used-mem", &(2_000_000 + 50_000 * bytes_each).to_string());
    assert_says(&resolved(using(160)), &["allocator-quantum = 16"]);
    assert!(!resolved(using(136)).contains("allocator-quantum"));
}

#[test]
fn a_dump_shows_its_stale_fields() {
    const HASH_WITH_DEADLINES: u8 = 24;
    let hash = |id: u16| {
        let due = 1_700_000_000_000_u64.to_le_bytes();
        [&[HASH_WITH_DEADLINES, 8][..], format!("cart:{id:03}").as_bytes(), &due, b"\x01\x01\x01f\x01v"].concat()
    };
    let scratch = Scratch::new();
    scratch
        .write("d.rdb", [b"REDIS0012".to_vec(), (0..1000).flat_map(hash).collect(), vec![0xff], vec![0; 8]].concat());
    for command in ["run --strategy combined --duration 1s", "diagnose"] {
        let at = |time: u64| scratch.run(&format!("{command} --snapshot d.rdb --snapshot-time {time}")).stdout;
        assert_says(&at(1_700_000_005), &["1. [stale-fields] 1,000 hash fields, above all in `cart:*`"]);
        assert!(!at(1_699_999_995).contains("stale-fields"));
    }
}

#[test]
fn the_deadlines_of_a_dumps_fields_are_played() {
    let scratch = Scratch::with_fixtures(&["rdb/redis-7.4.7.rdb", "rdb/valkey-9.1.0.rdb"]);
    for dump in ["redis-7.4.7.rdb", "valkey-9.1.0.rdb"] {
        scratch.run(&format!("run --snapshot {dump} --strategy combined --duration 61m --out out"));
        let (first, last) = ends(&scratch);
        assert_eq!([number(&first, "fields"), number(&last, "fields")], [2.0, 0.0], "{dump}");
    }
}
