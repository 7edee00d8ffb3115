//! What a release wrote opens in every later one. The fixtures are never rewritten.

use std::fs;
use std::path::Path;

use crate::support::{CSV_FILES, Record, Scratch, assert_says, number};

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

fn stored_files() -> Scratch {
    files_of("0.1.0")
}

fn files_of(release: &str) -> Scratch {
    let scratch = Scratch::new();
    copy_folder(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/release-{release}")),
        &scratch.path(""),
    );
    scratch
}

/// The measures that failed, by the JSON of `check`.
fn failures(json: &str) -> Vec<String> {
    let printed: serde_json::Value = serde_json::from_str(json).unwrap();
    let failed = printed["checks"].as_array().unwrap().iter().filter(|check| check["passed"] == false);
    failed.map(|check| check["measure"].as_str().unwrap().to_owned()).collect()
}

fn header(scratch: &Scratch, file: &str) -> String {
    scratch.read(file).lines().next().unwrap().to_owned()
}

#[test]
fn its_workload_and_its_resolved_workload_describe_the_run_that_it_made() {
    let scratch = stored_files();
    scratch.run("run shop.toml --strategy combined --set server.active-expire-effort=3 --out given");
    scratch.run("run run/workload.toml --out resolved");
    scratch.assert_same("given", "resolved", &CSV_FILES);
    assert!(header(&scratch, "given/summary.csv").starts_with(&header(&scratch, "run/summary.csv")));
    let [then, now] = ["run", "given"].map(|folder| scratch.records(&format!("{folder}/summary.csv")).remove(0));
    for column in ["model", "seed", "requests", "simulated_s"] {
        assert_eq!(then[column], now[column]);
    }
    // A later release may correct the model, but not by much.
    for column in ["stale_bytes_mean", "used_memory_mean", "hit_ratio", "replica_stale_keys_mean"] {
        assert!((number(&now, column) / number(&then, column) - 1.0).abs() < 0.05, "{column}");
    }
}

#[test]
fn its_costs_are_used() {
    let scratch = stored_files();
    let run = "run shop.toml --strategy combined --out out";
    let busy_share = || number(&scratch.records("out/summary.csv")[0], "busy_share");
    scratch.run(run);
    let with_built_in_costs = busy_share();
    assert_says(&scratch.run(&format!("{run} --costs costs.toml")).stdout, &["the costs of steps come from"]);
    assert_ne!(busy_share(), with_built_in_costs);
}

#[test]
fn its_shards_merge_with_every_figure_kept_and_later_measures_empty() {
    let scratch = stored_files();
    assert_says(&scratch.run("merge shard-2 shard-1 --out out").stdout, &["ttlsim 0.1.0 made these runs"]);
    for file in CSV_FILES {
        let [then, mut now] = ["merged", "out"].map(|folder| scratch.records(&format!("{folder}/{file}")));
        let is_kept = |column: &String, cell: &mut String| then[0].contains_key(column) || !cell.is_empty();
        now.iter_mut().for_each(|row: &mut Record| row.retain(is_kept));
        assert!(then == now, "{file}");
    }
}

#[test]
fn shards_of_two_releases_do_not_merge() {
    let scratch = stored_files();
    let plan = scratch.read("shard-2/sweep.json");
    scratch.write("shard-2/sweep.json", plan.replace(r#""release": "0.1.0""#, r#""release": "0.1.1""#));
    scratch.refuses("merge shard-1 shard-2 --out out", &["shard-2:", "ttlsim 0.1.1", "0.1.0"]);
}

#[test]
fn its_folder_of_results_can_be_written_again() {
    let scratch = stored_files();
    scratch.run("sweep shop.toml --vary server.hz=10,50 --strategy lazy,combined --shard 1/2 --out shard-1");
    assert_eq!(scratch.records("shard-1/summary.csv")[0]["scale"], "1");
    scratch.run("run shop.toml --out shard-2");
    assert!(!scratch.path("shard-2/sweep.json").exists());
}

#[test]
fn its_baseline_gates_every_figure_in_it_and_is_named_when_it_fails() {
    let scratch = stored_files();
    let check = "check shop.toml --baseline baseline.toml";
    // That release assumed what its steps cost, so its times are lower. Its counts and sizes hold,
    // but for a peak that it took from samples, and so put too low.
    let slower = failures(&scratch.exits(1, &format!("{check} --format json")).stdout);
    let is_timed = |measure: &String| ["_us", "cpu_share", "busy_share"].iter().any(|end| measure.ends_with(end));
    assert!(slower.iter().all(|measure| is_timed(measure) || measure == "stale_bytes_peak"), "{slower:?}");
    let failed = scratch.exits(1, &format!("{check} --set server.hz=10 --format json"));
    assert_says(&failed.stdout, &["ttlsim 0.1.0 wrote the baseline"]);
    assert!(failures(&failed.stdout).contains(&"keys.pages.stale_keys_mean".to_owned()));

    scratch.run(&format!("{check} --model redis-6.2 --update"));
    assert_eq!(scratch.exits(1, &format!("{check} --set server.hz=10 --format json")).stdout, failed.stdout);
}

#[test]
fn its_baseline_is_found_for_a_version_that_has_since_got_a_model_of_its_own() {
    let scratch = stored_files();
    scratch.write("baseline.toml", scratch.read("baseline.toml").replace("redis-7.2", "redis-7.4"));
    scratch.run("check shop.toml --baseline baseline.toml --model valkey-8.0 --tolerance 10000%");
}

#[test]
fn the_second_releases_sweep_keeps_its_figures_causes_and_doubts() {
    let scratch = files_of("0.2.0");
    let printed = scratch.run("merge sweep --out out");
    assert_says(&printed.stdout, &["stale", "the keys of `daily` share a deadline at 1m, after the run's end"]);
    assert_says(&printed.stderr, &["the run has not settled"]);
    for (then, now) in scratch.records("sweep/summary.csv").iter().zip(scratch.records("out/summary.csv")) {
        assert!(then.iter().all(|(column, cell)| now[column] == *cell));
    }
}

#[test]
fn the_second_releases_baseline_passes_its_workload_and_fails_a_worse_one() {
    let scratch = files_of("0.2.0");
    scratch.run("check shop.toml --baseline baseline.toml");
    let failed = scratch.exits(1, "check shop.toml --baseline baseline.toml --set keys.pages.value-size=4000");
    assert_says(&failed.stdout, &["used_memory_mean is"]);
}
