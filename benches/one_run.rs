//! Times one run and prints it as JSON, for the scripts in `scripts/benchmark/`.
//!
//!     cargo bench --bench one_run -- WORKLOAD STRATEGY [KEY=VALUE]...

use std::time::Instant;

use ttlsim::expiry::StrategyKind;
use ttlsim::{Simulation, Workload};

fn main() -> ttlsim::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    // A plain `cargo bench` names no run.
    let [workload, strategy, changes @ ..] = &arguments[..] else { return Ok(()) };
    let simulation = Simulation::new(&Workload::open(workload)?.with(changes)?, &StrategyKind::named(strategy)?, 1)?;
    let start = Instant::now();
    let results = simulation.run()?;
    let seconds = start.elapsed().as_secs_f64();
    let peak_keys = results.series("keys").into_iter().flatten().flatten().fold(0.0, f64::max);
    let (requests, mean_keys) = (results.figure("requests"), results.figure("keys_mean"));
    println!(
        "{}",
        serde_json::json!({ "seconds": seconds, "requests": requests, "mean_keys": mean_keys, "peak_keys": peak_keys })
    );
    Ok(())
}
