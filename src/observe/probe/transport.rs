//! The probe's only way to the outside: a server, a clock and a seed. Tests put a simulated server here.

use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use redis::{Cmd, Connection, RedisError, RedisResult, Value, cmd};

use super::target::Target;
use crate::error::{Problem, Result, excerpt};
use crate::units::Nanos;

/// How long a connection or a reply is waited for.
pub(super) const PATIENCE: Nanos = Nanos::from_secs(5);

pub(crate) trait Transport {
    /// One round trip. A refusal is a reply like any other.
    fn exchange(&mut self, commands: &[Cmd]) -> RedisResult<Exchange>;
    /// It never goes back.
    fn now(&self) -> Nanos;
    fn sleep_until(&mut self, time: Nanos);
    /// Another each time.
    fn seed(&mut self) -> u64;
}

pub(crate) struct Exchange {
    /// One for each command.
    pub replies: Vec<Value>,
    /// The time of the network and the server, without that of reading the replies.
    pub took: Nanos,
}

/// A connection to a real server, logged in, with the machine's clock.
pub(crate) struct Network {
    connection: Connection,
    opened: Instant,
}

/// Why there is no connection.
enum Rejection {
    WrongPassword,
    NoPassword,
    TooManyClients,
    Network(RedisError),
}

impl From<RedisError> for Rejection {
    fn from(error: RedisError) -> Self {
        Self::Network(error)
    }
}

impl Rejection {
    fn problem(self) -> Problem {
        let login = "give the password in REDISCLI_AUTH or with --askpass, and an ACL user's name with --user";
        let address =
            "check the address; for TLS use rediss://, with --cacert, --cert and --key if the server needs them";
        match self {
            Self::WrongPassword => Problem::new("the server refused the user or password", login),
            Self::NoPassword => Problem::new("the server needs a password (NOAUTH)", login),
            Self::TooManyClients => Problem::new(
                "the server has as many clients as its `maxclients` allows",
                "close some of its connections, or raise `maxclients` through one that is open",
            ),
            Self::Network(error) if error.is_timeout() => {
                Problem::new(format!("cannot connect: timed out after {PATIENCE}"), address)
            }
            Self::Network(error) if error.is_io_error() => {
                Problem::new(format!("cannot connect: {}", excerpt(&error.to_string())), address)
            }
            Self::Network(_) => Problem::new("cannot connect: it does not answer as Redis or Valkey does", address),
        }
    }
}

impl Network {
    pub(crate) fn open(target: &Target) -> Result<Self> {
        let connection = log_in(target).map_err(|rejection| rejection.problem().at(target.address()))?;
        Ok(Self { connection, opened: Instant::now() })
    }

    /// Whether the server turns away a client that gives no password.
    pub(crate) fn needs_password(target: &Target) -> bool {
        matches!(log_in(target), Err(Rejection::NoPassword | Rejection::WrongPassword))
    }
}

fn log_in(target: &Target) -> Result<Connection, Rejection> {
    let patience = PATIENCE.into();
    let mut connection = target.client().get_connection_with_timeout(patience)?;
    connection.set_read_timeout(Some(patience)).and(connection.set_write_timeout(Some(patience)))?;
    let user = target.user.as_deref();
    let password = target.password.as_deref().or(user.and(Some("")));
    // The first exchange also makes the TLS handshake, so its failure is a failure to connect.
    let first = match password {
        Some(password) => cmd("AUTH").arg(user).arg(password).take(),
        None => cmd("INFO").arg("cluster").take(),
    };
    let Some(Value::ServerError(error)) = exchange(&mut connection, &[first])?.replies.pop() else {
        return Ok(connection);
    };
    let says = |words: &str| error.details().is_some_and(|details| details.contains(words));
    match error.code() {
        _ if says("max number of clients") => Err(Rejection::TooManyClients),
        _ if says("without any password") || says("no password") => Ok(connection),
        _ if password.is_some() => Err(Rejection::WrongPassword),
        "NOAUTH" => Err(Rejection::NoPassword),
        _ => Ok(connection),
    }
}

fn exchange(connection: &mut Connection, commands: &[Cmd]) -> RedisResult<Exchange> {
    let mut packed = Vec::new();
    commands.iter().for_each(|command| command.write_packed_command(&mut packed));
    let sent = Instant::now();
    connection.send_packed_command(&packed)?;
    let mut replies = vec![connection.recv_response()?];
    // A server answers a pipeline when it has run all of it. The time after that is mostly our own parsing.
    let first = since(sent);
    while replies.len() < commands.len() {
        if since(sent) > PATIENCE {
            return Err(std::io::Error::from(std::io::ErrorKind::TimedOut).into());
        }
        replies.push(connection.recv_response()?);
    }
    Ok(Exchange { replies, took: first.max(since(sent) / 2) })
}

fn since(instant: Instant) -> Nanos {
    Nanos(instant.elapsed().as_nanos() as u64)
}

impl Transport for Network {
    fn exchange(&mut self, commands: &[Cmd]) -> RedisResult<Exchange> {
        exchange(&mut self.connection, commands)
    }

    fn now(&self) -> Nanos {
        since(self.opened)
    }

    fn sleep_until(&mut self, time: Nanos) {
        std::thread::sleep(time.saturating_sub(self.now()).into());
    }

    fn seed(&mut self) -> u64 {
        RandomState::new().hash_one(0)
    }
}
