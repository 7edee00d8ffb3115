//! What `used_memory` is made of, as far as INFO and MEMORY STATS say.

use super::fields::Dump;
use super::memory_stats::TABLE;
use crate::error::Result;
use crate::units::Bytes;

/// What an empty server takes, where INFO does not say.
const USUAL_STARTUP: Bytes = Bytes(860_000);
/// The most that `used_memory_overhead` counts for a key and for its deadline: an entry, an object and spare buckets.
const MOST_OVERHEAD_A_KEY: f64 = 72.0;
const MOST_OVERHEAD_A_DEADLINE: f64 = 56.0;
/// Two small tables for each of the 16,384 slots.
const MOST_CLUSTER_OVERHEAD: f64 = 4e6;

/// `used` is the sum of the nine parts that follow it, and of a usual `startup` where that is unknown.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Memory {
    pub used: Bytes,
    /// All that no other part takes: keys, their tables, and any part that is unknown.
    pub keys: Bytes,
    /// The empty server.
    pub startup: Option<Bytes>,
    /// Cached scripts and functions, with Lua's own memory where the server counts that.
    pub scripts: Option<Bytes>,
    /// The buffers of clients that are not replicas.
    pub clients: Option<Bytes>,
    /// What waits for replicas beyond the backlog, or on a replica for its sync to end.
    pub replicas: Option<Bytes>,
    pub backlog: Option<Bytes>,
    pub aof: Option<Bytes>,
    pub cluster_links: Option<Bytes>,
    /// Overhead that INFO counts and does not name, and that is too much for tables, as on managed services.
    pub unnamed: Option<Bytes>,
    /// Within `keys`. The server counts each key's entry and the header of its value among them.
    pub tables: Option<Bytes>,
    /// Lua's own memory, where it is resident but not part of `used`.
    pub lua_outside: Option<Bytes>,
    /// The part of `used` that `maxmemory` leaves out.
    pub not_counted: Option<Bytes>,
    pub dataset: Option<Bytes>,
    pub peak: Option<Bytes>,
    pub resident: Option<Bytes>,
    /// Free room in the allocator's slabs, and pages that it has yet to give back.
    pub holes: Option<Bytes>,
    pub unreturned: Option<Bytes>,
}

impl Memory {
    /// `server` is all that the server said of itself, in any dump.
    pub(super) fn of(dump: &Dump, server: &Dump, keys: Option<f64>, expiring: Option<f64>) -> Result<Option<Self>> {
        let Some(used) = dump.bytes("used_memory")? else { return Ok(None) };
        let mut left = used;
        let mut take = |wanted: Option<Bytes>| wanted.map(|wanted| wanted.min(left)).inspect(|&taken| left -= taken);
        let startup = dump.bytes("used_memory_startup")?;
        let empty_server = take(startup.or(Some(USUAL_STARTUP)));
        let lua = dump.bytes("used_memory_vm_total")?.or(dump.bytes("used_memory_lua")?);
        let counting = LuaCounting::of(server);
        let cache = dump.bytes("used_memory_scripts")?;
        let cache = take(cache.or(sum(dump, &["used_memory_scripts_eval", "used_memory_functions"])?));
        let lua_inside = take(lua.filter(|_| counting != LuaCounting::Outside));
        let unless_off = |switch: &str| (dump.switch(switch) == Some(false)).then_some(Bytes(0));
        let clients = take(dump.bytes("mem_clients_normal")?);
        let replicas = sum(dump, &["mem_clients_slaves", "mem_replica_full_sync_buffer", "mem_replicas_repl_buffer"])?;
        let replicas = take(replicas.or(dump.bytes("connected_slaves")?.filter(|&none| none == Bytes(0))));
        let backlog = take(backlog(dump, server)?);
        let aof =
            take(dump.bytes("mem_aof_buffer")?.or(dump.bytes("aof_buffer_length")?).or(unless_off("aof_enabled")));
        let cluster_links = take(dump.bytes("mem_cluster_links")?.or(unless_off("cluster_enabled")));

        let lua_in_overhead = lua_inside.filter(|_| counting == LuaCounting::InOverhead);
        let named = [empty_server, cache, lua_in_overhead, clients, replicas, backlog, aof, cluster_links];
        let dataset = dump.bytes("used_memory_dataset")?;
        let overhead = dump.bytes("used_memory_overhead")?.or(dataset.map(|dataset| less(used, dataset)));
        let beyond_named = overhead.map(|overhead| less(overhead, named.into_iter().flatten().sum()));
        let table_names: Vec<&str> = dump.names().filter(|name| name.starts_with(TABLE)).collect();
        // With no count of the keys, their tables cannot be told from the rest.
        let likely_tables = keys.zip(beyond_named).map(|(keys, rest)| rest.min(most_tables(keys, expiring, server)));
        let tables = sum(dump, &table_names)?.or(likely_tables);
        let unnamed = take(beyond_named.zip(tables).map(|(rest, tables)| less(rest, tables)));

        let between = |low, high| Result::<_>::Ok(dump.bytes(high)?.zip(dump.bytes(low)?).map(|(a, b)| less(a, b)));
        let by_excess = dump.bytes("mem_fragmentation_bytes")?.filter(|&excess| excess > Bytes(0)).map(|it| used + it);
        Ok(Some(Self {
            used,
            keys: left,
            startup: startup.and(empty_server),
            scripts: cache.into_iter().chain(lua_inside).reduce(|one, other| one + other),
            clients,
            replicas,
            backlog,
            aof,
            cluster_links,
            unnamed,
            tables: tables.map(|tables| tables.min(left)),
            lua_outside: lua.map(|lua| if lua_inside.is_some() { Bytes(0) } else { lua }),
            not_counted: dump.bytes("mem_not_counted_for_evict")?.map(|bytes| bytes.min(used)),
            dataset,
            peak: dump.bytes("used_memory_peak")?,
            resident: dump.bytes("used_memory_rss")?.or(by_excess),
            holes: dump.bytes("allocator_frag_bytes")?.or(between("allocator_allocated", "allocator_active")?),
            unreturned: between("allocator_active", "allocator_resident")?,
        }))
    }
}

/// Where a server counts the memory of its Lua interpreters. Measured with 10,000 scripts on each supported release.
#[derive(PartialEq)]
enum LuaCounting {
    /// Redis up to 7.2, and Valkey.
    Outside,
    /// Redis 7.4.
    InDataset,
    /// Redis 8.
    InOverhead,
}

impl LuaCounting {
    fn of(server: &Dump) -> Self {
        match server.redis_version().filter(|_| !server.has("valkey_version")) {
            _ if server.has("script.vms") => Self::InOverhead,
            Some(version) if version >= [8, 0, 0] => Self::InOverhead,
            Some(version) if version >= [7, 4, 0] => Self::InDataset,
            _ => Self::Outside,
        }
    }
}

/// Before Redis 7.0 the backlog is one block of its full size, from the moment that it is active.
fn backlog(dump: &Dump, server: &Dump) -> Result<Option<Bytes>> {
    let by_size = match dump.switch("repl_backlog_active") {
        Some(false) => Some(Bytes(0)),
        Some(true) if server.redis_version() < Some([7, 0, 0]) => dump.bytes("repl_backlog_size")?,
        _ => None,
    };
    Ok(dump.bytes("mem_replication_backlog")?.or(by_size))
}

fn most_tables(keys: f64, expiring: Option<f64>, server: &Dump) -> Bytes {
    let of_slots = if server.is_cluster() { MOST_CLUSTER_OVERHEAD } else { 0.0 };
    Bytes((keys * MOST_OVERHEAD_A_KEY + expiring.unwrap_or(keys) * MOST_OVERHEAD_A_DEADLINE + of_slots) as u64)
}

/// Of those that are known. `None` if none is.
fn sum(dump: &Dump, names: &[&str]) -> Result<Option<Bytes>> {
    let known = names.iter().filter_map(|name| dump.number(name).transpose()).collect::<Result<Vec<f64>>>()?;
    Ok(known.into_iter().reduce(|one, other| one + other).map(|bytes| Bytes(bytes as u64)))
}

fn less(amount: Bytes, part: Bytes) -> Bytes {
    Bytes(amount.0.saturating_sub(part.0))
}
