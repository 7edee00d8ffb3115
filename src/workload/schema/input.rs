//! `[input]`: a user's own trace or snapshot.

use std::path::PathBuf;

use super::fields::Fields;
use crate::error::Result;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Input {
    pub trace: Option<PathBuf>,
    pub snapshot: Option<PathBuf>,
}

impl Input {
    /// The keys that hold paths, which are relative to the workload file.
    pub(in crate::workload) const PATH_KEYS: [&str; 2] = ["trace", "snapshot"];

    pub(super) fn read(top: &Fields) -> Result<Self> {
        let input = top.section("input", &Self::PATH_KEYS)?;
        Ok(Self {
            trace: input.text("trace")?.map(PathBuf::from),
            snapshot: input.text("snapshot")?.map(PathBuf::from),
        })
    }

    pub(crate) fn is_given(&self) -> bool {
        self.trace.is_some() || self.snapshot.is_some()
    }
}
