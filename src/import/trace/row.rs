//! One row of a CSV trace, and the request that its operation stands for.

use super::omissions::{Distortion, Omission};
use super::output::Output;
use crate::error::Problem;
use crate::import::prefixes::{Prefixes, quoted_cell};
use crate::model::{Release, Value};
use crate::request::command::{Command, Effect, Subject};
use crate::request::{Condition, Expiry, FlushMode, Op, Request, ShapeId};
use crate::units::{Db, KeyId, Nanos};

const MOST_REPEATS: u64 = 1_000_000;
/// The server's own limit on a string.
const LONGEST_STRING: u64 = 512 << 20;

/// Whose commands the operations are. In memcached, INCR and APPEND never create a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Redis,
    Memcached,
}

pub(super) struct Row<'a> {
    pub key: &'a [u8],
    pub op: &'a [u8],
    pub db: Db,
    pub key_size: u64,
    pub size: u64,
    pub ttl: Expiry,
    pub repeats: u64,
}

impl Row<'_> {
    #[inline(never)]
    pub(super) fn send(&self, dialect: Dialect, prefixes: &mut Prefixes, out: &mut Output) -> Result<(), Problem> {
        if self.size.max(self.key_size) > LONGEST_STRING || self.repeats > MOST_REPEATS {
            let what = format!("a size is over the limit of 512 MiB, or op_count over that of {MOST_REPEATS}");
            return Err(Problem::new(what, "check the row"));
        }
        let ttl = self.ttl;
        let meaning = meaning(self.op, ttl, dialect).or_else(|| meaning_in_any_case(self.op, ttl, dialect));
        let Some((op, expiry)) = meaning else { return self.leave_out(out) };
        let shape = match op {
            Op::Set | Op::SetIfAbsent | Op::SetIfPresent | Op::Update => {
                prefixes.shape(self.key, self.key_size as u32, Value::Text(self.size as u32))?
            }
            _ => match prefixes.no_value {
                Some(value) => prefixes.shape(self.key, self.key_size as u32, value)?,
                None => ShapeId::default(),
            },
        };
        let request = Request { at: Nanos::ZERO, id: KeyId::of_name(self.key), db: self.db, op, shape, expiry };
        (0..self.repeats).try_for_each(|_| out.pacer.push(request))
    }

    /// A row has no arguments, so it cannot say what a write to a collection does.
    #[cold]
    fn leave_out(&self, out: &mut Output) -> Result<(), Problem> {
        let is_word = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_alphanumeric);
        if !self.op.split(|byte| b"._- ".contains(byte)).all(is_word) {
            let what = format!("op: `{}` is not a command's name", quoted_cell(self.op));
            return Err(Problem::new(what, "write one such as get, set or del"));
        }
        let omission = match Command::named(self.op, Release::Any).map(|command| command.subject) {
            Some(Subject::Server) => {
                out.omissions.keyless += self.repeats;
                return Ok(());
            }
            Some(Subject::Keyspace) => Omission::WalksKeys,
            Some(_) => Omission::Distorts(Distortion::UnseenValues),
            None => {
                let name = quoted_cell(self.op);
                out.omissions.add(Omission::Distorts(Distortion::UnknownCommand), name.as_bytes(), self.repeats);
                return Ok(());
            }
        };
        out.omissions.add(omission, self.op, self.repeats);
        Ok(())
    }
}

#[inline(always)]
fn meaning(op: &[u8], ttl: Expiry, dialect: Dialect) -> Option<(Op, Expiry)> {
    let renewal = if ttl == Expiry::Never { Expiry::Keep } else { ttl };
    Some(match op {
        b"get" | b"gets" | b"get_lease" | b"read" | b"exists" | b"ttl" => (Op::Get, Expiry::Keep),
        b"set" | b"set_lease" | b"setex" | b"psetex" | b"getset" | b"mset" | b"write" | b"put" => (Op::Set, ttl),
        b"add" | b"setnx" => (Op::SetIfAbsent, ttl),
        b"replace" | b"cas" => (Op::SetIfPresent, ttl),
        b"incr" | b"decr" | b"append" | b"prepend" if dialect == Dialect::Memcached => (Op::SetIfPresent, Expiry::Keep),
        b"incr" | b"decr" | b"incrby" | b"decrby" | b"append" | b"prepend" => (Op::Update, ttl),
        b"delete" | b"del" | b"getdel" => (Op::Delete, Expiry::Keep),
        b"unlink" => (Op::Unlink, Expiry::Keep),
        b"getex" | b"gat" | b"touch" => (Op::Get, renewal),
        b"expire" | b"pexpire" | b"expireat" | b"pexpireat" if ttl == Expiry::Never => (Op::Delete, Expiry::Keep),
        b"expire" | b"pexpire" | b"expireat" | b"pexpireat" => (Op::Expire(Condition::Always), ttl),
        b"persist" => (Op::Expire(Condition::Always), Expiry::Never),
        b"flushdb" => (Op::Flush(FlushMode::Default), Expiry::Keep),
        b"flushall" => (Op::FlushAll(FlushMode::Default), Expiry::Keep),
        _ => return None,
    })
}

#[inline(never)]
pub(super) fn meaning_in_any_case(op: &[u8], ttl: Expiry, dialect: Dialect) -> Option<(Op, Expiry)> {
    let mut lower = [0; 24];
    let lower = lower.get_mut(..op.len())?;
    lower.copy_from_slice(op);
    lower.make_ascii_lowercase();
    let reads_key = |command: Command| {
        command.effect == Effect::Reads && matches!(command.subject, Subject::Lookup(_) | Subject::Hashes)
    };
    let is_read = || Command::named(lower, Release::Any).is_some_and(reads_key);
    meaning(lower, ttl, dialect).or_else(|| is_read().then_some((Op::Get, Expiry::Keep)))
}
