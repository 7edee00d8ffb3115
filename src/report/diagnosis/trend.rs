//! How memory moves, in a sentence and in a plot.

use crate::diagnosis::{Books, DAY, Fact};
use crate::experiment::Diagnosis;
use crate::metrics::Unit;
use crate::report::words::amounts::{bytes, seconds};
use crate::report::{Axis, Chart, Line, Scale, Stroke};

/// A limit that is farther off is drawn as if there were none.
const LONGEST_PROJECTION: f64 = 60.0 * DAY;
/// A limit that is more times the memory in use would press the line flat.
const HIGHEST_LIMIT: f64 = 5.0;

fn signed(amount: f64) -> String {
    format!("{}{}", if amount < 0.0 { "-" } else { "+" }, bytes(amount.abs()))
}

pub(super) fn sentence(books: &Books) -> Option<String> {
    let (trend, rate) = (books.trend?, books.trend?.rate);
    let course = if rate.low > 0.0 || rate.high < 0.0 {
        signed(rate.likely) + " a second"
    } else {
        "no steady change".to_owned()
    };
    let full = books
        .full_in
        .filter(|&time| time > 0.0)
        .map_or(String::new(), |time| format!(", and full in {}", seconds(time)));
    Some(format!(
        "Trend over {}: {course} ({} to {}){full}.",
        seconds(trend.seconds.round()),
        signed(rate.low),
        signed(rate.high)
    ))
}

/// What was measured, and where a cause takes it: to the limit, to where it settles, or on for a day.
pub(super) fn chart(Diagnosis { seen, judgement, primaries, books, .. }: &Diagnosis) -> Option<Chart> {
    let own = seen.visit.as_ref().and_then(|visit| primaries.iter().find(|(address, _)| *address == visit.address));
    let books = own.map_or(books, |(_, books)| books);
    let (readings, rate) = (&seen.readings.as_ref()?.readings, books.trend?.rate);
    let points: Vec<_> =
        readings.iter().filter_map(|it| Some((it.at - readings[0].at, it.memory?.used.0 as f64))).collect();
    let &(now, used) = points.last()?;
    let facts = || judgement.found().iter().flat_map(|cause| &cause.finding.facts);
    let settles = facts().find_map(|fact| if let Fact::Settles { after, .. } = *fact { Some(after) } else { None });
    let grows = facts().any(|fact| matches!(fact, Fact::Grows { .. })) && rate.likely > 0.0;
    let full_in = books.full_in.filter(|time| (1.0..LONGEST_PROJECTION).contains(time));
    let ahead = full_in.or(settles).unwrap_or(DAY).min(LONGEST_PROJECTION);
    let mut lines = vec![Line::new("measured", 0, Stroke::Solid, points)];
    lines.extend(grows.then(|| {
        Line::new("at this pace", 1, Stroke::Dashed, vec![(now, used), (now + ahead, used + rate.likely * ahead)])
    }));
    let reached = full_in.filter(|_| grows).map_or(String::new(), |time| format!(", reached in {}", seconds(time)));
    let limit = books.maxmemory.filter(|&limit| !reached.is_empty() || limit < HIGHEST_LIMIT * used);
    let levels = Vec::from_iter(limit.map(|limit| (limit, format!("maxmemory, {}{reached}", bytes(limit)))));
    let (x, y) =
        (Axis::new("time", Scale::Linear(Unit::Seconds)), Axis::new("memory in use", Scale::Linear(Unit::Bytes)));
    Some(Chart { lines, levels, subtitle: sentence(books)?, ..Chart::new("memory", "Where memory is heading", x, y) })
}
