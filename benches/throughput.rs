//! Requests a second on one core, over 600 simulated seconds with the preload untimed.

mod rate;

use std::path::Path;

use ttlsim::Workload;

fn main() {
    for name in ["hot", "churn", "large"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/workloads/{name}.toml"));
        rate::print(name, &Workload::open(path).unwrap());
    }
}
