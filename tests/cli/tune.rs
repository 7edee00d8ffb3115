//! `tune`.

use serde_json::Value;

use crate::support::{Scratch, assert_says, number};

/// The redis.conf lines that were printed.
fn advised(stdout: &str) -> Vec<(&str, &str)> {
    let lines = stdout.lines().filter_map(|line| line.strip_prefix("    ")?.split_once(' '));
    lines.filter(|(name, _)| ["hz", "active-expire-effort", "lazyfree-lazy-expire"].contains(name)).collect()
}

/// Follows the advice in a run of its own, on a seed that `tune` never saw, and returns the measure's share that is left.
fn share_left(workload: &str, tune_flags: &str, measure: &str) -> f64 {
    let scratch = Scratch::new();
    let printed = scratch.run(&format!("tune {workload} {tune_flags}"));
    assert_says(&printed.stdout, &["Pareto front", "Confirmed on fresh seeds"]);
    let flags: String =
        advised(&printed.stdout).iter().map(|(name, value)| format!(" --set server.{name}={value}")).collect();
    let [before, after] = ["", &flags].map(|flags| {
        scratch.run(&format!("run {workload} --strategy combined --seed 99 --out out {flags}"));
        number(&scratch.records("out/summary.csv")[0], measure)
    });
    after / before
}

#[test]
fn it_halves_stale_memory_among_long_lived_keys() {
    let tenth = "short-among-long --set shards=10 --set warm-up=1m --duration 2m";
    assert!(share_left(tenth, "", "stale_bytes_mean") <= 0.5);
}

#[test]
fn it_halves_client_p99_in_a_mass_expiry() {
    let fifth = "mass-expiry --set shards=5 --set keys.batch.ttl.deadline=1s --set warm-up=0s --duration 3s";
    assert!(share_left(fifth, "", "request_p99_us") <= 0.5);
    assert!(share_left(fifth, "--minimize request_p99_us --fixed active-expire-effort", "request_p99_us") <= 0.5);
}

#[test]
fn a_figure_that_does_not_move_is_given_once() {
    let printed = Scratch::with_small_workload().run("tune small.toml --require stale_reads<=0");
    assert_says(&printed.stdout, &["it takes stale memory from", ", and leaves stale reads at 0"]);
}

#[test]
fn it_says_when_nothing_meets_the_terms_and_when_to_change_nothing() {
    let scratch = Scratch::with_small_workload();
    let unmet = scratch.exits(1, "tune small.toml --require request_p99_us<=1");
    assert_says(&unmet.stdout, &["Nothing that was tried meets the terms", "The nearest is", "request_p99_us<=1"]);
    let content = scratch.run("tune small.toml --set keys.pages.ttl=1h");
    assert_says(&content.stdout, &["Change nothing on the strength of this run, which is no all-clear"]);
    assert_says(&content.stderr, &["has not settled"]);
    assert!(advised(&unmet.stdout).is_empty() && advised(&content.stdout).is_empty());
}

#[test]
fn it_leaves_alone_what_is_fixed_or_absent_and_then_measures_a_scan() {
    let scratch = Scratch::with_small_workload();
    let printed = scratch.run("tune small.toml --model redis-5.0 --fixed server.hz --duration 1m --out out");
    assert_says(&printed.stdout, &["SCAN"]);
    let rows = scratch.records("out/summary.csv");
    assert!(!rows[0].contains_key("server.hz") && !rows[0].contains_key("server.active-expire-effort"));
    assert!(rows.iter().any(|row| !row["events.paced-scan.rate"].is_empty()));
}

#[test]
fn a_spent_time_budget_stops_the_search_and_is_owned_up_to() {
    let scratch = Scratch::with_small_workload();
    let printed = scratch.run("tune small.toml --time-budget 1ns --out out");
    assert_says(&printed.stderr, &["candidates untried", "no time to confirm"]);
    assert_eq!(scratch.records("out/summary.csv").len(), 1);
}

#[test]
fn bad_questions_are_refused_before_any_run() {
    let scratch = Scratch::with_small_workload();
    for (flags, phrase) in [
        ("--minimize stale_byte_mean", "did you mean `stale_bytes_mean`?"),
        ("--require keys.page.lag_p99_ms<=1", "did you mean `pages`?"),
        ("--fixed server.hx", "did you mean `server.hz`?"),
        ("--fixed hz --vary server.hz=20", "--vary names it too"),
        ("--model redis-6.2,redis-7.2", "one model"),
        ("--strategy all", "one strategy"),
        ("--least server.hz=1..100", "--require"),
        ("--least server.hz=100 --require stale_reads<=0", "KEY=LOW..HIGH"),
        ("--least server.hx=1..100 --require stale_reads<=0", "did you mean `hz`?"),
        ("--least server.hz=100..10 --require stale_reads<=0", "not below"),
        ("--least server.hz=0..10 --require stale_reads<=0", "from 1 to 500"),
        ("--least keys.pages.ttl-jitter=1mb..5s --require stale_reads<=0", "two times"),
    ] {
        scratch.refuses(&format!("tune small.toml {flags}"), &[phrase]);
    }
    assert!(!scratch.path("results").exists());
}

fn json(scratch: &Scratch, status: i32, arguments: &str) -> Value {
    serde_json::from_str(&scratch.exits(status, &format!("tune {arguments} --format json")).stdout).unwrap()
}

/// The choice or the alternative that sets this key.
fn change_of<'a>(printed: &'a Value, key: &str) -> Option<&'a Value> {
    let changes = printed["alternatives"].as_array().unwrap().iter().chain([&printed["choice"]]);
    changes.into_iter().find(|change| change["settings"][key].is_string())
}

#[test]
fn a_storm_that_the_whole_runs_p99_hides_is_named_and_gets_jitter() {
    let printed = json(&Scratch::with_fixtures(&["cli/midnight.toml"]), 0, "midnight.toml");
    assert_eq!(printed["causes"][0]["cause"], "storm");
    let before = printed["runs"][0]["request_p99_worst_us"].as_f64().unwrap();
    let jitter = change_of(&printed, "keys.daily.ttl-jitter").unwrap();
    assert_eq!(jitter["needs_setting"], false);
    for change in [&printed["choice"], jitter] {
        assert!(change["request_p99_worst_us"].as_f64().unwrap() < before / 4.0);
    }
    assert!(printed["front"].as_array().unwrap().iter().any(|point| point["settings"]["server.hz"].is_string()));
}

#[test]
fn short_lived_keys_get_a_database_of_their_own_unless_it_is_a_cluster() {
    let scratch = Scratch::with_small_workload();
    let printed = json(&scratch, 0, "small.toml");
    let before = printed["runs"][0]["stale_bytes_mean"].as_f64().unwrap();
    assert!(change_of(&printed, "keys.pages.db").unwrap()["stale_bytes_mean"].as_f64().unwrap() < before / 2.0);
    assert!(
        json(&scratch, 0, "small.toml --fixed hz,active-expire-effort,databases")["runs"][0]
            .get("keys.pages.db")
            .is_none()
    );
    let cluster = json(&scratch, 0, "small.toml --set server.cluster-enabled=yes --model redis-6.2");
    assert!(cluster["runs"][0].get("keys.pages.db").is_none());
}

#[test]
fn values_that_help_only_together_are_found() {
    let scratch = Scratch::with_small_workload();
    let limit = "--vary server.maxmemory=2mb --vary server.maxmemory-policy=volatile-ttl";
    let terms = "--require used_memory_peak<=2.1mb --require writes_refused<=0 --set keys.pages.ttl=3s";
    let printed = json(&scratch, 0, &format!("small.toml --fixed hz,active-expire-effort {limit} {terms}"));
    assert_eq!(printed["advice"], serde_json::json!(["maxmemory 2mb", "maxmemory-policy volatile-ttl"]));
}

#[test]
fn the_least_jitter_meets_the_terms_on_other_seeds_and_half_of_it_does_not() {
    let scratch = Scratch::with_fixtures(&["cli/midnight.toml"]);
    let term = "midnight.toml --duration 1m --require request_p99_worst_us<=8ms";
    let least = &json(&scratch, 0, &format!("{term} --least keys.daily.ttl-jitter=0s..30s"))["least"];
    assert_eq!(least["key"], "keys.daily.ttl-jitter");
    let value = least["value"].as_str().unwrap();
    let half = humantime::parse_duration(value).unwrap().as_millis() / 2;
    scratch.run(&format!("check {term} --seed 50 --seeds 3 --set keys.daily.ttl-jitter={value}"));
    // Near the edge, the seed moves the worst window from 3 ms to 15 ms. A value passes only if every seed does.
    scratch.run(&format!(
        "run midnight.toml --duration 1m --strategy combined --seeds 20 --set keys.daily.ttl-jitter={half}ms --out half"
    ));
    let misses =
        scratch.records("half/summary.csv").iter().filter(|run| number(run, "request_p99_worst_us") > 8000.0).count();
    assert!(misses >= 2, "{misses} of 20 seeds miss the term at half of {value}");
    assert!(json(&scratch, 1, &format!("{term} --least keys.daily.ttl-jitter=0s..10ms"))["least"]["value"].is_null());
}

#[test]
fn the_least_is_found_where_the_high_end_breaks_another_term_and_at_the_low_end() {
    let scratch = Scratch::with_small_workload();
    let least = |terms: &str| {
        json(&scratch, 0, &format!("small.toml --least server.hz=1..500 {terms}"))["least"]["value"].clone()
    };
    let between = least("--require slow_cycles>=600 --require slow_cycles<=2000");
    assert!((30..=32).contains(&between.as_str().unwrap().parse::<u32>().unwrap()), "{between}");
    assert_eq!(least("--require stale_reads<=0"), "1");
}

#[test]
fn jitter_that_only_puts_the_trouble_past_the_end_of_the_run_is_no_all_clear() {
    let scratch = Scratch::with_fixtures(&["cli/midnight.toml"]);
    let brief = "midnight.toml --set keys.daily.preload=60000 --set keys.daily.ttl.deadline=1s --duration 3s";
    let printed =
        json(&scratch, 0, &format!("{brief} --least keys.daily.ttl-jitter=0s..2m --require request_p99_worst_us<=2ms"));
    assert_says(
        printed["verdict"].as_str().unwrap(),
        &["no all-clear", "ends before all of those keys fall due", "--duration"],
    );
}

#[test]
fn a_long_run_is_ranked_on_a_cheaper_one_and_confirmed_in_full() {
    let scratch = Scratch::with_small_workload();
    let printed = json(&scratch, 0, "small.toml --duration 3h --fixed hz");
    let runs = printed["runs"].as_array().unwrap();
    let full: Vec<&Value> = runs.iter().filter(|run| run["simulated_s"] == 10_800.0 && run["scale"] == 1).collect();
    assert!(full.len() < runs.len() && full.iter().all(|run| run["seed"] != 1));
    assert_eq!(printed["advice"][0], "active-expire-effort 10");
    assert!(full.iter().any(|run| run["server.active-expire-effort"] == "10"));
}
