//! Rows of a CSV trace: Twitter's, Meta's, or one with named columns.

use super::columns::{Columns, SECOND, TWITTER_WIDTH, plain_name};
use super::fields::{Cells, number};
use super::{Output, twitter};
use crate::error::{Problem, excerpt};
use crate::import::prefixes::Prefixes;
use crate::model::Value;
use crate::request::{Condition, Expiry, Op, Request, ShapeId};
use crate::units::{Db, KeyId, Millis, Nanos, parse_date};

const DEFAULT_SIZE: u64 = 100;
const DEFAULT_RATE: f64 = 10_000.0;
const MOST_REPEATS: u64 = 1_000_000;
/// The server's own limit on a string.
const LONGEST_STRING: u64 = 512 << 20;

#[derive(Clone)]
pub(super) struct Table {
    columns: Columns,
    cells: Cells,
    /// For a trace with no times.
    rate: Option<f64>,
    requests: u64,
}

pub(super) struct Row<'a> {
    pub key: &'a [u8],
    pub op: &'a [u8],
    pub db: Db,
    pub key_size: u64,
    pub size: u64,
    /// Zero for none.
    pub ttl: Millis,
    pub repeats: u64,
}

impl Table {
    pub(super) fn new(columns: Columns, rate: Option<f64>) -> Self {
        Self { columns, cells: Cells::default(), rate, requests: 0 }
    }

    #[inline]
    pub(super) fn read(&mut self, line: &[u8], prefixes: &mut Prefixes, out: &mut Output) -> Result<(), Problem> {
        if let (None, Some(unit)) = (self.columns.header_width, self.columns.time_unit)
            && let Some((time, row)) = twitter::clean_row(line, self.columns.separator)
            && let Some(time) = time.checked_mul(unit)
        {
            out.pacer.advance(time)?;
            return row.send(true, prefixes, out);
        }
        self.read_any(line, prefixes, out)
    }

    fn read_any(&mut self, line: &[u8], prefixes: &mut Prefixes, out: &mut Output) -> Result<(), Problem> {
        let columns = self.columns;
        self.cells.split(line, columns.separator)?;
        let len = self.cells.len();
        let op = self.cells.get(columns.op);
        let is_header = op.first().is_some_and(|first| b"oOcC".contains(first))
            && ["op", "operation", "command", "cmd"].contains(&plain_name(op).as_str());
        // A spreadsheet's `#NUM!` opens a row, not a comment.
        let is_comment = line.starts_with(b"#") && meaning_in_any_case(op, Expiry::Never, false).is_none();
        if len == 0 || is_header || is_comment {
            out.passed_over += u64::from(len > 0);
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
            return Err(Problem::new(
                format!("`{}` has {len} cells, not {width}", excerpt(&String::from_utf8_lossy(line))),
                "give every row all its cells, and put quotes round a cell that holds the separator",
            ));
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
        row.send(columns.is_memcached, prefixes, out)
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

/// In nanoseconds. With no unit in the header, the first time decides: no clock counts 10^11 seconds.
fn read_time(cell: &[u8], unit: &mut Option<u64>) -> Result<u64, Problem> {
    if cell.iter().skip(1).any(|byte| b"-/:".contains(byte)) && !cell.iter().any(|byte| b"eE".contains(byte)) {
        let text = String::from_utf8_lossy(cell);
        return parse_date(&text).and_then(|time| u64::try_from(time.as_nanos()).ok()).ok_or_else(|| {
            let fix = "write seconds, or a date with its year first, such as 2025-03-01 14:30:00";
            Problem::new(format!("time: `{}` is not a time", excerpt(&text)), fix)
        });
    }
    let known = match *unit {
        Some(known) => known,
        None => *unit.insert(match number("time", cell, 1)?.checked_ilog10().unwrap_or(0) {
            ..11 => SECOND,
            11..14 => 1_000_000,
            14..17 => 1_000,
            _ => 1,
        }),
    };
    number("time", cell, known)
}

fn read_row<'a>(cells: &'a Cells, columns: &Columns, out: &Output) -> Result<Row<'a>, Problem> {
    const NOTHING: [&[u8]; 8] = [b"", b"-", b"-1", b"none", b"null", b"nil", b"na", b"n/a"];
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
                format!("{name}: `{}` is not a whole number", excerpt(&String::from_utf8_lossy(cell))),
                "write it with no separator",
            )),
        }
    };
    let ttl = match given(columns.ttl) {
        None => Nanos::ZERO,
        Some(cell) if cell.last().is_some_and(u8::is_ascii_alphabetic) => String::from_utf8_lossy(cell).parse()?,
        Some(cell) => Nanos(number("ttl", cell, columns.ttl_unit)?),
    };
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
        ttl: Millis(ttl.0.div_ceil(1_000_000)),
        repeats: count("op_count", columns.repeats, 1)?,
    })
}

fn is_grouped(cell: &[u8]) -> bool {
    matches!(cell, [b'1'..=b'9', .., b'.', _, _, _]) && cell.len() <= "999.999".len()
}

impl Row<'_> {
    #[inline(always)]
    fn send(&self, is_memcached: bool, prefixes: &mut Prefixes, out: &mut Output) -> Result<(), Problem> {
        if self.size.max(self.key_size) > LONGEST_STRING || self.repeats > MOST_REPEATS {
            let what = format!("a size is over the limit of 512 MiB, or op_count over that of {MOST_REPEATS}");
            return Err(Problem::new(what, "check the row"));
        }
        let ttl = if self.ttl == Millis(0) { Expiry::Never } else { Expiry::After(self.ttl) };
        let meaning = meaning(self.op, ttl, is_memcached).or_else(|| meaning_in_any_case(self.op, ttl, is_memcached));
        let Some((op, expiry)) = meaning else {
            let is_word = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_alphanumeric);
            if !self.op.split(|byte| b"._- ".contains(byte)).all(is_word) {
                let what = format!("op: `{}` is not a command's name", excerpt(&String::from_utf8_lossy(self.op)));
                return Err(Problem::new(what, "write one such as get, set or del"));
            }
            out.leave_out(self.op, self.repeats);
            return Ok(());
        };
        let shape = match op {
            Op::Set | Op::SetIfAbsent | Op::SetIfPresent | Op::Update => {
                prefixes.shape(self.key, self.key_size as u32, Value::Text(self.size as u32))?
            }
            _ => ShapeId::default(),
        };
        let request = Request { at: Nanos::ZERO, id: KeyId::of_name(self.key), db: self.db, op, shape, expiry };
        (0..self.repeats).try_for_each(|_| out.pacer.push(request))
    }
}

#[inline(always)]
fn meaning(op: &[u8], ttl: Expiry, is_memcached: bool) -> Option<(Op, Expiry)> {
    let renewal = if ttl == Expiry::Never { Expiry::Keep } else { ttl };
    Some(match op {
        b"get" | b"gets" | b"get_lease" | b"read" | b"exists" | b"ttl" => (Op::Get, Expiry::Keep),
        b"set" | b"set_lease" | b"setex" | b"write" | b"put" => (Op::Set, ttl),
        b"add" | b"setnx" => (Op::SetIfAbsent, ttl),
        b"replace" | b"cas" => (Op::SetIfPresent, ttl),
        b"incr" | b"decr" | b"append" | b"prepend" if is_memcached => (Op::SetIfPresent, Expiry::Keep),
        b"incr" | b"decr" | b"incrby" | b"decrby" | b"append" | b"prepend" => (Op::Update, ttl),
        b"delete" | b"del" | b"unlink" => (Op::Delete, Expiry::Keep),
        b"getex" | b"gat" | b"touch" => (Op::Get, renewal),
        b"expire" if ttl == Expiry::Never => (Op::Delete, Expiry::Keep),
        b"expire" => (Op::Expire(Condition::Always), ttl),
        b"persist" => (Op::Expire(Condition::Always), Expiry::Never),
        b"flushdb" => (Op::Flush, Expiry::Keep),
        b"flushall" => (Op::FlushAll, Expiry::Keep),
        _ => return None,
    })
}

#[inline(never)]
fn meaning_in_any_case(op: &[u8], ttl: Expiry, is_memcached: bool) -> Option<(Op, Expiry)> {
    let mut lower = [0; 16];
    let lower = lower.get_mut(..op.len())?;
    lower.copy_from_slice(op);
    lower.make_ascii_lowercase();
    meaning(lower, ttl, is_memcached)
}
