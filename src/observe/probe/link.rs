//! A paced connection to a user's server. It can send only a [`Query`], and repeats nothing of the server's errors but
//! their codes, since the rest may name a key.

use redis::{Cmd, FromRedisValue, RedisError, Value, cmd};

use super::pace::Pacer;
use super::transport::{Exchange, PATIENCE, Transport};
use crate::metrics::doubt::{Doubt, ProbeDoubt, Stop, Unlearnt};
use crate::units::{Db, Nanos};

/// All that is ever sent after the login. None of it writes, reads a value, or counts as a use of a key for LRU or LFU.
#[derive(Clone, Copy)]
pub(super) enum Query<'a> {
    Info(&'static str),
    ConfigGet(&'static str),
    ClusterSlots,
    Select(Db),
    Multi,
    Exec,
    Scan { cursor: u64, count: u64, pattern: Option<&'a [u8]> },
    Pttl(&'a [u8]),
    Type(&'a [u8]),
    MemoryUsage(&'a [u8]),
}

impl Query<'_> {
    fn command(self) -> Cmd {
        match self {
            Self::Info(section) => cmd("INFO").arg(section).take(),
            Self::ConfigGet(name) => cmd("CONFIG").arg("GET").arg(name).take(),
            Self::ClusterSlots => cmd("CLUSTER").arg("SLOTS").take(),
            Self::Select(db) => cmd("SELECT").arg(db.0).take(),
            Self::Multi => cmd("MULTI"),
            Self::Exec => cmd("EXEC"),
            Self::Scan { cursor, count, pattern } => {
                cmd("SCAN").arg(cursor).arg("COUNT").arg(count).arg(pattern.map(|it| (&b"MATCH"[..], it))).take()
            }
            Self::Pttl(name) => cmd("PTTL").arg(name).take(),
            Self::Type(name) => cmd("TYPE").arg(name).take(),
            Self::MemoryUsage(name) => cmd("MEMORY").arg("USAGE").arg(name).take(),
        }
    }
}

impl Stop {
    pub(super) fn doubt(&self, unknown: Unlearnt) -> Doubt {
        ProbeDoubt::Stopped(self.clone(), unknown).into()
    }
}

impl From<RedisError> for Stop {
    fn from(error: RedisError) -> Self {
        match error {
            error if error.is_timeout() => Self::TimedOut(PATIENCE),
            error if error.is_io_error() => Self::Lost,
            _ => Self::Unexpected("a command"),
        }
    }
}

pub(super) struct Link<'a> {
    pub transport: &'a mut dyn Transport,
    pub pacer: Pacer,
    /// Whether the server keeps each DEL for its replicas or AOF in memory until the transaction ends.
    pub queues_deletes: bool,
    /// Round trips so far.
    pub calls: u64,
    pub commands: u64,
}

impl<'a> Link<'a> {
    pub(super) fn new(transport: &'a mut dyn Transport) -> Self {
        Self { transport, pacer: Pacer::new(), queues_deletes: false, calls: 0, commands: 0 }
    }

    pub(super) fn now(&self) -> Nanos {
        self.transport.now()
    }

    pub(super) fn sleep(&mut self, time: Nanos) {
        self.transport.sleep_until(self.now() + time);
    }

    /// Until the pacer allows the next call.
    pub(super) fn wait(&mut self) {
        self.transport.sleep_until(self.pacer.next_call);
    }

    /// One round trip, with a reply for each query. The caller waits for the pacer first, unless the call must follow the last at once.
    pub(super) fn call(&mut self, queries: &[Query]) -> Result<Vec<Value>, Stop> {
        (self.calls, self.commands) = (self.calls + 1, self.commands + queries.len() as u64);
        let commands: Vec<Cmd> = queries.iter().map(|query| query.command()).collect();
        let Exchange { replies, took } = self.transport.exchange(&commands)?;
        self.pacer.charge(took, self.now());
        Ok(replies)
    }

    /// One paced query, by the name that a message would give it.
    pub(super) fn ask<T: FromRedisValue>(&mut self, command: &'static str, query: Query) -> Result<T, Stop> {
        self.wait();
        parsed(command, self.call(&[query])?.remove(0))
    }
}

pub(super) fn parsed<T: FromRedisValue>(command: &'static str, reply: Value) -> Result<T, Stop> {
    match reply {
        Value::ServerError(error) => Err(Stop::Refused {
            command,
            code: error.code().chars().take_while(char::is_ascii_uppercase).take(16).collect(),
        }),
        reply => T::from_redis_value(reply).map_err(|_| Stop::Unexpected(command)),
    }
}

/// A field of a reply to INFO.
pub(super) fn field<'a>(info: &'a str, name: &str) -> Option<&'a str> {
    info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
}

pub(super) fn number(info: &str, name: &str) -> Option<f64> {
    field(info, name)?.parse().ok().filter(|number| (0.0..1e19).contains(number))
}
