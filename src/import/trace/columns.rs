//! Which column of a CSV trace holds what.

use super::cells::{Cells, number};
use super::row::Dialect;
use super::times::{DAY, SECOND, TtlCells, TtlColumn};
use crate::error::{Problem, excerpt};
use crate::workload::TraceFormat;

const SEPARATORS: [u8; 5] = *b",;\t| ";
pub(super) const TWITTER_WIDTH: usize = 7;

#[derive(Debug, Clone, Copy)]
pub(super) struct Columns {
    pub separator: u8,
    pub dialect: Dialect,
    /// `None` for Twitter's rows, which have no header.
    pub header_width: Option<usize>,
    pub time: Option<usize>,
    /// Nanoseconds in the time's unit, where the header gives one.
    pub time_unit: Option<u64>,
    pub op: usize,
    pub key: usize,
    pub ttl: Option<usize>,
    pub ttl_column: TtlColumn,
    pub size: Option<usize>,
    pub key_size: Option<usize>,
    pub db: Option<usize>,
    pub repeats: Option<usize>,
}

impl Columns {
    /// One bad number is allowed, so that a faulty first row is refused and not taken for a title.
    pub(super) fn of_twitter_row(line: &[u8]) -> Option<Self> {
        let mut cells = Cells::default();
        let separator = SEPARATORS.into_iter().find(|&separator| {
            let width = cells.split(line, separator).map_or(0, |()| cells.len());
            let is_number = |index| number("", cells.get(index), 1).is_ok();
            width >= TWITTER_WIDTH
                && [0, width - 5, width - 4, width - 1].into_iter().filter(|&index| is_number(index)).count() >= 3
                && cells.get(width - 2).first().is_some_and(u8::is_ascii_alphabetic)
        })?;
        Some(Self {
            separator,
            dialect: Dialect::Memcached,
            header_width: None,
            time: Some(0),
            time_unit: None,
            key: 1,
            key_size: Some(2),
            size: Some(3),
            op: 5,
            ttl: Some(6),
            ttl_column: TtlColumn { unit: SECOND, holds: TtlCells::Spans },
            db: None,
            repeats: None,
        })
    }

    /// `None` if the line is no header, such as a title above one.
    pub(super) fn of_header(line: &[u8], format: Option<TraceFormat>) -> Result<Option<Self>, Problem> {
        let mut cells = Cells::default();
        for separator in SEPARATORS {
            if cells.split(line, separator).is_err() {
                continue;
            }
            let names: Vec<String> = (0..cells.len()).map(|index| plain_name(cells.get(index))).collect();
            if let Some(columns) = Self::of_names(&names, separator, format)? {
                return Ok(Some(columns));
            }
        }
        Ok(None)
    }

    fn of_names(names: &[String], separator: u8, format: Option<TraceFormat>) -> Result<Option<Self>, Problem> {
        let find = |known: &[&str]| known.iter().find_map(|known| names.iter().position(|name| name == known));
        let with_unit = |stems: &[&str]| {
            let unit = |name: &String| stems.iter().find_map(|stem| unit_of(name.strip_prefix(stem)?));
            let given = names.iter().enumerate().find_map(|(index, name)| Some((index, Some(unit(name)?))));
            find(stems).map(|index| (index, None)).or(given)
        };
        let time = with_unit(&["time", "optime", "timestamp", "ts"]);
        let op = find(&["op", "operation", "command", "cmd"]);
        let key = find(&["key", "anonymizedkey", "keyname"]);
        let repeats = find(&["opcount"]);
        let is_meta = format.map_or(repeats.is_some(), |format| format == TraceFormat::Meta);
        let (Some(op), Some(key), true) = (op, key, time.is_some() || is_meta) else {
            let needed = [("time", time.is_some()), ("op", op.is_some()), ("key", key.is_some())];
            let missing: Vec<_> = needed.into_iter().filter(|&(_, found)| !found).collect();
            // Any sentence splits at spaces, so there a near miss is more likely a title.
            let ([(missing, _)], true) = (&missing[..], separator != b' ') else { return Ok(None) };
            let what = format!("the header has no `{missing}` column, only {}", excerpt(&names.join(", ")));
            return Err(Problem::new(what, "name the columns time, op and key, and where known ttl, size and db"));
        };
        let is_memcached = format.map_or(find(&["clientid"]).is_some(), |format| format == TraceFormat::Twitter);
        let span = with_unit(&["ttl", "expiry", "expire", "expires", "expiration", "expiresin", "exptime"]);
        let ttl = span.or(with_unit(&["deadline", "expireat", "expiresat", "expiretime"]));
        let holds = match span {
            Some(_) if is_memcached || is_meta => TtlCells::Spans,
            Some(_) => TtlCells::Either,
            None => TtlCells::Deadlines,
        };
        let columns = Self {
            separator,
            dialect: if is_memcached { Dialect::Memcached } else { Dialect::Redis },
            header_width: Some(names.len()),
            time: time.map(|(index, _)| index),
            time_unit: time.and_then(|(_, unit)| unit),
            op,
            key,
            ttl: ttl.map(|(index, _)| index),
            ttl_column: TtlColumn { unit: ttl.and_then(|(_, unit)| unit).unwrap_or(SECOND), holds },
            size: find(&["size", "valuesize", "sizebytes", "sizeb", "bytes"]),
            key_size: find(&["keysize"]),
            db: find(&["db", "database"]),
            repeats,
        };
        let used = [columns.time, Some(op), Some(key), columns.ttl, columns.size, columns.db];
        match used.into_iter().flatten().find(|&index| names[index + 1..].contains(&names[index])) {
            Some(index) => Err(Problem::new(format!("two columns are named `{}`", names[index]), "rename one")),
            None => Ok(Some(columns)),
        }
    }
}

/// `Key Size`, `key_size` and `keySize` are one name.
pub(super) fn plain_name(cell: &[u8]) -> String {
    cell.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

fn unit_of(suffix: &str) -> Option<u64> {
    match suffix {
        "d" | "day" | "days" => Some(DAY),
        "s" | "sec" | "secs" | "seconds" => Some(SECOND),
        "ms" | "millis" => Some(1_000_000),
        "us" | "micros" => Some(1_000),
        "ns" => Some(1),
        _ => None,
    }
}
