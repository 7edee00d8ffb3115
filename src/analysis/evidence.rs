//! What causes are judged by, beside a run's figures. It is stored with a sweep's runs, whose samples are not.

mod leak;
mod setup;
mod trends;

use serde::{Deserialize, Serialize};

pub(crate) use setup::{Deadlines, Evicts, FieldPace, Setup};
pub(crate) use trends::Trends;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Evidence {
    pub(crate) setup: Setup,
    pub(crate) trends: Trends,
}
