//! What a history adds to a diagnosis: its daily wave, what changed and with what effect, and a plot.

use std::sync::Arc;

use serde::Serialize;

use crate::diagnosis::{DAY, Levels};
use crate::metrics::Unit;
use crate::observe::{Event, Happening, NamedCause, Observation, Record};
use crate::report::plots::catalog::HISTORY;
use crate::report::words::amounts::{bytes, seconds, timestamp};
use crate::report::{Axis, Chart, Findings, Line, Scale, Stroke, Table};

const CHANGES_ON_SCREEN: usize = 6;
const CHANGES_KEPT: usize = 100;
/// The effect of a change is read off at the last look within this time after it.
const EFFECT_SECS: f64 = 3600.0;
/// A smaller swing is no wave to speak of.
const LEAST_WAVE: f64 = 0.05;
/// Longer would press the last days flat.
const PLOTTED_SECS: f64 = 60.0 * DAY;

#[derive(Serialize)]
struct Added<'a> {
    history: Summary<'a>,
}

#[derive(Serialize)]
struct Summary<'a> {
    from: String,
    to: String,
    /// The least and the most memory of the last day, if it rose and fell.
    daily_wave_bytes: Option<(f64, f64)>,
    changes: Vec<Change<'a>>,
}

#[derive(Serialize)]
struct Change<'a> {
    at: String,
    what: &'a Happening,
    before: Option<Level>,
    after: Option<Level>,
}

#[derive(Clone, Copy, Serialize)]
struct Level {
    used_memory: f64,
    stale_bytes: Option<f64>,
}

pub(super) fn add_to(findings: &mut Findings, seen: &Observation) {
    let past = &seen.past[..];
    let (Some(first), Some(last)) = (past.first(), past.last()) else { return };
    let used = Levels::of(past, |it| Some(it.used_bytes));
    let history = Summary {
        from: timestamp(first.at),
        to: timestamp(last.at),
        daily_wave_bytes: wave(&used),
        changes: changes(past),
    };
    let wave = history
        .daily_wave_bytes
        .map(|(low, high)| format!(" In its last day, memory swung between {} and {}.", bytes(low), bytes(high)));
    findings.verdict.push(format!(
        "The history covers {}, up to {}.{}",
        seconds(used.span().round()),
        history.to,
        wave.unwrap_or_default()
    ));
    findings.tables.extend(table(&history.changes[history.changes.len().saturating_sub(CHANGES_ON_SCREEN)..]));
    findings.charts.splice(..0, chart(past));
    findings.add_json(&Added { history });
}

fn wave(used: &Levels) -> Option<(f64, f64)> {
    let ((low, high), day) = (used.range(DAY).filter(|_| used.span() >= DAY)?, used.last(DAY));
    let net = (day.last()?.1 - day.first()?.1).abs();
    (high - low >= (LEAST_WAVE * high).max(2.0 * net)).then_some((low, high))
}

fn changes(past: &[Arc<Record>]) -> Vec<Change<'_>> {
    let level = |record: &Arc<Record>| {
        record.sample.as_ref().map(|_| Level { used_memory: record.used_bytes, stale_bytes: record.stale_bytes() })
    };
    let events =
        past.iter().enumerate().flat_map(|(index, record)| record.events.iter().map(move |event| (index, event)));
    let events: Vec<(usize, &Event)> = events.collect();
    let changes = events[events.len().saturating_sub(CHANGES_KEPT)..].iter().map(|&(index, event)| {
        let (before, after) = past.split_at(index);
        let after = after.iter().take_while(|record| record.at <= event.at + EFFECT_SECS).filter_map(level).last();
        Change { at: timestamp(event.at), what: &event.what, before: before.iter().rev().find_map(level), after }
    });
    // What the first look found is no change.
    changes.filter(|change| change.before.is_some()).collect()
}

fn table(changes: &[Change]) -> Option<Table> {
    let cause = |it: &NamedCause| {
        it.cause.clone() + &it.prefix.as_ref().map_or(String::new(), |prefix| format!(" in {prefix}"))
    };
    let value = |value: &Option<String>| value.clone().unwrap_or("its default".to_owned());
    let row = |change: &Change| {
        let what = match change.what {
            Happening::Restart => "a restart".to_owned(),
            Happening::Setting { name, from, to } => format!("{name} from {} to {}", value(from), value(to)),
            Happening::Began(named) => cause(named) + " began",
            Happening::Ended(named) => cause(named) + " ended",
        };
        let both = |of: fn(Level) -> Option<f64>| {
            [change.before, change.after].map(|it| it.and_then(of).map_or("?".to_owned(), bytes)).join(" to ")
        };
        vec![change.at.clone(), what, both(|it| it.stale_bytes), both(|it| Some(it.used_memory))]
    };
    (!changes.is_empty()).then(|| Table {
        title: "What changed, with memory before it and up to an hour after".to_owned(),
        header: ["seen at", "change", "stale", "in use"].map(String::from).into(),
        rows: changes.iter().map(row).collect(),
        text_columns: 2,
        ..Table::default()
    })
}

fn chart(past: &[Arc<Record>]) -> Option<Chart> {
    let now = past.last()?.at;
    let past = &past[past.partition_point(|record| record.at < now - PLOTTED_SECS)..];
    let start = Some(past[0].at).filter(|&start| start < now)?;
    let no_ttl = |it: &Record| Some(it.sample.as_ref()?.prefixes.values().map(|held| held.no_ttl.bytes).sum());
    type Level = fn(&Record) -> Option<f64>;
    let parts: [(&str, Level); 3] =
        [("in use", |it| Some(it.used_bytes)), ("stale keys", Record::stale_bytes), ("keys with no TTL", no_ttl)];
    let line = |((label, level), colour)| {
        Line::new(
            label,
            colour,
            Stroke::Solid,
            Levels::of(past, level).0.into_iter().map(|(at, level)| (at - start, level)).collect(),
        )
    };
    let lines = parts.into_iter().zip(0..).map(line).filter(|line| line.peak() > 0.0).collect();
    let (x, y) = (Axis::new("time", Scale::Linear(Unit::Seconds)), Axis::new("memory", Scale::Linear(Unit::Bytes)));
    Some(Chart {
        lines,
        subtitle: format!("From {}", timestamp(start)),
        ..Chart::new(HISTORY, "Memory through the history", x, y)
    })
}
