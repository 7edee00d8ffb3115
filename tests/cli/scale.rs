//! What a scaled run, or one that is too short, tells its user.

use crate::support::{CSV_FILES, Scratch, assert_says, number};

/// Half a million keys, whose backlog takes most of an hour to build.
const SLOW: &str = "duration = '1m'\n[[keys]]\nname = 'a'\nttl = '2d'\npreload = 'steady'\nwrite-rate = 3\n";

fn with_workload(text: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("w.toml", text);
    scratch
}

#[test]
fn auto_scales_only_a_long_run_and_says_so() {
    let scratch = with_workload(SLOW);
    let short = scratch.run("run w.toml --strategy combined --out auto");
    scratch.run("run w.toml --strategy combined --scale 1 --out exact");
    scratch.assert_same("auto", "exact", &CSV_FILES);
    assert!(!short.stdout.contains("scaled run"));

    let long = "run w.toml --strategy combined --duration 30d --set keys.a.write-rate=400";
    assert_says(&scratch.run(&format!("{long} --out long")).stdout, &["scaled run", "stale_bytes_mean 1%"]);
    let summary = &scratch.records("long/summary.csv")[0];
    assert!(number(summary, "scale") > 10.0);
    assert_eq!(number(summary, "simulated_s"), 30.0 * 86_400.0);
    assert!((number(summary, "requests") / (400.0 * 30.0 * 86_400.0) - 1.0).abs() < 0.01);
}

#[test]
fn a_scale_that_is_too_coarse_is_called_so() {
    let scratch = with_workload(SLOW);
    let printed = scratch.run("run w.toml --strategy combined --duration 2d --scale 64");
    assert_says(&printed.stderr, &["too coarse", "stale_bytes_peak"]);
    scratch.refuses("run w.toml --scale 0", &["--scale", "or `auto`"]);
    scratch.write("t.csv", "time,key,op\n0,a,get\n");
    scratch.refuses("run --trace t.csv --scale 10", &["a trace cannot be scaled", "ttlsim fit"]);
}

#[test]
fn a_short_run_is_told_what_it_settles_at_and_its_advice_holds() {
    let scratch = with_workload(SLOW);
    let short = scratch.run("run w.toml --strategy combined --format json");
    // It settles at under 1% of memory.
    assert_says(&short.stdout, &["All clear", "looks ahead settles after about"]);
    let flags = short.stderr.split_whitespace().skip_while(|&word| word != "Try").skip(1).take(4);
    let flags = flags.collect::<Vec<_>>().join(" ");
    let advised = scratch.run(&format!("run w.toml --strategy combined --scale 4 {flags} --out advised"));
    assert!(!advised.stderr.contains("not settled"), "{}", advised.stderr);

    let auto = scratch.run("run w.toml --strategy combined --scale 4 --set warm-up=auto --out auto");
    assert_says(&auto.stdout, &["to settle"]);
    scratch.run("run w.toml --strategy combined --scale 4 --duration 4d --set warm-up=2d --out long");
    let stale = |folder: &str| number(&scratch.records(&format!("{folder}/summary.csv"))[0], "stale_bytes_mean");
    for folder in ["advised", "auto"] {
        assert!((stale(folder) / stale("long") - 1.0).abs() < 0.08, "{folder}");
    }
    scratch.run("run auto/workload.toml --out again");
    scratch.assert_same("auto", "again", &CSV_FILES);
}

#[test]
fn a_key_with_no_effect_is_noted() {
    let scratch = with_workload("duration = '1s'\n[[keys]]\nname = 'a'\nwrite-rate = 10\n");
    let run = |change: &str| scratch.run(&format!("run w.toml --strategy lazy --set {change}")).stdout;
    assert!(!run("server.maxmemory-samples=5").contains("no effect"));
    for change in
        ["keys.a.ttl-jitter=1s", "keys.a.renew-on-read=yes", "keys.a.preload-ages=spread", "server.lfu-log-factor=3"]
    {
        let key = change.split(['.', '=']).rev().nth(1).unwrap();
        assert_says(&run(change), &[&format!("`{key}` has no effect")]);
    }
    assert_says(&run("shards=2"), &["no way to shrink a run"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_past_the_process_limit_is_refused() {
    let scratch = with_workload("[[keys]]\npreload = 100000000\n");
    for limit in ["-v", "-d"] {
        let script = format!("ulimit {limit} 2000000; exec \"$0\" run w.toml --scale 1 --threads 1");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_ttlsim")]).current_dir(scratch.path(""));
        assert_says(&crate::support::Printed::expecting(2, shell.output().unwrap()).stderr, &["of memory", "--scale"]);
    }
}
