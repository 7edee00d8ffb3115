//! What one server showed in INFO, once or over time.

mod exporter;
mod fields;
mod query;
mod reading;
mod text;
mod trends;

use std::path::PathBuf;

pub(crate) use reading::{Database, Memory, Reading};

use crate::error::{Error, Problem, Result};
use crate::model::Model;
use crate::text_file;
use crate::units::{Bytes, Nanos};
use crate::workload::Override;
use exporter::Series;
use fields::{Dump, Dumps, OTHER_PRODUCTS};

/// One or more readings of a server, and what it said of itself in the last.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Observed {
    /// Such as `redis-7.2.11`.
    pub version: Option<String>,
    /// The name of a product that is neither Redis nor Valkey, and has no model.
    pub other_product: Option<&'static str>,
    pub role: Role,
    /// In order of time, and never empty.
    pub readings: Vec<Reading>,
    pub window: Window,
    pub maxmemory: Option<Bytes>,
    pub policy: Option<String>,
    /// Such as `jemalloc-5.3.0` or `libc`.
    pub allocator: Option<String>,
    pub is_defragmenting: bool,
    /// The rate that cron ran at, which `dynamic-hz` may have raised.
    pub effective_hz: Option<u64>,
    /// By their paths in a workload.
    settings: Vec<(&'static str, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Primary,
    Replica,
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
        let named = |reply: &str| (server.to_owned(), reply.to_owned());
        Self::of_texts(&replies.iter().map(|reply| named(reply.as_ref())).collect::<Vec<_>>(), None)
    }

    fn of_texts(files: &[(String, String)], interval: Option<Nanos>) -> Result<Self> {
        let (mut dumps, mut series) = (Dumps::default(), Series::default());
        for (file, text) in files {
            let text = &text_file::unfenced(text);
            let is_read = query::read_json(text, file, &mut series)?
                || query::read_csv(text, file, &mut series)?
                || series.read_text(text, file, &mut dumps) > 0
                || text::read(text, file, &mut dumps) > 0;
            if !is_read {
                let fix = "save it with `redis-cli info > FILE`, or give redis_exporter's metrics";
                return Err(Problem::new("this is not the output of INFO", fix).at(file));
            }
        }
        Self::of_dumps(series.finish()?, dumps.finish(), interval)
    }

    fn of_dumps(series: Vec<Dump>, dumps: Vec<Dump>, interval: Option<Nanos>) -> Result<Self> {
        // Beside a series, a dump only describes the server.
        let (timed, describing) = if series.is_empty() { (&dumps, None) } else { (&series, dumps.last()) };
        let (mut readings, has_times) = match times(timed, interval)? {
            Some(times) => (timed.iter().zip(times).collect::<Vec<_>>(), true),
            None => (timed.iter().zip((0..).map(f64::from)).collect(), false),
        };
        readings.sort_by(|one, other| one.1.total_cmp(&other.1));
        readings.dedup_by(|later, earlier| has_times && later.1 - earlier.1 < 0.5);
        let Some(&(last, _)) = readings.last() else {
            return Err(Problem::new("no sample has a value", "query a time when the server was up").at("--info"));
        };
        let is_mixed = series.is_empty() && ["run_id", "role"].iter().any(|name| differs(&dumps, name));
        let readings: Vec<_> = readings.into_iter().map(|(dump, at)| Reading::of(dump, at)).collect::<Result<_>>()?;
        let mut observed = Self::describe(describing.unwrap_or(last), readings)?;
        let seconds: f64 = observed.intervals().map(|[from, to]| to.at - from.at).sum();
        if is_mixed || (observed.readings.len() > 1 && seconds == 0.0) {
            let what = "the dumps are from two servers, or it restarted or its statistics were reset between them";
            return Err(Problem::new(what, "give those of one server, or only the last").at(last.place()));
        }
        observed.window = match &observed.readings[..] {
            [only] => only.uptime.filter(|&uptime| uptime > 0.0).map_or(Window::Unknown, Window::SinceStart),
            _ if has_times => Window::Between(seconds),
            _ => Window::Unknown,
        };
        Ok(observed)
    }

    fn describe(dump: &Dump, readings: Vec<Reading>) -> Result<Self> {
        let version = |product| Some(format!("{product}-{}", dump.text(&format!("{product}_version"))?));
        let version = version("valkey").or_else(|| version("redis")).filter(|name| Model::nearest(name).is_ok());
        let count = |name| Ok::<_, Error>(dump.number(name)?.map(|it| it as u64).filter(|&it| it > 0));
        let is_replica = matches!(dump.text("role"), Some("slave" | "replica"));
        let highest = readings.iter().flat_map(|it| &it.databases).map(|it| u64::from(it.db.0)).max();
        let numbers = [
            ("server.databases", highest.filter(|&db| db >= 16).map(|db| db + 1)),
            ("server.hz", count("configured_hz")?.or(count("hz")?).map(|hz| hz.min(500))),
            ("server.maxmemory", count("maxmemory")?),
            ("clients.connections", count("connected_clients")?),
            ("replication.replicas", count("connected_slaves")?),
        ];
        let policy = dump.text("maxmemory_policy").map(str::to_owned);
        let words = [
            ("server.model", version.clone()),
            ("server.allocator-quantum", has_system_jemalloc(dump).then(|| "16".to_owned())),
            ("server.maxmemory-policy", policy.clone()),
            ("server.appendonly", dump.is_on("aof_enabled").then(|| "yes".to_owned())),
            ("server.cluster-enabled", is_cluster(dump).then(|| "yes".to_owned())),
        ];
        let settings = words.into_iter().chain(numbers.map(|(path, number)| (path, number.map(|it| it.to_string()))));
        Ok(Self {
            version,
            other_product: OTHER_PRODUCTS.iter().find(|(field, _)| dump.text(field).is_some()).map(|&(_, name)| name),
            role: if is_replica { Role::Replica } else { Role::Primary },
            readings,
            window: Window::Unknown,
            maxmemory: count("maxmemory")?.map(Bytes),
            policy,
            allocator: dump.text("mem_allocator").map(str::to_owned),
            is_defragmenting: count("active_defrag_running")?.is_some(),
            effective_hz: count("hz")?,
            settings: settings.filter_map(|(path, value)| Some((path, value?))).collect(),
        })
    }

    /// The server's version, settings, clients and replicas, as changes to a workload.
    pub(crate) fn overrides(&self) -> Vec<Override> {
        let applies = |(path, _): &&(&str, String)| self.other_product.is_none() || path.ends_with("maxmemory");
        self.settings.iter().filter(applies).map(|(path, value)| Override::text(path, value, "--info")).collect()
    }

    /// The latest reading.
    pub(crate) fn now(&self) -> &Reading {
        &self.readings[self.readings.len() - 1]
    }

    /// Whether the policy evicts keys with no TTL too.
    pub(crate) fn evicts_any_key(&self) -> bool {
        self.policy.as_deref().is_some_and(|policy| policy.starts_with("allkeys"))
    }
}

fn is_cluster(dump: &Dump) -> bool {
    dump.is_on("cluster_enabled") || ["redis_mode", "server_mode"].iter().any(|name| dump.text(name) == Some("cluster"))
}

/// Up to 7.0, distributions linked a later jemalloc than the release came with. Theirs has a quantum of 16 bytes.
fn has_system_jemalloc(dump: &Dump) -> bool {
    const BUNDLED: [(&str, &str); 3] = [("5.", "jemalloc-5.1.0"), ("6.", "jemalloc-5.1.0"), ("7.0.", "jemalloc-5.2.1")];
    let both = dump.text("redis_version").zip(dump.text("mem_allocator").filter(|name| name.starts_with("jemalloc-5")));
    both.is_some_and(|(version, allocator)| BUNDLED.iter().any(|&(of, own)| version.starts_with(of) && allocator > own))
}

fn differs(dumps: &[Dump], name: &str) -> bool {
    let mut values = dumps.iter().filter_map(|dump| dump.text(name));
    values.next().is_some_and(|first| values.any(|value| value != first))
}

/// Each dump's time in seconds, by the best clock that they all have.
fn times(dumps: &[Dump], interval: Option<Nanos>) -> Result<Option<Vec<f64>>> {
    for (name, unit) in [("server_time_usec", 1e6), ("uptime_in_seconds", 1.0)] {
        let times = dumps.iter().map(|dump| Ok(dump.number(name)?.map(|time| time / unit)));
        if let Some(times) = times.collect::<Result<Option<Vec<_>>>>()? {
            return Ok(Some(times));
        }
    }
    Ok(interval.map(|interval| (0..dumps.len()).map(|index| index as f64 * interval.as_secs_f64()).collect()))
}

#[cfg(test)]
mod tests;
