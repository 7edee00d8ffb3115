//! The times and TTLs of a CSV trace, in whatever unit they were saved.

use super::cells::number;
use super::lines::Extent;
use crate::error::Problem;
use crate::import::prefixes::quoted_cell;
use crate::request::Expiry;
use crate::request::command::UnixClock;
use crate::units::{Deadline, Millis, Nanos, parse_date};

pub(super) const DAY: u64 = 86_400 * SECOND;
pub(super) const SECOND: u64 = 1_000_000_000;
const MILLISECOND: u64 = 1_000_000;
/// The day that spreadsheets give to 1970-01-01, and those of the years 1982 to 2091.
const EPOCH_DAY: u64 = 25_569;
const LIKELY_DAYS: std::ops::Range<u64> = 30_000..70_000;
/// The years 2001 to 2033 in Unix seconds. As TTLs they would be 31 years or more.
const LIKELY_DEADLINES: std::ops::Range<u64> = 1_000_000_000..2_000_000_000;

/// Whether the first times of a trace, whose header gives no unit, are a spreadsheet's days.
pub(super) fn are_days(cells: &[Vec<u8>], extent: Extent) -> Result<bool, Problem> {
    // A row that does not read is left for the replay to refuse.
    let mut times: Vec<u64> = cells.iter().filter_map(|cell| number("time", cell, DAY).ok()).collect();
    let decimals = |cell: &Vec<u8>| cell.iter().rev().position(|byte| b".,".contains(byte)).unwrap_or(0);
    let decimals = cells.iter().map(decimals).max().unwrap_or(0).min(10) as u32;
    if decimals < 5 || times.len() * 2 < cells.len() || !times.iter().all(|time| LIKELY_DAYS.contains(&(time / DAY))) {
        return Ok(false);
    }
    times.sort_unstable();
    times.dedup();
    // Days that were made from whole seconds or milliseconds stay near those, as other numbers do only by chance.
    let rounding = DAY / 10u64.pow(decimals);
    let is_on_grid = |step: u64| {
        let chance = libm::pow((2 * rounding) as f64 / step as f64, times.len() as f64);
        chance < 1e-3 && times.iter().all(|time| (time + rounding) % step <= 2 * rounding)
    };
    if is_on_grid(SECOND) || is_on_grid(MILLISECOND) {
        return Ok(true);
    }
    if times[times.len() - 1] - times[0] < DAY && (extent == Extent::Whole || decimals >= 10) {
        let what = format!("time: `{}` could be seconds, or a spreadsheet's days", quoted_cell(&cells[0]));
        return Err(Problem::new(what, "name the column time_s or time_days"));
    }
    Ok(false)
}

/// In nanoseconds. With no unit in the header, the first time decides: no clock counts 10^11 seconds.
pub(super) fn read_time(cell: &[u8], unit: &mut Option<u64>) -> Result<u64, Problem> {
    if is_date(cell) {
        return read_date("time", cell);
    }
    match *unit {
        Some(DAY) => read_days("time", cell),
        Some(known) => number("time", cell, known),
        None => number("time", cell, *unit.insert(unit_by_size(number("time", cell, 1)?))),
    }
}

/// How to read the `ttl` column.
#[derive(Debug, Clone, Copy)]
pub(super) struct TtlColumn {
    /// Nanoseconds in the unit of a bare number.
    pub unit: u64,
    pub holds: TtlCells,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TtlCells {
    /// Spans, however long.
    Spans,
    /// Spans, unless they look like moments.
    Either,
    Deadlines,
}

impl TtlColumn {
    /// `clock` has the row's time.
    pub(super) fn read(self, cell: &[u8], time_unit: Option<u64>, clock: UnixClock) -> Result<Expiry, Problem> {
        let has_calendar = clock.now >= LIKELY_DEADLINES.start as i64 * 1000;
        let Some(nanos) = self.deadline(cell, time_unit, clock)? else {
            let span = match cell.last() {
                Some(last) if last.is_ascii_alphabetic() => {
                    String::from_utf8_lossy(cell).parse().map_err(|problem: Problem| {
                        Problem::new(format!("ttl: `{}` is not a time", quoted_cell(cell)), problem.fix)
                    })?
                }
                _ => Nanos(number("ttl", cell, self.unit)?),
            };
            return Ok(if span == Nanos::ZERO {
                Expiry::Never
            } else {
                Expiry::After(Millis(span.0.div_ceil(MILLISECOND)))
            });
        };
        if !has_calendar && nanos >= LIKELY_DEADLINES.start * SECOND {
            let what = format!(
                "ttl: `{}` is a moment, and the `time` column does not say when its row was sent",
                quoted_cell(cell)
            );
            return Err(Problem::new(what, "give Unix times or dates in `time`, or the seconds to live in `ttl`"));
        }
        Ok(Expiry::At(Deadline::from_millis((nanos / MILLISECOND) as i64 - clock.start)))
    }

    /// The moment that a cell names, in nanoseconds, unless it is a span.
    fn deadline(self, cell: &[u8], time_unit: Option<u64>, clock: UnixClock) -> Result<Option<u64>, Problem> {
        if is_date(cell) {
            return read_date("ttl", cell).map(Some);
        }
        let Some(whole) = number("ttl", cell, 1).ok().filter(|&whole| whole > 0) else {
            return Ok(None);
        };
        let today = EPOCH_DAY + clock.now as u64 / (DAY / MILLISECOND);
        let unit = unit_by_size(whole).min(self.unit);
        let is_day = time_unit == Some(DAY) && cell.len() > "45720.5".len() && whole.abs_diff(today) <= 366;
        match self.holds {
            TtlCells::Deadlines if time_unit == Some(DAY) && LIKELY_DAYS.contains(&whole) => {
                read_days("ttl", cell).map(Some)
            }
            TtlCells::Either if is_day => read_days("ttl", cell).map(Some),
            TtlCells::Either if !LIKELY_DEADLINES.contains(&(whole / (SECOND / unit))) => Ok(None),
            TtlCells::Either | TtlCells::Deadlines => number("ttl", cell, unit).map(Some),
            TtlCells::Spans => Ok(None),
        }
    }
}

fn unit_by_size(time: u64) -> u64 {
    match time.checked_ilog10().unwrap_or(0) {
        ..11 => SECOND,
        11..14 => MILLISECOND,
        14..17 => 1_000,
        _ => 1,
    }
}

fn is_date(cell: &[u8]) -> bool {
    cell.iter().skip(1).any(|byte| b"-/:".contains(byte)) && !cell.iter().any(|byte| b"eE".contains(byte))
}

fn read_date(column: &str, cell: &[u8]) -> Result<u64, Problem> {
    parse_date(&String::from_utf8_lossy(cell)).and_then(|time| u64::try_from(time.as_nanos()).ok()).ok_or_else(|| {
        let fix = "write seconds, or a date with its year first, such as 2025-03-01 14:30:00";
        Problem::new(format!("{column}: `{}` is not a time", quoted_cell(cell)), fix)
    })
}

/// A spreadsheet keeps times to the millisecond. Few decimals cannot, and stand for the nearest second.
fn read_days(column: &str, cell: &[u8]) -> Result<u64, Problem> {
    let nanos = number(column, cell, DAY)?;
    let step = if cell.len() < "45720.60416667".len() { SECOND } else { MILLISECOND };
    Ok(nanos.checked_sub(EPOCH_DAY * DAY).unwrap_or(nanos).saturating_add(step / 2) / step * step)
}
