//! Expiry strategies.
use crate::error::Result;
use crate::workload::Placed;

/// A named way to make a strategy for each run.
#[derive(Clone)]
pub struct StrategyKind {
    pub(crate) name: String,
    pub(crate) summary: String,
}

impl StrategyKind {
    /// The strategy that a real server runs.
    pub(crate) const REAL: &str = "combined";
    /// Every built-in strategy.
    pub fn all() -> Vec<Self> {
        todo!()
    }
    /// The built-in strategy of this name.
    pub fn named(_name: &str) -> Result<Self> {
        todo!()
    }
    /// The strategies that a workload names, each once; `all` stands for every one.
    pub(crate) fn chosen(_names: &[Placed<String>]) -> Result<Vec<Self>> {
        todo!()
    }
}
