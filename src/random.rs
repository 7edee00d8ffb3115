//! Seeded randomness that gives the same values on every platform.

mod alias;
mod exponential;
mod stream;

pub(crate) use alias::WeightedRanges;
pub(crate) use exponential::Exponential;
pub(crate) use stream::{Stream, scaled_below};
