//! `ttlsim scorecard`.

use crate::support::{Scratch, assert_says};

#[test]
fn the_scorecard_names_who_is_beaten_whatever_the_threads() {
    let scratch = Scratch::with_small_workload();
    let command = "scorecard small.toml --strategy combined,timer-list,ordered-index,paced --seeds 2";
    let shown = scratch.run(&format!("{command} --threads 1")).stdout;
    assert_says(&shown, &["worst p99", "lag p99", "Never beaten:"]);
    assert!(shown.lines().all(|line| line.chars().count() <= 100), "{shown}");
    let scores = scratch.read("results/scorecard/scorecard.csv");
    assert!(scores.starts_with("workload,strategy,fault,beaten_by,stale_bytes,") && scores.lines().count() == 5);
    assert_says(&scratch.read("results/scorecard/front-cycle_cpu_share.svg"), &["paced", "keeps an index"]);
    scratch.run(&format!("{command} --threads 3"));
    assert_eq!(scratch.read("results/scorecard/scorecard.csv"), scores);
}
