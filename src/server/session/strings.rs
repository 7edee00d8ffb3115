//! SET, SETEX, PSETEX, GET, GETEX and INCR.

use super::hashes::wrong_type;
use super::reply::{Answer, Reply};
use super::values::{Node, Stored};
use super::{Lookup, Session};
use crate::keyspace::Entry;
use crate::model::Value;
use crate::request::command::{Call, Guard, TimeUnit, When, WriteOptions, integer};
use crate::request::{Condition, Expiry, Shape, ShapeId};
use crate::units::FamilyId;

impl Session {
    pub(super) fn set(&mut self, call: Call) -> Answer {
        let (name, value) = (&call.args[0], &call.args[1]);
        let options = WriteOptions::parse(&call, 2)?;
        let when = options.when(&call)?.unwrap_or(When::NEVER);
        let old = self.find(name, Lookup::Use);
        let reads_old = options.returns_old || !matches!(options.guard, Guard::None | Guard::Absent | Guard::Present);
        let old_value = match self.value_of(name, old) {
            Err(_) if !reads_old => Reply::Bulk(Vec::new()),
            value => value?,
        };
        let applies =
            options.guard.allows(if let Reply::Bulk(old) = &old_value { Some(Guard::digest(old)) } else { None });
        if applies {
            self.write(name, old, value, when)?;
        }
        match (options.returns_old, applies) {
            (true, _) => Ok(old_value),
            (false, true) => Reply::ok(),
            (false, false) => Ok(Reply::Nil),
        }
    }

    pub(super) fn setex(&mut self, call: Call) -> Answer {
        let when = call.positive_time(&call.args[1], TimeUnit::of_name(call.name))?;
        let old = self.find(&call.args[0], Lookup::Use);
        self.write(&call.args[0], old, &call.args[2], when)?;
        Reply::ok()
    }

    pub(super) fn get(&mut self, call: Call) -> Answer {
        let entry = self.find(&call.args[0], Lookup::Use);
        self.value_of(&call.args[0], entry)
    }

    pub(super) fn getex(&mut self, call: Call) -> Answer {
        let name = &call.args[0];
        let options = WriteOptions::parse(&call, 1)?;
        if self.rules().getex_checks_time_first {
            options.when(&call)?;
        }
        let Some(entry) = self.find(name, Lookup::Use) else { return Ok(Reply::Nil) };
        let value = self.value_of(name, Some(entry))?;
        if let Some(when) = options.when(&call)? {
            self.change_deadline(name, entry, when, Condition::Always);
        }
        Ok(value)
    }

    pub(super) fn incr(&mut self, call: Call) -> Answer {
        let name = &call.args[0];
        let old = self.find(name, Lookup::Use);
        let count = if let Reply::Bulk(digits) = self.value_of(name, old)? { integer(&digits)? } else { 0 };
        let count = count.checked_add(1).ok_or_else(|| Reply::error("increment or decrement would overflow"))?;
        let value = count.to_string().into_bytes();
        let (shape, target) = (self.shape(name, &value)?, self.target(name));
        self.server.current_store().update(target, old, shape, Expiry::Never);
        self.remember(name, |stored| stored.value = value);
        Ok(Reply::Integer(count))
    }

    fn value_of(&self, name: &[u8], entry: Option<Entry>) -> Answer {
        if entry.is_some() && self.is_hash(name) {
            return Err(wrong_type());
        }
        let stored = entry.and_then(|_| self.values.get(self.key(name), self.node));
        Ok(stored.map_or(Reply::Nil, |stored| Reply::Bulk(stored.value.clone())))
    }

    fn shape(&mut self, name: &[u8], value: &[u8]) -> Result<ShapeId, Reply> {
        let shape = Shape {
            family: FamilyId(0),
            key_size: u32::try_from(name.len()).unwrap_or(u32::MAX),
            value: Value::of_string(value),
        };
        let id = self.catalog.intern(shape).map_err(|problem| Reply::error(problem.what))?;
        self.server.learn(&self.catalog);
        Ok(id)
    }

    fn write(&mut self, name: &[u8], old: Option<Entry>, value: &[u8], when: When) -> Result<(), Reply> {
        let (shape, target) = (self.shape(name, value)?, self.target(name));
        self.server.current_store().set(target, old, shape, when.expiry);
        self.remember(name, |stored| {
            stored.value = value.to_vec();
            stored.far_deadline = when.unix_millis.or(stored.far_deadline);
        });
        Ok(())
    }

    /// Changes what the session keeps of a key, if the engine still has the key.
    pub(super) fn remember(&mut self, name: &[u8], change: impl FnOnce(&mut Stored)) {
        self.follow_log();
        if self.server.store.keyspace.peek(self.target(name)).is_some() {
            let key = self.key(name);
            let mut stored = self
                .values
                .get(key, Node::Primary)
                .cloned()
                .unwrap_or_else(|| Stored { name: name.to_vec(), ..Stored::default() });
            change(&mut stored);
            self.values.set(key, Some(stored), self.now() + self.replication_delay());
        }
    }
}
