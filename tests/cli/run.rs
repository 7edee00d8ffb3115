//! `run`: its files, its table and its verdict.

use crate::support::{CSV_FILES, Scratch, assert_says, number};

#[test]
fn the_demo_tells_its_story_in_100_columns_and_writes_every_file() {
    let scratch = Scratch::new();
    let printed = scratch.run("run");
    assert!(printed.stdout.lines().all(|line| line.chars().count() <= 100), "{}", printed.stdout);
    assert_says(&printed.stdout, &["combined*", "What a real server does", "expired values", "of the stale bytes"]);
    assert!(!printed.stderr.contains("warning"), "{}", printed.stderr);
    let [lazy, active, combined] = &scratch.records("results/demo/summary.csv")[..] else { panic!("three runs") };
    assert!(number(lazy, "stale_bytes_mean") > 3.0 * number(combined, "stale_bytes_mean"));
    assert!(number(active, "stale_reads") > 0.0 && number(combined, "stale_reads") == 0.0);
    assert!(number(combined, "time_limit_hits") > 0.0);
    assert_eq!((&*lazy["cycle_p99_us"], &*lazy["lag_is_lower_bound"]), ("", "true"));
    for plot in ["stale-memory", "cycle-latency", "time-limit-hits"] {
        assert!(scratch.read(&format!("results/demo/{plot}.svg")).ends_with("</svg>\n"));
        assert!(std::fs::read(scratch.path(&format!("results/demo/{plot}.png"))).unwrap().starts_with(b"\x89PNG"));
    }
    assert_says(&scratch.read("results/demo/cycle-latency.svg"), &["slow time limit, 25 ms"]);
    assert_says(&scratch.read("results/demo/cycle-latency.hlog"), &["Tag=redis-7.2/combined/1/slow,"]);
}

#[test]
fn threads_and_replays_give_the_same_bytes_and_another_seed_others() {
    let scratch = Scratch::with_small_workload();
    let flags = "--model redis-5.0,valkey-9.1 --seeds 2 --set keys.pages.ttl=2s";
    scratch.run(&format!("run small.toml {flags} --threads 1 --out one"));
    scratch.run(&format!("run small.toml {flags} --threads 2 --out two"));
    scratch.run("run one/workload.toml --out replayed");
    scratch.run(&format!("run small.toml {flags} --seed 7 --out other"));
    scratch.assert_same("one", "two", &CSV_FILES);
    scratch.assert_same("one", "replayed", &CSV_FILES);
    let stale = |folder: &str| number(&scratch.records(&format!("{folder}/summary.csv"))[0], "stale_keys_mean");
    assert_ne!(stale("one"), stale("other"));
}

#[test]
fn printed_csv_and_json_hold_the_summarys_figures() {
    let scratch = Scratch::with_small_workload();
    assert_eq!(scratch.run("run small.toml --format csv").stdout, scratch.read("results/small/summary.csv"));
    let json: serde_json::Value = serde_json::from_str(&scratch.run("run small.toml --format json").stdout).unwrap();
    let (run, record) = (&json["runs"][0], &scratch.records("results/small/summary.csv")[0]);
    assert_eq!(run["stale_keys_mean"].as_f64(), Some(number(record, "stale_keys_mean")));
    assert!(run["cycle_p99_us"].is_null() && run["overloaded"] == false);
}

#[test]
fn the_table_and_plots_show_what_only_some_runs_have() {
    let scratch = Scratch::with_small_workload();
    let rows = ["index memory", "index CPU on writes", "propagated", "replica stale memory", "evicted keys"];
    let plain = scratch.run("run small.toml").stdout;
    assert!(rows.iter().all(|row| !plain.contains(row)), "{plain}");
    let full = scratch.run(
        "run small.toml --strategy all --set replication.replicas=1 --set costs.turn=4us \
         --set server.maxmemory=1500kb --set server.maxmemory-policy=allkeys-lru \
         --set events.backup.action=bgsave --set events.backup.at=2s --set events.backup.for=1s",
    );
    assert_says(&full.stdout, &rows);
    assert_says(&full.stdout, &["timer-wheel", "costs of steps come from"]);
    assert!(full.stdout.lines().all(|line| line.chars().count() <= 100), "{}", full.stdout);
    assert_says(&scratch.read("results/small/stale-memory.svg"), &["backup"]);
}

#[test]
fn the_verdict_tells_clean_samples_from_the_time_limit() {
    let scratch = Scratch::with_small_workload();
    assert_says(
        &scratch.run("run small.toml --strategy combined").stdout,
        &["`pages` holds 100%", "samples look clean"],
    );
    scratch.write("storm.toml", "duration = '4s'\n[[keys]]\nname = 'batch'\nttl = '1s'\npreload = 100000");
    assert_says(&scratch.run("run storm.toml --strategy combined").stdout, &["held back by its time limit"]);
}

#[test]
fn a_run_that_has_not_settled_or_is_overloaded_says_so() {
    let scratch = Scratch::with_small_workload();
    let warnings = |flags: &str| scratch.run(&format!("run small.toml {flags}")).stderr;
    assert_says(&warnings("--set keys.pages.ttl=1m"), &["has not settled", "settles after", "--duration"]);
    assert_says(&warnings("--set keys.profiles.preload=200000"), &["has not settled"]);
    assert_says(&warnings("--set costs.command=500ms --duration 2m"), &["overloaded"]);
    for settled in ["--strategy lazy", "--strategy lazy --set keys.pages.ttl=1m --set keys.pages.preload=steady"] {
        assert!(!warnings(settled).contains("warning"), "{settled}");
    }
}

#[test]
fn names_stay_text_in_html_svg_and_spreadsheets() {
    let scratch = Scratch::new();
    let family = |name: &str| format!("[[keys]]\nname = '{name}'\nttl = '100ms'\nwrite-rate = 500\n");
    let event = "[[events]]\nname = '<script>'\naction = 'bgsave'\nat = '1s'\nfor = '1s'\n";
    scratch.write("odd.toml", format!("duration = '3s'\n{}{}{event}", family("<script>"), family("=1+1")));
    scratch.run("run odd.toml --out run");
    scratch.run("sweep odd.toml --vary keys.<script>.ttl=1s,2s --out sweep");
    for file in ["run/report.html", "run/stale-memory.svg", "sweep/report.html", "sweep/sweep-stale_bytes_mean.svg"] {
        let text = scratch.read(file);
        assert!(text.contains("&lt;script&gt;") && !text.contains("<script"), "{file}");
    }
    assert_eq!(scratch.records("run/families.csv")[1]["family"], "'=1+1");
}

#[test]
fn an_unnamed_family_is_set_by_the_name_that_results_give_it() {
    let scratch = Scratch::new();
    scratch.write("plain.toml", "duration = '2s'\n[[keys]]\npreload = 10");
    scratch.run("run plain.toml --strategy lazy --set keys.keys-1.ttl=1s --out out");
    let family = &scratch.records("out/families.csv")[0];
    assert_eq!((&*family["family"], number(family, "stale_keys_end")), ("keys-1", 10.0));
}
