//! Expiry strategies: one trait, one file for each strategy, one registry.
//!
//! A strategy cannot score itself. It is told of deadline changes, is given turns by the event loop, and acts through
//! a [`Context`]; the engine charges the time and the index memory, and keeps the books.
//! `examples/scan_proposal.rs` defines one outside the crate.

mod context;
mod cycle;
mod deadlines;
mod field_cycle;
mod registry;
mod strategy;

pub use context::{Context, ExpiresTable, Sampled, Step};
pub(crate) use context::{FieldHost, Host};
pub(crate) use field_cycle::FieldCycle;
pub use registry::StrategyKind;
pub use strategy::{IndexCost, Outcome, Strategy, Turn};

pub use crate::model::{CycleLimits, CycleRules, Repeat};
