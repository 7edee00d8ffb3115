//! The files of an experiment's findings.

use std::io::Write;

use rayon::prelude::*;

use super::sheet::checked_cells;
use super::{Findings, OutputFolder, Sheet, Staging, html, sheet};
use crate::analysis::Row;
use crate::error::Result;
use crate::metrics::Measurements;

impl Findings {
    /// Replaces the folder's earlier results, whole or not at all.
    pub(crate) fn write(&self, folder: &OutputFolder) -> Result<()> {
        self.write_with(folder, |_| Ok(()))
    }

    /// The same, with the files that `more` stages.
    pub(super) fn write_with(&self, folder: &OutputFolder, more: impl FnOnce(&Staging) -> Result<()>) -> Result<()> {
        let staging = folder.stage()?;
        more(&staging)?;
        self.stage(&staging)?;
        staging.commit()
    }

    /// The whole of `timeseries.csv`, for runs that are held in memory.
    pub(super) fn stage_series<'a>(
        &self,
        staging: &Staging,
        runs: impl Iterator<Item = (&'a Row, &'a Measurements)>,
    ) -> Result<()> {
        staging.write("timeseries.csv", |out| {
            let mut sheet = Sheet::timeseries(out, &self.varied)?;
            for (row, run) in runs {
                let labels = row.labels();
                run.samples.iter().try_for_each(|sample| sheet.row(&labels, checked_cells(sample, row)))?;
            }
            sheet.finish()
        })
    }

    /// Every file but the time series, which is too long to hold here.
    pub(super) fn stage(&self, staging: &Staging) -> Result<()> {
        staging.write("summary.csv", |out| sheet::write_summary(out, &self.varied, &self.rows))?;
        staging.write("families.csv", |out| sheet::write_families(out, &self.varied, &self.rows))?;
        if let Some((workload, _)) = &self.replay {
            staging.write("workload.toml", |out| out.write_all(workload.as_bytes()))?;
        }
        let images: Vec<String> = self.charts.par_iter().map(|chart| chart.stage(staging)).collect::<Result<_>>()?;
        staging.write("report.html", |out| out.write_all(html::page(self, &images).as_bytes()))
    }
}
