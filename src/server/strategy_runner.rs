//! Giving the strategy its turns and its news, and charging it for both.

use super::recorder::RecordedStore;
use super::store::CronRate;
use super::strategy_host::{StrategyHost, TurnState};
use crate::expiry::{Context, FieldCycle, Outcome, Strategy, StrategyKind, Turn};
use crate::fields::Fields;
use crate::metrics::Role;
use crate::model::Cost;
use crate::random::Stream;
use crate::units::Nanos;

pub(super) struct StrategyRunner {
    pub kind: StrategyKind,
    strategy: Box<dyn Strategy>,
    /// For a strategy that leaves hash fields to the server.
    field_cycle: FieldCycle,
    pub turn: TurnState,
    /// False after `DEBUG SET-ACTIVE-EXPIRE 0`.
    pub enabled: bool,
    pub wants_before_sleep: bool,
    /// When the strategy wants the loop awake.
    pub wake: Nanos,
    /// When an oracle next acts, outside the loop.
    oracle_due: Nanos,
    /// When the strategy last did any work.
    last_worked: Nanos,
    pace: Stream,
}

impl StrategyRunner {
    pub(super) fn new(kind: &StrategyKind, strategy: Box<dyn Strategy>, rate: CronRate, seed: u64) -> Self {
        Self {
            kind: kind.clone(),
            strategy,
            field_cycle: FieldCycle::default(),
            turn: TurnState::new(rate, seed),
            enabled: true,
            wants_before_sleep: false,
            wake: Nanos::NEVER,
            oracle_due: Nanos::NEVER,
            last_worked: Nanos::ZERO,
            pace: Stream::new(seed, &["primary", "pace"]),
        }
    }

    /// A fresh strategy, told of every deadline that there is.
    pub(super) fn restart(&mut self, store: &mut RecordedStore) {
        self.strategy = self.kind.make();
        self.strategy.set_scale(store.scale.factor());
        if store.index.is_some() {
            for (target, _, deadline) in store.keyspace.deadlines() {
                self.strategy.deadline_changed(store.keyspace.key(target), None, Some(deadline));
            }
        }
        self.update_schedule(store);
    }

    pub(super) fn give_turn(&mut self, turn: Turn, store: &mut RecordedStore) {
        if store.paused || !self.enabled || self.kind.role == Role::Oracle {
            return;
        }
        let (start, pace) = (store.clock.now, f64::from(self.pace.u32()) / f64::from(1u32 << 31) - 1.0);
        let clock = store.clock();
        clock.set_pace(1.0 + clock.costs.spread * pace);
        self.turn.cold = clock.costs.cold_start(start - self.last_worked);
        let mut outcome = self.take_turn(turn, store);
        if store.fields.get().is_some() && turn == Turn::Cron && self.strategy.leaves_fields_to_server() {
            let of_fields =
                self.field_cycle.run_alone(&mut Context::new(&mut StrategyHost { store, turn: &mut self.turn }));
            outcome = if outcome == Outcome::TimedOut { outcome } else { of_fields };
        }
        store.clock().set_pace(1.0);
        let took = store.clock.now - start;
        if outcome != Outcome::Skipped || took > Nanos::ZERO {
            self.last_worked = store.clock.now;
            store.change().count_cycle(turn, outcome, took, std::mem::take(&mut self.turn.sampled), &self.turn.freed);
            self.tell_changes(store);
        }
        self.update_schedule(store);
    }

    #[inline]
    fn take_turn(&mut self, turn: Turn, store: &mut RecordedStore) -> Outcome {
        self.turn.freed.clear();
        self.strategy.take_turn(turn, &mut Context::new(&mut StrategyHost { store, turn: &mut self.turn }))
    }

    /// Lets an oracle act at each instant up to now that it asked for, as if the server had stopped for it.
    #[inline(always)]
    pub(super) fn run_oracle_if_due(&mut self, store: &mut RecordedStore) {
        if self.oracle_due <= store.clock.now {
            self.run_oracle(store);
        }
    }

    #[cold]
    fn run_oracle(&mut self, store: &mut RecordedStore) {
        let now = store.clock.now;
        store.clock().set_pace(0.0);
        while self.oracle_due <= now {
            store.clock().now = self.oracle_due;
            self.take_turn(Turn::BeforeSleep, store);
            store.change().expire_all_stale_fields();
            self.tell_changes(store);
            self.update_schedule(store);
        }
        store.clock().set_pace(1.0);
        store.clock().now = now;
    }

    /// Passes on what a command changed, and charges the command for the index's upkeep.
    pub(super) fn update_index(&mut self, store: &mut RecordedStore) {
        let changes = self.tell_changes(store);
        if let Some(index) = store.index.filter(|_| changes > 0 || store.fields.get().is_some()) {
            let start = store.clock.now;
            store.clock().charge(Cost::IndexStep, changes * index.steps_per_change);
            let took = store.clock.now - start;
            store.tally().index_time += took;
            self.update_schedule(store);
            // A key that was stored already stale goes now, not in the past.
            if changes > 0 {
                self.oracle_due = self.oracle_due.max(start);
            }
        }
    }

    /// Returns how many keys were filed and unfiled.
    #[inline]
    fn tell_changes(&mut self, store: &mut RecordedStore) -> u64 {
        if store.index.is_none() {
            return 0;
        }
        let told = store.take_index_changes().map(|change| {
            self.strategy.deadline_changed(change.key, change.old, change.new);
            u64::from(change.old.is_some()) + u64::from(change.new.is_some())
        });
        told.sum()
    }

    /// Asks the strategy when it next wants a turn.
    pub(super) fn update_schedule(&mut self, store: &mut RecordedStore) {
        let host = &mut StrategyHost { store, turn: &mut self.turn };
        self.wants_before_sleep = self.strategy.wants_before_sleep(&Context::new(host));
        let wake = self.strategy.next_wake().map_or(Nanos::NEVER, |wake| wake.min(Nanos::NEVER));
        if self.kind.role == Role::Oracle {
            let field = store.fields.get().and_then(Fields::soonest);
            self.oracle_due = field.map_or(wake, |(deadline, _)| deadline.stale_from().min(wake));
        } else {
            self.wake = if store.paused || !self.enabled { Nanos::NEVER } else { wake };
        }
    }
}
