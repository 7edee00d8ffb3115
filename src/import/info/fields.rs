//! The fields of INFO that ttlsim uses, with their names in other sources, and what one dump gave for them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Placed, Problem, Result, excerpt};
use crate::units::Bytes;

/// A field of INFO, its metric in redis_exporter, and its name in MEMORY STATS. A source that lacks it has "".
pub(super) const NUMBERS: [(&str, &str, &str); 61] = [
    ("server_time_usec", "", ""),
    ("uptime_in_seconds", "uptime_in_seconds", ""),
    ("hz", "hz", ""),
    ("configured_hz", "configured_hz", ""),
    ("lru_clock", "", ""),
    ("connected_clients", "connected_clients", ""),
    ("blocked_clients", "blocked_clients", ""),
    ("pubsub_clients", "pubsub_clients", ""),
    ("client_longest_output_list", "client_longest_output_list", ""),
    ("client_biggest_input_buf", "client_biggest_input_buf", ""),
    ("client_recent_max_input_buffer", "client_recent_max_input_buffer_bytes", ""),
    ("client_recent_max_output_buffer", "client_recent_max_output_buffer_bytes", ""),
    ("used_memory", "memory_used_bytes", "total.allocated"),
    ("used_memory_rss", "memory_used_rss_bytes", ""),
    ("used_memory_peak", "memory_used_peak_bytes", "peak.allocated"),
    ("used_memory_startup", "memory_used_startup_bytes", "startup.allocated"),
    ("used_memory_overhead", "memory_used_overhead_bytes", "overhead.total"),
    ("used_memory_dataset", "memory_used_dataset_bytes", "dataset.bytes"),
    ("used_memory_lua", "memory_used_lua_bytes", ""),
    ("used_memory_vm_total", "memory_used_vm_total", "script.vms"),
    ("used_memory_scripts", "memory_used_scripts_bytes", ""),
    ("used_memory_scripts_eval", "memory_used_scripts_eval_bytes", "lua.caches"),
    ("used_memory_functions", "memory_used_functions_bytes", "functions.caches"),
    ("number_of_cached_scripts", "number_of_cached_scripts", ""),
    ("number_of_functions", "number_of_functions", ""),
    ("maxmemory", "memory_max_bytes", ""),
    ("allocator_allocated", "allocator_allocated_bytes", "allocator.allocated"),
    ("allocator_active", "allocator_active_bytes", "allocator.active"),
    ("allocator_resident", "allocator_resident_bytes", "allocator.resident"),
    ("allocator_frag_bytes", "allocator_frag_bytes", "allocator-fragmentation.bytes"),
    ("mem_fragmentation_bytes", "mem_fragmentation_bytes", "fragmentation.bytes"),
    ("mem_not_counted_for_evict", "mem_not_counted_for_eviction_bytes", ""),
    ("mem_replication_backlog", "mem_replication_backlog_bytes", "replication.backlog"),
    ("mem_replica_full_sync_buffer", "", "replica.fullsync.buffer"),
    ("mem_replicas_repl_buffer", "", "replicas.repl.buffer"),
    ("mem_clients_slaves", "mem_clients_slaves", "clients.slaves"),
    ("mem_clients_normal", "mem_clients_normal", "clients.normal"),
    ("mem_cluster_links", "mem_cluster_links_bytes", "cluster.links"),
    ("mem_aof_buffer", "mem_aof_buffer_bytes", "aof.buffer"),
    ("active_defrag_running", "active_defrag_running", ""),
    ("lazyfree_pending_objects", "lazyfree_pending_objects", ""),
    ("loading", "loading_dump_file", ""),
    ("rdb_last_load_keys_loaded", "rdb_last_load_loaded_keys", ""),
    ("aof_buffer_length", "aof_buffer_length", ""),
    ("total_commands_processed", "commands_processed_total", ""),
    ("total_net_input_bytes", "net_input_bytes_total", ""),
    ("total_net_output_bytes", "net_output_bytes_total", ""),
    ("expired_keys", "expired_keys_total", ""),
    ("expired_subkeys", "expired_subkeys_total", ""),
    ("expired_fields", "", ""),
    ("expired_stale_perc", "expired_stale_percentage", ""),
    ("expired_time_cap_reached_count", "expired_time_cap_reached_total", ""),
    ("evicted_keys", "evicted_keys_total", ""),
    ("keyspace_hits", "keyspace_hits_total", ""),
    ("keyspace_misses", "keyspace_misses_total", ""),
    ("pubsub_channels", "pubsub_channels", ""),
    ("pubsub_patterns", "pubsub_patterns", ""),
    ("total_error_replies", "total_error_replies", ""),
    ("connected_slaves", "connected_slaves", ""),
    ("repl_backlog_active", "repl_backlog_is_active", ""),
    ("repl_backlog_size", "replication_backlog_bytes", ""),
];

const WORDS: [&str; 13] = [
    "redis_version",
    "valkey_version",
    "redis_build_id",
    "redis_mode",
    "server_mode",
    "os",
    "run_id",
    "tcp_port",
    "role",
    "maxmemory_policy",
    "mem_allocator",
    "aof_enabled",
    "cluster_enabled",
];

/// Fields that only another product has. Each also gives a `redis_version`, for its clients' sake.
pub(super) const OTHER_PRODUCTS: [(&str, &str); 8] = [
    ("dragonfly_version", "Dragonfly"),
    ("garnet_version", "Garnet"),
    ("kvrocks_version", "Kvrocks"),
    ("pika_version", "Pika"),
    ("upstash_version", "Upstash"),
    ("rlec_version", "Redis Enterprise"),
    ("mvcc_depth", "KeyDB"),
    ("server_threads", "KeyDB"),
];

/// The parts of a `db0:` line and of a `cmdstat_get:` line. Each is a field of its own, such as `db0.keys`.
pub(super) const DATABASE_PARTS: [&str; 5] = ["keys", "expires", "avg_ttl", "subexpiry", "keys_with_volatile_items"];
pub(super) const COMMAND_PARTS: [&str; 3] = ["calls", "usec", "rejected_calls"];
pub(super) const COMMAND: &str = "cmdstat_";
pub(super) const ERROR: &str = "errorstat_";

/// Headings that count as fields, since a server leaves these sections empty where it has nothing to list.
pub(super) const KEYSPACE: &str = "#keyspace";
pub(super) const ERRORSTATS: &str = "#errorstats";
pub(super) const KEYSIZES: &str = "#keysizes";
/// Stands in a dump that a metric gave, where a part that a database lacks is unknown, and not absent.
pub(super) const FROM_METRICS: &str = "#metrics";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Number,
    Word,
    /// Such as `8=120,1k=3`.
    Histogram,
}

/// `None` for a field that ttlsim does not use.
pub(super) fn kind_of(name: &str) -> Option<Kind> {
    let is_listed = NUMBERS.iter().any(|&(field, ..)| field == name);
    if is_listed || database_part(name).is_some() || command_part(name).is_some() || name.starts_with(ERROR) {
        return Some(Kind::Number);
    }
    if histogram_of(name).is_some() {
        return Some(Kind::Histogram);
    }
    (WORDS.contains(&name) || OTHER_PRODUCTS.iter().any(|&(field, _)| field == name)).then_some(Kind::Word)
}

/// The database and the part that a name such as `db0.keys` stands for.
pub(super) fn database_part(name: &str) -> Option<(u16, &str)> {
    let (number, part) = name.strip_prefix("db")?.split_once('.')?;
    Some((number.parse().ok()?, part)).filter(|_| DATABASE_PARTS.contains(&part))
}

/// The same for `cmdstat_get.calls`.
pub(super) fn command_part(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix(COMMAND)?.rsplit_once('.').filter(|(_, part)| COMMAND_PARTS.contains(part))
}

/// The database and the subject of a name such as `db0_distrib_lists_items`.
pub(super) fn histogram_of(name: &str) -> Option<(u16, &str)> {
    let (number, subject) = name.strip_prefix("db")?.split_once("_distrib_")?;
    Some((number.parse().ok()?, subject))
}

pub(super) fn parse_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.abs() < 1e19)
}

/// What one INFO said, as text.
#[derive(Debug, Clone, Default)]
pub(super) struct Dump(BTreeMap<String, Placed<String>>);

impl Dump {
    pub(super) fn insert(&mut self, name: &str, value: &str, place: &Arc<str>) {
        self.0.insert(name.to_owned(), Placed { value: value.to_owned(), place: place.clone() });
    }

    pub(super) fn retain(&mut self, mut is_kept: impl FnMut(&str) -> bool) {
        self.0.retain(|name, _| is_kept(name));
    }

    /// The last value that any of them gives for each field.
    pub(super) fn merged<'a>(dumps: impl IntoIterator<Item = &'a Self>) -> Self {
        Self(dumps.into_iter().flat_map(|dump| dump.0.clone()).collect())
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, field)| (name.as_str(), field.value.as_str()))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Where one of its fields stands, for a message about the whole.
    pub(super) fn place(&self) -> &str {
        self.0.get("used_memory").or(self.0.values().next()).map_or("--info", |field| &field.place)
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|field| field.value.as_str())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(super) fn switch(&self, name: &str) -> Option<bool> {
        self.text(name).map(|value| matches!(value, "1" | "1.0" | "true" | "yes"))
    }

    /// From INFO, or else from MEMORY STATS. Never below zero: the figures of fragmentation are differences, which can be.
    pub(super) fn number(&self, name: &str) -> Result<Option<f64>> {
        /// Past any real size, count or time, and low enough for sums of them to fit in 64 bits.
        const MOST: f64 = 1e17;
        let may_be_negative = name.starts_with("allocator") || name.contains("fragmentation");
        let parse = |field: &Placed<String>| {
            let number = parse_number(&field.value).filter(|&number| number >= 0.0 || may_be_negative);
            number.map(|number| number.clamp(0.0, MOST)).ok_or_else(|| {
                let what = format!("{name}: `{}` is not a number", excerpt(&field.value));
                Problem::new(what, "give INFO as the server wrote it").at(&field.place)
            })
        };
        let in_stats = || self.0.get(NUMBERS.iter().find(|&&(field, ..)| field == name)?.2);
        self.0.get(name).or_else(in_stats).map(parse).transpose()
    }

    pub(super) fn bytes(&self, name: &str) -> Result<Option<Bytes>> {
        Ok(self.number(name)?.map(|bytes| Bytes(bytes as u64)))
    }

    /// Such as `[7, 2, 11]`. Valkey and other products give the release of Redis that they stand in for.
    pub(super) fn redis_version(&self) -> Option<[u32; 3]> {
        let mut numbers = self.text("redis_version")?.split(['.', '-']).map(|number| number.parse().ok());
        Some([numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)])
    }

    pub(super) fn has_mode(&self, mode: &str) -> bool {
        ["redis_mode", "server_mode"].iter().any(|name| self.text(name) == Some(mode))
    }

    pub(super) fn is_cluster(&self) -> bool {
        self.switch("cluster_enabled") == Some(true) || self.has_mode("cluster")
    }
}
