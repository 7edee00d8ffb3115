//! A workload file in the making, and its text.

use std::fmt::{Display, Write};

use super::quoted;
use crate::metrics::Doubt;
use crate::model::Quantum;
use crate::units::{Db, Nanos};
use crate::workload::{FORMAT, Replication, Workload};

pub(crate) struct Draft {
    /// What it was fitted to.
    pub(super) origin: String,
    pub assumptions: Vec<String>,
    /// What the reader had to say of the input.
    pub notes: Vec<String>,
    /// What the input cannot show. The file keeps them, so that no run of it gives an all-clear.
    pub doubts: Vec<Doubt>,
    /// For a trace that is shorter than its TTLs: a file that starts empty and lasts as long, to set beside a replay.
    pub as_traced: Option<String>,
    pub(super) duration: Nanos,
    pub(super) warm_up: Nanos,
    /// The keys of `[server]`.
    pub(super) server: Vec<(String, String)>,
    connections: u64,
    replication: Option<Replication>,
    pub(super) blocks: Vec<Block>,
    naming: Naming,
}

/// What a draft calls its families.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Naming {
    /// `family-1` and so on, so that the file can be shared.
    Numbered,
    ByPrefix,
}

/// One `[[keys]]` block, with its values as TOML.
pub(super) struct Block {
    pub stem: &'static str,
    /// The name that its keys' family has in a replay, such as `page:*`.
    pub prefix: Option<String>,
    pub comment: String,
    pub db: Db,
    pub lines: Vec<(&'static str, String)>,
}

impl Draft {
    /// For the server that `base` describes.
    pub(super) fn new(base: &Workload, origin: String, duration: Nanos) -> Self {
        let mut server = vec![("model".to_owned(), base.server().model.name.to_owned())];
        server.extend(base.given_settings.iter().cloned());
        if base.server().model.allocator.quantum == Quantum::Sixteen {
            server.push(("allocator-quantum".to_owned(), "16".to_owned()));
        }
        Self {
            origin,
            assumptions: Vec::new(),
            notes: Vec::new(),
            doubts: Vec::new(),
            as_traced: None,
            duration,
            warm_up: Nanos::ZERO,
            server,
            connections: base.clients.connections,
            replication: base.replication,
            blocks: Vec::new(),
            naming: Naming::Numbered,
        }
    }

    pub(crate) fn named(self, naming: Naming) -> Self {
        Self { naming, ..self }
    }

    pub(super) fn assume(&mut self, assumption: &str) {
        if !self.assumptions.iter().any(|known| known == assumption) {
            self.assumptions.push(assumption.to_owned());
        }
    }

    pub(super) fn set_server(&mut self, key: &str, value: impl Display) {
        self.server.retain(|(known, _)| known != key);
        self.server.push((key.to_owned(), value.to_string()));
    }

    /// Long enough for stale keys to pile up to their level. That takes a few passes of the cycle's cursor, and a pass
    /// takes up to about a third of the keys' mean life. A run that is cheap gets twice as long.
    pub(super) fn settle(&mut self, mean_life_secs: f64, request_rate: f64) {
        const CHEAP_REQUESTS: f64 = 2e7;
        const LONGEST_SECS: f64 = 60.0 * 86_400.0;
        let cheap = (CHEAP_REQUESTS / request_rate.max(1.0)).min(86_400.0);
        let seconds = cheap.max(2.0 * mean_life_secs).min(4.0 * mean_life_secs).clamp(60.0, LONGEST_SECS);
        self.duration = Nanos::from_secs_f64(seconds).rounded_up();
        self.warm_up = self.duration / 2;
    }

    pub(crate) fn to_toml(&self) -> String {
        let held = match self.naming {
            Naming::Numbered => "no key names and no values",
            Naming::ByPrefix => "the keys' prefixes, but no whole names and no values",
        };
        let mut text = format!("# Fitted by ttlsim to {}. It holds {held}.\n", self.origin);
        let _ = self.write_opening(&mut text).and_then(|()| self.write_blocks(&mut text));
        text
    }

    fn write_opening(&self, text: &mut String) -> std::fmt::Result {
        writeln!(text, "# Assumed:")?;
        self.assumptions.iter().try_for_each(|assumption| writeln!(text, "# - {assumption}"))?;
        writeln!(text, "format = {FORMAT}\nduration = {}", quoted(self.duration))?;
        if self.warm_up > Nanos::ZERO {
            writeln!(text, "warm-up = {}", quoted(self.warm_up))?;
        }
        for doubt in &self.doubts {
            let [why, remedy] = [doubt.words().why, doubt.words().remedy].map(toml::Value::from);
            writeln!(text, "\n# Every run says `cannot-tell` while this stands. Remove it once you know better.")?;
            writeln!(text, "[[doubts]]\nwhy = {why}\nremedy = {remedy}")?;
        }
        writeln!(text, "\n[server]")?;
        for (key, value) in &self.server {
            let value = value.parse().map_or_else(|_| value.as_str().into(), toml::Value::Integer);
            writeln!(text, "{key} = {value}")?;
        }
        if self.connections > 1 {
            writeln!(text, "\n[clients]\nconnections = {}", self.connections)?;
        }
        self.replication.into_iter().try_for_each(|Replication { replicas, delay }| {
            writeln!(text, "\n[replication]\nreplicas = {replicas}\ndelay = {}", quoted(delay))
        })
    }

    fn write_blocks(&self, text: &mut String) -> std::fmt::Result {
        let prefix = |block: &Block| block.prefix.clone().filter(|_| self.naming == Naming::ByPrefix);
        let base_name = |block: &Block| prefix(block).unwrap_or_else(|| block.stem.to_owned());
        for (index, block) in self.blocks.iter().enumerate() {
            let earlier = self.blocks[..index].iter().filter(|earlier| base_name(earlier) == base_name(block)).count();
            let name = prefix(block).filter(|_| earlier == 0);
            let name = name.unwrap_or_else(|| format!("{}-{}", base_name(block), earlier + 1));
            writeln!(text, "\n# {}\n[[keys]]\nname = {}", block.comment, toml::Value::from(name))?;
            if block.db != Db(0) {
                writeln!(text, "db = {}", block.db.0)?;
            }
            block.lines.iter().try_for_each(|(key, value)| writeln!(text, "{key} = {value}"))?;
        }
        Ok(())
    }
}

impl Block {
    pub(super) fn new(stem: &'static str, comment: impl Into<String>, db: Db) -> Self {
        Self { stem, prefix: None, comment: comment.into(), db, lines: Vec::new() }
    }

    pub(super) fn under(self, prefix: Option<&String>) -> Self {
        Self { prefix: prefix.cloned(), ..self }
    }

    pub(super) fn with(mut self, key: &'static str, value: impl Display) -> Self {
        self.lines.push((key, value.to_string()));
        self
    }

    /// Requests that meet no stale key still turn the event loop, which runs fast cycles.
    pub(super) fn other_traffic(rate: impl Display) -> Self {
        Self::new(
            "other-traffic",
            "Requests that change nothing about expiry, kept for the load that they make.",
            Db(0),
        )
        .with("population", 1)
        .with("preload", 1)
        .with("read-rate", rate)
    }
}
