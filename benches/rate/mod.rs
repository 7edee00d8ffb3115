//! Times a workload under `combined`.

use std::time::Instant;

use ttlsim::expiry::StrategyKind;
use ttlsim::{Simulation, Workload};

const RUNS: usize = 5;

/// The median of the runs, and their range. Loading is not timed.
pub fn print(name: &str, workload: &Workload) {
    let combined = StrategyKind::named("combined").unwrap();
    let mut rates = [(); RUNS].map(|()| {
        let simulation = Simulation::new(workload, &combined, 1).unwrap();
        let start = Instant::now();
        let requests = simulation.run().unwrap().figure("requests").unwrap();
        requests / start.elapsed().as_secs_f64() / 1e6
    });
    rates.sort_by(f64::total_cmp);
    println!("{name}: {:.1} million requests a second ({:.1} to {:.1})", rates[RUNS / 2], rates[0], rates[RUNS - 1]);
}
