//! Which commands a workload's request stands for.

use super::state::State;
use crate::keyspace::{Cause, Target};
use crate::model::Cost;
use crate::request::{Condition, Expiry, Op, Request};

impl State {
    /// Runs a request whose first command has been charged. Under maxmemory, `has_room` says whether it may store.
    /// Returns true if a miss's write has to wait for a pause to end.
    #[inline(always)]
    pub(super) fn execute(&mut self, request: &Request, target: Target, has_room: bool) -> bool {
        let Request { op, shape, expiry, .. } = *request;
        match op {
            Op::Get if expiry == Expiry::Keep => self.read(target),
            Op::Set if has_room => {
                let old = self.access(target);
                self.set(target, old, shape, expiry);
            }
            _ => return self.execute_other(request, target, has_room),
        }
        false
    }

    fn execute_other(&mut self, request: &Request, target: Target, has_room: bool) -> bool {
        let Request { op, shape, expiry, db, .. } = *request;
        match op {
            Op::Get => _ = self.get(target).map(|entry| self.set_expiry(entry, expiry, Condition::Always)),
            Op::GetOrFill | Op::RenewOrFill => match self.get(target) {
                Some(entry) if op == Op::RenewOrFill => _ = self.set_expiry(entry, expiry, Condition::Always),
                Some(_) => {}
                None if self.paused => return true,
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
            Op::Expire(condition) => _ = self.access(target).map(|entry| self.set_expiry(entry, expiry, condition)),
            Op::Flush => self.flush(db),
            Op::FlushAll => self.keyspace.in_use().to_vec().into_iter().for_each(|db| self.flush(db)),
        }
        false
    }
}
