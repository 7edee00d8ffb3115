//! A real server's run beside the simulation of it: the table, the sheets and the plots.

use std::io::{self, Write};

use super::plots::catalog::{OF_VALIDATION, Plot};
use super::{Axis, Chart, Findings, Line, OutputFolder, Scale, Sheet, Stroke, Table};
use crate::analysis::Row;
use crate::analysis::validation::{Agreement, Figure, MOST_LAG, Tolerance, Validation};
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
        let chart = |Plot { name, title, unit, value }| {
            let line = |label: String, colour, stroke, run: &Measurements| {
                let point = |sample: &Sample| Some((sample.at.as_secs_f64(), value(sample)?));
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
        let charts = OF_VALIDATION.into_iter().map(chart).enumerate();
        charts.filter(|(rank, chart)| *rank < 2 || chart.says_something()).map(|(_, chart)| chart).collect()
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
        match figure.tolerance.filter(|_| self.agreement() != Agreement::Unknown) {
            Some(_) if figure.misses() => "MISS",
            Some(_) => "ok",
            None => "",
        }
    }

    pub(crate) fn write(&self, folder: &OutputFolder) -> Result<Findings> {
        let Measurements { model, strategy, .. } = &self.simulated[0];
        let title = format!("{}: real {} against the {model} model, {strategy}", self.workload.name, self.server);
        let rows = self.simulated.iter().map(|run| Row::of(self.workload, run)).collect();
        let mut findings = Findings {
            verdict: vec![self.verdict()],
            tables: vec![self.table()],
            charts: self.charts(),
            ..Findings::about(title, Vec::new(), rows)
        };
        let note = "a mass expiry depends on the machine's speed, so its timings are judged only with --costs: \
                    see `ttlsim calibrate`";
        findings.notes.extend(self.lacks_costs().then(|| note.to_owned()));
        findings.write_with(folder, |staging| {
            findings.stage_series(staging, findings.rows.iter().zip(self.simulated))?;
            staging.write("real.csv", |out| self.write_real(out))?;
            staging.write("validation.csv", |out| self.write_errors(out))
        })?;
        Ok(findings)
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
