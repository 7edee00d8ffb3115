//! The one path of a request: any pause, eviction, the command, and the upkeep of the strategy's index.

use std::collections::VecDeque;

use super::Server;
use super::store::{Room, Served, Store};
use crate::keyspace::Target;
use crate::model::Cost;
use crate::request::{Catalog, Op, Request};
use crate::units::Nanos;
use crate::workload::PauseMode;

/// So that cron still runs on a server that has fallen behind.
const MOST_PER_TURN: usize = 1024;
/// A run ends as overloaded once this many requests wait for a pause to end.
const MOST_HELD: usize = 20_000_000;
/// Requests ahead whose keys are already on their way from memory.
const PREFETCH_AHEAD: usize = 16;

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
        let mut targets = std::mem::take(&mut self.targets);
        let mut rest = batch;
        while !rest.is_empty() && !self.overloaded {
            targets.clear();
            targets.extend(rest.iter().map(|request| self.store.keyspace.target(request.key())));
            rest = &rest[self.serve_batch(rest, &targets)..];
        }
        self.targets = targets;
    }

    /// Returns how many it served. It stops early on overload, and when a failover has changed where keys hash to.
    #[inline(never)]
    fn serve_batch(&mut self, batch: &[Request], targets: &[Target]) -> usize {
        let prefetch = |store: &Store, target: &Target| store.keyspace.database(target.db).prefetch(target.position);
        targets.iter().take(PREFETCH_AHEAD).for_each(|target| prefetch(&self.store, target));
        for (index, (request, &target)) in batch.iter().zip(targets).enumerate() {
            if let Some(ahead) = targets.get(index + PREFETCH_AHEAD) {
                prefetch(&self.store, ahead);
            }
            if request.at > self.ready_until || self.unanswered.len() >= MOST_PER_TURN {
                let eventful = self.turn_until(request.at);
                if eventful && (self.overloaded || self.store.keyspace.target(request.key()) != target) {
                    return index;
                }
            }
            if self.pause.is_none() {
                self.serve(request, target, Origin::Client);
            } else {
                self.serve_or_hold(request, Origin::Client);
                if self.overloaded {
                    return index + 1;
                }
            }
        }
        batch.len()
    }

    #[inline(always)]
    fn serve(&mut self, request: &Request, target: Target, origin: Origin) {
        let room = self.begin_command();
        let served = self.store.change().execute(request, target, room);
        self.end_command();
        if served == Served::FillWaits {
            self.serve_or_hold(&Request { op: Op::Set, ..*request }, Origin::Fill);
        }
        if origin == Origin::Client {
            self.unanswered.push(request.at);
        }
    }

    #[inline(never)]
    fn serve_or_hold(&mut self, request: &Request, origin: Origin) {
        let only_reads = request.starts_with_a_read();
        let Some(pause) = self.pause.as_mut().filter(|pause| pause.mode == PauseMode::All || !only_reads) else {
            return self.serve(request, self.store.keyspace.target(request.key()), origin);
        };
        pause.held.push_back((*request, origin));
        if request.at.saturating_sub(pause.held[0].0.at) > super::LONGEST_WAIT || pause.held.len() > MOST_HELD {
            self.give_up();
        }
    }

    /// Charges a command, and evicts for it.
    #[inline(always)]
    pub(super) fn begin_command(&mut self) -> Room {
        self.store.clock().step(Cost::Command);
        if self.evictor.is_some() || self.store.index.is_some() { self.make_room() } else { Room::Available }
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
