//! The figures of one INFO.

use std::collections::BTreeSet;

use super::fields::{Dump, database_part};
use crate::error::{Error, Problem, Result};
use crate::model::Model;
use crate::units::{Bytes, Db};

/// What an empty server takes, where INFO does not say.
const USUAL_STARTUP: f64 = 860_000.0;
/// The most that `used_memory_overhead` counts for a key and for its deadline: an entry, an object and spare buckets.
const MOST_OVERHEAD_A_KEY: f64 = 72.0;
const MOST_OVERHEAD_A_DEADLINE: f64 = 56.0;
/// Two small tables for each of the 16,384 slots.
const MOST_CLUSTER_OVERHEAD: f64 = 4e6;

/// Counters are since the server started. A figure that INFO did not have is `None`.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Reading {
    /// In seconds, on any clock; or the reading's rank, if the times are unknown.
    pub at: f64,
    pub uptime: Option<f64>,
    /// Those that hold keys.
    pub databases: Vec<Database>,
    pub memory: Option<Memory>,
    pub expired: Option<f64>,
    pub evicted: Option<f64>,
    pub commands: Option<f64>,
    pub input_bytes: Option<f64>,
    pub time_limit_hits: Option<f64>,
    /// Commands that were refused for lack of memory.
    pub refused: Option<f64>,
    /// `expired_stale_perc`.
    pub stale_percent: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Database {
    pub db: Db,
    pub keys: f64,
    /// Stale ones too.
    pub expiring: f64,
    /// The mean time that live keys have left. A replica does not keep it.
    pub mean_ttl_secs: Option<f64>,
    pub hashes_with_deadlines: f64,
}

/// `used` is the sum of the five parts that follow it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Memory {
    pub used: Bytes,
    /// With their tables.
    pub keys: Bytes,
    /// The empty server, and its scripts.
    pub fixed: Bytes,
    pub clients: Bytes,
    /// The backlog, and what waits for replicas, the cluster's other nodes and the AOF.
    pub replication: Bytes,
    /// Overhead that INFO counts and does not name, as on managed services.
    pub unnamed: Bytes,
    /// The part of `used` that `maxmemory` leaves out.
    pub not_counted: Bytes,
    pub dataset: Option<Bytes>,
    pub resident: Option<Bytes>,
    /// Free room in the allocator's slabs, and pages that it has yet to give back.
    pub holes: Option<Bytes>,
    pub unreturned: Option<Bytes>,
}

impl Reading {
    pub(super) fn of(dump: &Dump, at: f64) -> Result<Self> {
        let mut reading = Self {
            at,
            uptime: dump.number("uptime_in_seconds")?,
            databases: databases(dump)?,
            memory: None,
            expired: dump.number("expired_keys")?,
            evicted: dump.number("evicted_keys")?,
            commands: dump.number("total_commands_processed")?,
            input_bytes: dump.number("total_net_input_bytes")?,
            time_limit_hits: dump.number("expired_time_cap_reached_count")?,
            // The server lists an error only once it has happened.
            refused: dump.number("errorstat_oom")?.or(Some(0.0)),
            stale_percent: dump.number("expired_stale_perc")?.map(|percent| percent.min(100.0)),
        };
        reading.memory = dump.number("used_memory")?.map(|used| memory(dump, used, &reading)).transpose()?;
        Ok(reading)
    }

    pub(crate) fn keys(&self) -> f64 {
        self.databases.iter().map(|database| database.keys).sum()
    }

    pub(crate) fn expiring(&self) -> f64 {
        self.databases.iter().map(|database| database.expiring).sum()
    }

    /// Hashes that have TTLs on their fields.
    pub(crate) fn hashes_with_deadlines(&self) -> f64 {
        self.databases.iter().map(|database| database.hashes_with_deadlines).sum()
    }

    /// Keys with no TTL.
    pub(crate) fn endless(&self) -> f64 {
        self.keys() - self.expiring()
    }

    /// What the hash tables of so many keys take.
    pub(crate) fn table_bytes(&self, model: &Model) -> f64 {
        let counts = self.databases.iter().flat_map(|database| [database.keys, database.expiring]);
        counts.map(|keys| model.table.layout.settled_bytes(keys as u64) as f64).sum()
    }

    pub(crate) fn database(&self, db: Db) -> Database {
        let empty = Database { db, keys: 0.0, expiring: 0.0, mean_ttl_secs: None, hashes_with_deadlines: 0.0 };
        self.databases.iter().copied().find(|database| database.db == db).unwrap_or(empty)
    }

    /// Whether a restart or CONFIG RESETSTAT lies between `earlier` and this.
    pub(super) fn was_reset_since(&self, earlier: &Self) -> bool {
        let counters = |it: &Self| [it.uptime, it.expired, it.evicted, it.commands];
        counters(self)
            .into_iter()
            .zip(counters(earlier))
            .any(|pair| matches!(pair, (Some(now), Some(was)) if now < was))
    }
}

fn databases(dump: &Dump) -> Result<Vec<Database>> {
    let numbers: BTreeSet<u16> = dump.names().filter_map(database_part).map(|(number, _)| number).collect();
    let mut databases = Vec::new();
    for number in numbers {
        let part = |part: &str| dump.number(&format!("db{number}.{part}"));
        let (keys, expiring) = match (part("keys")?, part("expires")?) {
            (Some(0.0), _) => continue,
            (Some(keys), Some(expiring)) => (keys, expiring.min(keys)),
            _ => {
                let what = format!("db{number} does not have both its number of keys and of those with a TTL");
                let fix = "give its whole line of INFO, or both redis_db_keys and redis_db_keys_expiring";
                return Err(Problem::new(what, fix).at(dump.place()));
            }
        };
        databases.push(Database {
            db: Db(number),
            keys,
            expiring,
            mean_ttl_secs: part("avg_ttl")?.filter(|&millis| millis > 0.0).map(|millis| millis / 1e3),
            hashes_with_deadlines: part("subexpiry")?.or(part("keys_with_volatile_items")?).unwrap_or(0.0),
        });
    }
    Ok(databases)
}

fn memory(dump: &Dump, used: f64, reading: &Reading) -> Result<Memory> {
    let sum = |names: &[&str]| names.iter().map(|name| Ok(dump.number(name)?.unwrap_or(0.0))).sum::<Result<f64>>();
    let bytes = |name: &str| Ok::<_, Error>(dump.number(name)?.map(|bytes| Bytes(bytes as u64)));
    let mut left = used;
    let mut take = |wanted: f64| {
        let taken = wanted.clamp(0.0, left);
        left -= taken;
        taken
    };
    let fixed = take(dump.number("used_memory_startup")?.unwrap_or(USUAL_STARTUP) + sum(&["used_memory_scripts"])?);
    let clients = take(sum(&["mem_clients_normal"])?);
    let replication =
        take(sum(&["mem_clients_slaves", "mem_replication_backlog", "mem_cluster_links", "mem_aof_buffer"])?);
    let overhead = dump.number("used_memory_overhead")?.or(dump.number("used_memory_dataset")?.map(|data| used - data));
    let most_tables = reading.keys() * MOST_OVERHEAD_A_KEY
        + reading.expiring() * MOST_OVERHEAD_A_DEADLINE
        + if super::is_cluster(dump) { MOST_CLUSTER_OVERHEAD } else { 0.0 };
    // With no count of the keys, their tables cannot be told from the rest.
    let beyond_tables = |overhead: f64| overhead - fixed - clients - replication - most_tables;
    let unnamed = take(overhead.filter(|_| reading.keys() > 0.0).map_or(0.0, beyond_tables));
    let between =
        |low: &str, high: &str| Ok::<_, Error>(bytes(low)?.zip(bytes(high)?).map(|(low, high)| high.max(low) - low));
    Ok(Memory {
        used: Bytes(used as u64),
        keys: Bytes(left as u64),
        fixed: Bytes(fixed as u64),
        clients: Bytes(clients as u64),
        replication: Bytes(replication as u64),
        unnamed: Bytes(unnamed as u64),
        not_counted: bytes("mem_not_counted_for_evict")?.unwrap_or_default().min(Bytes(used as u64)),
        dataset: bytes("used_memory_dataset")?,
        resident: bytes("used_memory_rss")?,
        holes: bytes("allocator_frag_bytes")?.or(between("allocator_allocated", "allocator_active")?),
        unreturned: between("allocator_active", "allocator_resident")?,
    })
}
