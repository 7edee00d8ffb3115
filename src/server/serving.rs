//! The one path of a request: any pause, eviction, the command, and the upkeep of the strategy's index.

mod reads;

use std::collections::VecDeque;
use std::hint::select_unpredictable;

use super::store::{Room, Served};
use super::{LONGEST_WAIT, Server};
use crate::keyspace::{Position, Target};
use crate::model::Cost;
use crate::request::{Catalog, Op, Request};
use crate::units::Nanos;
use crate::workload::PauseMode;

/// So that cron still runs on a server that has fallen behind.
const MOST_PER_TURN: usize = 1024;
/// A run ends as overloaded once this many requests wait for a pause to end.
const MOST_HELD: usize = 20_000_000;
/// Requests whose keys are fetched from memory together. More would not stay in the first-level cache.
pub(super) const AT_ONCE: usize = 32;

/// CLIENT PAUSE.
pub(super) struct Pause {
    pub until: Nanos,
    pub mode: PauseMode,
    pub held: VecDeque<(Request, Origin)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Client,
    /// The write after a miss, which is no request of its own.
    Fill,
}

impl Server {
    pub(crate) fn feed(&mut self, batch: &[Request], catalog: &Catalog) {
        if self.overloaded {
            return;
        }
        self.learn(catalog);
        let mut positions = [Position::default(); AT_ONCE];
        let mut rest = batch;
        while !rest.is_empty() && !self.overloaded {
            let part = &rest[..rest.len().min(AT_ONCE)];
            self.store.keyspace.locate(part, &mut positions);
            rest = &rest[self.serve_batch(part, &positions)..];
        }
    }

    /// Returns how many it served. It stops early on overload, and when a failover has changed where keys hash to.
    fn serve_batch(&mut self, batch: &[Request], positions: &[Position]) -> usize {
        let mut index = 0;
        loop {
            if self.pause.is_none() {
                let room = MOST_PER_TURN.saturating_sub(self.unanswered.len());
                index += self.serve_until_event(&batch[index..batch.len().min(index + room)], &positions[index..]);
            }
            let Some(request) = batch.get(index) else { return index };
            if request.at > self.ready_until || self.unanswered.len() >= MOST_PER_TURN {
                self.turn_until(request.at);
                if self.overloaded || self.store.keyspace.target(request.key()).position != positions[index] {
                    return index;
                }
            }
            self.serve_or_hold(request, Origin::Client);
            index += 1;
            if self.overloaded {
                return index;
            }
        }
    }

    /// Serves requests for as long as the loop has nothing else to do between turns, and says how many.
    ///
    /// On a busy server it is a coin toss whether a request opens a turn, so nothing here branches on that, and
    /// replies are timed afterwards.
    #[inline(never)]
    fn serve_until_event(&mut self, batch: &[Request], positions: &[Position]) -> usize {
        let Some(first) = batch.first() else { return 0 };
        // Until then no sample is due, and no request can have waited too long.
        let calm_until = self.store.recorder.due.min(first.at + LONGEST_WAIT);
        let (mut served, turn) = (0, self.store.clock.costs[Cost::Turn]);
        while served < batch.len() {
            if reads::only_looks(&batch[served]) {
                served += self.serve_reads(batch, positions, served, calm_until.min(self.timer_at));
            }
            let Some(request) = batch.get(served) else { break };
            let (target, now) = (Target { db: request.db, position: positions[served] }, self.store.clock.now);
            let (start, opens_turn) = (now.max(request.at), request.at > self.ready_until);
            if (start >= self.timer_at || start >= calm_until) && opens_turn {
                break;
            }
            self.turn_ends[served] = select_unpredictable(opens_turn, now, Nanos::NEVER);
            self.ready_until = select_unpredictable(opens_turn, start, self.ready_until);
            self.store.tally().asleep += start - now;
            self.store.clock().now = start + select_unpredictable(opens_turn, turn, Nanos::ZERO);
            self.serve(request, target);
            served += 1;
        }
        self.answer_ended_turns(&batch[..served]);
        served
    }

    #[inline(never)]
    fn answer_ended_turns(&mut self, served: &[Request]) {
        let ends = &mut self.turn_ends[..served.len()];
        let last_opener = ends.iter().rposition(|&end| end != Nanos::NEVER);
        if let Some(last) = last_opener {
            let mut next_end = Nanos::NEVER;
            for end in ends[..=last].iter_mut().rev() {
                next_end = select_unpredictable(*end == Nanos::NEVER, next_end, *end);
                *end = next_end;
            }
            self.latencies.record_all(self.unanswered.drain(..).map(|sent| (sent, next_end)));
            self.latencies.record_all(served.iter().zip(&ends[1..=last]).map(|(request, &end)| (request.at, end)));
            self.behind = self.ready_until - served[last].at;
        }
        self.unanswered.extend(served[last_opener.unwrap_or(0)..].iter().map(|request| request.at));
    }

    #[inline(always)]
    fn serve(&mut self, request: &Request, target: Target) {
        let room = self.begin_command();
        let served = self.store.change().execute(request, target, room);
        self.end_command();
        if served == Served::FillWaits {
            self.serve_or_hold(&Request { op: Op::Set, ..*request }, Origin::Fill);
        }
    }

    #[inline(never)]
    fn serve_or_hold(&mut self, request: &Request, origin: Origin) {
        let only_reads = request.starts_with_a_read();
        let Some(pause) = self.pause.as_mut().filter(|pause| pause.mode == PauseMode::All || !only_reads) else {
            self.serve(request, self.store.keyspace.target(request.key()));
            return self.unanswered.extend((origin == Origin::Client).then_some(request.at));
        };
        pause.held.push_back((*request, origin));
        if request.at.saturating_sub(pause.held[0].0.at) > LONGEST_WAIT || pause.held.len() > MOST_HELD {
            self.give_up();
        }
    }

    /// Charges a command, and evicts for it.
    #[inline(always)]
    pub(super) fn begin_command(&mut self) -> Room {
        self.store.clock().step(Cost::Command);
        if self.needs_room() { self.make_room() } else { Room::Available }
    }

    /// Whether [`Self::make_room`] may have anything to do.
    #[inline(always)]
    fn needs_room(&self) -> bool {
        match &self.evictor {
            _ if self.store.index.is_some() => true,
            Some(evictor) => !evictor.has_nothing_to_do(&self.store),
            None => false,
        }
    }

    #[inline(always)]
    pub(super) fn end_command(&mut self) {
        if self.store.index.is_some() {
            self.strategy.update_index(&mut self.store);
            self.schedule();
        }
    }

    #[inline(never)]
    pub(super) fn make_room(&mut self) -> Room {
        self.strategy.run_oracle_if_due(&mut self.store);
        let Some(evictor) = &mut self.evictor else { return Room::Available };
        let was_unfinished = evictor.unfinished;
        let room = evictor.make_room(self.store.change());
        if evictor.unfinished != was_unfinished {
            self.schedule();
        }
        self.end_command();
        self.strategy.run_oracle_if_due(&mut self.store);
        room
    }

    /// A pause that is already on can only be made longer or stricter.
    pub(super) fn pause_clients(&mut self, until: Nanos, mode: PauseMode) {
        let pause = self.pause.get_or_insert(Pause { until, mode, held: VecDeque::new() });
        pause.until = pause.until.max(until);
        pause.mode = pause.mode.max(mode);
        self.agenda.end_pause_at(until);
        self.current_store().paused = true;
        self.reschedule();
    }

    pub(super) fn unpause(&mut self) {
        let held = self.pause.take().map(|pause| pause.held).unwrap_or_default();
        self.current_store().paused = false;
        self.reschedule();
        held.iter().for_each(|(request, origin)| self.serve_or_hold(request, *origin));
    }
}
