//! The files of an experiment's findings.

use std::io::Write;

use rayon::prelude::*;

use super::{Findings, Staging, html, sheet};
use crate::error::Result;

impl Findings {
    /// Every file but the time series, which is too long to hold here.
    pub(crate) fn stage(&self, staging: &Staging) -> Result<()> {
        staging.write("summary.csv", |out| sheet::write_summary(out, &self.varied, &self.rows))?;
        staging.write("families.csv", |out| sheet::write_families(out, &self.varied, &self.rows))?;
        if let Some((workload, _)) = &self.replay {
            staging.write("workload.toml", |out| out.write_all(workload.as_bytes()))?;
        }
        let images: Vec<String> = self.charts.par_iter().map(|chart| chart.stage(staging)).collect::<Result<_>>()?;
        staging.write("report.html", |out| out.write_all(html::page(self, &images).as_bytes()))
    }
}
