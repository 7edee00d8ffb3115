//! One client request, and what it does to its key.

use super::ShapeId;
use crate::units::{Db, Deadline, Key, KeyId, Millis, Nanos};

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
    Unlink,
    /// The source of a RENAME or a MOVE: the key goes, and its value is not freed.
    MoveOut,
    /// The EXPIRE family, or PERSIST if the expiry is `Never`.
    Expire(Condition),
    /// FLUSHDB.
    Flush(FlushMode),
    /// FLUSHALL.
    FlushAll(FlushMode),
    /// On one field of a hash: see [`Request::field`].
    Field(FieldAction),
}

impl Op {
    pub(crate) fn is_flush(self) -> bool {
        matches!(self, Self::Flush(_) | Self::FlushAll(_))
    }

    pub(crate) fn deletes_key(self) -> bool {
        matches!(self, Self::Delete | Self::Unlink | Self::MoveOut)
    }

    pub(crate) fn is_read(self) -> bool {
        matches!(self, Self::Get | Self::GetOrFill | Self::RenewOrFill)
    }
}

/// The option of FLUSHDB and FLUSHALL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FlushMode {
    Default,
    Sync,
    Async,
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
    /// The key keeps its own. Only [`Op::Field`] has this.
    OfField(FieldId, FieldExpiry),
}

impl Expiry {
    /// The deadline that a command run at `now` leaves on a key that had `old`.
    #[inline]
    pub(crate) fn deadline(self, now: Nanos, old: Option<Deadline>) -> Option<Deadline> {
        match self {
            Self::Keep | Self::OfField(..) => old,
            Self::Never => None,
            Self::After(ttl) => Some(Deadline::after(now, ttl)),
            Self::At(deadline) => Some(deadline),
        }
    }
}

/// Stands for a field's name within its hash.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FieldId(pub u32);

impl FieldId {
    pub(crate) fn of_name(name: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(name) as u32)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FieldAction {
    /// HGET and its kin, or HGETEX unless the expiry is `Keep`.
    Get,
    /// HSET if the expiry is `Never`, HINCRBY if it is `Keep`, and otherwise HSETEX.
    Set,
    /// HSETNX, or HSETEX with FNX.
    SetIfAbsent,
    /// HSETEX with FXX.
    SetIfPresent,
    /// HSET, then HPEXPIRE: two commands, which every version with field TTLs has.
    SetThenExpire,
    /// The HEXPIRE family, or HPERSIST if the expiry is `Never`.
    Expire(Condition),
    /// HDEL or HGETDEL.
    Delete,
    /// No command. It names one field of a hash that has so far been known only by its size.
    Identify,
}

impl FieldAction {
    pub(crate) fn stores(self) -> bool {
        matches!(self, Self::Set | Self::SetIfAbsent | Self::SetIfPresent | Self::SetThenExpire)
    }
}

/// A field's [`Expiry`] in one word, so that it fits where a key's does with room for the field's id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FieldExpiry(pub(super) i64);
