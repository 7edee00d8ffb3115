//! Rows of a CSV trace: Twitter's, Meta's, or one with named columns.

use super::cells::{Cells, number};
use super::columns::{Columns, TWITTER_WIDTH, plain_name};
use super::lines::{Lines, Preview};
use super::output::{LineFault, Output};
use super::row::{Dialect, Row, meaning_in_any_case};
use super::times::{DAY, are_days, read_time};
use super::twitter::{CleanRow, TAIL, TimeCell};
use crate::error::Problem;
use crate::import::prefixes::{Prefixes, quoted_cell};
use crate::request::{BATCH, Expiry, Op, Request, ShapeId};
use crate::units::{Db, KeyId, Nanos};

const DEFAULT_SIZE: u64 = 100;
const DEFAULT_RATE: f64 = 10_000.0;

#[derive(Clone)]
pub(super) struct Table {
    columns: Columns,
    cells: Cells,
    /// A line with the room after it that a clean row needs.
    padded: Vec<u8>,
    /// For a trace with no times.
    rate: Option<f64>,
    requests: u64,
}

impl Table {
    pub(super) fn new(columns: Columns, rate: Option<f64>) -> Self {
        Self { columns, cells: Cells::default(), padded: Vec::new(), rate, requests: 0 }
    }

    /// Looks at the first rows, for times that are a spreadsheet's days.
    pub(super) fn find_time_unit(&mut self, first: &Preview) -> Result<(), Problem> {
        let Columns { time: Some(index), time_unit: None, header_width: Some(_), .. } = self.columns else {
            return Ok(());
        };
        let mut time_of =
            |line| self.cells.split(line, self.columns.separator).ok().map(|()| self.cells.get(index).to_vec());
        let times: Vec<_> =
            first.lines.iter().filter_map(|line| time_of(line)).filter(|time| !time.is_empty()).collect();
        self.columns.time_unit = are_days(&times, first.extent)?.then_some(DAY);
        Ok(())
    }

    /// The unit of time, if rows may be as Twitter wrote them.
    fn clean_time_unit(&self) -> Option<u64> {
        self.columns.time_unit.filter(|_| self.columns.header_width.is_none())
    }

    /// Reads the clean rows that come next in the buffer, until a batch is ready. A problem is the latest line's.
    #[inline(never)]
    pub(super) fn read_clean_rows(
        &self,
        lines: &mut Lines,
        prefixes: &mut Prefixes,
        out: &mut Output,
    ) -> Result<(), Problem> {
        let Some(unit) = self.clean_time_unit() else { return Ok(()) };
        let (text, separator) = (lines.unread(), self.columns.separator);
        let (mut rest, mut count) = (text, 0);
        let mut read_moments = || {
            while out.pacer.ready() < BATCH
                && let Some(time) = TimeCell::read(rest, separator)
                && let Some(mut row) = CleanRow::read(rest, &time, separator)
                && let Some(nanos) = time.time.checked_mul(unit)
            {
                count += 1;
                out.pacer.advance(nanos)?;
                // A late row is counted each time, and a new moment may have settled a batch.
                let goes_on = out.pacer.is_at(nanos) && out.pacer.ready() < BATCH;
                loop {
                    rest = &rest[row.len..];
                    send_clean(&row, prefixes, out)?;
                    match (goes_on && time.opens(rest)).then(|| CleanRow::read(rest, &time, separator)) {
                        Some(Some(next)) => (row, count) = (next, count + 1),
                        _ => break,
                    }
                }
            }
            Ok(())
        };
        let outcome = read_moments();
        lines.pass(text.len() - rest.len(), count);
        outcome
    }

    /// A clean row means the same here as in the buffer, so where a buffer ends changes nothing.
    pub(super) fn read(&mut self, line: &[u8], prefixes: &mut Prefixes, out: &mut Output) -> Result<(), LineFault> {
        if let Some(unit) = self.clean_time_unit() {
            self.padded.clear();
            self.padded.extend_from_slice(line);
            self.padded.extend_from_slice(&[b'\n'; TAIL]);
            if let Some(time) = TimeCell::read(&self.padded, self.columns.separator)
                && let Some(row) = CleanRow::read(&self.padded, &time, self.columns.separator)
                && let Some(nanos) = time.time.checked_mul(unit)
            {
                out.pacer.advance(nanos)?;
                return Ok(row.whole().send(Dialect::Memcached, prefixes, out)?);
            }
        }
        self.read_any(line, prefixes, out)
    }

    fn read_any(&mut self, line: &[u8], prefixes: &mut Prefixes, out: &mut Output) -> Result<(), LineFault> {
        let columns = self.columns;
        self.cells.split(line, columns.separator)?;
        let len = self.cells.len();
        let op = self.cells.get(columns.op);
        let is_header = op.first().is_some_and(|first| b"oOcC".contains(first))
            && ["op", "operation", "command", "cmd"].contains(&plain_name(op).as_str());
        // A spreadsheet's `#NUM!` opens a row, not a comment.
        let is_comment = line.starts_with(b"#") && meaning_in_any_case(op, Expiry::Never, columns.dialect).is_none();
        if len == 0 || is_header || is_comment {
            out.omissions.passed_over += u64::from(len > 0);
            return Ok(());
        }
        let width = columns.header_width.unwrap_or(TWITTER_WIDTH);
        if columns.header_width.is_none()
            && len > width
            && self.cells.get(len - 2).first().is_some_and(u8::is_ascii_alphabetic)
        {
            self.cells.join(columns.key, len - width, columns.separator);
        }
        // People leave off empty cells at the end of a row, but Twitter's rows are always whole.
        let fewest = columns.header_width.map_or(width, |_| columns.op.max(columns.key) + 1);
        if self.cells.width() < fewest || self.cells.len() > width {
            let problem = Problem::new(
                format!("the row has {len} cells, not {width}"),
                "give every row all its cells, and put quotes round a cell that holds the separator",
            );
            return Err(if len < fewest { LineFault::Incomplete(problem) } else { problem.into() });
        }
        let time = match columns.time {
            Some(index) => read_time(self.cells.get(index), &mut self.columns.time_unit)?,
            None => {
                out.pacer.take_times_as_exact();
                (self.requests as f64 * 1e9 / self.rate.unwrap_or(DEFAULT_RATE)) as u64
            }
        };
        out.pacer.advance(time)?;
        let row = read_row(&self.cells, &columns, out)?;
        self.requests += row.repeats;
        Ok(row.send(columns.dialect, prefixes, out)?)
    }

    /// What had to be assumed.
    pub(super) fn note(&self) -> Option<String> {
        let assumed = [
            (self.columns.time.or(self.rate.map(|_| 0)), "no times, so 10,000 requests a second (input.trace-rate)"),
            (self.columns.ttl, "no `ttl` column, so no key expires"),
            (self.columns.size, "no `size` column, so values of 100 bytes"),
        ];
        let assumed: Vec<_> = assumed.into_iter().filter(|(column, _)| column.is_none()).map(|(_, it)| it).collect();
        (!assumed.is_empty()).then(|| format!("it has {}", assumed.join("; ")))
    }
}

#[inline(always)]
fn send_clean(row: &CleanRow, prefixes: &mut Prefixes, out: &mut Output) -> Result<(), Problem> {
    if !row.is_plain_get() {
        return row.whole().send(Dialect::Memcached, prefixes, out);
    }
    let (id, shape) = (KeyId::of_name(row.key), ShapeId::default());
    out.pacer.push(Request { at: Nanos::ZERO, id, db: Db(0), op: Op::Get, shape, expiry: Expiry::Keep })
}

fn read_row<'a>(cells: &'a Cells, columns: &Columns, out: &Output) -> Result<Row<'a>, Problem> {
    // TTL answers -1 for a key that has none, and -2 for no key.
    const NOTHING: [&[u8]; 11] = [b"", b"-", b"-1", b"-2", b"-1.0", b"-2.0", b"none", b"null", b"nil", b"na", b"n/a"];
    let given = |index: Option<usize>| {
        let is_given = |cell: &&[u8]| !NOTHING.iter().any(|nothing| cell.eq_ignore_ascii_case(nothing));
        index.map(|index| cells.get(index)).filter(is_given)
    };
    let count = |name: &str, index, default| {
        let Some(cell) = given(index) else { return Ok(default) };
        match number(name, cell, 1000)? {
            // `1.024` is a thousand and more to some spreadsheets.
            thousandths if thousandths.is_multiple_of(1000) && !is_grouped(cell) => Ok(thousandths / 1000),
            _ => Err(Problem::new(
                format!("{name}: `{}` is not a whole number", quoted_cell(cell)),
                "write it with no separator",
            )),
        }
    };
    let ttl = given(columns.ttl).map(|cell| columns.ttl_column.read(cell, columns.time_unit, out.pacer.clock()));
    let (key, op) = (cells.get(columns.key), cells.get(columns.op));
    if op.is_empty() || key.is_empty() && !op.to_ascii_lowercase().starts_with(b"flush") {
        return Err(Problem::new("the row has no op or no key", "fill the cell, or delete the row"));
    }
    Ok(Row {
        key,
        op,
        db: out.db(count("db", columns.db, 0)?)?,
        key_size: count("key size", columns.key_size, key.len() as u64)?,
        size: count("size", columns.size, DEFAULT_SIZE)?,
        ttl: ttl.unwrap_or(Ok(Expiry::Never))?,
        repeats: count("op_count", columns.repeats, 1)?,
    })
}

fn is_grouped(cell: &[u8]) -> bool {
    matches!(cell, [b'1'..=b'9', .., b'.', _, _, _]) && cell.len() <= "999.999".len()
}
