//! What a fit had to take for granted. `report/fit/assumptions.rs` has the words.

use crate::observe::Guess;
use crate::units::{Bytes, Nanos};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Assumption {
    // Of an inventory.
    SteadyState,
    NewNames,
    ElementSize,
    StormBroughtForward(Nanos),
    StaleOnlyIsWritten,
    Outlasting,
    // Of INFO.
    NoDistribution,
    OnlyTheCycle,
    MeansSinceStart,
    Daily,
    Implied(Guess),
    Model(&'static str),
    LimitOfKeys { limit: Bytes, others: Bytes },
    DefaultSettings,
    // Of a log.
    OnlyLoggedKeys,
    KeptUp { longest_ttl: Option<Nanos> },
    OneKeyIn(f64),
    NoFlushes,
    WholeLife,
    UnloggedKeys,
}
