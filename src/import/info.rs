//! What one server showed in INFO, once or over time.

mod dumps;
mod exporter;
mod fields;
mod memory;
mod memory_stats;
mod origin;
mod query;
mod reading;
mod server;
mod text;
mod timeline;
mod trends;

use std::path::PathBuf;

pub(crate) use memory::Memory;
pub(crate) use origin::Role;
pub(crate) use reading::{Database, Reading};
pub(crate) use server::{Limit, Service};
pub(crate) use trends::is_storm;

use crate::error::{Problem, Result};
use crate::metrics::doubt::{Doubt, InputDoubt};
use crate::text_file;
use crate::units::{Bytes, Nanos};
use crate::workload::Override;
use dumps::Dumps;
use exporter::Series;
use fields::Dump;

/// A replica lags by moments, and its dump may be minutes from its primary's. Neither explains a factor like this.
const MOST_REPLICA_RATIO: f64 = 1.5;

/// One or more readings of a server, and what it said of itself.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Observed {
    /// Such as `redis-7.2.11`, if some model is near it.
    pub version: Option<String>,
    /// The release of Redis that it is, or stands in for.
    pub redis_version: Option<[u32; 3]>,
    /// The name of a product that is neither Redis nor Valkey, and has no model.
    pub other_product: Option<&'static str>,
    pub service: Option<Service>,
    pub role: Role,
    /// In order of time, and never empty.
    pub readings: Vec<Reading>,
    /// The last of a replica, where its dumps were given beside its primary's.
    pub replica: Option<Reading>,
    pub window: Window,
    pub limit: Limit,
    pub policy: Option<String>,
    /// Such as `jemalloc-5.3.0` or `libc`.
    pub allocator: Option<String>,
    pub is_defragmenting: bool,
    /// An exporter leaves out some of what INFO has.
    pub is_from_metrics: bool,
    /// What the replication backlog grows to; zero if it has none.
    pub backlog_size: Option<Bytes>,
    /// The rate that cron ran at, which `dynamic-hz` may have raised.
    pub effective_hz: Option<u64>,
    /// By their paths in a workload.
    settings: Vec<(&'static str, String)>,
}

/// The time that rates are means over, in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Window {
    Between(f64),
    /// Of a single reading.
    SinceStart(f64),
    Unknown,
}

impl Observed {
    /// `interval` is the time from each dump to the next, for dumps that do not say.
    pub(crate) fn read(paths: &[PathBuf], interval: Option<Nanos>) -> Result<Self> {
        let read = |path: &PathBuf| Ok((path.display().to_string(), text_file::read(path)?));
        Self::of_texts(&paths.iter().map(read).collect::<Result<Vec<_>>>()?, interval)
    }

    /// From a live server's replies to INFO. `server` names it in messages.
    pub(crate) fn of_replies(server: &str, replies: &[impl AsRef<str>]) -> Result<Self> {
        let mut dumps = Dumps::default();
        if replies.iter().any(|reply| text::read(reply.as_ref(), server, &mut dumps) == 0) {
            return Err(Problem::new("this is not the output of INFO", "name a Redis or Valkey server").at(server));
        }
        Self::of_dumps(dumps, Vec::new(), None)
    }

    fn of_texts(files: &[(String, String)], interval: Option<Nanos>) -> Result<Self> {
        let (mut dumps, mut series) = (Dumps::default(), Series::default());
        for (file, text) in files {
            let text = &text_file::unfenced(text);
            dumps.origin = Default::default();
            let is_read = query::read_json(text, file, &mut series)?
                || query::read_csv(text, file, &mut series)?
                || series.read_text(text, file, &mut dumps) > 0
                || text::read(text, file, &mut dumps) > 0;
            if !is_read {
                let fix = "save it with `redis-cli info > FILE`, or give redis_exporter's metrics";
                return Err(Problem::new("this is not the output of INFO or MEMORY STATS", fix).at(file));
            }
        }
        Self::of_dumps(dumps, series.finish()?, interval)
    }

    fn of_dumps(dumps: Dumps, series: Vec<Dump>, interval: Option<Nanos>) -> Result<Self> {
        let (role, dumps, of_replica) = timeline::by_server(dumps.finish())?;
        // Beside a series, a dump only describes the server.
        let about = Dump::merged(series.last().into_iter().chain(&dumps));
        let timed = if series.is_empty() { &dumps } else { &series };
        let (readings, has_times) = timeline::readings(timed, &about, interval)?;
        if readings.is_empty() {
            return Err(Problem::new("no sample has a value", "query a time when the server was up").at("--info"));
        }
        let mut observed = Self::describe(&about, role, readings)?;
        observed.replica = of_replica.last().map(|dump| Reading::of(dump, dump, 0.0)).transpose()?;
        let seconds: f64 = observed.intervals().map(|[from, to]| to.at - from.at).sum();
        observed.window = match &observed.readings[..] {
            [only] => only.uptime.filter(|&uptime| uptime > 0.0).map_or(Window::Unknown, Window::SinceStart),
            _ if seconds == 0.0 => {
                let what = "the dumps are from two servers, or it restarted or its statistics were reset between them";
                return Err(Problem::new(what, "give those of one server, or only the last").at(about.place()));
            }
            _ if has_times => Window::Between(seconds),
            _ => Window::Unknown,
        };
        Ok(observed)
    }

    fn describe(about: &Dump, role: Option<Role>, mut readings: Vec<Reading>) -> Result<Self> {
        let service = Service::of(about);
        if service == Some(Service::RedisCloud) {
            // It gives `used_memory` again.
            readings.iter_mut().filter_map(|it| it.memory.as_mut()).for_each(|memory| memory.resident = None);
        }
        Ok(Self {
            version: server::version(about),
            redis_version: about.redis_version(),
            other_product: server::other_product(about),
            service,
            role: role.or(server::role(about, Default::default())).unwrap_or(Role::Primary),
            replica: None,
            window: Window::Unknown,
            limit: Limit::of(about)?,
            policy: about.text("maxmemory_policy").map(str::to_owned),
            allocator: about.text("mem_allocator").map(str::to_owned),
            backlog_size: match about.switch("repl_backlog_active") {
                Some(false) => Some(Bytes(0)),
                is_active => is_active.and(about.bytes("repl_backlog_size")?),
            },
            is_defragmenting: about.number("active_defrag_running")? > Some(0.0),
            is_from_metrics: about.has(fields::FROM_METRICS),
            effective_hz: about.number("hz")?.map(|hz| hz as u64).filter(|&hz| hz > 0),
            settings: server::settings(about, &readings)?,
            readings,
        })
    }

    /// The server's version, settings, clients and replicas, as changes to a workload.
    pub(crate) fn overrides(&self) -> Vec<Override> {
        let applies = |(path, _): &&(&str, String)| self.other_product.is_none() || path.ends_with("maxmemory");
        self.settings.iter().filter(applies).map(|(path, value)| Override::text(path, value, "--info")).collect()
    }

    /// The latest reading that was not cut short.
    pub(crate) fn now(&self) -> &Reading {
        match &self.readings[..] {
            [.., before, last] if last.sections() < before.sections() => before,
            readings => &readings[readings.len() - 1],
        }
    }

    /// Where it is known to have one.
    pub(crate) fn maxmemory(&self) -> Option<Bytes> {
        if let Limit::At(limit) = self.limit { Some(limit) } else { None }
    }

    /// Whether the policy evicts keys with no TTL too.
    pub(crate) fn evicts_any_key(&self) -> bool {
        self.policy.as_deref().is_some_and(|policy| policy.starts_with("allkeys"))
    }

    /// Whether the policy spares the keys that are in use.
    pub(crate) fn evicts_by_use(&self) -> bool {
        self.policy.as_deref().is_some_and(|policy| policy.ends_with("lru") || policy.ends_with("lfu"))
    }

    /// What is amiss with the dumps themselves, whatever is then asked of them.
    pub(crate) fn doubts(&self) -> Vec<Doubt> {
        let keys = self.replica.as_ref().and_then(Reading::keys).zip(self.now().keys());
        let are_apart = |&(one, other): &(f64, f64)| one.max(other) > MOST_REPLICA_RATIO * one.min(other).max(100.0);
        let doubts = [
            keys.filter(are_apart).map(|(replica, primary)| InputDoubt::ReplicaApart { replica, primary }),
            (self.role == Role::Sentinel).then_some(InputDoubt::InfoOfSentinel),
            (self.service == Some(Service::ElastiCacheServerless)).then_some(InputDoubt::InfoOfServerless),
            matches!(&self.readings[..], [first, last] if first.sections() != last.sections())
                .then_some(InputDoubt::InfoCutShort),
        ];
        doubts.into_iter().flatten().map(Doubt::from).collect()
    }
}

#[cfg(test)]
mod tests;
