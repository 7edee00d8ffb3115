//! What each Redis command in a MONITOR log does to keys and their deadlines.

mod collections;
mod names;

use super::Output;
use super::monitor::Words;
use super::shadow::{Held, Shadow};
use crate::error::Problem;
use crate::import::prefixes::Prefixes;
use crate::model::Value;
use crate::request::{Condition, Expiry, Op, Request, ShapeId};
use crate::units::{Db, Key, KeyId, Millis, Nanos};

/// MONITOR shows a command even if the server then refused its arguments, which changes nothing.
type Sent = Result<Option<()>, Problem>;

const LONGEST_STRING: i64 = 512 << 20;
/// A sparse HyperLogLog with a few members.
const HYPERLOGLOG: u32 = 64;

pub(super) struct Command<'a> {
    pub words: &'a Words,
    pub db: Db,
    pub shadow: &'a mut Shadow,
    pub prefixes: &'a mut Prefixes,
    pub out: &'a mut Output,
}

impl Command<'_> {
    pub(super) fn send(mut self) -> Result<(), Problem> {
        let (words, name) = (self.words, self.words.get(0));
        let sent = match name {
            b"flushdb" => self.plain(0, Op::Flush, Expiry::Keep)?,
            b"flushall" => self.plain(0, Op::FlushAll, Expiry::Keep)?,
            _ if names::is_keyless(name) => {
                self.out.keyless += 1;
                Some(())
            }
            _ if words.len() < 2 => None,
            _ if names::reads_one_key(name) => self.plain(1, Op::Get, Expiry::Keep)?,
            _ if names::reads_all_keys(name) => self.each(1..words.len(), Op::Get)?,
            b"del" | b"unlink" => self.each(1..words.len(), Op::Delete)?,
            b"getdel" | b"delex" | b"delifeq" => self.each(1..2, Op::Delete)?,
            b"getex" => {
                self.with(self.expiry_option(2, Expiry::Keep), |this, expiry| this.plain(1, Op::Get, expiry))?
            }
            b"persist" => self.plain(1, Op::Expire(Condition::Always), Expiry::Never)?,
            b"expire" | b"pexpire" | b"expireat" | b"pexpireat" => self.expire()?,
            b"rename" | b"renamenx" | b"copy" | b"move" => self.relocate()?,
            _ => match self.write_string()? {
                None => self.change_collection()?,
                sent => sent,
            },
        };
        if sent.is_none() {
            self.out.leave_out(name, 1);
        }
        Ok(())
    }

    fn write_string(&mut self) -> Sent {
        let (words, name) = (self.words, self.words.get(0));
        let value = |index| (index < words.len()).then(|| Value::of_string(words.get(index)));
        let positive = |expiry: &Expiry| *expiry != Expiry::After(Millis(0));
        let grown = |this: &mut Self, len: &dyn Fn(i64) -> Option<i64>| {
            let before = match this.live(1).map(|held| held.value) {
                Some(Value::Text(len)) => len.into(),
                _ => 0,
            };
            let len = len(before).filter(|len| (0..=LONGEST_STRING).contains(len))?;
            Some((Op::Update, Value::Text(len.max(before) as u32), Expiry::Never))
        };
        let write = match name {
            b"set" => {
                let conditions = [("nx", Op::SetIfAbsent), ("xx", Op::SetIfPresent), ("ifeq", Op::SetIfPresent)];
                let op = conditions.into_iter().find(|(option, _)| words.find(option, 3).is_some());
                let expiry = self.expiry_option(3, Expiry::Never).filter(positive);
                value(2).zip(expiry).map(|(value, expiry)| (op.map_or(Op::Set, |(_, op)| op), value, expiry))
            }
            b"setex" | b"psetex" => {
                let expiry = self.time(2, name == b"psetex", false).filter(positive);
                value(3).zip(expiry).map(|(value, expiry)| (Op::Set, value, expiry))
            }
            b"setnx" => value(2).map(|value| (Op::SetIfAbsent, value, Expiry::Never)),
            b"getset" => value(2).map(|value| (Op::Set, value, Expiry::Never)),
            b"mset" | b"msetnx" => return self.set_many(1..words.len(), name == b"msetnx", Expiry::Never),
            b"msetex" => {
                let count = words.integer(1).filter(|&count| (1..words.len() as i64 / 2).contains(&count));
                let end = count.map(|count| 2 + 2 * count as usize);
                return self.with(
                    end.and_then(|end| Some((end, self.expiry_option(end, Expiry::Never)?))),
                    |this, (end, expiry)| this.set_many(2..end, words.find("nx", end).is_some(), expiry),
                );
            }
            b"incr" | b"decr" | b"incrby" | b"decrby" => {
                Some((Op::Update, Value::Integer { small: true }, Expiry::Never))
            }
            b"incrbyfloat" => grown(self, &|_| Some(8)),
            b"pfadd" => grown(self, &|_| Some(HYPERLOGLOG.into())),
            b"append" => grown(self, &|before| Some(before + words.get(2).len() as i64)),
            b"setrange" => grown(self, &|_| words.integer(2)?.checked_add(words.get(3).len() as i64)),
            b"setbit" => grown(self, &|_| Some(words.integer(2)? / 8 + 1)),
            b"restore" => {
                let expiry = self.time(2, true, words.find("absttl", 4).is_some());
                let op = if words.find("replace", 4).is_some() { Op::Set } else { Op::SetIfAbsent };
                let expiry = if words.integer(2) == Some(0) { Some(Expiry::Never) } else { expiry };
                value(3).zip(expiry).map(|(value, expiry)| (op, value, expiry))
            }
            _ => None,
        };
        self.with(write, |this, (op, value, expiry)| this.request(this.db, 1, op, Some(value), expiry))
    }

    fn set_many(&mut self, pairs: std::ops::Range<usize>, only_if_all_new: bool, expiry: Expiry) -> Sent {
        if pairs.len() % 2 == 1 {
            return Ok(None);
        }
        let keys = pairs.step_by(2);
        if only_if_all_new && keys.clone().any(|index| self.live(index).is_some()) {
            return self.each(keys, Op::Get);
        }
        for index in keys {
            self.request(self.db, index, Op::Set, Some(Value::of_string(self.words.get(index + 1))), expiry)?;
        }
        Ok(Some(()))
    }

    fn expire(&mut self) -> Sent {
        let name = self.words.get(0);
        let condition = match ["nx", "xx", "gt", "lt"].map(|option| self.words.find(option, 3).is_some()) {
            [true, ..] => Condition::IfNone,
            [_, _, true, _] => Condition::IfLater,
            [_, true, _, true] => Condition::IfSomeAndSooner,
            [_, _, _, true] => Condition::IfSooner,
            [_, true, ..] => Condition::IfSome,
            _ => Condition::Always,
        };
        let expiry = self.time(2, name.starts_with(b"p"), name.ends_with(b"at"));
        self.with(expiry, |this, expiry| this.plain(1, Op::Expire(condition), expiry))
    }

    /// RENAME, COPY and MOVE give the target the source's value and deadline.
    fn relocate(&mut self) -> Sent {
        let (words, name) = (self.words, self.words.get(0));
        let (target, db) = if name == b"move" { (1, Some(2)) } else { (2, words.find("db", 3).map(|at| at + 1)) };
        let db = match db.map(|index| words.integer(index).and_then(|db| u64::try_from(db).ok())) {
            None => self.db,
            Some(None) => return Ok(None),
            Some(Some(db)) => self.out.db(db)?,
        };
        let (now, target_key) = (self.out.pacer.now(), Key { db, id: KeyId::of_name(words.get(target)) });
        let replaces = name == b"rename" || words.find("replace", 3).is_some();
        let is_blocked = !replaces && self.shadow.live(target_key, now).is_some();
        let Some(held) = self.live(1).filter(|_| !is_blocked && target < words.len()) else {
            return self.plain(1, Op::Get, Expiry::Keep);
        };
        let (value, expiry) = (held.value, held.expiry());
        // A copy's members are not followed: it keeps the size that it had.
        let members = if name == b"copy" { None } else { held.members.take() };
        if name != b"copy" {
            self.plain(1, Op::Delete, Expiry::Keep)?;
        }
        self.request(db, target, Op::Set, Some(value), expiry)?;
        self.shadow.live(target_key, now).into_iter().zip([members]).for_each(|(held, members)| held.members = members);
        Ok(Some(()))
    }

    /// EX and its kin, at or after word `from`. `None` if the time is no number.
    fn expiry_option(&self, from: usize, otherwise: Expiry) -> Option<Expiry> {
        let find = |option| self.words.find(option, from);
        for (option, in_millis, absolute) in
            [("ex", false, false), ("px", true, false), ("exat", false, true), ("pxat", true, true)]
        {
            if let Some(index) = find(option) {
                return self.time(index + 1, in_millis, absolute);
            }
        }
        let others = [("keepttl", Expiry::Keep), ("persist", Expiry::Never)];
        Some(others.into_iter().find(|(option, _)| find(option).is_some()).map_or(otherwise, |(_, expiry)| expiry))
    }

    fn time(&self, index: usize, in_millis: bool, absolute: bool) -> Option<Expiry> {
        let millis = self.words.integer(index)?.checked_mul(if in_millis { 1 } else { 1000 })?;
        Some(if absolute {
            Expiry::At(self.out.pacer.deadline(millis))
        } else {
            Expiry::After(Millis(millis.max(0) as u64))
        })
    }

    fn with<T>(&mut self, arguments: Option<T>, send: impl FnOnce(&mut Self, T) -> Sent) -> Sent {
        arguments.map_or(Ok(None), |arguments| send(self, arguments))
    }

    fn live(&mut self, index: usize) -> Option<&mut Held> {
        self.shadow.live(Key { db: self.db, id: KeyId::of_name(self.words.get(index)) }, self.out.pacer.now())
    }

    fn each(&mut self, keys: impl Iterator<Item = usize>, op: Op) -> Sent {
        for index in keys {
            self.plain(index, op, Expiry::Keep)?;
        }
        Ok(Some(()))
    }

    fn plain(&mut self, index: usize, op: Op, expiry: Expiry) -> Sent {
        self.request(self.db, index, op, None, expiry)
    }

    /// One request on the key that word `index` names.
    fn request(&mut self, db: Db, index: usize, op: Op, value: Option<Value>, expiry: Expiry) -> Sent {
        let name = self.words.get(index);
        let shape =
            value.map_or(Ok(ShapeId::default()), |value| self.prefixes.shape(name, name.len() as u32, value))?;
        let at: Nanos = self.out.pacer.now();
        let request = Request { at, id: KeyId::of_name(name), db, op, shape, expiry };
        self.shadow.follow(&request, value);
        self.out.pacer.push(request).map(Some)
    }
}
