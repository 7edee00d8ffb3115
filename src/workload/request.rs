//! What every source of traffic yields: generators, traces and snapshots alike.

use derive_more::{Add, AddAssign, Sum};

use super::{Catalog, ShapeId};
use crate::error::Result;
use crate::units::{Db, Deadline, Key, KeyId, Millis, Nanos};

/// Large enough to hide the cost of a call, small enough to stay in the first-level cache.
pub(crate) const BATCH: usize = 256;

/// One client request. It carries every draw that it might need, so one stream can feed many runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Request {
    /// When it is sent. Never earlier than the request before it.
    pub at: Nanos,
    pub id: KeyId,
    pub db: Db,
    pub op: Op,
    /// What it stores, if it stores.
    pub shape: ShapeId,
    pub expiry: Expiry,
}

impl Request {
    #[inline]
    pub(crate) fn key(&self) -> Key {
        Key { db: self.db, id: self.id }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Op {
    /// GET, or GETEX unless the expiry is `Keep`.
    Get,
    /// GET, then SET after a miss.
    GetOrFill,
    /// GETEX, then SET after a miss.
    RenewOrFill,
    Set,
    /// SET NX.
    SetIfAbsent,
    /// SET XX.
    SetIfPresent,
    /// INCR, or any change in place: a key that exists takes the shape and keeps its deadline; a new one takes the expiry.
    Update,
    Delete,
    /// The EXPIRE family, or PERSIST if the expiry is `Never`.
    Expire(Condition),
    /// FLUSHDB.
    Flush,
    /// FLUSHALL.
    FlushAll,
}

impl Op {
    pub(crate) fn is_read(self) -> bool {
        matches!(self, Self::Get | Self::GetOrFill | Self::RenewOrFill)
    }
}

/// When an EXPIRE takes effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Condition {
    Always,
    /// NX.
    IfNone,
    /// XX.
    IfSome,
    /// GT.
    IfLater,
    /// LT.
    IfSooner,
    /// XX with LT.
    IfSomeAndSooner,
}

impl Condition {
    /// No deadline counts as later than any.
    pub(crate) fn allows<T: Ord>(self, old: Option<T>, new: Option<T>) -> bool {
        match (self, old) {
            (Self::Always, _) | (Self::IfNone | Self::IfSooner, None) | (Self::IfSome, Some(_)) => true,
            (Self::IfLater, Some(old)) => new.is_none_or(|new| new > old),
            (Self::IfSooner | Self::IfSomeAndSooner, Some(old)) => new.is_some_and(|new| new < old),
            _ => false,
        }
    }
}

/// What a command does to a key's deadline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Expiry {
    Keep,
    Never,
    /// Counted from when the server runs the command.
    After(Millis),
    At(Deadline),
}

impl Expiry {
    /// The deadline that a command run at `now` leaves on a key that had `old`.
    #[inline]
    pub(crate) fn deadline(self, now: Nanos, old: Option<Deadline>) -> Option<Deadline> {
        match self {
            Self::Keep => old,
            Self::Never => None,
            Self::After(ttl) => Some(Deadline::after(now, ttl)),
            Self::At(deadline) => Some(deadline),
        }
    }
}

/// A key that is there at time zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct StoredKey {
    pub key: Key,
    pub shape: ShapeId,
    pub deadline: Option<Deadline>,
}

/// A stream of traffic: first the keys of time zero, then the requests.
pub(crate) trait Source {
    /// Replaces `batch` with the next keys of time zero. An empty batch ends them.
    fn next_stored(&mut self, batch: &mut Vec<StoredKey>) -> Result<()>;

    /// Replaces `batch` with the next requests, about [`BATCH`] of them. An empty batch ends them.
    fn next_requests(&mut self, batch: &mut Vec<Request>) -> Result<()>;

    /// The families and shapes that the batches so far refer to. It only grows.
    fn catalog(&self) -> &Catalog;

    /// About how many keys with and without a deadline each database starts with, so that tables are sized once.
    fn expected_keys(&self) -> Vec<(Db, KeyCounts)> {
        Vec::new()
    }

    /// Once the requests have ended: when the input ends, for a run that has no duration of its own.
    fn end(&self) -> Nanos;

    /// Once the requests have ended: what the user should know of this input.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Add, AddAssign, Sum)]
pub(crate) struct KeyCounts {
    pub with_deadline: u64,
    pub without: u64,
}
