//! The event loop. One turn: wait for a request or a timer, run the commands that are ready, run due timers,
//! offer a fast cycle, write the replies.

use super::state::State;
use super::{MILLISECOND, Server};
use crate::expiry::Turn;
use crate::keyspace::Target;
use crate::model::Cost;
use crate::request::{Catalog, Op, Request};
use crate::units::Nanos;

/// So that cron still runs on a server that has fallen behind.
const MOST_PER_TURN: usize = 1024;
/// A run ends as overloaded once a request has waited this long, or this many wait for a pause to end.
const LONGEST_WAIT: Nanos = Nanos::from_secs(60);
const MOST_HELD: usize = 20_000_000;
/// Requests ahead whose keys are already on their way from memory.
const PREFETCH_AHEAD: usize = 16;
const LONG_SLEEP: Nanos = Nanos::from_millis(10);

impl Server {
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
    pub(super) fn turn_eventfully_until(&mut self, arrival: Nanos) {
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
        self.cron_at = self.state.clock.now + self.tick();
    }

    /// From the end of one cron to the start of the next.
    pub(super) fn tick(&self) -> Nanos {
        MILLISECOND * (1000 / self.state.hz)
    }

    fn is_evicting(&self) -> bool {
        self.state.evictor.as_ref().is_some_and(|evictor| evictor.unfinished)
    }

    fn schedule(&mut self) {
        let soonest = self.cron_at.min(self.agenda.next_at()).min(self.turns.wake);
        self.timer_at = if self.is_evicting() { Nanos::ZERO } else { soonest };
    }

    #[inline(always)]
    pub(super) fn answer(&mut self) {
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
}
