//! The files of `workloads/scorecard/`: one for each kind of trouble, each small enough to be played exactly.

use crate::error::Result;
use crate::workload::{Override, Workload};

macro_rules! suite {
    ($($name:literal),*) => {
        const SUITE: &[(&str, &str)] =
            &[$(($name, include_str!(concat!("../../workloads/scorecard/", $name, ".toml")))),*];
    };
}

suite!["churn", "short-among-long", "storm", "large-values", "databases", "eviction", "idle", "scanned"];

/// The scorecard's workloads.
pub fn suite() -> Vec<Workload> {
    suite_with(&[]).expect("the suite's files are valid")
}

pub(crate) fn suite_with(changes: &[Override]) -> Result<Vec<Workload>> {
    SUITE.iter().map(|(name, text)| Workload::parse(name, text, changes)).collect()
}
