//! What a run measures, as plain data, and the one catalogue of names, units and meanings.

mod catalog;
mod histogram;
mod measurements;
mod sample;

pub(crate) use catalog::{Figures, Metric, Unit, Worse};
pub(crate) use histogram::{QuickHistogram, TimeHistogram};
pub use measurements::Measurements;
pub(crate) use measurements::{Books, CycleTimes, FamilyFigures, Mark};
pub(crate) use sample::Sample;
