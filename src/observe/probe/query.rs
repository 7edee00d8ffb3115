//! All that the probe can send after its login, and how it reads the replies.

use redis::{Cmd, FromRedisValue, RedisError, Value, cmd};

use super::transport::PATIENCE;
use crate::metrics::doubt::{Doubt, ProbeDoubt, Stop, Unlearnt};
use crate::model::CollectionKind;
use crate::units::Db;

const KINDS: [(&str, CollectionKind); 5] = [
    ("hash", CollectionKind::Hash),
    ("set", CollectionKind::Set),
    ("list", CollectionKind::List),
    ("zset", CollectionKind::SortedSet),
    ("stream", CollectionKind::Stream),
];

/// None of it writes, reads a value, or counts as a use of a key for LRU or LFU.
#[derive(Clone, Copy)]
pub(super) enum Query<'a> {
    Info(&'static str),
    ConfigGet(&'static str),
    ClusterSlots,
    KeysInSlot(u64),
    /// Lets a cluster's replica answer for its primary's slots.
    ReadOnly,
    ListenersOfExpired(Db),
    Select(Db),
    Scan(Window, Filter<'a>),
    Pttl(&'a [u8]),
    Type(&'a [u8]),
    IdleTime(&'a [u8]),
    Frequency(&'a [u8]),
    /// With how many of a collection's elements to look at.
    MemoryUsage(&'a [u8], u32),
    NoTouch,
    /// Only once the server has taken [`Self::NoTouch`].
    StreamLength(&'a [u8]),
}

/// Where a SCAN starts, and its COUNT.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Window {
    pub cursor: u64,
    pub count: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Filter<'a> {
    None,
    Match(&'a [u8]),
    Kind(CollectionKind),
}

impl Filter<'_> {
    /// No key matches, so none is deleted. Without a wildcard, a cluster would scan only one slot.
    pub(super) const NOTHING: Self = Self::Match(b"?ttlsim:no-such-key");
}

impl Window {
    /// The same stretch of the table, once `deleted` keys have gone from it.
    pub(super) fn less(self, deleted: f64) -> Self {
        Self { count: self.count.saturating_sub(deleted as u64).max(1), ..self }
    }
}

impl Query<'_> {
    /// Its command, with any subcommand.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Info(_) => "INFO",
            Self::ConfigGet(_) => "CONFIG GET",
            Self::ClusterSlots => "CLUSTER SLOTS",
            Self::KeysInSlot(_) => "CLUSTER COUNTKEYSINSLOT",
            Self::ReadOnly => "READONLY",
            Self::ListenersOfExpired(_) => "PUBSUB NUMSUB",
            Self::Select(_) => "SELECT",
            Self::Scan(..) => "SCAN",
            Self::Pttl(_) => "PTTL",
            Self::Type(_) => "TYPE",
            Self::IdleTime(_) => "OBJECT IDLETIME",
            Self::Frequency(_) => "OBJECT FREQ",
            Self::MemoryUsage(..) => "MEMORY USAGE",
            Self::NoTouch => "CLIENT NO-TOUCH",
            Self::StreamLength(_) => "XLEN",
        }
    }

    pub(super) fn command(self) -> Cmd {
        let mut command = match self.name().split_once(' ') {
            Some((name, subcommand)) => cmd(name).arg(subcommand).take(),
            None => cmd(self.name()),
        };
        match self {
            Self::ClusterSlots | Self::ReadOnly => &mut command,
            Self::Info(word) | Self::ConfigGet(word) => command.arg(word),
            Self::KeysInSlot(slot) => command.arg(slot),
            Self::ListenersOfExpired(db) => command.arg(format!("__keyevent@{}__:expired", db.0)),
            Self::Select(db) => command.arg(db.0),
            Self::Scan(Window { cursor, count }, filter) => {
                command.arg(cursor).arg("COUNT").arg(count);
                match filter {
                    Filter::None => &mut command,
                    Filter::Match(pattern) => command.arg("MATCH").arg(pattern),
                    Filter::Kind(kind) => command.arg("TYPE").arg(KINDS.iter().find(|it| it.1 == kind).map(|it| it.0)),
                }
            }
            Self::NoTouch => command.arg("ON"),
            Self::StreamLength(name)
            | Self::Pttl(name)
            | Self::Type(name)
            | Self::IdleTime(name)
            | Self::Frequency(name) => command.arg(name),
            Self::MemoryUsage(name, samples) => command.arg(name).arg("SAMPLES").arg(samples),
        }
        .take()
    }

    pub(super) fn read<T: FromRedisValue>(self, reply: Value) -> Result<T, Stop> {
        /// Longer than any code that a server has.
        const LONGEST_CODE: usize = 16;
        match reply {
            Value::ServerError(error) => Err(Stop::Refused {
                command: self.name(),
                code: error.code().chars().take_while(char::is_ascii_uppercase).take(LONGEST_CODE).collect(),
            }),
            reply => T::from_redis_value(reply).map_err(|_| Stop::Unexpected(self.name())),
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

/// `None` for a refusal or a strange reply, which loses only its own figure.
pub(super) fn optional<T>(answer: Result<T, Stop>) -> Result<Option<T>, Stop> {
    match answer {
        Err(Stop::Refused { .. } | Stop::Unexpected(_)) => Ok(None),
        answer => answer.map(Some),
    }
}

/// By a reply to TYPE.
pub(super) fn collection_kind(name: &str) -> Option<CollectionKind> {
    KINDS.iter().find(|it| it.0 == name).map(|it| it.1)
}

/// A field of a reply to INFO.
pub(super) fn field<'a>(info: &'a str, name: &str) -> Option<&'a str> {
    let starts =
        memchr::memmem::find_iter(info.as_bytes(), name).filter(|&at| at == 0 || info.as_bytes()[at - 1] == b'\n');
    starts.filter_map(|at| info[at + name.len()..].strip_prefix(':')?.lines().next()).map(str::trim).next()
}

pub(super) fn number(info: &str, name: &str) -> Option<f64> {
    field(info, name)?.parse().ok().filter(|number| (0.0..1e19).contains(number))
}

/// Two readings of a section of INFO.
pub(super) struct Change {
    pub before: String,
    pub after: String,
}

impl Change {
    /// Zero for a field that the server does not have.
    pub(super) fn rise(&self, name: &str) -> f64 {
        number(&self.after, name).zip(number(&self.before, name)).map_or(0.0, |(after, before)| after - before)
    }
}

/// Bytes that a glob pattern takes as they are, in a class or out of one.
pub(super) fn escaped(bytes: &[u8]) -> Vec<u8> {
    let escape = |&byte: &u8| (!byte.is_ascii_alphanumeric()).then_some(b'\\').into_iter().chain([byte]);
    bytes.iter().flat_map(escape).collect()
}

/// The pattern of the names that open with `prefix`.
pub(super) fn opening_with(prefix: &[u8]) -> Vec<u8> {
    [&escaped(prefix)[..], b"*"].concat()
}
