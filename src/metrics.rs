//! What a run measures, as plain data, and the one catalogue of names, units and meanings.

mod bins;
mod catalog;
pub(crate) mod doubt;
mod exact;
mod histogram;
mod human;
mod latency;
mod measurements;
mod sample;
mod scale_limit;
mod unsettled;

pub(crate) use bins::BinnedTimes;
pub(crate) use catalog::{Figures, Metric, Unit, Worse};
pub(crate) use doubt::Doubt;
pub(crate) use exact::exact;
pub(crate) use histogram::TimeHistogram;
pub(crate) use human::human;
pub(crate) use latency::Latencies;
pub use measurements::Measurements;
pub(crate) use measurements::{Books, CycleTimes, FamilyFigures, Mark, Role, SizingObstacle};
pub(crate) use sample::Sample;
pub(crate) use scale_limit::{BurstKind, ScaleLimit};
pub(crate) use unsettled::{TooShort, Unsettled};
