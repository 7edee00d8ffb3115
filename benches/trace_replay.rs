//! Rows a second from a Twitter-format CSV to finished measurements, with one strategy on one core.

mod rate;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use ttlsim::Workload;

const ROWS: u64 = 10_000_000;
const ROWS_A_SECOND: u64 = 25_000;
const KEYS: f64 = 1e6;

/// A skewed cache with three prefixes, in which one request in five is a write.
fn write_trace(path: &Path) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for row in 0..ROWS {
        let rank = libm::pow(KEYS, f64::from(random.next_u32()) / f64::from(u32::MAX)) as u64;
        let (prefix, ttl) = [("q:q:1", 30), ("yDqF:vS", 120), ("Ab3x", 86_400)][rank as usize % 3];
        let key = format!("{prefix}:{:016x}", rank.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let (op, ttl) = if random.next_u32() % 5 == 0 { ("set", ttl) } else { ("get", 0) };
        let (time, size, client) = (row / ROWS_A_SECOND, 20 + rank * 37 % 1200, random.next_u32() % 500);
        writeln!(out, "{time},{key},{},{size},{client},{op},{ttl}", key.len())?;
    }
    out.flush()
}

fn main() {
    let folder = tempfile::tempdir().expect("there is a folder for temporary files");
    let path = folder.path().join("trace.csv");
    write_trace(&path).expect("it has room for 500 MB");
    let workload =
        Workload::from_toml("").and_then(|empty| empty.with(&[format!("input.trace={}", path.display())])).unwrap();
    rate::print("twitter_csv", &workload);
}
