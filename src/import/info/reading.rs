//! The figures of one INFO.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::{
    COMMAND, Dump, ERROR, ERRORSTATS, FROM_METRICS, KEYSIZES, KEYSPACE, command_part, database_part, histogram_of,
    parse_number,
};
use super::memory::Memory;
use super::memory_stats::KEY_COUNT;
use crate::error::Result;
use crate::model::{CollectionKind, Model};
use crate::units::{Bytes, Db};

/// Counters are since the server started. A figure that INFO did not have is `None`.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Reading {
    /// In seconds, on any clock; or the reading's rank, if the times are unknown.
    pub at: f64,
    pub uptime: Option<f64>,
    /// Those that hold keys.
    pub databases: Option<Vec<Database>>,
    /// For a source that counts keys, but not those with a TTL.
    pub bare_key_count: Option<f64>,
    pub memory: Option<Memory>,
    pub clients: Clients,
    pub expired: Option<f64>,
    pub expired_fields: Option<f64>,
    pub evicted: Option<f64>,
    pub commands: Option<f64>,
    pub input_bytes: Option<f64>,
    pub output_bytes: Option<f64>,
    pub time_limit_hits: Option<f64>,
    /// Commands that were refused for lack of memory.
    pub refused: Option<f64>,
    /// `expired_stale_perc`.
    pub stale_percent: Option<f64>,
    pub hits: Option<f64>,
    pub misses: Option<f64>,
    /// Values that wait to be freed in the background.
    pub lazy_free_queue: Option<f64>,
    pub is_loading: Option<bool>,
    /// Those of the last dump that it loaded.
    pub loaded_keys: Option<f64>,
    pub cached_scripts: Option<f64>,
    pub functions: Option<f64>,
    /// Channels and patterns that have a subscriber.
    pub channels: Option<f64>,
    pub patterns: Option<f64>,
    /// By names such as `get` and `config|get`. A command that was never sent is not listed.
    pub calls: Option<BTreeMap<String, Calls>>,
    pub key_sizes: Option<Vec<SizeBin>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Database {
    pub db: Db,
    pub keys: f64,
    /// Stale ones too.
    pub expiring: f64,
    /// The mean time that live keys have left. A replica does not keep it.
    pub mean_ttl_secs: Option<f64>,
    pub hashes_with_deadlines: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Clients {
    pub connected: Option<f64>,
    pub blocked: Option<f64>,
    pub subscribed: Option<f64>,
    /// The most blocks of replies that wait for one client. Before Redis 4.0, INFO says no more of output buffers.
    pub longest_output_list: Option<f64>,
    /// Of any one client, over the last few seconds.
    pub largest_input: Option<Bytes>,
    pub largest_output: Option<Bytes>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Calls {
    pub calls: f64,
    pub micros: Option<f64>,
    pub rejected: Option<f64>,
}

/// Keys of one type whose size is from `at_least` to just under twice that.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct SizeBin {
    pub db: Db,
    /// `None` for strings, whose size is in bytes. That of the others is in elements.
    pub kind: Option<CollectionKind>,
    pub at_least: f64,
    pub keys: f64,
}

impl Reading {
    /// `server` is all that the server said of itself, in any dump.
    pub(super) fn of(dump: &Dump, server: &Dump, at: f64) -> Result<Self> {
        let bare_key_count = bare_key_count(dump)?;
        let mut reading = Self {
            at,
            uptime: dump.number("uptime_in_seconds")?,
            databases: databases(dump, server)?.or(bare_key_count.filter(|&keys| keys == 0.0).map(|_| Vec::new())),
            bare_key_count,
            memory: None,
            clients: clients(dump)?,
            expired: dump.number("expired_keys")?,
            expired_fields: dump.number("expired_subkeys")?.or(dump.number("expired_fields")?),
            evicted: dump.number("evicted_keys")?,
            commands: dump.number("total_commands_processed")?,
            input_bytes: dump.number("total_net_input_bytes")?,
            output_bytes: dump.number("total_net_output_bytes")?,
            time_limit_hits: dump.number("expired_time_cap_reached_count")?,
            refused: refused(dump)?,
            stale_percent: dump.number("expired_stale_perc")?.map(|percent| percent.min(100.0)),
            hits: dump.number("keyspace_hits")?,
            misses: dump.number("keyspace_misses")?,
            lazy_free_queue: dump.number("lazyfree_pending_objects")?,
            is_loading: dump.switch("loading"),
            loaded_keys: dump.number("rdb_last_load_keys_loaded")?,
            cached_scripts: dump.number("number_of_cached_scripts")?,
            functions: dump.number("number_of_functions")?,
            channels: dump.number("pubsub_channels")?,
            patterns: dump.number("pubsub_patterns")?,
            calls: calls(dump)?,
            key_sizes: key_sizes(dump),
        };
        reading.memory = Memory::of(dump, server, reading.keys(), reading.expiring())?;
        Ok(reading)
    }

    /// Those that are known to hold keys.
    pub(crate) fn databases(&self) -> &[Database] {
        self.databases.as_deref().unwrap_or_default()
    }

    pub(crate) fn keys(&self) -> Option<f64> {
        self.total(|database| Some(database.keys)).or(self.bare_key_count)
    }

    pub(crate) fn expiring(&self) -> Option<f64> {
        self.total(|database| Some(database.expiring))
    }

    /// Hashes that have TTLs on their fields.
    pub(crate) fn hashes_with_deadlines(&self) -> Option<f64> {
        self.total(|database| database.hashes_with_deadlines)
    }

    /// Keys with no TTL.
    pub(crate) fn endless(&self) -> Option<f64> {
        self.total(|database| Some(database.keys - database.expiring))
    }

    fn total(&self, figure: impl Fn(&Database) -> Option<f64>) -> Option<f64> {
        self.databases.as_ref()?.iter().try_fold(0.0, |sum, database| Some(sum + figure(database)?))
    }

    /// What the hash tables of the keys that it lists take.
    pub(crate) fn table_bytes(&self, model: &Model) -> f64 {
        let counts = self.databases().iter().flat_map(|database| [database.keys, database.expiring]);
        counts.map(|keys| model.table.layout.settled_bytes(keys as u64) as f64).sum()
    }

    /// For a reading that has its `databases`.
    pub(crate) fn database(&self, db: Db) -> Database {
        let empty = Database { db, keys: 0.0, expiring: 0.0, mean_ttl_secs: None, hashes_with_deadlines: Some(0.0) };
        self.databases().iter().copied().find(|database| database.db == db).unwrap_or(empty)
    }

    /// How often these commands were called, in all.
    pub(crate) fn calls_of(&self, commands: &[&str]) -> Option<f64> {
        let listed = self.calls.as_ref()?;
        Some(commands.iter().filter_map(|&command| listed.get(command)).fold(0.0, |sum, it| sum + it.calls))
    }

    /// How many of the three sections that matter most it has.
    pub(super) fn sections(&self) -> usize {
        [self.memory.is_some(), self.expired.is_some(), self.databases.is_some()].into_iter().filter(|&it| it).count()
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

fn database_numbers(dump: &Dump) -> BTreeSet<u16> {
    dump.names().filter_map(database_part).map(|(number, _)| number).collect()
}

fn bare_key_count(dump: &Dump) -> Result<Option<f64>> {
    let counts = database_numbers(dump).into_iter().map(|number| dump.number(&format!("db{number}.keys")));
    let counts = counts.collect::<Result<Option<Vec<f64>>>>()?.filter(|counts| !counts.is_empty());
    Ok(counts.map(|counts| counts.iter().sum()).or(dump.number(KEY_COUNT)?))
}

/// `None` unless each database has both its number of keys and of those with a TTL.
fn databases(dump: &Dump, server: &Dump) -> Result<Option<Vec<Database>>> {
    let numbers = database_numbers(dump);
    if numbers.is_empty() && !dump.has(KEYSPACE) {
        return Ok(None);
    }
    let lacks_field_ttls = match server.text("valkey_version") {
        Some(version) => version.starts_with(['7', '8']),
        None => server.redis_version().is_some_and(|version| version < [7, 4, 0]),
    };
    let mut databases = Vec::new();
    for number in numbers {
        let part = |part: &str| dump.number(&format!("db{number}.{part}"));
        let (keys, expiring) = match (part("keys")?, part("expires")?) {
            (Some(0.0), _) => continue,
            (Some(keys), Some(expiring)) => (keys, expiring.min(keys)),
            _ => return Ok(None),
        };
        let hashes = part("subexpiry")?.or(part("keys_with_volatile_items")?);
        databases.push(Database {
            db: Db(number),
            keys,
            expiring,
            mean_ttl_secs: part("avg_ttl")?.filter(|&millis| millis > 0.0).map(|millis| millis / 1e3),
            hashes_with_deadlines: match dump.has(FROM_METRICS) {
                // The exporter takes whatever comes fourth on the line.
                true if lacks_field_ttls => Some(0.0),
                true => hashes,
                false => hashes.or(Some(0.0)),
            },
        });
    }
    Ok(Some(databases))
}

fn clients(dump: &Dump) -> Result<Clients> {
    Ok(Clients {
        connected: dump.number("connected_clients")?,
        blocked: dump.number("blocked_clients")?,
        subscribed: dump.number("pubsub_clients")?,
        longest_output_list: dump.number("client_longest_output_list")?,
        largest_input: dump.bytes("client_recent_max_input_buffer")?.or(dump.bytes("client_biggest_input_buf")?),
        largest_output: dump.bytes("client_recent_max_output_buffer")?,
    })
}

/// The server lists an error only once it has happened, so none was refused if the list is there without it.
fn refused(dump: &Dump) -> Result<Option<f64>> {
    let has_list = dump.has(ERRORSTATS) || dump.names().any(|name| name.starts_with(ERROR));
    let has_none = has_list || dump.number("total_error_replies")? == Some(0.0);
    Ok(dump.number("errorstat_oom")?.or(has_none.then_some(0.0)))
}

fn calls(dump: &Dump) -> Result<Option<BTreeMap<String, Calls>>> {
    let mut listed = BTreeMap::new();
    for (command, _) in dump.names().filter_map(command_part).filter(|&(_, part)| part == "calls") {
        let part = |part: &str| dump.number(&format!("{COMMAND}{command}.{part}"));
        let Some(calls) = part("calls")? else { continue };
        listed.insert(command.to_owned(), Calls { calls, micros: part("usec")?, rejected: part("rejected_calls")? });
    }
    Ok((!listed.is_empty()).then_some(listed))
}

fn key_sizes(dump: &Dump) -> Option<Vec<SizeBin>> {
    const SUBJECTS: [(&str, Option<CollectionKind>); 5] = [
        ("strings_sizes", None),
        ("lists_items", Some(CollectionKind::List)),
        ("sets_items", Some(CollectionKind::Set)),
        ("zsets_items", Some(CollectionKind::SortedSet)),
        ("hashes_items", Some(CollectionKind::Hash)),
    ];
    let mut bins = Vec::new();
    for (name, histogram) in dump.fields() {
        let Some((db, subject)) = histogram_of(name) else { continue };
        let Some(&(_, kind)) = SUBJECTS.iter().find(|&&(known, _)| known == subject) else { continue };
        for bin in histogram.split(',') {
            let (size, keys) = bin.split_once('=')?;
            let units = [('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1_u64 << 40)];
            let in_unit = units.into_iter().find_map(|(letter, unit)| Some((size.strip_suffix(letter)?, unit as f64)));
            let (size, unit) = in_unit.unwrap_or((size, 1.0));
            bins.push(SizeBin { db: Db(db), kind, at_least: parse_number(size)? * unit, keys: parse_number(keys)? });
        }
    }
    (!bins.is_empty() || dump.has(KEYSIZES)).then_some(bins)
}
