//! SET, SETEX, PSETEX, GET, GETEX and INCR.

use super::Session;
use super::deadlines::{TimeUnit, When};
use super::dispatch::Call;
use super::reply::{Answer, Reply, integer, lowercase};
use super::values::Stored;
use crate::keyspace::Entry;
use crate::model::Value;
use crate::request::{Condition, Expiry, Shape, ShapeId};
use crate::units::FamilyId;

type Time<'a> = (TimeUnit, &'a [u8]);

/// The options that SET and GETEX share.
#[derive(Default)]
struct Options<'a> {
    /// The option that says what becomes of the deadline, with its time if it takes one.
    expiry: Option<(String, Option<Time<'a>>)>,
    /// XX is true and NX is false.
    only_if_present: Option<bool>,
    returns_old: bool,
}

impl Session {
    pub(super) fn set(&mut self, call: Call) -> Answer {
        let (name, value) = (&call.args[0], &call.args[1]);
        let options = self.parse_options(&call.args[2..], true)?;
        let when = self.when(&options, call.name)?.unwrap_or(When::NEVER);
        let old = self.find(name, true);
        let old_value = self.value_of(name, old);
        let applies = options.only_if_present.is_none_or(|present| present == old.is_some());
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
        let when = self.positive_time(&call.args[1], TimeUnit::of_command(call.name), call.name)?;
        let old = self.find(&call.args[0], true);
        self.write(&call.args[0], old, &call.args[2], when)?;
        Reply::ok()
    }

    pub(super) fn get(&mut self, call: Call) -> Answer {
        let entry = self.find(&call.args[0], true);
        Ok(self.value_of(&call.args[0], entry))
    }

    pub(super) fn getex(&mut self, call: Call) -> Answer {
        let name = &call.args[0];
        let options = self.parse_options(&call.args[1..], false)?;
        if self.rules().getex_checks_time_first {
            self.when(&options, call.name)?;
        }
        let Some(entry) = self.find(name, true) else { return Ok(Reply::Nil) };
        let value = self.value_of(name, Some(entry));
        if let Some(when) = self.when(&options, call.name)? {
            self.change_deadline(name, entry, when, Condition::Always);
        }
        Ok(value)
    }

    pub(super) fn incr(&mut self, call: Call) -> Answer {
        let name = &call.args[0];
        let old = self.find(name, true);
        let count = if let Reply::Bulk(digits) = self.value_of(name, old) { integer(&digits)? } else { 0 };
        let count = count.checked_add(1).ok_or_else(|| Reply::error("increment or decrement would overflow"))?;
        let value = count.to_string().into_bytes();
        let (shape, target) = (self.shape(name, &value)?, self.target(name));
        self.server.current_store().update(target, old, shape, Expiry::Never);
        self.remember(name, |stored| stored.value = value);
        Ok(Reply::Integer(count))
    }

    fn parse_options<'a>(&self, words: &'a [Vec<u8>], is_set: bool) -> Result<Options<'a>, Reply> {
        let (rules, mut options, mut words) = (self.rules(), Options::default(), words.iter());
        while let Some(word) = words.next().map(|word| lowercase(word)) {
            let fits_expiry = options.expiry.as_ref().is_none_or(|(earlier, _)| *earlier == word);
            match (word.as_str(), is_set, rules.has_6_2_commands) {
                ("nx" | "xx", true, _) if options.only_if_present != Some(word == "nx") => {
                    options.only_if_present = Some(word == "xx")
                }
                ("get", true, true) => options.returns_old = true,
                ("keepttl", true, true) | ("persist", false, _) if fits_expiry => options.expiry = Some((word, None)),
                ("ex" | "px", ..) | ("exat" | "pxat", _, true) if fits_expiry => {
                    let time = (TimeUnit::of_command(&word), &words.next().ok_or_else(Reply::syntax_error)?[..]);
                    options.expiry = Some((word, Some(time)));
                }
                _ => return Err(Reply::syntax_error()),
            }
        }
        if options.returns_old && options.only_if_present == Some(false) && !rules.has_7_0_commands {
            return Err(Reply::syntax_error());
        }
        Ok(options)
    }

    fn when(&self, options: &Options, command: &str) -> Result<Option<When>, Reply> {
        let when = |(option, time): &(String, _)| match *time {
            Some((unit, time)) => self.positive_time(time, unit, command),
            None if option == "persist" => Ok(When::NEVER),
            None => Ok(When::KEEP),
        };
        options.expiry.as_ref().map(when).transpose()
    }

    fn value_of(&self, name: &[u8], entry: Option<Entry>) -> Reply {
        let stored = entry.and_then(|_| self.values.get(self.key(name), self.on_replica));
        stored.map_or(Reply::Nil, |stored| Reply::Bulk(stored.value.clone()))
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
                .get(key, false)
                .cloned()
                .unwrap_or_else(|| Stored { name: name.to_vec(), ..Stored::default() });
            change(&mut stored);
            self.values.set(key, Some(stored), self.now() + self.replication_delay());
        }
    }
}
