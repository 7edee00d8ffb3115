//! The plots and the histogram log of a set of runs.

pub(super) mod catalog;

use std::io::{self, Write};
use std::time::Duration;

use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};

use super::{Axis, Chart, Line, Scale, Stroke};
use crate::expiry::StrategyKind;
use crate::metrics::{CycleTimes, Measurements, Sample, TimeHistogram, Unit, human};
use crate::units::Nanos;
use catalog::{CYCLE_LATENCY, HITS, LATENCY, Plot, STALE_FIELDS, STALE_MEMORY};

/// As many as the palette has colours.
pub(crate) const MOST_LINES: usize = 8;

/// Runs that differ only in their seed, and how they are drawn.
pub(crate) struct Series<'a> {
    pub name: String,
    /// Follows the name where a legend has room.
    pub remark: &'static str,
    pub colour: usize,
    pub runs: &'a [Measurements],
}

impl<'a> Series<'a> {
    /// One for each model and strategy; if those are too many, only for what real servers do, or for the first model.
    pub(crate) fn of(runs: &'a [Measurements]) -> Vec<Self> {
        let mut groups: Vec<_> = runs.chunk_by(|a, b| (&a.model, &a.strategy) == (&b.model, &b.strategy)).collect();
        let is_real = |runs: &[Measurements]| runs[0].strategy == StrategyKind::REAL;
        let one_model = runs.iter().all(|run| run.model == runs[0].model);
        if groups.len() > MOST_LINES && !one_model && groups.iter().any(|runs| is_real(runs)) {
            groups.retain(|runs| is_real(runs));
        }
        groups.truncate(MOST_LINES);
        // The first colour is the real server's, and it is drawn last, on top.
        groups.sort_by_key(|runs| is_real(runs));
        let count = groups.len();
        let series = |(index, runs): (usize, &'a [Measurements])| {
            let Measurements { model, strategy, .. } = &runs[0];
            let name = if one_model { strategy.clone() } else { format!("{model} {strategy}") };
            let remark = if one_model && is_real(runs) { " (a real server)" } else { "" };
            Self { name, remark, colour: (index + 1) % count, runs }
        };
        groups.into_iter().enumerate().map(series).collect()
    }

    pub(super) fn label(&self) -> String {
        format!("{}{}", self.name, self.remark)
    }

    /// The mean over seeds, for as long as every run lasted.
    pub(super) fn over_time(&self, value: impl Fn(&Sample) -> Option<f64>) -> Line {
        let length = self.runs.iter().map(|run| run.samples.len()).min().unwrap_or(0);
        let point = |index: usize| {
            let sum: Option<f64> = self.runs.iter().map(|run| value(&run.samples[index])).sum();
            Some((self.runs[0].samples[index].at.as_secs_f64(), sum? / self.runs.len() as f64))
        };
        Line::new(self.label(), self.colour, Stroke::Solid, (0..length).filter_map(point).collect())
    }

    /// Of all seeds together. `None` if there were no such cycles.
    fn by_percentile(&self, kind: &str, stroke: Stroke, cycles: Cycles) -> Option<Line> {
        const STEPS: u32 = 200;
        let mut durations = TimeHistogram::default();
        self.runs.iter().for_each(|run| durations.add(&cycles(run).durations));
        let most_nines = libm::log10(durations.len().max(2) as f64);
        let point = |step: u32| {
            let nines = most_nines * f64::from(step) / f64::from(STEPS);
            let quantile = if step == STEPS { 1.0 } else { 1.0 - libm::exp10(-nines) };
            Some((nines, durations.quantile(quantile)?.as_micros_f64().max(1.0)))
        };
        let label = format!("{}, {kind}", self.name);
        Some(Line::new(label, self.colour, stroke, (0..=STEPS).map(point).collect::<Option<_>>()?))
    }
}

type Cycles = fn(&Measurements) -> &CycleTimes;

const KINDS: [(&str, Stroke, Cycles); 2] =
    [("slow", Stroke::Solid, |run| &run.slow_cycles), ("fast", Stroke::Dashed, |run| &run.fast_cycles)];

/// A chart against simulated time, with the events marked and no lines yet.
pub(super) fn over_time(Plot { name, title, unit, .. }: Plot, subtitle: &str, series: &[Series]) -> Chart {
    // A run that overload cut short has missed some events.
    let longest = series.iter().rev().map(|series| &series.runs[0]).max_by_key(|run| run.samples.len());
    let time = Axis::new("simulated time", Scale::Linear(Unit::Seconds));
    Chart {
        subtitle: subtitle.to_owned(),
        marks: longest.map(|run| run.marks.clone()).unwrap_or_default(),
        ..Chart::new(name, title, time, Axis::new("", Scale::Linear(unit)))
    }
}

/// Stale memory, client latency and time-limit hits over time, and cycle latency by percentile, unless all zero.
pub(crate) fn run_charts(subtitle: &str, series: &[Series]) -> Vec<Chart> {
    let chart = |plot: Plot| {
        let lines = series.iter().map(|series| series.over_time(plot.value)).filter(|line| !line.points.is_empty());
        Chart { lines: unhidden(lines.collect()), ..over_time(plot, subtitle, series) }
    };
    let mut latency = chart(LATENCY);
    latency.y.scale = Scale::suiting(Unit::Micros, latency.lines.iter().flat_map(|line| &line.points).map(|at| at.1));
    let cycles = Chart { subtitle: subtitle.to_owned(), ..cycle_latency(series) };
    let charts = [chart(STALE_MEMORY), chart(STALE_FIELDS), latency, cycles, chart(HITS)];
    charts.into_iter().filter(Chart::says_something).collect()
}

/// Widens each line that a later one would mostly cover, as `combined` often does `active`.
fn unhidden(mut lines: Vec<Line>) -> Vec<Line> {
    let near = 0.01 * lines.iter().map(Line::peak).fold(0.0, f64::max);
    for index in 0..lines.len() {
        if lines[index + 1..].iter().any(|over| lines[index].follows(over, near)) {
            lines[index].stroke = Stroke::Wide;
        }
    }
    lines
}

fn cycle_latency(series: &[Series]) -> Chart {
    let (x, y) = (Axis::new("percentile of cycles", Scale::Nines), Axis::new("", Scale::Log(Unit::Micros)));
    let mut chart = Chart::new(CYCLE_LATENCY, "How long a cycle blocks the server", x, y);
    for series in series {
        for (kind, stroke, cycles) in KINDS {
            let Some(line) = series.by_percentile(kind, stroke, cycles) else { continue };
            chart.lines.push(line);
            let limit = cycles(&series.runs[0]).limit.as_micros_f64();
            if limit > 0.0 && chart.levels.iter().all(|(level, _)| *level != limit) {
                chart.levels.push((limit, format!("{kind} time limit, {}", human(Unit::Micros, limit))));
            }
        }
    }
    chart
}

/// An HdrHistogram interval log in nanoseconds: one tagged interval for each run and kind of cycle.
pub(crate) fn cycle_log(mut out: impl Write, runs: &[Measurements], warm_up: Nanos) -> io::Result<()> {
    let mut serializer = V2DeflateSerializer::new();
    let mut log = IntervalLogWriterBuilder::new()
        .add_comment("[Histogram log format version 1.3]")
        .add_comment("Cycle durations in nanoseconds, maxima in milliseconds. Tags are model/strategy/seed/kind.")
        .with_max_value_divisor(1e6)
        .begin_log_with(&mut out, &mut serializer)?;
    for run in runs {
        let length: Duration = run.samples.last().map_or(Nanos::ZERO, |last| last.at.saturating_sub(warm_up)).into();
        for (kind, _, cycles) in KINDS {
            let tag = format!("{}/{}/{}/{kind}", run.model, run.strategy, run.seed);
            log.write_histogram(cycles(run).durations.hdr(), warm_up.into(), length, Tag::new(&tag))
                .map_err(io::Error::other)?;
        }
    }
    Ok(())
}
