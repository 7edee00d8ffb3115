//! The EXPIRE family, PERSIST, and the commands that read a deadline.

use super::dispatch::Call;
use super::reply::{Answer, Reply, integer, lowercase};
use super::{Session, UNIX_START_MILLIS};
use crate::keyspace::Entry;
use crate::request::{Condition, Expiry};
use crate::units::{Deadline, Millis};

#[derive(Clone, Copy)]
pub(super) struct TimeUnit {
    millis: i64,
    is_absolute: bool,
}

impl TimeUnit {
    /// Commands and options alike say it in their names: `pexpireat`, `px`, `expiretime`.
    pub(super) fn of_command(name: &str) -> Self {
        Self {
            millis: if name.starts_with('p') { 1 } else { 1000 },
            is_absolute: name.ends_with("at") || name.ends_with("time"),
        }
    }
}

/// A deadline as the engine takes it, and exactly.
#[derive(Clone, Copy)]
pub(super) struct When {
    pub expiry: Expiry,
    pub unix_millis: Option<i64>,
}

impl When {
    pub(super) const NEVER: Self = Self { expiry: Expiry::Never, unix_millis: None };
    pub(super) const KEEP: Self = Self { expiry: Expiry::Keep, unix_millis: None };
}

impl Session {
    pub(super) fn expire(&mut self, call: Call) -> Answer {
        let name = &call.args[0];
        let condition = parse_condition(&call.args[2..])?;
        let when = self.time_of(integer(&call.args[1])?, TimeUnit::of_command(call.name), call.name)?;
        Reply::count(self.find(name, true).is_some_and(|entry| self.change_deadline(name, entry, when, condition)))
    }

    pub(super) fn persist(&mut self, call: Call) -> Answer {
        let name = &call.args[0];
        Reply::count(
            self.find(name, true)
                .is_some_and(|entry| self.change_deadline(name, entry, When::NEVER, Condition::Always)),
        )
    }

    /// TTL, PTTL, EXPIRETIME and PEXPIRETIME.
    pub(super) fn ttl(&mut self, call: Call) -> Answer {
        let (name, unit) = (&call.args[0], TimeUnit::of_command(call.name));
        let Some(entry) = self.find(name, false) else { return Reply::count(-2) };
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
            Deadline::LATEST => self.values.get(self.key(name), self.on_replica)?.far_deadline,
            deadline => Some(UNIX_START_MILLIS + deadline.millis()),
        }
    }

    /// The time of a SET, SETEX or GETEX.
    pub(super) fn positive_time(&self, word: &[u8], unit: TimeUnit, command: &str) -> Result<When, Reply> {
        match integer(word)? {
            ..=0 => Err(self.invalid_time(command)),
            time => self.time_of(time, unit, command),
        }
    }

    fn time_of(&self, time: i64, unit: TimeUnit, command: &str) -> Result<When, Reply> {
        let base = if unit.is_absolute { 0 } else { self.unix_millis() };
        let unix_millis = match time.checked_mul(unit.millis).and_then(|millis| millis.checked_add(base)) {
            Some(millis) => millis,
            None => {
                let (rules, wrapped) = (self.rules(), time.wrapping_mul(unit.millis).wrapping_add(base));
                // The EXPIRE family of 6.2 notices an overflow only by a change of sign.
                let flipped = if time < 0 { wrapped.wrapping_sub(base) > 0 } else { wrapped < 0 };
                if rules.has_7_0_commands || rules.has_6_2_commands && (flipped || !command.contains("expire")) {
                    return Err(self.invalid_time(command));
                }
                wrapped
            }
        };
        let expiry = match u64::try_from(unix_millis.saturating_sub(base)) {
            Ok(ttl) if !unit.is_absolute => Expiry::After(Millis(ttl)),
            _ => Expiry::At(Deadline::from_millis(unix_millis.saturating_sub(UNIX_START_MILLIS))),
        };
        Ok(When { expiry, unix_millis: Some(unix_millis) })
    }

    fn invalid_time(&self, command: &str) -> Reply {
        let command = if self.rules().has_7_0_commands { format!("'{command}' command") } else { command.to_owned() };
        Reply::error(format!("invalid expire time in {command}"))
    }
}

fn parse_condition(words: &[Vec<u8>]) -> Result<Condition, Reply> {
    const FLAGS: [&str; 4] = ["nx", "xx", "gt", "lt"];
    if let Some(word) = words.iter().find(|word| !FLAGS.contains(&lowercase(word).as_str())) {
        return Err(Reply::error(format!("Unsupported option {}", String::from_utf8_lossy(word))));
    }
    match FLAGS.map(|flag| words.iter().any(|word| lowercase(word) == flag)) {
        [false, false, false, false] => Ok(Condition::Always),
        [true, false, false, false] => Ok(Condition::IfNone),
        [true, ..] => Err(Reply::error("NX and XX, GT or LT options at the same time are not compatible")),
        [_, _, true, true] => Err(Reply::error("GT and LT options at the same time are not compatible")),
        [_, _, true, _] => Ok(Condition::IfLater),
        [_, true, _, true] => Ok(Condition::IfSomeAndSooner),
        [_, _, _, true] => Ok(Condition::IfSooner),
        _ => Ok(Condition::IfSome),
    }
}
