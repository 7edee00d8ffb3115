//! Why a run cannot support an answer.

use serde::{Deserialize, Serialize};

/// A gap in the input, the run or the model. It rules out an all-clear, and the verdict states it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Doubt {
    /// The family of keys, if it concerns only one.
    pub family: Option<String>,
    /// A clause, such as "the log is shorter than its TTLs".
    pub why: String,
    /// What to bring or to do, such as "record for 10 minutes".
    pub remedy: String,
}

impl Doubt {
    pub(crate) fn new(why: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { family: None, why: why.into(), remedy: remedy.into() }
    }
}
