//! Describes a trace, a snapshot or INFO as a small workload file that holds no key's name and no value.

mod group;
mod history;
mod info;
mod lifetimes;
mod popularity;
mod sizes;
mod snapshot;
mod timeline;
mod trace;

use std::fmt::{Display, Write};

use crate::units::{Db, Nanos};
use crate::workload::{FORMAT, Workload};

/// More would make the file hard to read, and say little more.
const MOST_FAMILIES: usize = 24;

/// A workload file in the making.
pub(crate) struct Draft {
    /// What it was fitted to.
    origin: String,
    pub assumptions: Vec<String>,
    /// What the reader had to say of the input.
    pub notes: Vec<String>,
    duration: Nanos,
    warm_up: Nanos,
    /// The keys of `[server]`.
    server: Vec<(String, String)>,
    blocks: Vec<Block>,
}

/// One `[[keys]]` block, with its values as TOML.
struct Block {
    stem: &'static str,
    comment: String,
    db: Db,
    lines: Vec<(&'static str, String)>,
}

impl Draft {
    /// For the server that `base` describes.
    fn new(base: &Workload, origin: String, duration: Nanos) -> Self {
        let mut server = vec![("model".to_owned(), base.server().model.name.to_owned())];
        server.extend(base.given_settings.iter().cloned());
        Self {
            origin,
            assumptions: Vec::new(),
            notes: Vec::new(),
            duration,
            warm_up: Nanos::ZERO,
            server,
            blocks: Vec::new(),
        }
    }

    fn assume(&mut self, assumption: &str) {
        if !self.assumptions.iter().any(|known| known == assumption) {
            self.assumptions.push(assumption.to_owned());
        }
    }

    /// Long enough for stale keys to pile up to their level, and short enough to run in seconds.
    fn settle(&mut self, usual_ttl_secs: f64, request_rate: f64) {
        const MOST_REQUESTS: f64 = 2e7;
        let affordable = (MOST_REQUESTS / request_rate.max(1.0)).clamp(60.0, 86_400.0);
        self.duration = Nanos::from_secs_f64((4.0 * usual_ttl_secs).clamp(60.0, affordable)).rounded_up();
        self.warm_up = self.duration / 2;
        if self.warm_up.as_secs_f64() < usual_ttl_secs / 2.0 {
            self.assume(
                "The run is short beside the TTLs, so stale keys may still be piling up: try a longer duration.",
            );
        }
    }

    pub(crate) fn to_toml(&self) -> String {
        let mut text = format!("# Fitted by ttlsim to {}. It holds no key names and no values.\n", self.origin);
        let _ = self.write_body(&mut text);
        text
    }

    fn write_body(&self, text: &mut String) -> std::fmt::Result {
        writeln!(text, "# Assumed:")?;
        self.assumptions.iter().try_for_each(|assumption| writeln!(text, "# - {assumption}"))?;
        writeln!(text, "format = {FORMAT}\nduration = {}", quoted(self.duration))?;
        if self.warm_up > Nanos::ZERO {
            writeln!(text, "warm-up = {}", quoted(self.warm_up))?;
        }
        writeln!(text, "\n[server]")?;
        for (key, value) in &self.server {
            let value = value.parse().map_or_else(|_| value.as_str().into(), toml::Value::Integer);
            writeln!(text, "{key} = {value}")?;
        }
        for (index, block) in self.blocks.iter().enumerate() {
            let number = 1 + self.blocks[..index].iter().filter(|earlier| earlier.stem == block.stem).count();
            writeln!(text, "\n# {}\n[[keys]]\nname = \"{}-{number}\"", block.comment, block.stem)?;
            if block.db != Db(0) {
                writeln!(text, "db = {}", block.db.0)?;
            }
            block.lines.iter().try_for_each(|(key, value)| writeln!(text, "{key} = {value}"))?;
        }
        Ok(())
    }
}

impl Block {
    fn new(stem: &'static str, comment: impl Into<String>, db: Db) -> Self {
        Self { stem, comment: comment.into(), db, lines: Vec::new() }
    }

    fn with(mut self, key: &'static str, value: impl Display) -> Self {
        self.lines.push((key, value.to_string()));
        self
    }

    /// Requests that meet no stale key still turn the event loop, which runs fast cycles.
    fn other_traffic(rate: impl Display) -> Self {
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

fn quoted(value: impl Display) -> String {
    format!("\"{value}\"")
}

/// Three significant figures: no fit knows more.
fn rough(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

/// A time of three significant figures, in quotes.
fn rough_time(secs: f64) -> String {
    quoted(Nanos::from_millis(rough(secs * 1e3).round().max(1.0) as u64).min(Nanos::LONGEST))
}

/// One value as it is, or several as a weighted mix of `key`s.
fn mix(key: &str, parts: &[(String, f64)]) -> String {
    if let [(only, _)] = parts {
        return only.clone();
    }
    let total: f64 = parts.iter().map(|(_, weight)| weight).sum();
    let line = |(value, weight): &(String, f64)| {
        format!("    {{ {key} = {value}, weight = {} }},\n", rough(100.0 * weight / total))
    };
    format!("{{ mix = [\n{}] }}", parts.iter().map(line).collect::<String>())
}
