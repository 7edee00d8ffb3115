//! Why a run cannot support an answer.

use serde::{Deserialize, Serialize};

use super::Metric;

/// A gap in the input, the run or the model. It rules out an all-clear, and the verdict states it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Doubt {
    /// The family of keys, if it concerns only one.
    pub family: Option<String>,
    /// A clause, such as "the log is shorter than its TTLs".
    pub why: String,
    /// What to bring or to do, such as "record for 10 minutes".
    pub remedy: String,
    /// If it concerns only some figures, which are then left empty, those.
    #[serde(default)]
    pub only_of: Vec<Metric>,
}

impl Doubt {
    pub(crate) fn new(why: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { family: None, why: why.into(), remedy: remedy.into(), only_of: Vec::new() }
    }
}
