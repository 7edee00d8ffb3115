//! Which commands a workload's request stands for.

use super::Store;
use crate::keyspace::{Cause, Target};
use crate::model::Cost;
use crate::request::{Condition, Op, Request};

/// Whether `maxmemory` lets a command store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::server) enum Room {
    Available,
    Full,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::server) enum Served {
    Wholly,
    /// The read missed, and the write that follows has to wait for a pause to end.
    FillWaits,
}

impl Store {
    /// Runs a request whose first command has been charged.
    #[inline(always)]
    pub(in crate::server) fn execute(&mut self, request: &Request, target: Target, room: Room) -> Served {
        match request.op {
            Op::Set if room == Room::Available => {
                let old = self.access(target);
                self.set(target, old, request.shape, request.expiry);
            }
            Op::GetOrFill if room == Room::Available && !self.paused => {
                if self.get(target).is_none() {
                    self.clock.charge(Cost::Command, 1);
                    self.set(target, None, request.shape, request.expiry);
                }
            }
            _ => return self.execute_other(request, target, room),
        }
        Served::Wholly
    }

    #[inline(never)]
    fn execute_other(&mut self, request: &Request, target: Target, room: Room) -> Served {
        let Request { op, shape, expiry, db, .. } = *request;
        let has_room = room == Room::Available;
        match op {
            Op::Get => _ = self.get(target).map(|entry| self.set_expiry(entry, expiry, Condition::Always)),
            Op::GetOrFill | Op::RenewOrFill => match self.get(target) {
                Some(entry) if op == Op::RenewOrFill => _ = self.set_expiry(entry, expiry, Condition::Always),
                Some(_) => {}
                None if self.paused => return Served::FillWaits,
                None => {
                    self.clock.charge(Cost::Command, 1);
                    if has_room { self.set(target, None, shape, expiry) } else { self.refuse_write() }
                }
            },
            Op::Set | Op::SetIfAbsent | Op::SetIfPresent | Op::Update if !has_room => self.refuse_write(),
            Op::Set | Op::SetIfAbsent | Op::SetIfPresent => {
                let old = self.access(target);
                if op != if old.is_some() { Op::SetIfAbsent } else { Op::SetIfPresent } {
                    self.set(target, old, shape, expiry);
                }
            }
            Op::Update => {
                let old = self.access(target);
                self.update(target, old, shape, expiry);
            }
            Op::Delete => _ = self.delete(target, Cause::Deleted),
            Op::Unlink => _ = self.delete(target, Cause::Unlinked),
            Op::MoveOut => self.move_out(target),
            Op::Expire(condition) => _ = self.access(target).map(|entry| self.set_expiry(entry, expiry, condition)),
            Op::Field(_) => self.execute_on_field(request, target, room),
            Op::Flush(mode) => self.flush(db, mode),
            Op::FlushAll(mode) => self.keyspace.in_use().to_vec().into_iter().for_each(|db| self.flush(db, mode)),
        }
        Served::Wholly
    }

    pub(in crate::server) fn refuse_write(&mut self) {
        self.tally.writes_refused += 1;
        self.tally.writes_refused_while_stale += u64::from(self.holds_stale_key());
    }
}
