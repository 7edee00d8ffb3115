//! The model against recordings of real servers.

use std::path::Path;

use ttlsim::Workload;
use ttlsim::expiry::StrategyKind;

use crate::support::{Run, assert_near, mean, run_seed};

/// What a real server holds besides keys: client buffers and statistics.
const OVERHEAD_BYTES: f64 = 150_000.0;

struct Recording {
    real: Vec<std::collections::HashMap<String, String>>,
    runs: Vec<Run>,
}

impl Recording {
    fn replay(folder: &str, build: &str, seeds: u64) -> Self {
        Self::replay_with(folder, build, seeds, &[])
    }

    fn replay_with(folder: &str, build: &str, seeds: u64, changes: &[String]) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/recordings").join(folder);
        let real = csv::Reader::from_path(folder.join(format!("{build}.csv")))
            .unwrap()
            .deserialize()
            .map(Result::unwrap)
            .collect();
        let workload = Workload::open(folder.join("workload.toml"))
            .unwrap()
            .with(&[format!("server.model={}", build.trim_end_matches(".lazy"))])
            .and_then(|workload| workload.with(changes))
            .unwrap();
        let strategy = StrategyKind::named(if build.ends_with(".lazy") { "lazy" } else { "combined" }).unwrap();
        Self { real, runs: (1..=seeds).map(|seed| run_seed(&workload, &strategy, seed)).collect() }
    }

    /// The simulated figure and the real one.
    fn both(&self, column: &str, reduce: fn(&[f64]) -> f64) -> (f64, f64) {
        let real: Vec<f64> = self.real.iter().map(|row| row[column].parse().unwrap()).collect();
        (mean(&self.runs.iter().map(|run| reduce(&run.series(column))).collect::<Vec<_>>()), reduce(&real))
    }
}

#[test]
fn stale_keys_and_memory_are_within_3_percent_of_real_servers() {
    for (folder, build) in [
        ("steady", "redis-5.0.14"),
        ("steady", "redis-7.2.11"),
        ("diluted", "valkey-9.1.0"),
        ("diluted-effort-10", "redis-7.4.7"),
        ("read-heavy", "redis-6.2.6.lazy"),
        ("read-heavy", "redis-8.8.0"),
        ("three-databases", "redis-6.2.6"),
        ("evict-ttl", "redis-6.2.6"),
        ("evict-ttl", "redis-8.8.0"),
    ] {
        println!("{folder} on {build}");
        let recording = Recording::replay(folder, build, 3);
        let (simulated, real) = recording.both("stale_keys", mean);
        assert_near(simulated, real, 0.03);
        let (simulated, real) = recording.both("used_memory", mean);
        assert_near(simulated, real, 0.03 + OVERHEAD_BYTES / real);
    }
}

#[test]
fn a_clusters_primary_is_within_5_percent_in_stale_keys_and_3_in_memory() {
    for (folder, build) in
        [("cluster-steady", "redis-7.2.11"), ("cluster-steady", "valkey-9.1.0"), ("cluster-diluted", "redis-7.4.7")]
    {
        println!("{folder} on {build}");
        let recording = Recording::replay(folder, build, 3);
        let (simulated, real) = recording.both("stale_keys", mean);
        assert_near(simulated, real, 0.05);
        let (simulated, real) = recording.both("used_memory", mean);
        assert_near(simulated, real, 0.03 + OVERHEAD_BYTES / real);
    }
}

#[test]
fn resident_memory_ends_within_15_percent_and_10_mb_of_real_servers() {
    for (folder, build) in [
        ("rss-interleaved", "redis-7.2.11"),
        ("rss-separate", "redis-8.8.0"),
        ("rss-large-values", "valkey-9.1.0"),
        ("rss-defrag", "redis-7.2.11"),
        ("rss-defrag", "valkey-9.1.0"),
    ] {
        println!("{folder} on {build}");
        let last_tenth = |series: &[f64]| mean(&series[series.len() * 9 / 10..]);
        let (simulated, real) = Recording::replay(folder, build, 2).both("rss", last_tenth);
        assert_near(simulated, real, 0.15 + 10e6 / real);
    }
}

/// Of stale keys, time-limit hits and cycle CPU: the simulated figure over the real one, less 1.
fn storm_errors(recording: &Recording) -> [f64; 3] {
    let growth: fn(&[f64]) -> f64 = |totals| totals[totals.len() - 1] - totals[0];
    [("stale_keys", mean as fn(&[f64]) -> f64), ("time_limit_hits", growth), ("cycle_cpu_ms", growth)].map(
        |(column, reduce)| {
            let (simulated, real) = recording.both(column, reduce);
            simulated / real - 1.0
        },
    )
}

fn assert_storm(recording: &Recording) {
    let errors = storm_errors(recording);
    assert!(errors.iter().all(|error| error.abs() <= 0.10), "{errors:?}");
}

#[test]
fn the_default_costs_still_give_the_storm_that_they_were_fitted_to() {
    assert_storm(&Recording::replay("storm", "redis-7.2.11", 1));
}

/// `calibrate` measured these costs on storms of its own, a few minutes before the three others were recorded.
fn calibrated(folder: &str, seeds: u64) -> Recording {
    let file: toml::Table = include_str!("../fixtures/recordings/calibrated-redis-7.2.11.toml").parse().unwrap();
    let steps = file["costs"].as_table().unwrap().iter().filter(|(name, _)| *name != "source");
    let costs: Vec<_> = steps.map(|(name, time)| format!("costs.{name}={}", time.as_str().unwrap())).collect();
    Recording::replay_with(folder, "redis-7.2.11", seeds, &costs)
}

#[test]
fn calibrated_costs_give_storms_of_other_shapes() {
    assert_storm(&calibrated("storm-among-live", 1));
    assert_storm(&calibrated("storm-idle-hz50", 1));
    assert_storm(&calibrated("storm-small", 3));
}

/// The default costs gave a storm of small keys, recorded just before each of the next two, to within 4%.
#[test]
fn a_storm_in_a_gigabyte_is_within_the_known_error_of_times() {
    let errors = storm_errors(&Recording::replay("storm-a-gigabyte", "redis-8.8.0", 1));
    assert!(errors.iter().all(|error| (1.0 / 1.25..1.25).contains(&(1.0 + error))), "{errors:?}");
}

/// A known miss of that error in stale keys, so it is held at its size.
#[test]
fn a_storm_of_large_values_is_simulated_too_dear() {
    let errors = storm_errors(&Recording::replay("storm-large-values", "redis-7.2.11", 1));
    assert!(errors.iter().zip([0.31, 0.24, 0.17]).all(|(error, known)| (error - known).abs() <= 0.03), "{errors:?}");
}
