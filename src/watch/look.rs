//! One look at a server's keys, judged as `diagnose` judges it.

use crate::diagnosis::{Books, Cause};
use crate::error::Result;
use crate::import::Observed;
use crate::observe::{Observation, Past, Probed, Sources, Stock};
use crate::workload::Workload;

pub(crate) struct Look {
    /// The Unix time at which it ended.
    pub at: f64,
    pub books: Books,
    /// Those that have a label, and the rest together. Empty if no key could be sampled.
    pub prefixes: Vec<(String, Stock)>,
    /// How long stale keys have waited, in seconds.
    pub lag: Option<f64>,
    /// Those that enough looks agree on.
    pub causes: Vec<Cause>,
    pub(super) probed: Probed,
    /// Up to this look, and with it.
    pub(super) past: Past,
}

impl Look {
    /// All that was seen, for a report.
    pub(crate) fn observation(&self) -> Result<Observation> {
        Ok(Observation { past: self.past.clone(), ..observe(self.probed.clone())? })
    }
}

pub(super) fn observe(probed: Probed) -> Result<Observation> {
    let files = Workload::parse("the server", "", &probed.observed.as_ref().map_or(Vec::new(), Observed::overrides))?;
    Observation::merge(Sources { files, set: &[], saved: None, probed: Some(probed) })
}
