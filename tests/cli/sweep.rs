//! `sweep` and `merge`.

use std::fs;
use std::process::Stdio;

use crate::support::{CSV_FILES, Scratch, assert_says, number, wait_until};

const SWEEP: &str = "sweep small.toml --vary server.hz=10,100 --vary keys.pages.ttl=1s,2s --seeds 2";

fn run_files(scratch: &Scratch, folder: &str) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(scratch.path(folder).join("runs")).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.to_string_lossy().ends_with(".run.json")).collect()
}

#[test]
fn each_row_is_the_run_that_its_columns_name() {
    let scratch = Scratch::with_small_workload();
    assert_says(&scratch.run(&format!("{SWEEP} --out sweep")).stdout, &["stale memory runs from", "paired by seed"]);
    scratch.run("run small.toml --set server.hz=100 --set keys.pages.ttl=1s --seeds 2 --out run");
    for file in CSV_FILES {
        let mut swept = scratch.records(&format!("sweep/{file}"));
        swept.retain_mut(|row| {
            [row.remove("server.hz"), row.remove("keys.pages.ttl")] == ["100", "1s"].map(|value| Some(value.into()))
        });
        assert!(swept == scratch.records(&format!("run/{file}")), "{file}");
    }
    assert!(scratch.path("sweep/heat-stale_bytes_mean.png").exists());

    scratch.run("sweep small.toml --vary server.hz=10,100 --strategy combined --out sweep");
    let [slow, fast] = &scratch.records("sweep/summary.csv")[..] else { panic!("two runs") };
    assert!(number(fast, "stale_bytes_mean") < number(slow, "stale_bytes_mean"));
    assert!(!scratch.path("sweep/heat-stale_bytes_mean.png").exists(), "the earlier sweep's plot is stale");
    assert_eq!(run_files(&scratch, "sweep").len(), 2);
}

#[test]
fn a_setting_with_no_effect_is_not_said_to_have_one() {
    let printed = Scratch::with_small_workload().run("sweep small.toml --vary server.lfu-decay-time=1,2 --seeds 2");
    assert_says(&printed.stdout, &["stale memory differs by no more than the noise"]);
    assert!(!printed.stdout.contains("runs from"));
}

#[test]
fn merged_shards_equal_the_whole_and_a_wrong_set_is_named() {
    let scratch = Scratch::with_small_workload();
    scratch.run(&format!("{SWEEP} --out whole"));
    for shard in 1..=3 {
        scratch.run(&format!("{SWEEP} --shard {shard}/3 --out {shard}"));
    }
    scratch.run("merge 3 1 2 --out merged");
    scratch.assert_same("whole", "merged", &[&CSV_FILES[..], &["report.html", "sweep.json"]].concat());

    scratch.run(&format!("{SWEEP} --shard 2/3 --seed 9 --out foreign"));
    scratch.refuses("merge 1 3 --out bad", &["shard 2/3 is missing"]);
    scratch.refuses("merge 1 2 3 2 --out bad", &["shard 2/3 is repeated"]);
    scratch.refuses("merge 1 foreign 3 --out bad", &["foreign: shard 2/3 is from another sweep"]);
    scratch.refuses("merge 1 2 3 whole --out bad", &["whole:", "another split"]);
    scratch.refuses("merge 1 2 nowhere --out bad", &["nowhere:", "finished shard"]);
    scratch.write("2/sweep.json", r#"{"format": 2}"#);
    scratch.refuses("merge 1 2 3 --out bad", &["later release"]);
    assert!(!scratch.path("bad").exists());
}

#[test]
fn a_killed_sweep_resumes_to_the_same_bytes() {
    let scratch = Scratch::with_small_workload();
    let sweep = "sweep small.toml --vary server.hz=10,100 --seeds 8 --out";
    scratch.run(&format!("{sweep} whole"));
    let mut child = scratch.command(&format!("{sweep} killed --threads 1")).stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| run_files(&scratch, "killed").len() >= 2);
    child.kill().unwrap();
    child.wait().unwrap();
    let finished = run_files(&scratch, "killed");
    fs::write(&finished[0], "cut short by a power failure").unwrap();
    let resumed = scratch.run(&format!("{sweep} killed"));
    assert_says(&resumed.stderr, &[&format!("{} of 48 runs were already done", finished.len() - 1)]);
    scratch.assert_same("whole", "killed", &CSV_FILES);

    let changed = scratch.run(&format!("{sweep} killed --seeds 1 --set keys.pages.ttl=2s").replace("--seeds 8", ""));
    assert!(!changed.stderr.contains("already done"), "another workload must reuse nothing");
    for flags in ["", "--scale 2", "--set run.rss=yes"] {
        let again = scratch.run(&format!("sweep small.toml --vary server.hz=10 --strategy combined {flags}"));
        assert!(!again.stderr.contains("already done"), "{flags}");
    }
}

#[test]
fn a_bad_grid_is_refused_before_any_run() {
    let scratch = Scratch::with_small_workload();
    let hundred: Vec<String> = (1..=100).map(|value| value.to_string()).collect();
    let huge = ["server.hz", "keys.pages.write-rate", "keys.pages.value-size"]
        .map(|key| format!("--vary {key}={}", hundred.join(",")));
    for (flags, phrase) in [
        ("--vary server.hx=1,2", "did you mean `hz`?"),
        ("--vary server.hz=", "is empty"),
        ("--vary server.hz", "has no values"),
        ("--vary server.hz=10,10", "twice"),
        ("--vary server.hz=10,20,900", "--vary server.hz=900"),
        ("--vary server.hz=1 --vary Server.Hz=2", "varied twice"),
        ("--vary server.model=redis-6.2", "use --model"),
        ("--vary server.hz=1 --shard 0/3", "from 1 to 3"),
        (&huge.join(" "), "over the limit of 100000"),
    ] {
        scratch.refuses(&format!("sweep small.toml {flags}"), &[phrase]);
    }
    assert!(!scratch.path("results").exists());
}

#[test]
fn a_trace_that_changes_in_place_is_run_again_and_a_pipe_is_refused() {
    let scratch = Scratch::new();
    let sweep = "sweep --vary server.hz=10,100 --strategy combined --out out --trace";
    for requests in [3, 5] {
        let line = |second| format!("{second}.000000 [0 127.0.0.1:1] \"set\" \"k{second}\" \"v\" \"ex\" \"1\"\n");
        scratch.write("monitor.log", (1..=requests).map(line).collect::<String>());
        scratch.run(&format!("{sweep} monitor.log"));
        assert_eq!(number(&scratch.records("out/summary.csv")[1], "requests"), f64::from(requests));
    }
    scratch.refuses(&format!("{sweep} -"), &["a pipe can be read only once"]);
}

#[test]
fn reused_runs_get_the_notes_of_the_sweep_that_reuses_them() {
    let scratch = Scratch::with_small_workload();
    let sweep = "sweep small.toml --vary server.hz=10 --strategy combined --model";
    assert_says(&scratch.run(&format!("{sweep} redis-7.0")).stdout, &["the nearest is redis-6.2"]);
    let again = scratch.run(&format!("{sweep} redis-6.2"));
    assert!(again.stderr.contains("already done") && !again.stdout.contains("nearest"));
}
