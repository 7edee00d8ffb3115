//! Commands on strings: whole values, counters, bitmaps and HyperLogLogs.

use super::arguments::{count, has_option, operand};
use super::{REFUSED, Replay, Sent, UNMODELLED};
use crate::import::trace::shadow::{Content, Held, HyperLogLog, Text};
use crate::request::command::{Guard, TimeUnit, When, Word, WriteOptions, integer, is_option};
use crate::request::{Condition, Expiry, Op};

const LONGEST_STRING: usize = 512 << 20;
/// What INCRBYFLOAT usually leaves, such as `1234.567`.
const FLOAT_LEN: u32 = 8;

impl<'a> Replay<'a> {
    pub(super) fn string_command(&mut self) -> Sent<'a> {
        let (call, args) = (self.call, self.call.args);
        let name = &args[0];
        match call.name {
            "set" => {
                let options = WriteOptions::parse(&call, 2)?;
                self.set(name, &args[1], options.guard, options.when(&call)?.unwrap_or(When::NEVER))
            }
            "setex" | "psetex" => {
                self.set(name, &args[2], Guard::None, call.positive_time(&args[1], TimeUnit::of_name(call.name))?)
            }
            "setnx" => self.set(name, &args[1], Guard::Absent, When::NEVER),
            "getset" => self.text(name).and_then(|_| self.set(name, &args[1], Guard::None, When::NEVER)),
            "mset" => self.set_many(args, Guard::None, When::NEVER),
            "msetnx" => self.set_many(args, Guard::Absent, When::NEVER),
            "msetex" => {
                let pairs = args[1..].get(..count(name)?.saturating_mul(2)).ok_or(REFUSED)?;
                let options = WriteOptions::parse(&call, 1 + pairs.len())?;
                self.set_many(pairs, options.guard, options.when(&call)?.unwrap_or(When::NEVER))
            }
            "getex" => {
                let when = WriteOptions::parse(&call, 1)?.when(&call)?.unwrap_or(When::KEEP);
                self.text(name).and_then(|_| self.change_deadline(name, Op::Get, when.expiry))
            }
            "getdel" => self.text(name).and_then(|_| self.delete_if(name, Guard::None)),
            "delex" => self.delete_if(name, WriteOptions::parse(&call, 1)?.guard),
            "delifeq" => self.delete_if(name, Guard::Equal(&args[1])),
            "incr" => self.increment(name, Some(1)),
            "decr" => self.increment(name, Some(-1)),
            "incrby" => self.increment(name, Some(integer(&args[1])?)),
            "decrby" => self.increment(name, Some(integer(&args[1])?.saturating_neg())),
            "incrbyfloat" => self.increment(name, None),
            "increx" => self.increment_and_expire(name, &args[1..]),
            "append" => self.append(name, &args[1]),
            "setrange" if args[2].is_empty() => self.look_up(name),
            "setrange" => self.reach(name, count(&args[1])?.saturating_add(args[2].len())),
            "setbit" => self.reach(name, count(&args[1])? / 8 + 1),
            "bitfield" => match bitfield_len(&args[1..]).ok_or(REFUSED)? {
                0 => self.look_up(name),
                len => self.reach(name, len),
            },
            "bitop" => self.combine_bits(&args[1], &args[2..]),
            "pfadd" => self.change_counter(name, |counter| args[1..].iter().for_each(|element| counter.add(element))),
            "pfmerge" => {
                let sources = args[1..].iter().map(|source| self.counter(source)).collect::<Sent<Vec<_>>>()?;
                self.look_up_each(&args[1..])?;
                self.change_counter(name, |counter| sources.iter().for_each(|source| counter.merge(source)))
            }
            _ => Err(UNMODELLED),
        }
    }

    /// The string that a key holds, if any.
    fn text(&mut self, name: &[u8]) -> Sent<'a, Option<Text>> {
        match self.live(name).map(|held| &held.content) {
            None => Ok(None),
            Some(Content::Text(text)) => Ok(Some(*text)),
            Some(Content::HyperLogLog(counter)) => Ok(Some(Text::of_len(counter.len()))),
            Some(_) => Err(REFUSED),
        }
    }

    /// A value that the log does not show is taken to pass any test of it.
    fn allows(&mut self, name: &[u8], guard: Guard) -> Sent<'a, bool> {
        Ok(match guard {
            Guard::None | Guard::Absent | Guard::Present => guard.allows(self.live(name).map(|_| 0)),
            _ => match self.text(name)?.map(Text::digest) {
                Some(None) => true,
                digest => guard.allows(digest.flatten()),
            },
        })
    }

    fn set(&mut self, name: &[u8], value: &[u8], guard: Guard, when: When) -> Sent<'a> {
        let content = Content::Text(Text::of_bytes(value));
        // The simulated server tests NX and XX too, since it may have evicted the key.
        let op = match guard {
            Guard::Absent => Op::SetIfAbsent,
            Guard::Present => Op::SetIfPresent,
            _ => Op::Set,
        };
        match (self.allows(name, guard)?, op) {
            (true, _) => self.store(name, op, content, when.expiry),
            (false, Op::Set) => self.look_up(name),
            (false, _) => Ok(self.send(name, op, Some(content.value()), when.expiry)?),
        }
    }

    /// Sets every key, or none if the guard fails for one.
    fn set_many(&mut self, words: &[Word], guard: Guard, when: When) -> Sent<'a> {
        let (pairs @ [_, ..], []) = words.as_chunks() else { return Err(REFUSED) };
        for [name, _] in pairs {
            if !self.allows(name, guard)? {
                return self.look_up(name);
            }
        }
        pairs.iter().try_for_each(|[name, value]| self.set(name, value, Guard::None, when))
    }

    fn delete_if(&mut self, name: &[u8], guard: Guard) -> Sent<'a> {
        if self.allows(name, guard)? { self.remove(name, Op::Delete).map(drop) } else { self.look_up(name) }
    }

    /// Keeps the key's deadline.
    fn change_string(&mut self, name: &[u8], content: Content) -> Sent<'a> {
        let deadline = self.live(name).and_then(|held| held.deadline);
        self.update(name, Held { content, deadline })
    }

    /// By an integer, or else by a fraction.
    fn increment(&mut self, name: &[u8], step: Option<i64>) -> Sent<'a> {
        let text = match (self.text(name)?.unwrap_or(Text::Integer(0)), step) {
            (Text::Integer(number), Some(step)) => Text::Integer(number.checked_add(step).ok_or(REFUSED)?),
            (Text::Bytes { digest: Some(_), .. }, Some(_)) => return Err(REFUSED),
            _ => Text::of_len(FLOAT_LEN),
        };
        self.change_string(name, Content::Text(text))
    }

    /// INCREX. A result out of bounds changes nothing, unless it is told to saturate.
    fn increment_and_expire(&mut self, name: &[u8], options: &[Word]) -> Sent<'a> {
        let number = |option, default| operand(options, option).map_or(Ok(default), |word| integer(word));
        let timed = ["ex", "px", "exat", "pxat"].into_iter().find_map(|unit| Some((unit, operand(options, unit)?)));
        let when = match timed {
            Some((unit, time)) => self.call.positive_time(time, TimeUnit::of_name(unit))?,
            None if has_option(options, "persist") => When::NEVER,
            None => When::KEEP,
        };
        let mut step = None;
        if !has_option(options, "byfloat") {
            let old = if let Some(Text::Integer(old)) = self.text(name)? { old } else { 0 };
            let new = old.saturating_add(number("byint", 1)?);
            let bounded = new.min(number("ubound", i64::MAX)?).max(number("lbound", i64::MIN)?);
            if bounded != new && !has_option(options, "saturate") {
                return self.look_up(name);
            }
            step = Some(bounded.saturating_sub(old));
        }
        self.increment(name, step)?;
        let condition = if has_option(options, "enx") { Condition::IfNone } else { Condition::Always };
        if when == When::KEEP { Ok(()) } else { self.change_deadline(name, Op::Expire(condition), when.expiry) }
    }

    fn append(&mut self, name: &[u8], tail: &[u8]) -> Sent<'a> {
        match self.text(name)? {
            Some(old) => self.reach(name, old.len() as usize + tail.len()),
            None => self.change_string(name, Content::Text(Text::of_bytes(tail))),
        }
    }

    /// A write in place that ends at byte `len`.
    fn reach(&mut self, name: &[u8], len: usize) -> Sent<'a> {
        let len = u32::try_from(len).ok().filter(|_| len <= LONGEST_STRING).ok_or(REFUSED)?;
        let text = self.text(name)?.map_or(Text::of_len(len), |old| old.grown(len));
        self.change_string(name, Content::Text(text))
    }

    /// BITOP's result is as long as its longest source.
    fn combine_bits(&mut self, target: &[u8], sources: &[Word]) -> Sent<'a> {
        let mut len = 0;
        for source in sources {
            len = len.max(self.text(source)?.map_or(0, Text::len));
        }
        self.look_up_each(sources)?;
        match len {
            0 => self.delete_if(target, Guard::None),
            _ => self.store(target, Op::Set, Content::Text(Text::of_len(len)), Expiry::Never),
        }
    }

    fn counter(&mut self, name: &[u8]) -> Sent<'a, HyperLogLog> {
        if let Some(Content::HyperLogLog(counter)) = self.live(name).map(|held| &held.content) {
            return Ok((**counter).clone());
        }
        Ok(HyperLogLog::of_len(self.text(name)?.map_or(0, Text::len)))
    }

    fn change_counter(&mut self, name: &[u8], change: impl FnOnce(&mut HyperLogLog)) -> Sent<'a> {
        let mut counter = self.counter(name)?;
        change(&mut counter);
        self.change_string(name, Content::HyperLogLog(counter.into()))
    }
}

/// The bytes up to the last bit that a BITFIELD writes. Zero if it only reads.
fn bitfield_len(mut words: &[Word]) -> Option<usize> {
    let mut bits = 0;
    while let [verb, rest @ ..] = words {
        let writes = is_option(verb, "set") || is_option(verb, "incrby");
        let operands = if is_option(verb, "overflow") { 1 } else { 2 + usize::from(writes) };
        (_, words) = rest.split_at_checked(operands)?;
        if writes {
            let width = count(rest[0].get(1..)?).ok()?;
            // `#3` is the fourth field of that width.
            let (offset, unit) = rest[1].strip_prefix(b"#").map_or((&rest[1][..], 1), |index| (index, width));
            bits = bits.max(count(offset).ok()?.checked_mul(unit)?.checked_add(width)?);
        }
    }
    Some(bits.div_ceil(8))
}
