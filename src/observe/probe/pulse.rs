//! One INFO between two looks.

use super::link::Link;
use super::query::{Query, field};
use super::transport::Transport;
use crate::import::Observed;
use crate::metrics::doubt::Stop;

/// The fields that are words, and that say what the server is. The others name paths, hosts and people.
const WORDS: [&str; 13] = [
    "redis_version",
    "valkey_version",
    "server_name",
    "redis_mode",
    "server_mode",
    "redis_build_id",
    "os",
    "role",
    "run_id",
    "maxmemory_policy",
    "mem_allocator",
    "errorstat_OOM",
    "dragonfly_version",
];
/// Several times what any server sends.
const MOST_LINES: usize = 1000;
const LONGEST_LINE: usize = 200;

#[derive(Clone)]
pub(crate) struct Pulse {
    pub observed: Observed,
    info: String,
}

impl Pulse {
    pub(crate) fn take(transport: &mut dyn Transport) -> Result<Self, Stop> {
        let info: String = Link::new(transport, 1.0).ask(Query::Info("default"))?;
        let observed = Observed::of_replies("INFO", &[&info]).map_err(|_| Stop::Unexpected("INFO"))?;
        if observed.now().is_loading == Some(true) {
            return Err(Stop::Refused { command: "SCAN", code: "LOADING".to_owned() });
        }
        Ok(Self { observed, info })
    }

    /// It is another after each restart.
    pub(crate) fn run_id(&self) -> Option<&str> {
        run_id_in(&self.info)
    }

    /// The lines of INFO that are fit to be stored.
    pub(crate) fn figures(&self) -> String {
        let is_kept = |line: &&str| match line.split_once(':') {
            // Looks count in these, and would pass for the application's reads.
            Some(("keyspace_hits" | "keyspace_misses", _)) => false,
            Some((name, value)) => value.parse::<f64>().is_ok() || WORDS.contains(&name) || value.starts_with("keys="),
            None => line.starts_with('#'),
        };
        let lines = self.info.lines().filter(|line| line.len() <= LONGEST_LINE).filter(is_kept);
        lines.take(MOST_LINES).flat_map(|line| [line, "\n"]).collect()
    }
}

pub(crate) fn run_id_in(info: &str) -> Option<&str> {
    field(info, "run_id")
}
