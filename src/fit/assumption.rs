//! What a fit had to take for granted. `report/fit/assumptions.rs` has the words.

use crate::observe::Guess;
use crate::units::Nanos;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Assumption {
    // Of an inventory.
    SteadyState,
    NewNames,
    ElementSize,
    StormBroughtForward(Nanos),
    StaleOnlyIsWritten,
    Outlasting,
    Habits,
    // Of INFO.
    NoDistribution,
    OnlyTheCycle,
    MeansSinceStart,
    Daily,
    Implied(Guess),
    Model(&'static str),
    DefaultSettings,
    // Of a log.
    OnlyLoggedKeys,
    KeptUp { longest_ttl: Option<Nanos> },
    OneKeyIn(f64),
    NoFlushes,
    WholeLife,
    UnloggedKeys,
}
