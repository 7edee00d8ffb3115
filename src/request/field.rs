//! Requests on one field of a hash, and the fields that are there at time zero.
//!
//! A command that names several fields is a request for each. One that reads a whole hash is an `Op::Get`.

use super::{Condition, Expiry};
use crate::units::{Deadline, Key};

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

/// What a request does to which field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FieldRequest {
    pub action: FieldAction,
    pub id: FieldId,
    pub expiry: Expiry,
}

/// A field of a hash that is there at time zero. Those of the hash that are not listed have no deadline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct StoredField {
    pub key: Key,
    pub id: FieldId,
    pub name_size: u32,
    pub value_size: u32,
    pub deadline: Option<Deadline>,
}
