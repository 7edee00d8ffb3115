//! What the probe could not see of a live server.

use crate::units::{Db, Nanos};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ProbeDoubt {
    Stopped(Stop, Unlearnt),
    Replica,
    /// With the addresses of the primaries that it watches.
    Sentinel(Vec<String>),
    /// Its INFO does not say what memory it uses.
    NoFigures,
    /// A proxy or another product, which does not show what a SCAN deletes.
    Foreign,
    /// SCAN passed over stale keys, and deleted none.
    StaleKeysHidden,
    ThinSample {
        db: Db,
        keys: f64,
    },
    /// The cursors and INFO disagree on the number of keys.
    UnevenTable,
    DatabasesLeftOut(Vec<Db>),
    /// With the address of one that was tried, if any was.
    PrimariesMissed {
        missed: usize,
        of: usize,
        example: Option<(String, Missed)>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Missed {
    /// With the error of connecting to it.
    Unreachable(String),
    /// What answers there is no primary of this cluster.
    AnotherServer,
}

/// Why a step of the probe could not be finished. It keeps only the code of a server's error, as the rest may name a key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Stop {
    Refused {
        command: &'static str,
        code: String,
    },
    Unexpected(&'static str),
    TimedOut(Nanos),
    Lost,
    /// Its role changed, or another server took its address.
    FailedOver,
}

/// What a [`Stop`] left unknown.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Unlearnt {
    Everything,
    TheRest,
    SomeKeys,
    SizesOrTtls,
    Databases(Vec<Db>),
    OtherNodes,
}
