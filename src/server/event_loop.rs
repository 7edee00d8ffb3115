//! The event loop. One turn: wait for a request or a timer, run the commands that are ready, run due timers,
//! offer a fast cycle, write the replies.

use super::store::Store;
use super::{LONGEST_WAIT, MILLISECOND, Server};
use crate::expiry::Turn;
use crate::model::Cost;
use crate::units::Nanos;

impl Server {
    /// Follows a change of settings, or the start or end of a pause.
    pub(super) fn reschedule(&mut self) {
        self.strategy.update_schedule(&mut self.store);
        self.schedule();
    }

    /// Once it is, it takes no more requests.
    pub(crate) fn is_overloaded(&self) -> bool {
        self.overloaded
    }

    /// The store, once what falls outside the loop and was due before now has been done: an oracle's work, and samples.
    #[inline]
    pub(super) fn current_store(&mut self) -> &mut Store {
        self.strategy.run_oracle_if_due(&mut self.store);
        self.store.change()
    }

    /// Ends the turn under way, and turns on until one begins at or after `arrival`.
    #[inline]
    pub(super) fn turn_until(&mut self, arrival: Nanos) {
        self.run_timers_until(arrival);
        self.behind = self.ready_until - arrival;
        if self.behind > LONGEST_WAIT {
            self.give_up();
        }
    }

    #[inline(never)]
    pub(super) fn run_timers_until(&mut self, arrival: Nanos) {
        loop {
            self.end_turn();
            let now = self.store.clock.now;
            // The wait for a timer is rounded up to whole milliseconds; clients wake the loop at once.
            let timer =
                now + Nanos(self.cron_at.min(self.strategy.wake).saturating_sub(now).0.next_multiple_of(MILLISECOND.0));
            let wake = if self.is_evicting() { now } else { arrival.min(timer).min(self.agenda.next_at()).max(now) };
            self.sleep_until(wake);
            self.begin_turn(wake);
            if wake >= arrival {
                return;
            }
        }
    }

    /// Sleep is counted piece by piece, so that the warm-up's end and the run's end each get their share.
    fn sleep_until(&mut self, wake: Nanos) {
        while self.store.clock.now < wake {
            let now = self.store.clock.now;
            let until = wake.min(self.store.recorder.due + Nanos(1)).max(now);
            self.store.tally().asleep += until - now;
            self.store.clock().now = until;
            self.current_store();
        }
    }

    #[inline]
    fn begin_turn(&mut self, at: Nanos) {
        self.ready_until = at;
        self.store.clock().now = at;
        self.store.clock().step(Cost::Turn);
    }

    pub(super) fn end_turn(&mut self) {
        let woken_for_strategy = self.strategy.wake <= self.store.clock.now;
        if self.agenda.next_at() <= self.store.clock.now {
            self.run_agenda();
        }
        if self.cron_at <= self.store.clock.now {
            self.cron();
        }
        if self.is_evicting() {
            self.make_room();
        }
        if self.strategy.wants_before_sleep || woken_for_strategy {
            self.strategy.give_turn(Turn::BeforeSleep, &mut self.store);
            // A timer that is still due fires in the next millisecond, so that no strategy can stop the clock.
            if self.strategy.wake <= self.ready_until {
                self.strategy.wake = self.store.clock.now + Nanos(1);
            }
        }
        self.answer();
        self.schedule();
    }

    fn cron(&mut self) {
        self.current_store();
        self.store.look_for_peaks();
        self.strategy.give_turn(Turn::Cron, &mut self.store);
        if self.store.listeners.resident.is_some() {
            self.tend_allocator();
        }
        let (hz, due) = (self.strategy.turn.rate.hz, self.store.recorder.due);
        let store = self.store.change();
        if let Some(replica) = &mut store.listeners.replica {
            replica.tick(store.clock.now.min(due), &store.settings, hz);
        }
        store.keyspace.maintain(&store.settings, hz, &mut store.clock);
        self.cron_at = self.store.clock.now + self.tick();
    }

    /// From the end of one cron to the start of the next.
    pub(super) fn tick(&self) -> Nanos {
        MILLISECOND * (1000 / self.strategy.turn.rate.hz)
    }

    fn is_evicting(&self) -> bool {
        self.evictor.as_ref().is_some_and(|evictor| evictor.unfinished)
    }

    pub(super) fn schedule(&mut self) {
        let soonest = self.cron_at.min(self.agenda.next_at()).min(self.strategy.wake);
        self.timer_at = if self.is_evicting() || self.strategy.wants_before_sleep { Nanos::ZERO } else { soonest };
    }

    #[inline(always)]
    pub(super) fn answer(&mut self) {
        let now = self.store.clock.now;
        self.latencies.record_all(self.unanswered.drain(..).map(|sent| (sent, now)));
    }

    #[cold]
    pub(super) fn give_up(&mut self) {
        self.overloaded = true;
        let end = self.store.recorder.end.min(self.store.clock.now.whole_millis().into());
        self.store.recorder.end_at(end);
    }
}
