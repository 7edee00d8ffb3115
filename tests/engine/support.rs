use ttlsim::expiry::StrategyKind;
use ttlsim::{Measurements, Simulation, Workload};

pub const MODELS: [&str; 8] =
    ["redis-5.0", "redis-6.2", "redis-7.2", "redis-7.4", "redis-8.8", "redis-8.10", "valkey-8.0", "valkey-9.1"];

/// A workload's text, with changes as `--set` takes them.
pub fn workload(text: &str, changes: &[&str]) -> Workload {
    Workload::from_toml(text).unwrap().with(changes).unwrap()
}

pub fn run(workload: &Workload, strategy: &str) -> Run {
    run_seed(workload, &StrategyKind::named(strategy).unwrap(), 1)
}

pub fn run_seed(workload: &Workload, strategy: &StrategyKind, seed: u64) -> Run {
    Run(Simulation::new(workload, strategy, seed).unwrap().run().unwrap())
}

pub struct Run(pub Measurements);

impl Run {
    #[track_caller]
    pub fn get(&self, figure: &str) -> f64 {
        self.0.figure(figure).unwrap_or_else(|| panic!("{figure} is undefined"))
    }

    pub fn series(&self, column: &str) -> Vec<f64> {
        self.0.series(column).unwrap().into_iter().map(Option::unwrap).collect()
    }

    #[track_caller]
    pub fn at(&self, time_s: f64, column: &str) -> f64 {
        self.series(column)
            [self.series("time_s").iter().position(|&time| time == time_s).expect("a sample at that time")]
    }

    pub fn last(&self, column: &str) -> f64 {
        *self.series(column).last().unwrap()
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= expected.abs() * tolerance,
        "{found} is not within {}% of {expected}",
        tolerance * 100.0
    );
}
