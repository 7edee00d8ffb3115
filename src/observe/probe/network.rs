//! The transport to a real server.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::time::Instant;

use redis::{Cmd, Parser, RedisError, RedisResult, Value, cmd};

use super::target::{Socket, Target};
use super::transport::{Exchange, PATIENCE, Transport};
use crate::error::{Problem, Result, excerpt};
use crate::units::Nanos;

/// A connection that is logged in, with the machine's clock.
pub(crate) struct Network {
    socket: Box<dyn Socket>,
    parser: Parser,
    opened: Instant,
}

/// Why there is no connection.
enum Rejection {
    WrongPassword,
    NoPassword,
    TooManyClients,
    ProtectedMode,
    Tls(rustls::Error),
    Network(io::Error),
    Protocol(RedisError),
}

impl From<io::Error> for Rejection {
    fn from(error: io::Error) -> Self {
        error.downcast().map_or_else(Self::Network, Self::Tls)
    }
}

impl Rejection {
    fn problem(self) -> Problem {
        let login = "give the password in REDISCLI_AUTH or with --askpass, and an ACL user's name with --user";
        let address =
            "check the address; for TLS use rediss://, with --cacert, --cert and --key if the server needs them";
        let failed = |why: String| Problem::new(format!("cannot connect: {}", excerpt(&why)), address);
        match self {
            Self::WrongPassword => Problem::new("the server refused the user or password", login),
            Self::NoPassword => Problem::new("the server needs a password (NOAUTH)", login),
            Self::TooManyClients => Problem::new(
                "the server has as many clients as its `maxclients` allows",
                "close some of its connections, or raise `maxclients` through one that is open",
            ),
            Self::ProtectedMode => {
                Problem::new("the server is in protected mode", "run it on the server's own machine")
            }
            Self::Tls(rustls::Error::InvalidCertificate(why)) => Problem::new(
                format!("cannot trust the server's certificate: {}", excerpt(&why.to_string())),
                "give its authority with --cacert, and the host by a name that it has; `#insecure` at the end of the URL skips the check",
            ),
            Self::Tls(rustls::Error::AlertReceived(alert)) => Problem::new(
                format!("the server ended the TLS handshake ({alert:?})"),
                "give --cert and --key, of a client certificate that the server's authority signed",
            ),
            Self::Tls(error) => failed(format!("it does not speak TLS ({error})")),
            Self::Network(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock) => {
                failed(format!("timed out after {PATIENCE}"))
            }
            Self::Network(error) => failed(error.to_string()),
            Self::Protocol(error) if error.is_timeout() => failed(format!("timed out after {PATIENCE}")),
            Self::Protocol(error) if error.is_io_error() => failed(error.to_string()),
            Self::Protocol(_) => failed("it does not answer as Redis or Valkey does".to_owned()),
        }
    }
}

impl Network {
    pub(crate) fn open(target: &Target) -> Result<Self> {
        Self::log_in(target).map_err(|rejection| rejection.problem().at(target.address()))
    }

    /// Whether the server turns away a client that gives no password.
    pub(crate) fn needs_password(target: &Target) -> bool {
        matches!(Self::log_in(target), Err(Rejection::NoPassword | Rejection::WrongPassword))
    }

    fn log_in(target: &Target) -> Result<Self, Rejection> {
        let mut socket = target.connect(PATIENCE.into())?;
        let user = target.user.as_deref();
        let password = target.password.as_deref().or(user.and(Some("")));
        let first = match password {
            Some(password) => cmd("AUTH").arg(user).arg(password).take(),
            None => cmd("INFO").arg("cluster").take(),
        };
        // A server that turns a client away says why and hangs up, which may fail the write. What it said is read first.
        let sent = socket.write_all(&first.get_packed_command());
        let (mut opening, mut parser) = ([0], Parser::new());
        if let Some(error) =
            sent.err().filter(|error| error.get_ref().is_some() || error.kind() == ErrorKind::WouldBlock)
        {
            return Err(error.into());
        }
        socket.read_exact(&mut opening)?;
        let reply = parser.parse_value(io::Read::chain(&opening[..], &mut socket)).map_err(Rejection::Protocol)?;
        let network = Self { socket, parser, opened: Instant::now() };
        let Value::ServerError(error) = reply else { return Ok(network) };
        let says = |words: &str| error.details().is_some_and(|details| details.contains(words));
        match error.code() {
            _ if says("max number of clients") => Err(Rejection::TooManyClients),
            "DENIED" => Err(Rejection::ProtectedMode),
            _ if says("without any password") || says("no password") => Ok(network),
            _ if password.is_some() => Err(Rejection::WrongPassword),
            "NOAUTH" => Err(Rejection::NoPassword),
            _ => Ok(network),
        }
    }
}

impl Transport for Network {
    fn exchange(&mut self, commands: &[Cmd]) -> RedisResult<Exchange> {
        let mut packed = Vec::new();
        commands.iter().for_each(|command| command.write_packed_command(&mut packed));
        let sent = self.now();
        self.socket.write_all(&packed)?;
        let mut replies = vec![self.parser.parse_value(&mut self.socket)?];
        // A server answers a pipeline when it has run all of it. The time after that is mostly our own parsing.
        let first = self.now() - sent;
        while replies.len() < commands.len() {
            if self.now() - sent > PATIENCE {
                return Err(io::Error::from(ErrorKind::TimedOut).into());
            }
            replies.push(self.parser.parse_value(&mut self.socket)?);
        }
        Ok(Exchange { replies, took: first.max((self.now() - sent) / 2) })
    }

    fn now(&self) -> Nanos {
        Nanos(self.opened.elapsed().as_nanos() as u64)
    }

    fn sleep_until(&mut self, time: Nanos) {
        std::thread::sleep(time.saturating_sub(self.now()).into());
    }

    fn seed(&mut self) -> u64 {
        RandomState::new().hash_one(0)
    }
}
