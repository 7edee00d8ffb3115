//! What the engine asks of a strategy.

use super::Context;
use crate::units::{Bytes, Deadline, Key, Nanos};

/// A way to remove stale keys. Each run has its own, and a failover starts a fresh one.
pub trait Strategy: Send {
    /// Does some expiry. The engine times the call, and counts it as a cycle unless it was skipped.
    /// No turns are given while clients are paused.
    fn take_turn(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome;

    /// Told once, before anything else, how many times smaller than the server the run is: 1 if it is exact.
    /// A miniature shortens TTLs by that factor and keeps rates, so divide any time that is weighed against a TTL.
    fn set_scale(&mut self, _factor: u64) {}

    /// Whether a command that meets a stale key deletes it. If not, the command sees the expired value.
    fn deletes_on_access(&self) -> bool {
        true
    }

    /// Whether it leaves hash fields with a TTL of their own to the server. The simulated version's own work on them
    /// then follows each [`Turn::Cron`], with a time limit of its own.
    fn leaves_fields_to_server(&self) -> bool {
        true
    }

    /// Whether to be given [`Turn::BeforeSleep`]. Asked again after each turn and each change of a setting.
    fn wants_before_sleep(&self, _server: &Context<'_>) -> bool {
        false
    }

    /// The cost of the strategy's own index, if it keeps one. Only then is it told of deadline changes.
    fn index(&self) -> Option<IndexCost> {
        None
    }

    /// A key gained, changed or lost its deadline, by any cause, the strategy's own removals included.
    fn deadline_changed(&mut self, _key: Key, _old: Option<Deadline>, _new: Option<Deadline>) {}

    /// When the loop should wake, with no client or cron to wake it, to give a [`Turn::BeforeSleep`].
    fn next_wake(&self) -> Option<Nanos> {
        None
    }
}

/// Where in the event loop a turn falls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Turn {
    /// `hz` times a second. Counted as a slow cycle.
    Cron,
    /// After the commands of each turn of the loop, and before their replies. Counted as a fast cycle.
    BeforeSleep,
}

/// How a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It did nothing. A turn that did spend time counts as finished.
    Skipped,
    /// It stopped by itself.
    Finished,
    /// It stopped at its time limit.
    TimedOut,
}

/// What the engine charges for an index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexCost {
    /// Memory for each key that has a deadline.
    pub bytes_per_key: Bytes,
    /// Pointers followed to file or unfile one key, charged to the command that causes it.
    pub steps_per_change: u64,
}

impl IndexCost {
    /// An index with these costs.
    pub const fn new(bytes_per_key: Bytes, steps_per_change: u64) -> Self {
        Self { bytes_per_key, steps_per_change }
    }
}
