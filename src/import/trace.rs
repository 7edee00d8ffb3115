//! Replays a recorded trace as requests, streaming it.

mod cells;
mod columns;
mod lifetimes;
mod lines;
mod monitor;
mod omissions;
mod output;
mod pace;
mod replay;
mod row;
mod shadow;
mod table;
mod times;
mod twitter;

use std::io::Read;
use std::path::Path;

use super::prefixes::Prefixes;
use crate::error::{Problem, Result};
use crate::import::input_file;
use crate::metrics::doubt::{Doubt, InputDoubt};
use crate::request::{BATCH, Request, StoredField, StoredKey};
use crate::units::Nanos;
use crate::workload::{Input, TraceFormat};
use columns::Columns;
use lifetimes::Lifetimes;
use lines::Lines;
use monitor::Monitor;
use output::{LineFault, Output};
use table::Table;

/// How far down a title or warnings may push the first row.
const MOST_OPENING_LINES: u64 = 50;

pub(super) struct Trace {
    lines: Lines,
    reader: Reader,
    out: Output,
    lifetimes: Lifetimes,
}

enum Reader {
    Table(Box<Table>),
    Monitor(Box<Monitor>),
}

impl Reader {
    #[inline(always)]
    fn read(&mut self, line: &[u8], prefixes: &mut Prefixes, out: &mut Output) -> Result<(), LineFault> {
        match self {
            Self::Table(table) => table.read(line, prefixes, out),
            Self::Monitor(monitor) => monitor.read(line, prefixes, out),
        }
    }
}

impl Trace {
    pub(super) fn open(path: &Path, input: &Input, databases: u16, prefixes: &mut Prefixes) -> Result<Self> {
        Self::new(input_file::open(path)?, input_file::shown(path), input, databases, prefixes)
    }

    fn new(
        source: Box<dyn Read + Send>,
        name: String,
        input: &Input,
        databases: u16,
        prefixes: &mut Prefixes,
    ) -> Result<Self> {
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
        let mut out = Output::new(databases);
        out.omissions.passed_over = passed_over.saturating_sub(matches!(reader, Reader::Monitor(_)).into());
        let mut trace = Self { lines, reader, out, lifetimes: Lifetimes::default() };
        trace.look_ahead(prefixes)?;
        Ok(trace)
    }

    /// Finds the unit of time, and shows `prefixes` the names that the first lines store. A fault in a line is left to
    /// the replay itself.
    fn look_ahead(&mut self, prefixes: &mut Prefixes) -> Result<()> {
        let name = self.lines.name().to_owned();
        let first = self.lines.preview()?;
        let mut reader = match &mut self.reader {
            Reader::Table(table) => {
                table.find_time_unit(&first).map_err(|problem| problem.at(name))?;
                Reader::Table(table.clone())
            }
            Reader::Monitor(_) => Reader::Monitor(Box::default()),
        };
        let mut out = Output::new(self.out.databases);
        prefixes.learn_from(|prefixes| first.lines.iter().for_each(|line| drop(reader.read(line, prefixes, &mut out))));
        Ok(())
    }

    /// Tells it of keys that a snapshot stored, so that commands on parts of them keep their size.
    pub(super) fn meet(&mut self, keys: &[StoredKey], prefixes: &Prefixes) {
        if let Reader::Monitor(monitor) = &mut self.reader {
            monitor.server.meet(keys, &prefixes.catalog);
        }
    }

    /// The same for the fields of those keys.
    pub(super) fn meet_fields(&mut self, fields: &[StoredField]) {
        if let Reader::Monitor(monitor) = &mut self.reader {
            monitor.server.meet_fields(fields);
        }
    }

    /// Replaces `batch` with the next requests. An empty batch ends them.
    pub(super) fn next_requests(&mut self, prefixes: &mut Prefixes, batch: &mut Vec<Request>) -> Result<()> {
        while self.out.pacer.ready() < BATCH {
            if let Reader::Table(table) = &self.reader {
                let outcome = table.read_clean_rows(&mut self.lines, prefixes, &mut self.out);
                outcome.map_err(|problem| self.lines.blame(problem))?;
                if self.out.pacer.ready() >= BATCH {
                    break;
                }
            }
            let Some(line) = self.lines.next()? else {
                self.out.pacer.finish();
                if self.out.pacer.is_unused() {
                    let left_out: String = self.out.omissions.command_notes().map(|note| format!("; {note}")).collect();
                    let what = format!("the trace has no request to replay{left_out}");
                    return Err(Problem::new(what, "record one with reads and writes of keys").at(self.lines.name()));
                }
                break;
            };
            if let Err(fault) = self.reader.read(line, prefixes, &mut self.out) {
                self.skip_cut_end(fault)?;
            }
        }
        self.out.pacer.take(batch);
        self.lifetimes.sample(batch);
        Ok(())
    }

    /// A recording that is stopped leaves part of a line, and a terminal may add its prompt. Any other fault is an error.
    #[cold]
    fn skip_cut_end(&mut self, fault: LineFault) -> Result<()> {
        let error = match fault {
            LineFault::Incomplete(problem)
                if self.lines.is_unfinished() || matches!(self.reader, Reader::Monitor(_)) =>
            {
                self.lines.blame(problem)
            }
            LineFault::Incomplete(problem) | LineFault::Wrong(problem) => return Err(self.lines.blame(problem)),
        };
        self.out.omissions.cut_line = Some(self.lines.number());
        while let Some(line) = self.lines.next()? {
            if !monitor::is_chatter(line) {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Once the requests have ended.
    pub(super) fn end(&self) -> Nanos {
        self.out.pacer.end()
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let late = self.out.pacer.late_rows();
        let others = [
            (late > 0).then(|| format!("rows out of order, sent at the time of the row before: {late}")),
            match &self.reader {
                Reader::Table(table) => table.note(),
                Reader::Monitor(monitor) => monitor.server.note(),
            },
        ];
        self.out.omissions.notes().chain(others.into_iter().flatten()).map(|note| format!("trace: {note}")).collect()
    }

    /// The commands that the replay could not follow.
    pub(super) fn doubts(&self) -> Vec<Doubt> {
        self.out.omissions.doubts()
    }

    /// For a server that starts empty.
    pub(super) fn too_short_for_ttls(&self) -> Option<Doubt> {
        self.lifetimes.doubt(self.end())
    }

    /// For a server that has no other traffic.
    pub(super) fn too_short_for_run(&self, run_end: Nanos) -> Option<Doubt> {
        (run_end / 2 > self.end()).then(|| InputDoubt::TraceShorterThanRun { length: self.end() }.into())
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
