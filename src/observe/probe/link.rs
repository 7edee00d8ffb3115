//! A paced connection to a user's server. It can send only a [`Query`], and repeats nothing of the server's errors but
//! their codes, since the rest may name a key.

use std::time::{Duration, Instant};

use redis::{Cmd, FromRedisValue, RedisError, Value, cmd};

use super::Target;
use super::pace::Pacer;
use crate::error::{Problem, Result, excerpt};
use crate::metrics::Doubt;
use crate::units::Db;

const PATIENCE: Duration = Duration::from_secs(5);

/// All that is ever sent. None of it writes, reads a value, or counts as a use of a key for LRU or LFU.
#[derive(Clone, Copy)]
pub(super) enum Query<'a> {
    Auth { user: Option<&'a str>, password: &'a str },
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
            Self::Auth { user, password } => cmd("AUTH").arg(user).arg(password).take(),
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

/// Why a step could not be finished.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Stop {
    Refused { command: &'static str, code: String },
    Unexpected(&'static str),
    TimedOut,
    Lost,
}

impl Stop {
    /// `unknown` is what was not learnt because of it.
    pub(super) fn doubt(&self, unknown: &str) -> Doubt {
        let again = "run it again when the server answers, or bring a dump (`--snapshot`)".to_owned();
        let (what, remedy) = match self {
            Self::Refused { command, code } => {
                let grant = "+@read +info +multi +exec +memory +select";
                let remedy = format!("use a user that may send it (`{grant}`), or bring a dump (`--snapshot`)");
                (format!("the server refused {command} ({code})"), remedy)
            }
            Self::Unexpected(command) => (
                format!("the reply to {command} is not one that Redis or Valkey gives"),
                "name the server itself, and not a proxy".to_owned(),
            ),
            Self::TimedOut => (format!("the server timed out, with no reply in {} s", PATIENCE.as_secs()), again),
            Self::Lost => ("the connection was lost".to_owned(), again),
        };
        Doubt::new(format!("{what}, so {unknown}"), remedy)
    }
}

impl From<RedisError> for Stop {
    fn from(error: RedisError) -> Self {
        match error {
            error if error.is_timeout() => Self::TimedOut,
            error if error.is_io_error() => Self::Lost,
            _ => Self::Unexpected("a command"),
        }
    }
}

/// Why there is no link at all.
pub(super) enum Rejection {
    Login(&'static str),
    Network(RedisError),
}

impl From<RedisError> for Rejection {
    fn from(error: RedisError) -> Self {
        Self::Network(error)
    }
}

pub(super) struct Link {
    connection: redis::Connection,
    pub pacer: Pacer,
    /// Whether the server keeps each DEL for its replicas or AOF in memory until the transaction ends.
    pub queues_deletes: bool,
    /// Round trips so far.
    pub calls: u64,
    pub commands: u64,
}

impl Link {
    pub(super) fn open(target: &Target) -> Result<Self> {
        let problem = |rejection| match rejection {
            Rejection::Login(what) => Problem::new(
                what,
                "give the password in REDISCLI_AUTH or with --askpass, and an ACL user's name with --user",
            ),
            Rejection::Network(error) => Problem::new(
                match error {
                    error if error.is_timeout() => format!("cannot connect: timed out after {} s", PATIENCE.as_secs()),
                    error if error.is_io_error() => format!("cannot connect: {}", excerpt(&error.to_string())),
                    _ => "cannot connect: it does not answer as Redis or Valkey does".to_owned(),
                },
                "check the address; for TLS use rediss://, with --cacert, --cert and --key if the server needs them",
            ),
        };
        Self::try_open(target).map_err(|rejection| problem(rejection).at(target.address()))
    }

    pub(super) fn try_open(target: &Target) -> Result<Self, Rejection> {
        let connection = target.client().get_connection_with_timeout(PATIENCE)?;
        connection.set_read_timeout(Some(PATIENCE)).and(connection.set_write_timeout(Some(PATIENCE)))?;
        let mut link = Self { connection, pacer: Pacer::new(), queues_deletes: false, calls: 0, commands: 0 };
        let user = target.user.as_deref();
        // The first exchange also makes the TLS handshake, so its failure is a failure to connect.
        let first = match target.password.as_deref().or(user.and(Some(""))) {
            Some(password) => Query::Auth { user, password },
            None => Query::Info("server"),
        };
        let Some(Value::ServerError(error)) = link.exchange(&[first])?.0.pop() else { return Ok(link) };
        let needs_none =
            error.details().is_some_and(|it| it.contains("without any password") || it.contains("no password"));
        match (first, error.code()) {
            (Query::Auth { .. }, _) if !needs_none => Err(Rejection::Login("the server refused the user or password")),
            (_, "NOAUTH") => Err(Rejection::Login("the server needs a password (NOAUTH)")),
            _ => Ok(link),
        }
    }

    /// One round trip, with a reply for each query. The caller waits for the pacer first, unless the call must follow the last at once.
    pub(super) fn call(&mut self, queries: &[Query]) -> Result<Vec<Value>, Stop> {
        let (replies, took) = self.exchange(queries)?;
        self.pacer.charge(took);
        Ok(replies)
    }

    /// One paced query, by the name that a message would give it.
    pub(super) fn ask<T: FromRedisValue>(&mut self, command: &'static str, query: Query) -> Result<T, Stop> {
        self.pacer.wait();
        parsed(command, self.call(&[query])?.remove(0))
    }

    fn exchange(&mut self, queries: &[Query]) -> Result<(Vec<Value>, Duration), RedisError> {
        let mut packed = Vec::new();
        queries.iter().for_each(|query| query.command().write_packed_command(&mut packed));
        (self.calls, self.commands) = (self.calls + 1, self.commands + queries.len() as u64);
        let sent = Instant::now();
        self.connection.send_packed_command(&packed)?;
        let mut replies = vec![self.connection.recv_response()?];
        // A server answers a pipeline when it has run all of it. The time after that is mostly our own parsing.
        let first = sent.elapsed();
        while replies.len() < queries.len() {
            if sent.elapsed() > PATIENCE {
                return Err(std::io::Error::from(std::io::ErrorKind::TimedOut).into());
            }
            replies.push(self.connection.recv_response()?);
        }
        Ok((replies, first.max(sent.elapsed() / 2)))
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
