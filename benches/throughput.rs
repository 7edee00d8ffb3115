//! Requests a second on one core, over 600 simulated seconds with the preload untimed.

use std::path::Path;
use std::time::Duration;

use criterion::{BatchSize, Criterion, SamplingMode, Throughput};
use ttlsim::expiry::StrategyKind;
use ttlsim::{Simulation, Workload};

fn main() {
    let mut criterion =
        Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(1)).configure_from_args();
    let combined = StrategyKind::named("combined").unwrap();
    for (name, requests) in [("hot", 30_000_000), ("churn", 30_000_000), ("large", 60_000_000)] {
        let workload =
            Workload::open(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/workloads/{name}.toml")))
                .unwrap();
        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(requests));
        group.bench_function("combined", |bencher| {
            let load = || Simulation::new(&workload, &combined, 1).unwrap();
            let play = |simulation: Simulation| {
                let served = simulation.run().unwrap().figure("requests").unwrap();
                assert!((served / requests as f64 - 1.0).abs() < 0.001, "the workload sends {served} requests");
            };
            bencher.iter_batched(load, play, BatchSize::PerIteration);
        });
        group.finish();
    }
    criterion.final_summary();
}
