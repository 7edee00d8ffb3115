//! Giving the strategy its turns and its news, and charging it for both.

use super::state::State;
use crate::expiry::{Context, Outcome, Strategy, StrategyKind, Turn};
use crate::model::Cost;
use crate::random::Stream;
use crate::units::Nanos;

/// How much each cycle's stale share moves the server's estimate.
const ESTIMATE_WEIGHT: f64 = 0.05;

pub(super) struct Turns {
    pub kind: StrategyKind,
    strategy: Box<dyn Strategy>,
    /// False after `DEBUG SET-ACTIVE-EXPIRE 0`.
    pub enabled: bool,
    pub wants_before_sleep: bool,
    /// When the strategy wants the loop awake.
    pub wake: Nanos,
    /// When an oracle next acts, outside the loop.
    pub oracle_due: Nanos,
    pace: Stream,
}

impl Turns {
    pub(super) fn new(kind: &StrategyKind, seed: u64) -> Self {
        let pace = Stream::new(seed, &["primary", "pace"]);
        Self {
            kind: kind.clone(),
            strategy: kind.make(),
            enabled: true,
            wants_before_sleep: false,
            wake: Nanos::NEVER,
            oracle_due: Nanos::NEVER,
            pace,
        }
    }

    pub(super) fn strategy(&self) -> &dyn Strategy {
        &*self.strategy
    }

    /// A fresh strategy, told of every deadline that there is.
    pub(super) fn restart(&mut self, state: &mut State) {
        self.strategy = self.kind.make();
        if let Some(journal) = &mut state.keyspace.journal {
            journal.clear();
            for (target, _, deadline) in state.keyspace.deadlines() {
                self.strategy.deadline_changed(state.keyspace.key(target), None, Some(deadline));
            }
        }
        self.ask_wishes(state);
    }

    pub(super) fn give(&mut self, turn: Turn, state: &mut State) {
        if state.paused || !self.enabled || self.kind.is_oracle {
            return;
        }
        let start = state.clock.now;
        let pace = self.pace.u32();
        state.clock.set_pace(1.0 + state.clock.costs.spread * (f64::from(pace) / f64::from(1u32 << 31) - 1.0));
        let outcome = self.strategy.take_turn(turn, &mut Context(state));
        state.clock.set_pace(1.0);
        let took = state.clock.now - start;
        if outcome != Outcome::Skipped || took > Nanos::ZERO {
            state.record_if_due();
            let sampled = state.recorder.count_cycle(turn, outcome, took);
            let share = sampled.expired as f64 / sampled.keys.max(1) as f64;
            let estimate = ESTIMATE_WEIGHT * share + (1.0 - ESTIMATE_WEIGHT) * state.stale_estimate;
            // Left to decay it would turn subnormal, and each idle tick would take far longer to simulate.
            state.stale_estimate = if estimate < 1e-12 { 0.0 } else { estimate };
            self.tell_changes(state);
        }
        self.ask_wishes(state);
    }

    /// Lets an oracle act at each instant up to `now` that it asked for, as if the server had stopped for it.
    #[cold]
    pub(super) fn run_oracle(&mut self, state: &mut State) {
        let now = state.clock.now;
        state.clock.set_pace(0.0);
        while self.oracle_due <= now {
            state.clock.now = self.oracle_due;
            self.strategy.take_turn(Turn::BeforeSleep, &mut Context(state));
            self.tell_changes(state);
            self.ask_wishes(state);
        }
        state.clock.set_pace(1.0);
        state.clock.now = now;
    }

    /// Passes on what a command changed, and charges the command for the index's upkeep.
    pub(super) fn after_command(&mut self, state: &mut State) {
        let changes = self.tell_changes(state);
        if let Some(index) = state.index.filter(|_| changes > 0) {
            let start = state.clock.now;
            state.clock.charge(Cost::IndexStep, changes * index.steps_per_change);
            state.recorder.tally.index_time += state.clock.now - start;
            self.ask_wishes(state);
            // A key that was stored already stale goes now, not in the past.
            self.oracle_due = self.oracle_due.max(start);
        }
    }

    /// Returns how many keys were filed and unfiled.
    fn tell_changes(&mut self, state: &mut State) -> u64 {
        let changes = state.keyspace.journal.iter_mut().flat_map(|journal| journal.drain(..));
        let told = changes.map(|change| {
            self.strategy.deadline_changed(change.key, change.old, change.new);
            u64::from(change.old.is_some()) + u64::from(change.new.is_some())
        });
        told.sum()
    }

    pub(super) fn ask_wishes(&mut self, state: &mut State) {
        self.wants_before_sleep = self.strategy.wants_before_sleep(&Context(state));
        let wake = self.strategy.next_wake().map_or(Nanos::NEVER, |wake| wake.min(Nanos::NEVER));
        if self.kind.is_oracle {
            self.oracle_due = wake;
        } else {
            self.wake = if state.paused || !self.enabled { Nanos::NEVER } else { wake };
        }
    }
}
