//! The options that bring saved INFO.

use std::path::PathBuf;

use clap::Args;

use crate::error::Result;
use crate::import::Observed;
use crate::units::Nanos;

#[derive(Args)]
pub(super) struct InfoOptions {
    /// One server's INFO, once or more: text, JSON or redis_exporter's metrics
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub info: Vec<PathBuf>,
    /// The time between INFOs that lack a Server section, such as 60s
    #[arg(long, value_name = "TIME", requires = "info")]
    info_interval: Option<String>,
}

impl InfoOptions {
    pub(super) fn read(&self) -> Result<Option<Observed>> {
        let interval = self.info_interval.as_deref().map(str::parse::<Nanos>).transpose();
        let interval = interval.map_err(|problem| problem.at("--info-interval"))?;
        (!self.info.is_empty()).then(|| Observed::read(&self.info, interval)).transpose()
    }
}
