//! What had to be assumed, since INFO shows no distribution.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Guess {
    /// How the TTL was found: see `classes.rs`.
    NoRates,
    NoWrites,
    FewExpire,
    Evicted,
    WholeLife,
    MixedTtls,
    OneSize,
    /// The bytes of each of the busiest keys, and of the mean key.
    SizeByGrowth(f64, f64),
    SizeByInput(f64, f64),
}
