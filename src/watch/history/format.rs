//! The file of a history: JSON Lines, with a header and then a record on each line.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Problem, Result, excerpt};
use crate::observe::{Network, Past, Pulse, Record, Target, run_id_in};
use crate::watch::thinning;

const FORMAT: u64 = 1;
const KIND: &str = "ttlsim-history";
/// Many times what a record takes.
const LONGEST_LINE: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Header {
    kind: String,
    format: u64,
    /// The address that the user gave.
    pub server: String,
    pub cluster: bool,
}

/// A server as it is now, to be held against a history.
pub(crate) struct Subject {
    pub address: String,
    /// `None` if it does not answer.
    pub run_id: Option<String>,
}

/// What a file holds, thinned.
pub(crate) struct Kept {
    pub(super) header: Header,
    /// By the addresses of a cluster's nodes, or else under `None`.
    pub(super) nodes: BTreeMap<Option<String>, Past>,
    /// Up to the end of the last whole record.
    pub(super) length: u64,
    pub(super) ends_its_line: bool,
}

pub(super) fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("every key is text");
    line.push(b'\n');
    line
}

impl Subject {
    pub(crate) fn of(target: &Target, network: Option<Network>) -> Self {
        let pulse = network.and_then(|mut network| Pulse::take(&mut network).ok());
        Self { address: target.address(), run_id: pulse.as_ref().and_then(Pulse::run_id).map(String::from) }
    }
}

impl Kept {
    pub(super) fn empty(server: &str, cluster: bool) -> Self {
        let header = Header { kind: KIND.to_owned(), format: FORMAT, server: server.to_owned(), cluster };
        Self { header, nodes: BTreeMap::new(), length: 0, ends_its_line: true }
    }

    /// It may be in use by a watch.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::read_from(&File::open(path).map_err(Error::io("read", path))?, path)
    }

    pub(super) fn read_from(file: &File, path: &Path) -> Result<Self> {
        let (mut lines, mut text) = (BufReader::new(file), Vec::new());
        let mut next = |text: &mut Vec<u8>| {
            text.clear();
            lines.by_ref().take(LONGEST_LINE).read_until(b'\n', text).map_err(Error::io("read", path))
        };
        let length = next(&mut text)? as u64;
        let header = header(&text).map_err(|problem| problem.at(path.display()))?;
        let mut kept = Self { header, nodes: BTreeMap::new(), length, ends_its_line: text.ends_with(b"\n") };
        for number in 2.. {
            let length = next(&mut text)? as u64;
            match serde_json::from_slice::<Record>(&text) {
                Ok(mut record) => {
                    let past = kept.nodes.entry(record.node.clone()).or_default();
                    record.at = past.last().map_or(record.at, |last| record.at.max(last.at));
                    record.merged = record.merged.max(1.0);
                    thinning::push(past, Arc::new(record));
                }
                // The end, or a record that was being written.
                Err(_) if !text.ends_with(b"\n") && length < LONGEST_LINE => break,
                Err(_) if text.trim_ascii().is_empty() => {}
                Err(error) => {
                    let problem = Problem::new(
                        format!("this record is damaged: {}", excerpt(&error.to_string())),
                        "delete this line",
                    );
                    return Err(problem.at(format_args!("{}:{number}", path.display())));
                }
            }
            (kept.length, kept.ends_its_line) = (kept.length + length, text.ends_with(b"\n"));
        }
        Ok(kept)
    }

    pub(super) fn write(&self, out: &mut impl Write) -> std::io::Result<()> {
        out.write_all(&line(&self.header))?;
        self.nodes.values().flatten().try_for_each(|record| out.write_all(&line(&**record)))?;
        out.flush()
    }

    fn address<'a>(&'a self, node: &'a Option<String>) -> &'a str {
        node.as_deref().unwrap_or(&self.header.server)
    }

    /// A server is known by its address, or under another by the id of its run.
    fn find(&self, subject: &Subject) -> Option<&Past> {
        let is_same_run = |past: &Past| {
            let last = past.last().and_then(|record| run_id_in(&record.detail.as_ref()?.info));
            last.is_some() && last == subject.run_id.as_deref()
        };
        self.nodes
            .iter()
            .find(|(node, past)| self.address(node) == subject.address || is_same_run(past))
            .map(|(_, past)| past)
    }

    /// Refuses the history of another server.
    pub(crate) fn check(&self, subject: &Subject, path: &Path) -> Result<()> {
        if self.header.server == subject.address || self.find(subject).is_some() {
            return Ok(());
        }
        let what = format!(
            "this is the history of another server: {}, and not {}",
            excerpt(&self.header.server),
            subject.address
        );
        Err(Problem::new(
            what,
            "give each server a file of its own; if this one has moved, change `server` in the first line",
        )
        .at(path.display()))
    }

    /// Empty for a node that it does not know.
    pub(crate) fn past_of(&self, subject: &Subject) -> Past {
        self.find(subject).cloned().unwrap_or_default()
    }

    /// Of the server, or of the primaries that the cluster had when the history ends.
    pub(crate) fn latest(&self) -> Vec<&Past> {
        /// Several times as long as a watch goes without a record.
        const GONE_AFTER_SECS: f64 = 300.0;
        let end = |past: &Past| past.last().map_or(0.0, |record| record.at);
        let last = self.nodes.values().map(end).fold(0.0, f64::max);
        self.nodes.values().filter(|past| end(past) > last - GONE_AFTER_SECS).collect()
    }

    pub(in crate::watch) fn take(&mut self, node: Option<String>) -> Past {
        self.nodes.remove(&node).unwrap_or_default()
    }
}

fn header(line: &[u8]) -> Result<Header, Problem> {
    let foreign = || {
        Problem::new(
            "this is not a history of `ttlsim watch`",
            "name a file that `ttlsim watch --history` wrote, or a new one",
        )
    };
    let value: serde_json::Value =
        serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)).map_err(|_| foreign())?;
    match value["format"].as_u64().filter(|_| value["kind"] == KIND) {
        Some(FORMAT) => serde_json::from_value(value).map_err(|_| foreign()),
        Some(later @ FORMAT..) => Err(Problem::later_format(later)),
        _ => Err(foreign()),
    }
}
