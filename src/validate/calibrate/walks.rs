//! Costs of the walks over a whole keyspace: SCAN, `activedefrag`, and the cycle's way through a sparse table.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::commands::{on_server, processor_time};
use crate::error::Result;
use crate::validate::Build;
use crate::validate::connection::{Connection, parsed};

/// Nearly all that a table of 2^19 buckets holds.
const KEYS: u64 = 500_000;
/// One key in this many is then kept, which is just too many for a table to shrink.
const THINNED_TO: u64 = 7;
const PREFIX: &str = "calibration-key";
/// The cycle samples about this many keys in a second, at `hz 500` and the highest effort.
const SAMPLED_PER_SECOND: f64 = 500.0 * 65.0;
/// A pass then starts at once, whatever the waste, and takes nearly all the time.
const SETTINGS: &str = "active-expire-effort 10\nactive-defrag-ignore-bytes 1\nactive-defrag-threshold-lower 0\n\
                        active-defrag-cycle-min 90\nactive-defrag-cycle-max 90\n";

/// In nanoseconds.
pub(super) struct Walks {
    pub scan_key: f64,
    /// `None` where tables shrink before they have many empty buckets.
    pub empty_bucket: Option<f64>,
    /// `None` in a build that cannot defragment, or if the pass moved too little to tell.
    pub defrag_key: Option<f64>,
    pub defrag_move: Option<f64>,
}

/// For each key that a pass met.
struct Defragmenting {
    nanos: f64,
    moves: f64,
}

pub(super) fn measure(build: &Build) -> Result<Walks> {
    let has_one_key_a_bucket = build.model()?.0.table.resize.keys_per_bucket == 1;
    on_server(build, SETTINGS, |connection| {
        connection.call(&["DEBUG", "POPULATE", &KEYS.to_string(), PREFIX, "100"])?;
        for_each_key(connection, "redis.call('EXPIRE', key, 3600)")?;
        // Lookups finish any rehash.
        for_each_key(connection, "redis.call('TTL', key)")?;
        let (scan_key, dense_sample, compact) = (scan(connection)?, sample(connection)?, defragment(connection)?);
        for_each_key(connection, &format!("if math.random({THINNED_TO}) > 1 then redis.call('DEL', key) end"))?;
        let (sparse_sample, scattered) = (sample(connection)?, defragment(connection)?);
        let defrag_key = compact.map(|compact| compact.nanos);
        let moving = scattered.filter(|scattered| scattered.moves >= 1.0).zip(defrag_key);
        Ok(Walks {
            scan_key,
            empty_bucket: has_one_key_a_bucket.then(|| (sparse_sample - dense_sample) / (THINNED_TO - 1) as f64),
            defrag_key,
            defrag_move: moving.map(|(scattered, key)| (scattered.nanos - key) / scattered.moves),
        })
    })
}

fn for_each_key(connection: &mut Connection, lua: &str) -> Result<()> {
    let script = format!("for index = 0, {KEYS} - 1 do local key = '{PREFIX}:' .. index {lua} end");
    connection.call(&["EVAL", &script, "0"]).map(drop)
}

fn scan(connection: &mut Connection) -> Result<f64> {
    let (mut cursor, mut keys) = ("0".to_owned(), 0);
    let time = processor_time(connection, |connection| {
        while keys < KEYS as usize / 4 {
            let (next, names): (String, Vec<String>) = parsed(connection.call(&["SCAN", &cursor, "COUNT", "1000"])?)?;
            (cursor, keys) = (next, keys + names.len().max(1));
        }
        Ok(())
    })?;
    Ok(time / keys as f64)
}

/// Nanoseconds for each key that the cycle samples, with the empty buckets on the way to it.
fn sample(connection: &mut Connection) -> Result<f64> {
    let millis = |connection: &mut Connection| connection.info()?.get::<f64>("expire_cycle_cpu_milliseconds");
    connection.call(&["CONFIG", "SET", "hz", "500"])?;
    sleep(Duration::from_millis(100));
    let before = millis(connection)?;
    sleep(Duration::from_secs(1));
    let took = millis(connection)? - before;
    connection.call(&["CONFIG", "SET", "hz", "10"])?;
    Ok(took * 1e6 / SAMPLED_PER_SECOND)
}

fn defragment(connection: &mut Connection) -> Result<Option<Defragmenting>> {
    const PATIENCE: Duration = Duration::from_secs(3);
    let counts = |connection: &mut Connection| -> Result<(f64, f64)> {
        let info = connection.info()?;
        let count = |name: &str| info.get::<f64>(&format!("active_defrag_{name}"));
        Ok((count("key_hits")? + count("key_misses")?, count("hits")?))
    };
    let (before, start) = (counts(connection)?, Instant::now());
    if connection.call(&["CONFIG", "SET", "activedefrag", "yes"]).is_err() {
        return Ok(None);
    }
    // Only the start of a pass is measured, since it has less to move as it goes on.
    let nanos = processor_time(connection, |connection| {
        while counts(connection)?.0 < before.0 + (KEYS / THINNED_TO / 2) as f64 && start.elapsed() < PATIENCE {
            sleep(Duration::from_millis(20));
        }
        connection.call(&["CONFIG", "SET", "activedefrag", "no"]).map(drop)
    })?;
    let after = counts(connection)?;
    let keys = after.0 - before.0;
    Ok((keys > 0.0).then(|| Defragmenting { nanos: nanos / keys, moves: (after.1 - before.1) / keys }))
}
