//! A real server's run beside the simulation of it: the table, the sheets and the plots.

use std::io::{self, Write};

use super::{Axis, Chart, Findings, Line, Scale, Sheet, Staging, Stroke, Table};
use crate::analysis::Row;
use crate::analysis::validation::{Figure, Tolerance, Validation};
use crate::error::Result;
use crate::metrics::{Measurements, Sample, Unit, human};

/// Columns of the time series that cannot be seen from outside a server.
const UNSEEN: [&str; 7] = [
    "stale_bytes",
    "index_bytes",
    "lazyfree_bytes",
    "replica_stale_bytes",
    "no_ttl_bytes",
    "table_bytes",
    "rehash_bytes",
];

impl Validation<'_> {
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
            chart("stale-fields", "Hash fields stored past their deadline", Unit::Count, |it| it.stale_fields),
            chart("resident-memory", "Resident memory above an empty server's", Unit::Bytes, |sample| sample.rss),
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
        findings.notes.extend(self.notes());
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
