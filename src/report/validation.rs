//! A real server's run beside the simulation of it: the errors, the verdict and the plots.

use std::io::{self, Write};

use super::{Axis, Chart, Findings, Line, Row, Scale, Sheet, Staging, Stroke, Table, human};
use crate::error::Result;
use crate::metrics::{Measurements, Metric, Sample, Unit};
use crate::units::Nanos;
use crate::workload::Workload;

/// A client that is later than this sends other traffic than the workload's.
const MOST_LAG: Nanos = Nanos::from_millis(250);
/// With this many time-limit hits, the machine's speed decides a run: it is a mass expiry. A few come from noise.
const MASS_EXPIRY_HITS: f64 = 50.0;
/// A mass expiry has drained when this share of its stale keys is left. The last few can stall for a long time.
const DRAINED_SHARE: f64 = 0.05;
/// Columns of the time series that cannot be seen from outside a server.
const UNSEEN: [&str; 4] = ["stale_bytes", "index_bytes", "lazyfree_bytes", "replica_stale_bytes"];

pub(crate) struct Validation<'a> {
    pub workload: &'a Workload,
    /// The real server's product and version.
    pub server: String,
    pub real: &'a Measurements,
    /// Never empty. They got the same requests and differ in their hash seeds, as two real runs do.
    pub simulated: &'a [Measurements],
    /// How far behind its schedule the real client was, at the 99th percentile.
    pub client_lag: Nanos,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Agreement {
    Within,
    Outside,
    /// The client could not hold the rate.
    Unknown,
}

/// How far a simulated figure may be from the real one: a share of it, or an amount too small to matter.
#[derive(Clone, Copy)]
struct Tolerance {
    share: f64,
    at_least: f64,
}

struct Figure {
    name: &'static str,
    unit: Unit,
    real: f64,
    simulated: f64,
    /// `None` for a figure that is shown and not judged.
    tolerance: Option<Tolerance>,
}

impl Figure {
    fn error(&self) -> Option<f64> {
        (self.real != 0.0).then(|| self.simulated / self.real - 1.0)
    }

    fn allowed(&self) -> Option<f64> {
        self.tolerance.map(|tolerance| (self.real * tolerance.share).max(tolerance.at_least))
    }

    fn misses(&self) -> bool {
        self.allowed().is_some_and(|allowed| (self.simulated - self.real).abs() > allowed)
    }
}

impl Validation<'_> {
    pub(crate) fn agreement(&self) -> Agreement {
        if self.client_lag > MOST_LAG {
            Agreement::Unknown
        } else if self.figures().iter().any(Figure::misses) {
            Agreement::Outside
        } else {
            Agreement::Within
        }
    }

    fn settled<'m>(&self, run: &'m Measurements) -> &'m [Sample] {
        &run.samples[run.samples.partition_point(|sample| sample.at < self.workload.warm_up)..]
    }

    fn mean(&self, run: &Measurements, value: fn(&Sample) -> Option<u64>) -> Option<f64> {
        let samples = self.settled(run);
        let sum: Option<f64> = samples.iter().map(|sample| Some(value(sample)? as f64)).sum();
        sum.filter(|_| !samples.is_empty()).map(|sum| sum / samples.len() as f64)
    }

    fn growth(&self, run: &Measurements, total: fn(&Sample) -> Option<f64>) -> Option<f64> {
        let samples = self.settled(run);
        // What happened before the first sample of all belongs to the run too.
        let before = if self.workload.warm_up == Nanos::ZERO { 0.0 } else { total(samples.first()?)? };
        Some(total(samples.last()?)? - before)
    }

    fn hits(&self, run: &Measurements) -> Option<f64> {
        self.growth(run, |sample| Some(sample.time_limit_hits as f64))
    }

    fn is_mass_expiry(&self) -> bool {
        self.hits(&self.simulated[0]) >= Some(MASS_EXPIRY_HITS)
    }

    /// Both runs are reduced by the same arithmetic, over the same sample times.
    fn figures(&self) -> Vec<Figure> {
        let within = |share, at_least| Some(Tolerance { share, at_least });
        let mass_expiry = self.is_mass_expiry();
        let of_means = if mass_expiry { 0.10 } else { 0.05 };
        let timed = |share| within(share, 0.0).filter(|_| mass_expiry && self.workload.costs_source.is_some());
        let mut figures = Vec::new();
        let mut add = |name, unit, tolerance, of: &dyn Fn(&Measurements) -> Option<f64>| {
            let sum: Option<f64> = self.simulated.iter().map(of).sum();
            let both = of(self.real).zip(sum.map(|sum| sum / self.simulated.len() as f64));
            figures.extend(both.map(|(real, simulated)| Figure { name, unit, real, simulated, tolerance }));
        };
        let keys = within(of_means, 10.0);
        add("stale_keys_mean", Unit::MeanCount, keys, &|run| self.mean(run, |sample| Some(sample.stale_keys)));
        // A real server's memory also holds its clients' buffers.
        let memory = within(of_means, 150_000.0);
        add("used_memory_mean", Unit::Bytes, memory, &|run| self.mean(run, |sample| Some(sample.used_memory)));
        add("replica_stale_keys_mean", Unit::MeanCount, keys, &|run| {
            self.mean(run, |sample| sample.replica_stale_keys)
        });
        if self.workload.servers[0].settings.maxmemory.is_some() {
            let count = within(0.10, 100.0);
            add("evicted_keys", Unit::Count, count, &|run| self.growth(run, |sample| Some(sample.evicted_keys as f64)));
            add("writes_refused", Unit::Count, count, &|run| run.summary.get(Metric::WritesRefused));
        }
        add("hit_ratio", Unit::Share, None, &|run| run.summary.get(Metric::HitRatio));
        if mass_expiry {
            add("drain_s", Unit::Seconds, timed(0.10), &|run| drain_seconds(self.settled(run)));
        }
        add("time_limit_hits", Unit::Count, timed(0.10), &|run| self.hits(run));
        add("cycle_cpu_ms", Unit::Millis, timed(0.10), &|run| self.growth(run, |sample| sample.cycle_cpu_ms));
        add("request_p99_us", Unit::Micros, timed(0.25), &|run| run.summary.get(Metric::RequestP99));
        figures
    }

    fn verdict(&self) -> String {
        let (model, server) = (&self.simulated[0].model, &self.server);
        match self.agreement() {
            Agreement::Within => format!("The {model} model matches {server} on this workload."),
            Agreement::Outside => {
                let missed: Vec<_> =
                    self.figures().iter().filter(|it| it.misses()).map(|it| format!("`{}`", it.name)).collect();
                format!("The {model} model does not match {server} on this workload: see {}.", missed.join(", "))
            }
            Agreement::Unknown => format!(
                "No verdict: the client could not hold the rate. It ran {} behind or more for 1% of the time, and \
                 the limit is {MOST_LAG}. Lower the rates, set `shards`, or use a quieter machine.",
                human(Unit::Millis, self.client_lag.as_millis_f64())
            ),
        }
    }

    fn result(&self, figure: &Figure) -> &'static str {
        match figure.tolerance {
            Some(_) if self.client_lag > MOST_LAG => "",
            Some(_) if figure.misses() => "MISS",
            Some(_) => "ok",
            None => "",
        }
    }

    fn table(&self) -> Table {
        let row = |figure: &Figure| {
            let tolerance = figure.tolerance.map(|Tolerance { share, at_least }| {
                if at_least > figure.real * share { human(figure.unit, at_least) } else { human(Unit::Share, share) }
            });
            vec![
                figure.name.to_owned(),
                human(figure.unit, figure.real),
                human(figure.unit, figure.simulated),
                figure.error().map(|error| format!("{:+.1}%", error * 100.0)).unwrap_or_default(),
                tolerance.unwrap_or_default(),
                self.result(figure).to_owned(),
            ]
        };
        Table {
            header: ["figure", "real", "simulated", "error", "tolerance", ""].map(String::from).to_vec(),
            rows: self.figures().iter().map(row).collect(),
            text_columns: 1,
            footnote: format!("Costs: {}.", self.workload.costs_source.as_deref().unwrap_or("built in")),
            ..Table::default()
        }
    }

    fn charts(&self) -> Vec<Chart> {
        let chart = |name: &str, title: &str, unit, value: fn(&Sample) -> Option<u64>| {
            let line = |label: String, colour, stroke, run: &Measurements| {
                let point = |sample: &Sample| Some((sample.at.as_secs_f64(), value(sample)? as f64));
                Line::new(label, colour, stroke, run.samples.iter().filter_map(point).collect())
            };
            let time = Axis::new("time", Scale::Linear(Unit::Seconds));
            Chart {
                subtitle: format!("{}, {}", self.workload.name, self.simulated[0].strategy),
                lines: vec![
                    line(format!("simulated {}", self.simulated[0].model), 1, Stroke::Solid, &self.simulated[0]),
                    line(format!("real {}", self.server), 0, Stroke::Solid, self.real),
                ],
                ..Chart::new(name, title, time, Axis::new("", Scale::Linear(unit)))
            }
        };
        let mut charts = vec![
            chart("stale-keys", "Keys stored past their deadline", Unit::Count, |sample| Some(sample.stale_keys)),
            chart("used-memory", "Memory above an empty server's", Unit::Bytes, |sample| Some(sample.used_memory)),
        ];
        let others = [
            chart("replica-stale-keys", "Stale keys on the replica", Unit::Count, |sample| sample.replica_stale_keys),
            chart("evicted-keys", "Keys evicted, so far", Unit::Count, |sample| Some(sample.evicted_keys)),
            chart("time-limit-hits", "Cycles that ran out of time, so far", Unit::Count, |it| Some(it.time_limit_hits)),
        ];
        let has_news = |chart: &Chart| chart.lines.iter().flat_map(|line| &line.points).any(|&(_, y)| y > 0.0);
        charts.extend(others.into_iter().filter(has_news));
        charts
    }

    fn rows(&self) -> Vec<Row> {
        self.simulated.iter().map(|run| Row::of(self.workload, run)).collect()
    }

    pub(crate) fn findings(&self) -> Findings {
        let Measurements { model, strategy, .. } = &self.simulated[0];
        let title = format!("{}: real {} against the {model} model, {strategy}", self.workload.name, self.server);
        let mut findings = Findings {
            verdict: vec![self.verdict()],
            tables: vec![self.table()],
            charts: self.charts(),
            ..Findings::about(title, Vec::new(), self.rows())
        };
        if self.is_mass_expiry() && self.workload.costs_source.is_none() {
            let note = "a mass expiry depends on the machine's speed, so its timings are judged only with --costs: \
                        see `ttlsim calibrate`";
            findings.notes.push(note.to_owned());
        }
        findings
    }

    /// Both time series, and the errors.
    pub(crate) fn stage_sheets(&self, staging: &Staging) -> Result<()> {
        let rows = self.rows();
        staging.write("timeseries.csv", |out| Sheet::write_series(out, &[], rows.iter().zip(self.simulated)))?;
        staging.write("real.csv", |out| self.write_real(out))?;
        staging.write("validation.csv", |out| self.write_errors(out))
    }

    fn write_real(&self, out: impl Write) -> io::Result<()> {
        let mut sheet = Sheet::timeseries(out, &[])?;
        let labels = [&self.server, &self.simulated[0].strategy, &self.simulated[0].seed.to_string()];
        for sample in &self.real.samples {
            let cells = sample.cells().into_iter().zip(Sample::COLUMNS);
            sheet.row(&labels, cells.map(|(cell, (name, ..))| cell.filter(|_| !UNSEEN.contains(name))))?;
        }
        sheet.finish()
    }

    fn write_errors(&self, out: impl Write) -> io::Result<()> {
        let columns = ["real", "simulated", "error", "allowed"].map(|name| (name, Unit::Percent));
        let mut sheet = Sheet::new(out, ["server", "model", "figure", "result"], columns)?;
        for figure in self.figures() {
            let labels = [&self.server, &self.simulated[0].model, figure.name, self.result(&figure)];
            sheet.row(&labels, [Some(figure.real), Some(figure.simulated), figure.error(), figure.allowed()])?;
        }
        sheet.finish()
    }
}

/// From when the stale keys pass half of their peak until they have drained. `None` if they never do.
fn drain_seconds(samples: &[Sample]) -> Option<f64> {
    let (top, peak) = samples.iter().enumerate().max_by_key(|(_, sample)| sample.stale_keys)?;
    let crossing = |samples: &[Sample], share: f64| {
        let above = |sample: &Sample| sample.stale_keys as f64 - peak.stale_keys as f64 * share;
        let pair = samples.windows(2).find(|pair| (above(&pair[0]) > 0.0) != (above(&pair[1]) > 0.0))?;
        let part = above(&pair[0]) / (above(&pair[0]) - above(&pair[1]));
        Some(pair[0].at.as_secs_f64() + part * (pair[1].at - pair[0].at).as_secs_f64())
    };
    let start = crossing(&samples[..=top], 0.5).unwrap_or(samples[0].at.as_secs_f64());
    Some(crossing(&samples[top..], DRAINED_SHARE)? - start)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A sample each second, with these stale keys and so many time-limit hits in each.
    fn run(stale_keys: &[u64], hits: u64) -> Measurements {
        let sample = |(&stale_keys, second)| Sample {
            at: Nanos::from_secs(second),
            stale_keys,
            time_limit_hits: hits * second,
            ..Sample::default()
        };
        Measurements { samples: stale_keys.iter().zip(0..).map(sample).collect(), ..Measurements::default() }
    }

    fn judge(workload: &str, real: &Measurements, simulated: &Measurements, client_lag: Nanos) -> Agreement {
        let workload = &Workload::from_toml(workload).unwrap();
        Validation { workload, server: String::new(), real, simulated: std::slice::from_ref(simulated), client_lag }
            .agreement()
    }

    #[test]
    fn means_after_the_warm_up_are_judged_unless_the_client_was_late() {
        let (workload, real) = ("warm-up = \"1s\"", run(&[0, 1000, 1000], 0));
        assert_eq!(judge(workload, &real, &run(&[900, 1049, 1049], 0), MOST_LAG), Agreement::Within);
        assert_eq!(judge(workload, &real, &run(&[0, 1051, 1051], 0), MOST_LAG), Agreement::Outside);
        assert_eq!(judge(workload, &real, &real, MOST_LAG * 2), Agreement::Unknown);
    }

    #[test]
    fn timings_are_judged_only_in_a_mass_expiry_with_measured_costs() {
        let (stale, costs) = ([0, 1000, 500, 0], "[costs]\nturn = \"5us\"");
        assert_eq!(judge(costs, &run(&stale, 100), &run(&stale, 112), Nanos::ZERO), Agreement::Outside);
        assert_eq!(judge("", &run(&stale, 100), &run(&stale, 112), Nanos::ZERO), Agreement::Within);
        assert_eq!(judge(costs, &run(&stale, 1), &run(&stale, 2), Nanos::ZERO), Agreement::Within);
    }

    #[test]
    fn the_drain_is_interpolated_between_samples() {
        assert_eq!(drain_seconds(&run(&[0, 1000, 100, 0], 0).samples), Some(2.0));
        assert_eq!(drain_seconds(&run(&[0, 1000, 100], 0).samples), None);
    }
}
