//! The EXPIRE family, PERSIST, and the commands that read a deadline.

use super::reply::{Answer, Reply};
use super::{Lookup, Session, UNIX_START_MILLIS};
use crate::keyspace::Entry;
use crate::request::Condition;
use crate::request::command::{Call, TimeUnit, When, expire_condition};
use crate::units::Deadline;

impl Session {
    pub(super) fn expire(&mut self, call: Call) -> Answer {
        let name = &call.args[0];
        let condition = expire_condition(&call.args[2..])?;
        let when = call.time(&call.args[1], TimeUnit::of_name(call.name))?;
        Reply::count(
            self.find(name, Lookup::Use).is_some_and(|entry| self.change_deadline(name, entry, when, condition)),
        )
    }

    pub(super) fn persist(&mut self, call: Call) -> Answer {
        let name = &call.args[0];
        Reply::count(
            self.find(name, Lookup::Use)
                .is_some_and(|entry| self.change_deadline(name, entry, When::NEVER, Condition::Always)),
        )
    }

    /// TTL, PTTL, EXPIRETIME and PEXPIRETIME.
    pub(super) fn ttl(&mut self, call: Call) -> Answer {
        let (name, unit) = (&call.args[0], TimeUnit::of_name(call.name));
        let Some(entry) = self.find(name, Lookup::Peek) else { return Reply::count(-2) };
        let Some(deadline) = self.unix_deadline(name, entry) else { return Reply::count(-1) };
        let millis = (deadline - if unit.is_absolute { 0 } else { self.unix_millis() }).max(0);
        Reply::count(millis.saturating_add(unit.millis / 2) / unit.millis)
    }

    pub(super) fn change_deadline(&mut self, name: &[u8], entry: Entry, when: When, condition: Condition) -> bool {
        // Tested here, since the engine cannot tell two far deadlines apart.
        let changed = condition.allows(self.unix_deadline(name, entry), when.unix_millis)
            && self.server.current_store().set_expiry(entry, when.expiry, Condition::Always);
        if changed {
            self.remember(name, |stored| stored.far_deadline = when.unix_millis);
        }
        changed
    }

    fn unix_deadline(&self, name: &[u8], entry: Entry) -> Option<i64> {
        match entry.deadline? {
            Deadline::LATEST => self.values.get(self.key(name), self.node)?.far_deadline,
            deadline => Some(UNIX_START_MILLIS + deadline.millis()),
        }
    }
}
