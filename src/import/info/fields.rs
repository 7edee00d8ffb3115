//! The fields of INFO that ttlsim uses, gathered into dumps whatever form they came in.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Placed, Problem, Result, excerpt};

const NUMBERS: [&str; 31] = [
    "server_time_usec",
    "uptime_in_seconds",
    "hz",
    "configured_hz",
    "connected_clients",
    "connected_slaves",
    "used_memory",
    "used_memory_rss",
    "used_memory_startup",
    "used_memory_overhead",
    "used_memory_dataset",
    "used_memory_scripts",
    "maxmemory",
    "allocator_allocated",
    "allocator_active",
    "allocator_resident",
    "allocator_frag_bytes",
    "mem_not_counted_for_evict",
    "mem_replication_backlog",
    "mem_clients_slaves",
    "mem_clients_normal",
    "mem_cluster_links",
    "mem_aof_buffer",
    "active_defrag_running",
    "total_commands_processed",
    "total_net_input_bytes",
    "expired_keys",
    "expired_stale_perc",
    "expired_time_cap_reached_count",
    "evicted_keys",
    "errorstat_oom",
];

const WORDS: [&str; 10] = [
    "redis_version",
    "valkey_version",
    "redis_mode",
    "server_mode",
    "run_id",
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

/// The parts of a `db0:` line. Each is kept as a field of its own, such as `db0.keys`.
pub(super) const DATABASE_PARTS: [&str; 5] = ["keys", "expires", "avg_ttl", "subexpiry", "keys_with_volatile_items"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Number,
    Word,
}

/// `None` for a field that ttlsim does not use.
pub(super) fn kind_of(name: &str) -> Option<Kind> {
    if NUMBERS.contains(&name) || database_part(name).is_some() {
        return Some(Kind::Number);
    }
    (WORDS.contains(&name) || OTHER_PRODUCTS.iter().any(|&(field, _)| field == name)).then_some(Kind::Word)
}

/// The database and the part that a name such as `db0.keys` stands for.
pub(super) fn database_part(name: &str) -> Option<(u16, &str)> {
    let (number, part) = name.strip_prefix("db")?.split_once('.')?;
    Some((number.parse().ok()?, part)).filter(|_| DATABASE_PARTS.contains(&part))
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

    pub(super) fn is_on(&self, name: &str) -> bool {
        matches!(self.text(name), Some("1" | "1.0" | "true" | "yes"))
    }

    /// Never below zero: some of the allocator's figures are differences, which can be.
    pub(super) fn number(&self, name: &str) -> Result<Option<f64>> {
        /// Past any real size, count or time, and low enough for sums of them to fit in 64 bits.
        const MOST: f64 = 1e17;
        let parse = |field: &Placed<String>| {
            let number = parse_number(&field.value).filter(|&number| number >= 0.0 || name.starts_with("allocator"));
            number.map(|number| number.clamp(0.0, MOST)).ok_or_else(|| {
                let what = format!("{name}: `{}` is not a number", excerpt(&field.value));
                Problem::new(what, "give INFO as the server wrote it").at(&field.place)
            })
        };
        self.0.get(name).map(parse).transpose()
    }

    /// A line or two that someone quoted above the whole of INFO.
    fn is_quotation(&self) -> bool {
        self.0.len() < 12 && self.text("expired_keys").is_none() && self.names().all(|it| database_part(it).is_none())
    }
}

/// Dumps in the order that they were given. Their sections may be in several files.
#[derive(Default)]
pub(super) struct Dumps {
    /// With a quoted line or two given way to the dump that follows them.
    whole: Vec<Dump>,
    /// With every repeat taken for a new dump, in case there is nothing but such lines.
    brief: Vec<Dump>,
}

impl Dumps {
    /// A figure that comes again opens the next dump, as in the output of `redis-cli -r 2 -i 60 info`.
    pub(super) fn add(&mut self, name: &str, value: &str, place: &Arc<str>) {
        let may_open = kind_of(name) == Some(Kind::Number) || matches!(name, "redis_version" | "run_id");
        let repeats = |dump: &Dump| may_open && dump.text(name).is_some();
        if self.whole.last().is_none_or(|dump| repeats(dump) && !dump.is_quotation()) {
            self.whole.push(Dump::default());
        }
        if self.brief.last().is_none_or(repeats) {
            self.brief.push(Dump::default());
        }
        self.whole.last_mut().into_iter().chain(self.brief.last_mut()).for_each(|dump| dump.insert(name, value, place));
    }

    pub(super) fn finish(mut self) -> Vec<Dump> {
        if self.brief.iter().all(Dump::is_quotation) {
            return self.brief;
        }
        self.whole.pop_if(|last| last.is_quotation());
        self.whole
    }
}
