//! CSV: some columns of text that say which run a row is from, then columns of figures.

use std::io::{self, Write};

use super::format::spreadsheet_text;
use crate::analysis::Row;
use crate::metrics::{Metric, Sample, Unit, exact};

const RUN_COLUMNS: [&str; 3] = ["model", "strategy", "seed"];

pub(crate) struct Sheet<W: Write> {
    writer: csv::Writer<W>,
    units: Vec<Unit>,
}

impl<W: Write> Sheet<W> {
    /// Writes the header.
    pub(crate) fn new<'a>(
        out: W,
        labels: impl IntoIterator<Item = &'a str>,
        figures: impl IntoIterator<Item = (&'a str, Unit)>,
    ) -> io::Result<Self> {
        let (names, units): (Vec<&str>, _) = figures.into_iter().unzip();
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(labels.into_iter().chain(names).map(|name| spreadsheet_text(name).into_owned()))?;
        Ok(Self { writer, units })
    }

    /// `timeseries.csv`: its rows take the varied values, model, strategy and seed, and then [`Sample::cells`].
    pub(crate) fn timeseries(out: W, varied: &[String]) -> io::Result<Self> {
        Self::new(out, run_columns(varied), Sample::COLUMNS.iter().map(|&(name, unit, _)| (name, unit)))
    }

    pub(crate) fn row(
        &mut self,
        labels: &[impl AsRef<str>],
        figures: impl IntoIterator<Item = Option<f64>>,
    ) -> io::Result<()> {
        self.labels(labels)?;
        Ok(self.writer.write_record(self.units.iter().zip(figures).map(|(&unit, value)| exact(unit, value)))?)
    }

    /// `figures` are from [`formatted_sample`].
    pub(crate) fn formatted_row(&mut self, labels: &[String], figures: &str) -> io::Result<()> {
        self.labels(labels)?;
        Ok(self.writer.write_record(figures.split(','))?)
    }

    fn labels(&mut self, labels: &[impl AsRef<str>]) -> csv::Result<()> {
        labels.iter().try_for_each(|label| self.writer.write_field(spreadsheet_text(label.as_ref()).as_bytes()))
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// A sample's cells of `timeseries.csv`, for a sweep to format in parallel and to join later.
pub(crate) fn formatted_sample(sample: &Sample, row: &Row) -> String {
    let cells = Sample::COLUMNS.iter().zip(checked_cells(sample, row)).map(|(&(_, unit, _), value)| exact(unit, value));
    cells.collect::<Vec<_>>().join(",")
}

pub(super) fn checked_cells(sample: &Sample, row: &Row) -> impl Iterator<Item = Option<f64>> {
    Sample::COLUMNS.iter().zip(sample.cells()).map(|((name, ..), cell)| cell.filter(|_| !row.withholds_series(name)))
}

fn run_columns(varied: &[String]) -> impl Iterator<Item = &str> {
    varied.iter().map(String::as_str).chain(RUN_COLUMNS)
}

fn columns(metrics: &[Metric]) -> impl Iterator<Item = (&str, Unit)> {
    metrics.iter().map(|metric| (metric.name(), metric.unit()))
}

pub(super) fn write_summary(out: impl Write, varied: &[String], rows: &[Row]) -> io::Result<()> {
    let mut sheet = Sheet::new(out, run_columns(varied), columns(Metric::ALL))?;
    for row in rows {
        sheet.row(&row.labels(), Metric::ALL.iter().map(|&metric| row.summary.get(metric)))?;
    }
    sheet.finish()
}

pub(super) fn write_families(out: impl Write, varied: &[String], rows: &[Row]) -> io::Result<()> {
    let mut sheet = Sheet::new(out, run_columns(varied).chain(["family"]), columns(Metric::OF_FAMILY))?;
    for row in rows {
        for family in &row.families {
            let labels = [row.labels(), vec![family.name.clone()]].concat();
            sheet.row(&labels, Metric::OF_FAMILY.iter().map(|&metric| family.figures.get(metric)))?;
        }
    }
    sheet.finish()
}
