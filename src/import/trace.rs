//! Replays a recorded trace as requests, streaming it.

mod columns;
mod commands;
mod fields;
mod lines;
mod monitor;
mod pace;
mod shadow;
mod table;
mod twitter;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use super::prefixes::Prefixes;
use crate::error::{Problem, Result, excerpt};
use crate::import::input_file;
use crate::request::{BATCH, Request, StoredKey};
use crate::units::{Db, Nanos};
use crate::workload::{Input, TraceFormat};
use columns::Columns;
use lines::Lines;
use monitor::Monitor;
use pace::Pacer;
use table::Table;

/// How far down a title or warnings may push the first row.
const MOST_OPENING_LINES: u64 = 50;

pub(super) struct Trace {
    lines: Lines,
    reader: Reader,
    out: Output,
}

enum Reader {
    Table(Box<Table>),
    Monitor(Box<Monitor>),
}

/// Where a reader puts what a line means.
struct Output {
    pacer: Pacer,
    databases: u16,
    /// Commands that change nothing in the simulation, by name.
    not_modelled: BTreeMap<String, u64>,
    /// Commands that name no key.
    keyless: u64,
    /// Lines that are no requests: titles, comments, repeated headers.
    passed_over: u64,
}

impl Reader {
    #[inline(always)]
    fn read(&mut self, line: &[u8], prefixes: &mut Prefixes, out: &mut Output) -> Result<(), Problem> {
        match self {
            Self::Table(table) => table.read(line, prefixes, out),
            Self::Monitor(monitor) => monitor.read(line, prefixes, out),
        }
    }
}

impl Output {
    fn new(databases: u16) -> Self {
        Self { pacer: Pacer::default(), databases, not_modelled: BTreeMap::new(), keyless: 0, passed_over: 0 }
    }

    fn db(&self, number: u64) -> Result<Db, Problem> {
        super::database::checked_db(number, self.databases)
    }

    fn leave_out(&mut self, command: &[u8], count: u64) {
        const MOST_NAMES: usize = 20;
        let name = excerpt(&String::from_utf8_lossy(command).to_uppercase());
        let is_listed = self.not_modelled.len() < MOST_NAMES || self.not_modelled.contains_key(&name);
        *self.not_modelled.entry(if is_listed { name } else { "others".to_owned() }).or_default() += count;
    }
}

impl Trace {
    pub(super) fn open(path: &Path, input: &Input, databases: u16, prefixes: &mut Prefixes) -> Result<Self> {
        let mut trace = Self::new(input_file::open(path)?, input_file::shown(path), input, databases)?;
        trace.teach(prefixes)?;
        Ok(trace)
    }

    /// Shows `prefixes` the names that the first lines store. A fault in them is left to the replay itself.
    fn teach(&mut self, prefixes: &mut Prefixes) -> Result<()> {
        let mut reader = match &self.reader {
            Reader::Table(table) => Reader::Table(table.clone()),
            Reader::Monitor(_) => Reader::Monitor(Box::default()),
        };
        let (lines, mut out) = (self.lines.preview()?, Output::new(self.out.databases));
        prefixes.learn_from(|prefixes| lines.for_each(|line| drop(reader.read(line, prefixes, &mut out))));
        Ok(())
    }

    pub(super) fn new(source: Box<dyn Read + Send>, name: String, input: &Input, databases: u16) -> Result<Self> {
        let mut lines = Lines::new(source, name);
        let mut passed_over = 0;
        let reader = loop {
            let Some(line) = lines.next()?.filter(|_| passed_over < MOST_OPENING_LINES) else {
                return Err(unrecognised(input.trace_format, passed_over).at(lines.name()));
            };
            let wanted = |format| input.trace_format.is_none_or(|given| given == format);
            if wanted(TraceFormat::Monitor) && monitor::is_entry(line) {
                lines.put_back();
                break Reader::Monitor(Box::default());
            }
            if wanted(TraceFormat::Twitter)
                && let Some(columns) = Columns::of_twitter_row(line)
            {
                lines.put_back();
                break Reader::Table(Table::new(columns, input.trace_rate).into());
            }
            if input.trace_format != Some(TraceFormat::Monitor) {
                match Columns::of_header(line, input.trace_format) {
                    Ok(Some(columns)) => break Reader::Table(Table::new(columns, input.trace_rate).into()),
                    Ok(None) => {}
                    Err(problem) => return Err(problem.at(lines.place())),
                }
            }
            passed_over += 1;
        };
        // redis-cli opens every log with `OK`.
        let passed_over = passed_over.saturating_sub(matches!(reader, Reader::Monitor(_)).into());
        let out = Output { passed_over, ..Output::new(databases) };
        Ok(Self { lines, reader, out })
    }

    /// Tells it of keys that a snapshot stored, so that commands on parts of them keep their size.
    pub(super) fn meet(&mut self, keys: &[StoredKey], prefixes: &Prefixes) {
        if let Reader::Monitor(monitor) = &mut self.reader {
            monitor.meet(keys, &prefixes.catalog);
        }
    }

    /// Replaces `batch` with the next requests. An empty batch ends them.
    pub(super) fn next_requests(&mut self, prefixes: &mut Prefixes, batch: &mut Vec<Request>) -> Result<()> {
        while self.out.pacer.ready() < BATCH {
            let Some(line) = self.lines.next()? else {
                self.out.pacer.finish();
                if self.out.pacer.is_unused() {
                    let what = format!("the trace has no request to replay{}", self.left_out().unwrap_or_default());
                    return Err(Problem::new(what, "record one with reads and writes of keys").at(self.lines.name()));
                }
                break;
            };
            self.reader.read(line, prefixes, &mut self.out).map_err(|problem| self.lines.blame(problem))?;
        }
        self.out.pacer.take(batch);
        Ok(())
    }

    /// Once the requests have ended.
    pub(super) fn end(&self) -> Nanos {
        self.out.pacer.end()
    }

    fn left_out(&self) -> Option<String> {
        let counts: Vec<_> = self.out.not_modelled.iter().map(|(name, count)| format!("{name} ({count})")).collect();
        (!counts.is_empty()).then(|| format!("; not modelled, and left out: {}", counts.join(", ")))
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let counted = |count: u64, what: &str| (count > 0).then(|| format!("{what}: {count}"));
        let notes = [
            self.left_out().map(|text| format!("commands{}", &text[1..])),
            counted(self.out.keyless, "commands that name no key, such as PING or MULTI, left out"),
            counted(self.out.passed_over, "lines that are not requests, passed over"),
            counted(self.out.pacer.late_rows(), "rows out of order, sent at the time of the row before"),
            match &self.reader {
                Reader::Table(table) => table.note(),
                Reader::Monitor(_) => None,
            },
        ];
        notes.into_iter().flatten().map(|note| format!("trace: {note}")).collect()
    }
}

fn unrecognised(given: Option<TraceFormat>, lines_seen: u64) -> Problem {
    const TWITTER: &str = "rows of time, key, key size, value size, client, operation and TTL";
    const MONITOR: &str = "the output of `redis-cli monitor`";
    let wanted = match given {
        Some(TraceFormat::Twitter) => TWITTER.to_owned(),
        Some(TraceFormat::Monitor) => MONITOR.to_owned(),
        Some(TraceFormat::Meta) => "a CSV whose header names key, op and op_count".to_owned(),
        Some(TraceFormat::Csv) => "a CSV whose header names time, op and key".to_owned(),
        None => format!("a CSV whose header names time, op and key; {MONITOR}; or Twitter's {TWITTER}"),
    };
    let what = if lines_seen == 0 { "the trace is empty" } else { "its first lines are not those of a trace" };
    Problem::new(what, format!("give {wanted}. An RDB file goes with --snapshot"))
}

#[cfg(test)]
mod tests;
