//! Commands on keys of any type, and on whole databases.

use super::arguments::{after_option, count, has_option, limited, operand};
use super::{REFUSED, Replay, Sent, UNMODELLED, UNSEEN};
use crate::import::snapshot::dumped_value;
use crate::import::trace::shadow::{Content, Element, List};
use crate::model::Value;
use crate::request::command::{TimeUnit, When, Word, expire_condition, flush_mode, integer};
use crate::request::{Condition, Expiry, Op};
use crate::units::{Db, Key};

impl<'a> Replay<'a> {
    pub(super) fn key_command(&mut self) -> Sent<'a> {
        let (call, args) = (self.call, self.call.args);
        match call.name {
            "del" => self.remove_each(args, Op::Delete),
            "unlink" => self.remove_each(args, Op::Unlink),
            "expire" | "pexpire" | "expireat" | "pexpireat" => {
                let condition = expire_condition(&args[2..])?;
                let when = call.time(&args[1], TimeUnit::of_name(call.name))?;
                self.change_deadline(&args[0], Op::Expire(condition), when.expiry)
            }
            "persist" => self.change_deadline(&args[0], Op::Expire(Condition::Always), Expiry::Never),
            "rename" | "renamenx" => self.relocate(&args[1], self.db),
            "move" => self.relocate(&args[0], self.db_named(&args[1])?),
            "copy" => self.relocate(&args[1], operand(&args[2..], "db").map_or(Ok(self.db), |db| self.db_named(db))?),
            "restore" | "restore-asking" => self.restore(),
            "migrate" => {
                let names =
                    if args[2].is_empty() { after_option(&args[5..], "keys").ok_or(REFUSED)? } else { &args[2..3] };
                if has_option(&args[5..], "copy") {
                    Ok(self.look_up_each(names)?)
                } else {
                    self.remove_each(names, Op::Delete)
                }
            }
            "sort" => self.sort(),
            "swapdb" => {
                let (one, other) = (self.logged_db(&args[0])?, self.logged_db(&args[1])?);
                self.server.swapped.extend([(one, self.server.simulated(other)), (other, self.server.simulated(one))]);
                Ok(())
            }
            "flushdb" => self.flush(Op::Flush(flush_mode(&call)?), Some(self.db)),
            "flushall" => self.flush(Op::FlushAll(flush_mode(&call)?), None),
            _ => Err(UNMODELLED),
        }
    }

    fn remove_each(&mut self, names: &[Word], op: Op) -> Sent<'a> {
        names.iter().try_for_each(|name| self.remove(name, op).map(drop))
    }

    /// By `Op::Expire`, or by `Op::Get` for GETEX.
    pub(super) fn change_deadline(&mut self, name: &[u8], op: Op, expiry: Expiry) -> Sent<'a> {
        self.send(name, op, None, expiry)?;
        let Some(old) = self.live(name).map(|held| held.deadline) else {
            if op != Op::Get && expiry != Expiry::Never {
                self.server.early_expires.miss(self.key(name));
            }
            return Ok(());
        };
        let is_allowed = !matches!(op, Op::Expire(condition) if !condition.allows(old, expiry.deadline(self.now, old)));
        let new = self.deadline(expiry, old);
        self.live(name).into_iter().filter(|_| is_allowed).for_each(|held| held.deadline = new);
        Ok(())
    }

    fn logged_db(&self, word: &[u8]) -> Sent<'a, Db> {
        Ok(self.out.db(count(word)? as u64)?)
    }

    fn db_named(&self, word: &[u8]) -> Sent<'a, Db> {
        Ok(self.server.simulated(self.logged_db(word)?))
    }

    /// RENAME, COPY and MOVE give the target the source's value and deadline.
    fn relocate(&mut self, target: &[u8], db: Db) -> Sent<'a> {
        let (source, target_key) = (&self.call.args[0], Key { db, ..self.key(target) });
        let replaces = self.call.name == "rename" || has_option(&self.call.args[2..], "replace");
        if target_key == self.key(source) || !replaces && self.server.holds(target_key, self.now) {
            return self.look_up(source);
        }
        let held = match self.call.name {
            "copy" => self.look_up(source).map(|()| self.live(source).cloned())?,
            _ => self.remove(source, Op::MoveOut)?,
        };
        let Some(held) = held else { return Ok(()) };
        self.db = db;
        let expiry = held.expiry();
        self.store(target, Op::Set, held.content, expiry)?;
        self.repeat_field_deadlines(target)
    }

    fn restore(&mut self) -> Sent<'a> {
        let ([name, ttl, payload], options) = self.call.args.split_first_chunk().ok_or(REFUSED)?;
        let when = match integer(ttl)? {
            0 => When::NEVER,
            _ => self.call.positive_time(ttl, TimeUnit { millis: 1, is_absolute: has_option(options, "absttl") })?,
        };
        if !has_option(options, "replace") && self.live(name).is_some() {
            return Err(REFUSED);
        }
        self.store(name, Op::Set, Content::of_value(dumped_value(payload).ok_or(UNSEEN)?), when.expiry)
    }

    /// With STORE it makes a list, whose size the order does not change.
    fn sort(&mut self) -> Sent<'a> {
        let (source, options) = self.call.args.split_first().ok_or(REFUSED)?;
        self.look_up(source)?;
        let Some(target) = operand(options, "store") else { return Ok(()) };
        let elements: Vec<Element> = match self.live(source).map(|held| &held.content) {
            None => Vec::new(),
            // GET stores other keys' values in place of the elements.
            Some(_) if has_option(options, "get") => return Err(UNSEEN),
            Some(Content::List(list)) => list.elements().collect(),
            Some(Content::Members(members)) => members.iter().map(|(_, name)| Element::new(name)).collect(),
            Some(Content::Sized(value)) => match **value {
                Value::Collection(collection) => List::sized(collection).ok_or(UNSEEN)?.elements().collect(),
                _ => return Err(REFUSED),
            },
            Some(_) => return Err(REFUSED),
        };
        self.store(target, Op::Set, Content::List(Box::new(limited(elements, options)?.collect())), Expiry::Never)
    }

    fn flush(&mut self, op: Op, db: Option<Db>) -> Sent<'a> {
        self.server.shadow.flush(db);
        Ok(self.send(b"", op, None, Expiry::Keep)?)
    }
}
