//! The event loop. One turn: wait for a request or a timer, run the commands that are ready, run due timers,
//! offer a fast cycle, write the replies.

use super::agenda::{Agenda, Pause};
use super::state::State;
use super::turns::Turns;
use crate::expiry::{StrategyKind, Turn};
use crate::keyspace::{Keyspace, Target};
use crate::metrics::{FamilyFigures, Measurements, Metric, QuickHistogram};
use crate::model::{Cost, CycleLimits};
use crate::units::{Db, Nanos};
use crate::workload::{Catalog, KeyCounts, Op, Request, ServerSetup, StoredKey, Workload};

/// So that cron still runs on a server that has fallen behind.
const MOST_PER_TURN: usize = 1024;
/// A run ends as overloaded once a request has waited this long, or this many wait for a pause to end.
const LONGEST_WAIT: Nanos = Nanos::from_secs(60);
const MOST_HELD: usize = 20_000_000;
/// Requests ahead whose keys are already on their way from memory.
const PREFETCH_AHEAD: usize = 16;
const LONG_SLEEP: Nanos = Nanos::from_millis(10);
const MILLISECOND: Nanos = Nanos::from_millis(1);

pub(crate) struct Server {
    pub(super) state: State,
    pub(super) turns: Turns,
    pub(super) agenda: Agenda,
    pub(super) pause: Option<Pause>,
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

    fn for_each_keyspace(&mut self, mut change: impl FnMut(&mut Keyspace)) {
        change(&mut self.state.keyspace);
        if let Some(replica) = &mut self.state.replica {
            change(&mut replica.keyspace);
        }
    }

    pub(super) fn learn(&mut self, catalog: &Catalog) {
        let clock = self.state.clock.clone();
        self.for_each_keyspace(|keyspace| keyspace.learn(catalog, &clock));
    }

    pub(crate) fn reserve(&mut self, expected: &[(Db, KeyCounts)]) {
        let mut by_database = std::collections::BTreeMap::<Db, KeyCounts>::new();
        expected.iter().for_each(|&(db, keys)| *by_database.entry(db).or_default() += keys);
        self.for_each_keyspace(|keyspace| by_database.iter().for_each(|(&db, &keys)| keyspace.reserve(db, keys)));
    }

    /// Stores keys of time zero. [`Self::start`] follows the last batch.
    pub(crate) fn preload(&mut self, batch: &[StoredKey], catalog: &Catalog) {
        self.learn(catalog);
        self.for_each_keyspace(|keyspace| {
            batch
                .iter()
                .map(|stored| keyspace.target(stored.key))
                .for_each(|target| keyspace.database(target.db).prefetch(target.position));
            batch
                .iter()
                .for_each(|stored| keyspace.preload(keyspace.target(stored.key), stored.shape, stored.deadline));
            keyspace.journal.iter_mut().for_each(Vec::clear);
        });
    }

    pub(crate) fn start(&mut self) {
        self.for_each_keyspace(|keyspace| {
            keyspace.in_use().to_vec().into_iter().for_each(|db| keyspace.settle_tables(db))
        });
        self.start_from_keyspace();
    }

    /// Rebuilds all that follows the keys, after a preload or a failover has put them there at once.
    pub(super) fn start_from_keyspace(&mut self) {
        self.state.plan_samples();
        self.state.restart_usage();
        if let Some(evictor) = &mut self.state.evictor {
            evictor.restart(&self.state.keyspace);
        }
        self.turns.restart(&mut self.state);
        self.refresh();
    }

    /// Follows a change of settings, or the start or end of a pause.
    pub(super) fn refresh(&mut self) {
        self.plain = self.pause.is_none() && self.state.evictor.is_none() && self.state.index.is_none();
        self.turns.ask_wishes(&mut self.state);
        self.schedule();
    }

    /// Once it is, it takes no more requests.
    pub(crate) fn is_overloaded(&self) -> bool {
        self.overloaded
    }

    pub(crate) fn feed(&mut self, batch: &[Request], catalog: &Catalog) {
        if self.overloaded {
            return;
        }
        self.learn(catalog);
        let mut targets = std::mem::take(&mut self.targets);
        let mut rest = batch;
        while !rest.is_empty() && !self.overloaded {
            targets.clear();
            targets.extend(rest.iter().map(|request| self.state.keyspace.target(request.key())));
            rest = &rest[self.serve(rest, &targets)..];
        }
        self.targets = targets;
    }

    /// Returns how many it served. It stops early when a failover has changed where keys hash to.
    fn serve(&mut self, batch: &[Request], targets: &[Target]) -> usize {
        let prefetch = |state: &State, target: &Target| state.keyspace.database(target.db).prefetch(target.position);
        targets.iter().take(PREFETCH_AHEAD).for_each(|target| prefetch(&self.state, target));
        for (index, (request, &target)) in batch.iter().zip(targets).enumerate() {
            if let Some(ahead) = targets.get(index + PREFETCH_AHEAD) {
                prefetch(&self.state, ahead);
            }
            if request.at > self.ready_until || self.unanswered.len() >= MOST_PER_TURN {
                let eventful = self.turn_until(request.at);
                if eventful && (self.overloaded || self.state.keyspace.target(request.key()) != target) {
                    return index;
                }
            }
            if self.plain {
                self.state.clock.charge(Cost::Command, 1);
                self.state.record_if_due();
                self.state.execute(request, target, true);
                self.unanswered.push(request.at);
            } else {
                self.serve_with_care(request, target, true);
            }
        }
        batch.len()
    }

    /// `is_own` is false for the write after a miss, which is no request of its own.
    #[inline(never)]
    pub(super) fn serve_with_care(&mut self, request: &Request, target: Target, is_own: bool) {
        if let Some(pause) = self.pause.as_mut().filter(|pause| pause.holds(request)) {
            pause.held.push_back((*request, is_own));
            let waited = request.at.saturating_sub(pause.held[0].0.at);
            if waited > LONGEST_WAIT || pause.held.len() > MOST_HELD {
                self.give_up();
            }
            return;
        }
        let fill_must_wait = self.command(|state, has_room| state.execute(request, target, has_room));
        if fill_must_wait {
            self.serve_with_care(&Request { op: Op::Set, ..*request }, target, false);
        }
        self.unanswered.extend(is_own.then_some(request.at));
    }

    /// Runs one command with all that surrounds it. `run` is told whether maxmemory leaves room to store.
    pub(super) fn command<T>(&mut self, run: impl FnOnce(&mut State, bool) -> T) -> T {
        let has_room = self.begin_command();
        let result = run(&mut self.state, has_room);
        self.end_command();
        result
    }

    pub(super) fn begin_command(&mut self) -> bool {
        self.state.clock.charge(Cost::Command, 1);
        self.evict()
    }

    pub(super) fn end_command(&mut self) {
        self.turns.after_command(&mut self.state);
        self.schedule();
    }

    fn evict(&mut self) -> bool {
        self.catch_up();
        if self.state.evictor.is_none() {
            return true;
        }
        let has_room = self.state.make_room();
        self.turns.after_command(&mut self.state);
        self.catch_up();
        has_room
    }

    /// Does what falls outside the loop and was due before now: an oracle's work, and samples.
    #[inline]
    pub(super) fn catch_up(&mut self) {
        if self.turns.oracle_due <= self.state.clock.now {
            self.turns.run_oracle(&mut self.state);
        }
        self.state.record_if_due();
    }

    /// Ends the turn under way, and turns on until one begins at or after `arrival`. Says whether more than that happened.
    #[inline(always)]
    pub(super) fn turn_until(&mut self, arrival: Nanos) -> bool {
        let now = self.state.clock.now;
        let eventful = now.max(arrival) >= self.timer_at.min(self.state.recorder.due) || self.turns.wants_before_sleep;
        if eventful {
            self.turn_eventfully_until(arrival);
        } else {
            self.answer();
            self.state.recorder.tally.asleep += arrival.saturating_sub(now);
            self.begin_turn(now.max(arrival));
        }
        self.behind = self.ready_until - arrival;
        if self.behind > LONGEST_WAIT {
            self.give_up();
        }
        eventful || self.overloaded
    }

    #[inline(never)]
    fn turn_eventfully_until(&mut self, arrival: Nanos) {
        self.state.just_woke = false;
        loop {
            self.end_turn();
            let now = self.state.clock.now;
            // The wait for a timer is rounded up to whole milliseconds; clients wake the loop at once.
            let timer =
                now + Nanos(self.cron_at.min(self.turns.wake).saturating_sub(now).0.next_multiple_of(MILLISECOND.0));
            let wake = if self.is_evicting() { now } else { arrival.min(timer).min(self.agenda.next_at()).max(now) };
            self.state.just_woke = wake - now >= LONG_SLEEP;
            self.sleep_until(wake);
            self.begin_turn(wake);
            if wake >= arrival {
                return;
            }
        }
    }

    /// Sleep is counted piece by piece, so that the warm-up's end and the run's end each get their share.
    fn sleep_until(&mut self, wake: Nanos) {
        while self.state.clock.now < wake {
            let until = wake.min(self.state.recorder.due + Nanos(1)).max(self.state.clock.now);
            self.state.recorder.tally.asleep += until - self.state.clock.now;
            self.state.clock.now = until;
            self.catch_up();
        }
    }

    #[inline]
    fn begin_turn(&mut self, at: Nanos) {
        self.ready_until = at;
        self.state.clock.now = at;
        self.state.clock.charge(Cost::Turn, 1);
    }

    pub(super) fn end_turn(&mut self) {
        let woken_for_strategy = self.turns.wake <= self.state.clock.now;
        if self.agenda.next_at() <= self.state.clock.now {
            self.run_agenda();
        }
        if self.cron_at <= self.state.clock.now {
            self.cron();
        }
        if self.is_evicting() {
            self.evict();
        }
        if self.turns.wants_before_sleep || woken_for_strategy {
            self.turns.give(Turn::BeforeSleep, &mut self.state);
            // A timer that is still due fires in the next millisecond, so that no strategy can stop the clock.
            if self.turns.wake <= self.ready_until {
                self.turns.wake = self.state.clock.now + Nanos(1);
            }
        }
        self.answer();
        self.schedule();
    }

    fn cron(&mut self) {
        self.catch_up();
        let state = &mut self.state;
        self.turns.give(Turn::Cron, state);
        if let Some(replica) = &mut state.replica {
            replica.tick(state.clock.now.min(state.recorder.due), state.settings.active_rehashing, state.hz);
        }
        state.keyspace.maintain(state.settings.active_rehashing, state.hz, &mut state.clock);
        self.cron_at = state.clock.now + MILLISECOND * (1000 / state.hz);
    }

    fn is_evicting(&self) -> bool {
        self.state.evictor.as_ref().is_some_and(|evictor| evictor.unfinished)
    }

    fn schedule(&mut self) {
        let soonest = self.cron_at.min(self.agenda.next_at()).min(self.turns.wake);
        self.timer_at = if self.is_evicting() { Nanos::ZERO } else { soonest };
    }

    #[inline(always)]
    fn answer(&mut self) {
        let (now, warm_up) = (self.state.clock.now, self.state.recorder.warm_up);
        for &sent in self.unanswered.iter().filter(|&&sent| sent >= warm_up) {
            self.latencies.record(now - sent);
        }
        self.unanswered.clear();
    }

    #[cold]
    fn give_up(&mut self) {
        self.overloaded = true;
        let recorder = &mut self.state.recorder;
        recorder.end_at(recorder.end.min(self.state.clock.now.whole_millis().into()));
    }

    /// Runs on to `end`, unless the workload has a duration of its own, and gives the results.
    pub(crate) fn finish(mut self, end: Nanos, catalog: &Catalog) -> Measurements {
        self.learn(catalog);
        if self.state.recorder.end == Nanos::NEVER {
            self.state.recorder.end_at(end);
        }
        let end = self.state.recorder.end;
        // Still far behind at the last request: it would have reached the limit in a longer run.
        let overloaded = self.overloaded
            || self.behind > (end / 20).clamp(Nanos::from_millis(100), Nanos::from_secs(1))
                && self.state.clock.now > end;
        if !self.overloaded {
            self.turn_eventfully_until(end);
        }
        // Requests that a pause still holds count with their wait so far.
        let held = self.pause.take().into_iter().flat_map(|pause| pause.held);
        self.unanswered.extend(held.filter(|&(_, is_own)| is_own).map(|(request, _)| request.at));
        self.answer();
        self.state.clock.now = self.state.clock.now.max(end + Nanos(1));
        self.catch_up();
        self.label(overloaded, catalog)
    }

    fn label(mut self, overloaded: bool, catalog: &Catalog) -> Measurements {
        let mut results = *self.state.recorder.closed.take().expect("the end has passed");
        assert!(results.books.balance(), "the books do not balance: {:?}", results.books);
        results.model = self.state.model.name.to_owned();
        results.strategy = self.turns.kind.name;
        results.seed = self.seed;
        results.marks = self.agenda.marks;
        results.slow_cycles.limit = self.first_limits.slow_budget;
        results.fast_cycles.limit = self.first_limits.fast_budget;
        results.families.resize_with(catalog.families().len(), FamilyFigures::default);
        results.families.iter_mut().zip(catalog.families()).for_each(|(family, name)| family.name.clone_from(name));
        let (summary, latencies) = (&mut results.summary, self.latencies.finish());
        summary.set_count(Metric::Requests, latencies.len());
        summary.set(Metric::RequestP50, latencies.quantile(0.5).map(Nanos::as_micros_f64));
        summary.set(Metric::RequestP99, latencies.quantile(0.99).map(Nanos::as_micros_f64));
        summary.set(Metric::RequestMax, latencies.max().map(Nanos::as_micros_f64));
        summary.set_flag(Metric::Overloaded, overloaded);
        results
    }
}
