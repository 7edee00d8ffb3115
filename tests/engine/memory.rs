//! Bytes a key, against what real servers report for 20,000 keys.

use crate::support::{run, workload};

#[test]
fn memory_per_key_is_what_real_servers_report() {
    let measured = [
        ("key-size = 10\nvalue-size = 8", [(85.1, 122.2), (65.2, 90.3), (54.8, 77.6)]),
        ("key-size = 16\nvalue-size = 32", [(117.1, 154.2), (97.1, 122.4), (78.8, 109.5)]),
        ("key-size = 16\nvalue-size = 100", [(189.1, 226.2), (169.1, 194.4), (166.8, 189.5)]),
        ("key-size = 16\ntype = 'integer'", [(61.1, 98.2), (57.1, 82.3), (54.8, 77.5)]),
    ];
    for (shape, by_model) in measured {
        for (model, (without, with)) in ["redis-7.2", "redis-8.8", "valkey-9.1"].into_iter().zip(by_model) {
            for (ttl, expected) in [("none", without), ("1h", with)] {
                let text = format!(
                    "duration = '1s'\nserver.model = '{model}'\n[[keys]]\npreload = 20000\nttl = '{ttl}'\n{shape}"
                );
                let per_key = run(&workload(&text, &[]), "lazy").last("used_memory") / 20_000.0;
                assert!((per_key - expected).abs() < 0.25, "{model}, {shape}, ttl {ttl}: {per_key} for {expected}");
            }
        }
    }
}
