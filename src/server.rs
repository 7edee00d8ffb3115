//! One simulated server: its event loop, cron, commands, replica and eviction.
//!
//! It is fed batches and never pulls. Where a batch ends changes nothing.

mod agenda;
mod background;
mod commands;
mod event_loop;
mod eviction;
mod finishing;
mod freeing;
mod loading;
mod recorder;
mod replica;
mod requests;
mod session;
mod state;
mod summary;
mod turns;
mod usage;

pub use session::{KeyEvent, Reply, Session};

use crate::expiry::StrategyKind;
use crate::keyspace::Target;
use crate::metrics::QuickHistogram;
use crate::model::CycleLimits;
use crate::units::Nanos;
use crate::workload::{ServerSetup, Workload};
use agenda::{Agenda, Pause};
use state::State;
use turns::Turns;

/// The resolution of the loop's timers. Cron is first due after one.
const MILLISECOND: Nanos = Nanos::from_millis(1);

pub(crate) struct Server {
    state: State,
    turns: Turns,
    agenda: Agenda,
    pause: Option<Pause>,
    /// No pause, eviction or index: a request needs no more than its command.
    plain: bool,
    cron_at: Nanos,
    /// The soonest that anything but a request needs the loop.
    timer_at: Nanos,
    /// Requests sent by then belong to the turn under way.
    ready_until: Nanos,
    /// When each request of this turn was sent.
    unanswered: Vec<Nanos>,
    latencies: QuickHistogram,
    /// How long the first request of the latest turn had waited.
    behind: Nanos,
    overloaded: bool,
    targets: Vec<Target>,
    first_limits: CycleLimits,
    seed: u64,
}

impl Server {
    pub(crate) fn new(workload: &Workload, setup: &ServerSetup, strategy: &StrategyKind, seed: u64) -> Self {
        let turns = Turns::new(strategy, seed);
        let state = State::new(workload, setup, turns.strategy(), seed);
        Self {
            first_limits: state.limits,
            state,
            turns,
            agenda: Agenda::new(workload),
            pause: None,
            plain: false,
            cron_at: MILLISECOND,
            timer_at: Nanos::ZERO,
            ready_until: Nanos::ZERO,
            unanswered: Vec::new(),
            latencies: QuickHistogram::default(),
            behind: Nanos::ZERO,
            overloaded: false,
            targets: Vec::new(),
            seed,
        }
    }
}
