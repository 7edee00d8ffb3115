//! One simulated server: its event loop, cron, commands, replica and eviction.
//!
//! It is fed batches and never pulls. Where a batch ends changes nothing.

mod agenda;
mod defragmenting;
mod event_loop;
mod eviction;
mod finishing;
mod loading;
mod recorder;
mod serving;
mod session;
mod store;
mod strategy_host;
mod strategy_runner;
#[cfg(test)]
mod whole_server_tests;

pub use session::{KeyEvent, Reply, Session};

use crate::error::Problem;
use crate::expiry::StrategyKind;
use crate::fields::Indexing;
use crate::metrics::Latencies;
use crate::metrics::Role;
use crate::model::{CycleLimits, Settings};
use crate::units::Nanos;
use crate::workload::{ServerSetup, Workload};
use agenda::Agenda;
use eviction::Evictor;
use recorder::RecordedStore;
use serving::{AT_ONCE, Pause};
use store::Store;
use strategy_runner::StrategyRunner;

/// A run ends as overloaded once a request has waited this long.
const LONGEST_WAIT: Nanos = Nanos::from_secs(60);
/// The resolution of the loop's timers. Cron is first due after one.
const MILLISECOND: Nanos = Nanos::from_millis(1);

pub(crate) struct Server {
    store: RecordedStore,
    strategy: StrategyRunner,
    /// Present under `maxmemory`.
    evictor: Option<Box<Evictor>>,
    agenda: Agenda,
    pause: Option<Pause>,
    connections: u64,
    cron_at: Nanos,
    /// The soonest that anything but a request needs the loop.
    timer_at: Nanos,
    /// Requests sent by then belong to the turn under way.
    ready_until: Nanos,
    /// When each request of this turn was sent.
    unanswered: Vec<Nanos>,
    /// For each of the requests being served that opened a turn, when the turn before ended. `NEVER` for the others.
    turn_ends: [Nanos; AT_ONCE],
    latencies: Latencies,
    /// How long the first request of the latest turn had waited.
    behind: Nanos,
    overloaded: bool,
    first_limits: CycleLimits,
    seed: u64,
}

impl Server {
    pub(crate) fn new(workload: &Workload, setup: &ServerSetup, kind: &StrategyKind, seed: u64) -> Self {
        let strategy = kind.make();
        let mut store = Store::new(workload, setup, &*strategy, seed);
        if kind.role == Role::Oracle {
            store.fields.indexing = Indexing::Ideal;
        }
        let rate = store.cron_rate(workload.clients.connections);
        Self {
            first_limits: rate.limits,
            evictor: store.settings.maxmemory.map(|_| Box::new(Evictor::new(seed))),
            store: RecordedStore::new(store, workload),
            strategy: StrategyRunner::new(kind, strategy, rate, seed),
            agenda: Agenda::new(workload),
            pause: None,
            connections: workload.clients.connections,
            cron_at: MILLISECOND,
            timer_at: Nanos::ZERO,
            ready_until: Nanos::ZERO,
            unanswered: Vec::new(),
            turn_ends: [Nanos::NEVER; AT_ONCE],
            latencies: Latencies::new(workload.clients.latency_window, workload.warm_up),
            behind: Nanos::ZERO,
            overloaded: false,
            seed,
        }
    }

    /// CONFIG SET.
    fn configure(&mut self, setting: &str, value: &str) -> Result<(), Problem> {
        if Settings::FIXED_AT_START.contains(&setting) {
            return Err(Problem::new(
                format!("`{setting}` cannot change while a server runs"),
                "set it under [server]",
            ));
        }
        let store = self.current_store();
        store.settings.set(store.model, setting, value)?;
        store.apply_settings();
        self.strategy.turn.rate = self.store.cron_rate(self.connections);
        let evictor = self.evictor.take().unwrap_or_else(|| Box::new(Evictor::new(self.seed)));
        self.evictor = self.store.settings.maxmemory.map(|_| evictor);
        self.reschedule();
        Ok(())
    }

    fn fail_over(&mut self) {
        if self.current_store().promote_replica() {
            self.start_from_keyspace();
        }
    }
}
