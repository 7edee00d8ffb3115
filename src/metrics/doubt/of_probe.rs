//! What the probe could not see of a live server.

use crate::units::{Db, Nanos};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ProbeDoubt {
    Stopped(Stop, Unlearnt),
    Replica,
    /// SCAN passed over stale keys, and deleted none.
    StaleKeysHidden,
    ThinSample {
        db: Db,
        keys: f64,
    },
    /// The cursors and INFO disagree on the number of keys.
    UnevenTable,
    DatabasesLeftOut(Vec<Db>),
    /// With the error of connecting to it.
    PrimaryUnreachable(String),
}

/// Why a step of the probe could not be finished. It keeps only the code of a server's error, as the rest may name a key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Stop {
    Refused { command: &'static str, code: String },
    Unexpected(&'static str),
    TimedOut(Nanos),
    Lost,
}

/// What a [`Stop`] left unknown.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Unlearnt {
    Everything,
    TheRest,
    SomeKeys,
    StaleKeys,
    SizesOrTtls,
    Databases(Vec<Db>),
    OtherNodes,
}
