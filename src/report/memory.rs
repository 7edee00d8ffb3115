//! The plot of what memory holds.

use super::plots::catalog::{MEMORY, RESIDENT};
use super::plots::{Series, over_time};
use super::{Chart, Line, Stroke};
use crate::metrics::{Sample, Unit, human};

/// What is more than this many times the stack's height would press it flat.
const MOST_HEIGHT: f64 = 2.5;
/// A peak between two samples gets a line if it passes both by this share of the height.
const LEAST_SPIKE: f64 = 0.03;

type Band = (&'static str, usize, fn(&Sample) -> u64);

/// From the bottom: each band's name, colour and bytes.
const BANDS: [Band; 6] = [
    ("tables", 7, |sample| sample.table_bytes),
    ("no TTL", 2, |it| it.no_ttl_bytes.saturating_sub(stale_fields(it).saturating_sub(expiring(it)))),
    ("live", 5, |sample| expiring(sample).saturating_sub(stale_fields(sample))),
    ("index, being freed", 3, other),
    ("stale fields", 4, stale_fields),
    ("stale", 1, |sample| sample.stale_bytes),
];

/// Keys that have a deadline and have not reached it, with any stale fields that they hold.
fn expiring(sample: &Sample) -> u64 {
    sample.used_memory.saturating_sub(sample.table_bytes + sample.no_ttl_bytes + sample.stale_bytes + other(sample))
}

fn stale_fields(sample: &Sample) -> u64 {
    sample.stale_field_bytes.unwrap_or(0)
}

fn other(sample: &Sample) -> u64 {
    sample.index_bytes + sample.lazyfree_bytes
}

/// `stacked` is shown part by part, and each of the rest of `series` as a line of its total.
pub(crate) fn memory_chart(subtitle: &str, series: &[Series], stacked: &Series, maxmemory: Option<f64>) -> Chart {
    let mut lines = stack(stacked);
    let rss = stacked.over_time(RESIDENT.value);
    lines.extend((!rss.points.is_empty()).then(|| Line::new("resident (RSS)", 6, Stroke::Solid, rss.points)));
    let (total, peaks) = (stacked.over_time(MEMORY.value), stacked.over_time(|it| Some(it.used_memory_peak? as f64)));
    let least_spike = LEAST_SPIKE * total.peak();
    let is_spike = |(pair, peak): (&[(f64, f64)], &(f64, f64))| peak.1 > pair[0].1.max(pair[1].1) + least_spike;
    if total.points.windows(2).zip(peaks.points.iter().skip(1)).any(is_spike) {
        lines.push(Line::new("peak between samples", 1, Stroke::Solid, peaks.points));
    }
    let height = lines.iter().map(Line::peak).fold(0.0, f64::max);
    let others = series.iter().filter(|other| !std::ptr::eq(*other, stacked)).zip([0, 4, 3, 6].into_iter().cycle());
    let totals = others.map(|(other, colour)| Line { colour, stroke: Stroke::Dashed, ..other.over_time(MEMORY.value) });
    let distinct = totals.filter(|line| !line.follows(&total, height / 100.0)).take(4);
    lines.extend(distinct.map(|line| cut_off(line, height * MOST_HEIGHT)));
    let mut chart = Chart { lines, ..over_time(MEMORY, subtitle, series) };
    if series.len() > 1 {
        chart.title = format!("{} with {}", MEMORY.title, stacked.label());
    }
    if let Some(limit) = maxmemory {
        let label = format!("maxmemory, {}", human(Unit::Bytes, limit));
        if limit <= height * MOST_HEIGHT * 2.0 {
            chart.levels.push((limit, label));
        } else {
            chart.subtitle = format!("{label}, is far above. {subtitle}");
        }
    }
    chart
}

/// The top band first, since each is filled down to zero.
fn stack(series: &Series) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for (label, colour, bytes) in BANDS {
        let mut band = series.over_time(|sample| Some(bytes(sample) as f64));
        if band.peak() > 0.0 {
            let below = lines.first().map_or(&[][..], |below| &below.points);
            band.points.iter_mut().zip(below).for_each(|(point, below)| point.1 += below.1);
            lines.insert(0, Line::new(label, colour, Stroke::Area, band.points));
        }
    }
    lines
}

fn cut_off(mut line: Line, top: f64) -> Line {
    let peak = line.peak();
    line.label = format!("total with {}", line.label);
    if peak > top {
        line.label += &format!(" (rises to {})", human(Unit::Bytes, peak));
        line.points.truncate(line.points.iter().take_while(|point| point.1 <= top).count());
    }
    line
}
