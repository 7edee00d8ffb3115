//! Runs from MONITOR logs and CSV traces, as operators record them.

use crate::support::{Record, Scratch, assert_says, number};

struct Replayed {
    scratch: Scratch,
    /// What it printed as JSON.
    json: serde_json::Value,
}

impl Replayed {
    fn of_fixture(name: &str, flags: &str) -> Self {
        Self::run(Scratch::with_fixtures(&[&format!("trace/{name}")]), name, flags)
    }

    /// Each command comes with its time in seconds.
    fn of_commands(commands: impl IntoIterator<Item = (f64, String)>, flags: &str) -> Self {
        let line = |(at, command): (f64, String)| {
            format!("{:.6} [0 192.0.2.7:5000] \"{}\"\n", 1.7e9 + at, command.replace(' ', "\" \""))
        };
        let scratch = Scratch::new();
        scratch.write("log", commands.into_iter().map(line).collect::<String>());
        Self::run(scratch, "log", flags)
    }

    fn run(scratch: Scratch, name: &str, flags: &str) -> Self {
        let printed = scratch.run(&format!("run --trace {name} --strategy combined --format json --out out {flags}"));
        Self { scratch, json: serde_json::from_str(&printed.stdout).unwrap() }
    }

    fn last(&self, file: &str) -> Record {
        self.scratch.records(&format!("out/{file}.csv")).pop().unwrap()
    }

    fn at_end(&self, column: &str) -> f64 {
        number(&self.last("timeseries"), column)
    }

    fn families(&self) -> Vec<String> {
        self.scratch.records("out/families.csv").iter().map(|row| row["family"].clone()).collect()
    }

    /// The texts of the causes of one kind.
    fn cause(&self, kind: &str) -> String {
        let causes = self.json["causes"].as_array().unwrap().iter().filter(|cause| cause["cause"] == kind);
        causes.map(|cause| cause["text"].to_string()).collect()
    }
}

fn at_once(commands: &[&str]) -> Vec<(f64, String)> {
    commands.iter().map(|&command| (0.0, command.to_owned())).collect()
}

#[test]
fn a_sliding_window_holds_only_its_last_second() {
    let step = |step: u64| {
        let now = 1_700_000_000_000 + step * 100;
        [format!("ZREMRANGEBYSCORE rl:a 0 {}", now - 1000), format!("ZADD rl:a {now} m{step}")]
            .map(|command| (step as f64 / 10.0, command))
    };
    let memory = |steps: std::ops::Range<u64>| Replayed::of_commands(steps.flat_map(step), "").at_end("used_memory");
    assert_eq!(memory(0..600), memory(590..600));
    assert!(memory(0..600) > memory(595..600));
}

#[test]
fn a_hash_goes_with_its_last_field() {
    for model in ["", "--model redis-8.8", "--model valkey-9.1"] {
        let keys = Replayed::of_fixture("monitor-field-ttl.log", model).at_end("keys");
        assert!((2.0..=3.0).contains(&keys), "{keys} keys with `{model}`");
    }
}

#[test]
fn an_expire_before_the_write_leaves_keys_for_good() {
    let replayed = Replayed::of_fixture("monitor-expire-before-write.log", "");
    assert_eq!((replayed.at_end("keys"), replayed.at_end("keys_with_deadline")), (52.0, 2.0));
    assert_says(&replayed.cause("no-ttl-growth"), &["sess:*"]);
    assert_says(&replayed.json.to_string(), &["their EXPIRE came before the write that made them: 50"]);
}

#[test]
fn a_log_shorter_than_its_ttls_gets_no_all_clear_however_long_the_run() {
    for flags in ["", "--duration 1h"] {
        let replayed = Replayed::of_fixture("monitor-shorter-than-ttl.log", flags);
        assert_says(&replayed.cause("cannot-tell"), &["writes TTLs of about 30m"]);
    }
    assert!(!Replayed::of_fixture("monitor-expire-before-write.log", "").cause("cannot-tell").contains("TTLs of"));
}

#[test]
fn a_run_that_is_idle_for_long_after_its_log_gets_no_all_clear() {
    let writes = || (0..600).map(|step| (f64::from(step) / 10.0, format!("SETEX page:{step} 1 x")));
    assert_eq!(Replayed::of_commands(writes(), "--duration 70s").cause("cannot-tell"), "");
    assert_says(&Replayed::of_commands(writes(), "--duration 1h").cause("cannot-tell"), &["idle for most of the run"]);

    let renewals = (0..600).map(|step| (f64::from(step) / 10.0, "SETEX page:1 1 x".to_owned()));
    // The log is sixty times as long as its TTL, so it shows that this key never goes stale.
    assert_eq!(Replayed::of_commands(renewals, "").json["causes"].to_string(), "[]");
}

#[test]
fn a_log_that_overloads_the_server_is_not_said_to_be_short() {
    let writes = (0..6000).map(|step| (f64::from(step) / 100.0, format!("SETEX page:{step} 20 x")));
    let replayed = Replayed::of_commands(writes, "--duration 60s --set costs.command=100ms");
    assert_ne!(replayed.cause("overload"), "");
    let doubts = replayed.cause("cannot-tell");
    assert!(!doubts.contains("idle") && !doubts.contains("TTLs of"), "{doubts}");
}

#[test]
fn families_need_no_depth_and_a_given_one_still_counts() {
    let families = |flags| Replayed::of_fixture("monitor-uuid-families.log", flags).families();
    assert_eq!(families(""), ["app:web:sessions:*", "app:web:sessions:expires:*"]);
    assert_eq!(families("--set input.prefix-depth=2"), ["app:web:*"]);
}

#[test]
fn a_cut_last_line_is_skipped_with_a_note() {
    let replayed = Replayed::of_fixture("monitor-cut-last-line.log", "");
    assert_eq!(replayed.at_end("keys"), 1.0);
    assert_says(&replayed.json.to_string(), &["the last line, number 3, is cut off"]);
}

#[test]
fn a_csv_may_have_days_for_times_and_deadlines_for_ttls() {
    assert_eq!(Replayed::of_fixture("csv-spreadsheet-dates.csv", "").at_end("time_s"), 16.0);
    assert_eq!(Replayed::of_fixture("csv-deadline-as-ttl.csv", "").at_end("expired_keys"), 1.0);
}

#[test]
fn a_command_that_distorts_is_named_in_the_verdict() {
    let with = |command: &str| {
        let writes = (0..50).map(|second| (f64::from(second), format!("SETEX a:{second} 1 v")));
        Replayed::of_commands(writes.chain([(50.0, command.to_owned())]), "").cause("cannot-tell")
    };
    assert_says(&with("JSON.SET doc $ {}"), &["does not know", "JSON.SET (1)"]);
    assert_says(&with("VADD vectors VALUES 1 1 m"), &["no model of", "VADD (1)"]);
    assert_eq!(with("SCAN 0") + &with("EXPIRE a:49 10 NX GT"), "");
}

#[test]
fn unlink_rename_and_an_async_flush_do_not_stall_the_server() {
    let members: Vec<_> = (0..50_000).map(|member| format!("m{member}")).collect();
    let longest = |last: &str, flags| {
        let commands =
            [(0.0, format!("SADD big {}", members.join(" "))), (1.0, last.to_owned()), (2.0, "GET k".into())];
        number(&Replayed::of_commands(commands, flags).last("summary"), "request_max_us")
    };
    for stalls in ["DEL big", "FLUSHALL", "FLUSHDB SYNC"] {
        assert!(longest(stalls, "") > 2000.0, "{stalls}");
    }
    for quick in ["UNLINK big", "RENAME big other", "FLUSHALL ASYNC", "FLUSHDB async"] {
        assert!(longest(quick, "") < 300.0, "{quick}");
    }
    for flags in ["--set server.lazyfree-lazy-user-flush=yes", "--model redis-7.4", "--model valkey-9.1"] {
        assert!(longest("FLUSHALL", flags) < 300.0, "{flags}");
    }
}

#[test]
fn a_replay_refuses_what_a_script_refuses() {
    let scratch = Scratch::new();
    for command in ["EXPIRE k 10 NX GT", "SET k w EX 5 PX 5", "SET k w NX XX EX 5", "GETEX k EX 0", "PEXPIRE k 1.5"] {
        scratch.write("script", format!("SET k v\n{command}\n"));
        assert!(scratch.run("script script").stdout.starts_with("OK\nERR"), "{command}");
        let replayed = Replayed::of_commands(at_once(&["SET k v", command]), "");
        assert_eq!((replayed.at_end("keys"), replayed.at_end("keys_with_deadline")), (1.0, 0.0), "{command}");
    }
}
