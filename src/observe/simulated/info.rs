//! The sections of INFO.

use super::{EMPTY_SERVER, SimulatedServer};

/// The Unix time at which the clock starts, in microseconds.
const EPOCH: u64 = 1_735_689_600_000_000;
const DEFAULT_SECTIONS: [&str; 5] = ["server", "memory", "stats", "errorstats", "keyspace"];

macro_rules! fields {
    ($($name:literal: $value:expr),* $(,)?) => {
        format!(concat!($($name, ":{}\r\n"),*), $($value),*)
    };
}

impl SimulatedServer {
    /// `default` gives what a user would save.
    pub(crate) fn info(&self, section: &str) -> String {
        let statistics = &self.statistics;
        match section {
            "default" => DEFAULT_SECTIONS.map(|section| self.info(section)).concat(),
            "server" => fields! {
                "redis_version": "7.2.11",
                "redis_mode": "standalone",
                "run_id": format_args!("{:040x}", self.hash_seed ^ self.started.0),
                "server_time_usec": EPOCH + self.now.0 / 1000,
                "uptime_in_seconds": (self.now - self.started).as_secs_f64() as u64,
                "hz": self.hz,
                "configured_hz": self.hz,
                "connected_clients": 2,
                "loading": u8::from(self.refused.values().any(|&code| code == "LOADING")),
                "role": if self.is_replica { "slave" } else { "master" },
                "connected_slaves": 0,
                "cluster_enabled": 0,
            },
            "memory" => self.memory(),
            "stats" => fields! {
                "total_commands_processed": statistics.commands.values().map(|&(calls, _)| calls).sum::<u64>(),
                "total_net_input_bytes": statistics.input_bytes,
                "expired_keys": statistics.expired,
                "expired_stale_perc": format_args!("{:.2}", 100.0 * statistics.stale_share),
                "expired_time_cap_reached_count": statistics.time_limit_hits,
                "evicted_keys": statistics.evicted,
                "keyspace_hits": statistics.hits,
                "keyspace_misses": statistics.misses,
                "pubsub_channels": self.channels.len(),
                "pubsub_patterns": self.patterns,
            },
            "errorstats" => lines(&statistics.errors, |(code, count)| format!("errorstat_{code}:count={count}")),
            "commandstats" => lines(&statistics.commands, |(name, (calls, time))| {
                format!("cmdstat_{name}:calls={calls},usec={}", time.0 / 1000)
            }),
            "keyspace" => lines(self.databases.iter().filter(|(_, it)| !it.keys.is_empty()), |(db, database)| {
                let mean_ttl = database.mean_ttl(self.now).whole_millis().0;
                format!("db{db}:keys={},expires={},avg_ttl={mean_ttl}", database.keys.len(), database.expiring())
            }),
            _ => String::new(),
        }
    }

    fn memory(&self) -> String {
        let used = self.used_memory();
        let tables: u64 = self.databases.values().map(|database| database.overhead()).sum();
        let overhead = EMPTY_SERVER + self.scripts.bytes + self.clients_bytes() + tables;
        let slack = used / 50;
        fields! {
            "used_memory": used,
            "used_memory_rss": used + 2 * slack + 4_000_000,
            "used_memory_overhead": overhead,
            "used_memory_startup": EMPTY_SERVER,
            "used_memory_dataset": used - overhead,
            "allocator_allocated": used,
            "allocator_active": used + slack,
            "allocator_resident": used + 2 * slack,
            "used_memory_scripts": self.scripts.bytes,
            "number_of_cached_scripts": self.scripts.keys,
            "maxmemory": self.maxmemory,
            "maxmemory_policy": self.policy(),
            "mem_not_counted_for_evict": 0,
            "mem_replication_backlog": 0,
            "mem_clients_slaves": 0,
            "mem_clients_normal": self.clients_bytes(),
            "mem_aof_buffer": 0,
            "mem_allocator": "jemalloc-5.3.0",
            "lazyfree_pending_objects": self.being_freed.len(),
            "lazyfreed_objects": self.statistics.lazily_freed,
        }
    }
}

fn lines<T>(items: impl IntoIterator<Item = T>, line: impl Fn(T) -> String) -> String {
    items.into_iter().map(|item| line(item) + "\r\n").collect()
}
