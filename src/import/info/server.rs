//! What a server says of itself: its product, the service that runs it, its role and its settings.

use super::fields::{Dump, OTHER_PRODUCTS};
use super::origin::{Origin, Role};
use super::reading::Reading;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::units::Bytes;

/// `maxmemory`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Limit {
    Unknown,
    Unlimited,
    At(Bytes),
}

impl Limit {
    pub(super) fn of(server: &Dump) -> Result<Self> {
        Ok(match server.bytes("maxmemory")? {
            None => Self::Unknown,
            Some(Bytes(0)) => Self::Unlimited,
            Some(limit) => Self::At(limit),
        })
    }
}

/// A managed service, which hides CONFIG and offers only some settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    ElastiCache,
    /// Its INFO has no figures at all.
    ElastiCacheServerless,
    MemoryDb,
    RedisCloud,
}

impl Service {
    pub(super) fn of(server: &Dump) -> Option<Self> {
        let has_figures = ["uptime_in_seconds", "used_memory", "expired_keys"].iter().any(|name| server.has(name));
        // ElastiCache's build id is a single zero.
        let has_blank_build =
            server.text("redis_build_id").is_some_and(|id| id.len() > 1 && id.bytes().all(|it| it == b'0'));
        let rss_is_a_copy = server.has("used_memory") && server.text("used_memory") == server.text("used_memory_rss");
        match server.text("os") {
            Some("amazon elasticache") if has_figures => Some(Self::ElastiCache),
            Some("amazon elasticache") => Some(Self::ElastiCacheServerless),
            Some("amazon memorydb") => Some(Self::MemoryDb),
            _ if OTHER_PRODUCTS.iter().any(|(field, _)| server.has(field)) => None,
            _ => {
                (has_blank_build || server.text("lru_clock") == Some("0") && rss_is_a_copy).then_some(Self::RedisCloud)
            }
        }
    }
}

/// Such as `redis-7.2.11`, if some model is near it.
pub(super) fn version(server: &Dump) -> Option<String> {
    let version = |product| Some(format!("{product}-{}", server.text(&format!("{product}_version"))?));
    version("valkey").or_else(|| version("redis")).filter(|name| Model::nearest(name).is_ok())
}

pub(super) fn other_product(server: &Dump) -> Option<&'static str> {
    let by_field = OTHER_PRODUCTS.iter().find(|(field, _)| server.has(field)).map(|&(_, name)| name);
    by_field.or((Service::of(server) == Some(Service::RedisCloud)).then_some("Redis Cloud"))
}

pub(super) fn role(dump: &Dump, origin: Origin) -> Option<Role> {
    let by_mode = dump.has_mode("sentinel").then_some(Role::Sentinel);
    by_mode.or(dump.text("role").and_then(Role::named)).or(origin.role)
}

/// Its version, settings, clients and replicas, by their paths in a workload.
pub(super) fn settings(server: &Dump, readings: &[Reading]) -> Result<Vec<(&'static str, String)>> {
    let count = |name| Ok::<_, Error>(server.number(name)?.map(|it| it as u64).filter(|&it| it > 0));
    let highest = readings.iter().flat_map(Reading::databases).map(|it| u64::from(it.db.0)).max();
    let numbers = [
        ("server.databases", highest.filter(|&db| db >= 16).map(|db| db + 1)),
        ("server.hz", count("configured_hz")?.or(count("hz")?).map(|hz| hz.min(500))),
        ("server.maxmemory", count("maxmemory")?),
        ("clients.connections", count("connected_clients")?),
        ("replication.replicas", count("connected_slaves")?),
    ];
    let words = [
        ("server.model", version(server)),
        ("server.allocator-quantum", has_system_jemalloc(server).then(|| "16".to_owned())),
        ("server.maxmemory-policy", server.text("maxmemory_policy").map(str::to_owned)),
        ("server.appendonly", (server.switch("aof_enabled") == Some(true)).then(|| "yes".to_owned())),
        ("server.cluster-enabled", server.is_cluster().then(|| "yes".to_owned())),
    ];
    let settings = words.into_iter().chain(numbers.map(|(path, number)| (path, number.map(|it| it.to_string()))));
    Ok(settings.filter_map(|(path, value)| Some((path, value?))).collect())
}

/// Up to 7.0, distributions linked a later jemalloc than the release came with. Theirs has a quantum of 16 bytes.
fn has_system_jemalloc(dump: &Dump) -> bool {
    const BUNDLED: [(&str, &str); 3] = [("5.", "jemalloc-5.1.0"), ("6.", "jemalloc-5.1.0"), ("7.0.", "jemalloc-5.2.1")];
    let both = dump.text("redis_version").zip(dump.text("mem_allocator").filter(|name| name.starts_with("jemalloc-5")));
    both.is_some_and(|(version, allocator)| BUNDLED.iter().any(|&(of, own)| version.starts_with(of) && allocator > own))
}
