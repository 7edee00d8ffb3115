//! `tune`.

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
    assert_says(&printed.stdout, &["it takes stale memory from", ", and leaves stale reads at 0."]);
}

#[test]
fn it_says_when_nothing_meets_the_terms_and_when_to_change_nothing() {
    let scratch = Scratch::with_small_workload();
    let unmet = scratch.exits(1, "tune small.toml --require request_p99_us<=1");
    assert_says(&unmet.stdout, &["Nothing that was tried meets the terms", "The nearest is", "request_p99_us<=1"]);
    let content = scratch.run("tune small.toml --set keys.pages.ttl=1h");
    assert_says(&content.stdout, &["Change nothing"]);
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
fn bad_wishes_are_refused_before_any_run() {
    let scratch = Scratch::with_small_workload();
    for (flags, phrase) in [
        ("--minimize stale_byte_mean", "did you mean `stale_bytes_mean`?"),
        ("--require keys.page.lag_p99_ms<=1", "did you mean `pages`?"),
        ("--fixed server.hx", "did you mean `server.hz`?"),
        ("--fixed hz --vary server.hz=20", "--vary names it too"),
        ("--model redis-6.2,redis-7.2", "one model"),
        ("--strategy all", "one strategy"),
    ] {
        scratch.refuses(&format!("tune small.toml {flags}"), &[phrase]);
    }
    assert!(!scratch.path("results").exists());
}
