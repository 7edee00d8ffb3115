//! A connection whose two directions can be driven by two threads.

use std::fmt::Display;
use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use redis::{Cmd, FromRedisValue, InfoDict, Parser, Value};

use crate::error::{Error, Problem, Result, excerpt};
use crate::units::Db;

const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Connection {
    pub outgoing: Outgoing,
    pub incoming: Incoming,
}

/// Commands wait here until they are flushed.
pub(super) struct Outgoing {
    socket: TcpStream,
    queued: Vec<u8>,
    /// Replies that the commands queued since [`Self::take_count`] will bring.
    count: usize,
    db: Db,
}

pub(super) struct Incoming {
    socket: TcpStream,
    parser: Parser,
}

impl Connection {
    pub(super) fn open(port: u16, password: &str) -> Result<Self> {
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).map_err(lost)?;
        socket.set_nodelay(true).map_err(lost)?;
        socket.set_read_timeout(Some(PATIENCE)).and(socket.set_write_timeout(Some(PATIENCE))).map_err(lost)?;
        let outgoing = Outgoing { socket: socket.try_clone().map_err(lost)?, queued: Vec::new(), count: 0, db: Db(0) };
        let mut connection = Self { outgoing, incoming: Incoming { socket, parser: Parser::new() } };
        connection.call(&["AUTH", password])?;
        Ok(connection)
    }

    pub(super) fn call(&mut self, words: &[&str]) -> Result<Value> {
        self.outgoing.queue(Cmd::new().arg(words));
        self.finish()
    }

    /// Sends what is queued, fails on any error among the replies, and returns the last.
    pub(super) fn finish(&mut self) -> Result<Value> {
        self.outgoing.flush()?;
        (0..self.outgoing.take_count()).try_fold(Value::Nil, |_, _| accepted(self.incoming.read()?))
    }

    pub(super) fn info(&mut self) -> Result<Info> {
        Info::parse(self.call(&["INFO"])?)
    }
}

impl Outgoing {
    pub(super) fn queue(&mut self, command: &Cmd) {
        command.write_packed_command(&mut self.queued);
        self.count += 1;
    }

    pub(super) fn select(&mut self, db: Db) {
        if std::mem::replace(&mut self.db, db) != db {
            self.queue(redis::cmd("SELECT").arg(db.0));
        }
    }

    pub(super) fn take_count(&mut self) -> usize {
        std::mem::take(&mut self.count)
    }

    /// Whether enough is queued that waiting for more would gain nothing.
    pub(super) fn is_full(&self) -> bool {
        self.queued.len() >= 64 << 10
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.socket.write_all(&self.queued).map_err(lost)?;
        self.queued.clear();
        Ok(())
    }
}

impl Incoming {
    pub(super) fn read(&mut self) -> Result<Value> {
        self.parser.parse_value(&self.socket).map_err(lost)
    }
}

fn lost(reason: impl Display) -> Error {
    fault(format!("the connection failed: {reason}"))
}

pub(super) fn fault(what: String) -> Error {
    Problem::new(what, "check that it is a stock Redis or Valkey, and that the machine has memory to spare")
        .at("the real server")
}

pub(super) fn accepted(reply: Value) -> Result<Value> {
    match reply {
        Value::ServerError(error) => {
            Err(fault(format!("it refused a command: {} {}", error.code(), excerpt(error.details().unwrap_or("")))))
        }
        reply => Ok(reply),
    }
}

pub(super) fn parsed<T: FromRedisValue>(reply: Value) -> Result<T> {
    T::from_redis_value(accepted(reply)?)
        .map_err(|error| fault(format!("it sent an unexpected reply: {}", excerpt(&error.to_string()))))
}

/// A reply to INFO.
pub(super) struct Info(InfoDict);

impl Info {
    pub(super) fn parse(reply: Value) -> Result<Self> {
        Ok(Self(InfoDict::new(&parsed::<String>(reply)?)))
    }

    /// `None` if this version lacks the field.
    pub(super) fn optional<T: FromRedisValue>(&self, field: &str) -> Option<T> {
        self.0.get(field)
    }

    pub(super) fn get<T: FromRedisValue>(&self, field: &str) -> Result<T> {
        self.optional(field).ok_or_else(|| fault(format!("its INFO has no `{field}`")))
    }

    /// The sum over all databases of `keys` or `expires`.
    pub(super) fn keyspace_total(&self, name: &str) -> u64 {
        let is_database = |field: &&String| field.strip_prefix("db").is_some_and(|db| db.parse::<u16>().is_ok());
        let count = |line: String| -> Option<u64> {
            line.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
        };
        self.0.keys().filter(is_database).filter_map(|field| count(self.optional(field)?)).sum()
    }
}
