//! A string: its length, the room allocated to it, and as much of its value as later commands can ask about.

use super::sizes::narrow;
use crate::model::{Value, longest_in_class};
use crate::request::command::Guard;

/// A string that grows in place gets twice the room that it needs, or this much more once it is this long.
const GROWTH_STEP: u32 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Text {
    Integer(i64),
    /// The digest is that of [`Guard::digest`], while the log shows the value.
    Bytes {
        len: u32,
        room: u32,
        digest: Option<u64>,
    },
}

impl Text {
    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        let len = narrow(bytes.len());
        Value::canonical_integer(bytes)
            .map_or_else(|| Self::Bytes { len, room: len, digest: Some(Guard::digest(bytes)) }, Self::Integer)
    }

    pub(crate) fn of_len(len: u32) -> Self {
        Self::Bytes { len, room: len, digest: None }
    }

    pub(super) fn sized(value: Value) -> Self {
        match value {
            Value::Text(len) => Self::of_len(len),
            Value::Integer { small: true } => Self::Integer(0),
            _ => Self::Integer(1 << 32),
        }
    }

    pub(crate) fn len(self) -> u32 {
        match self {
            Self::Integer(number) => narrow(number.to_string().len()),
            Self::Bytes { len, .. } => len,
        }
    }

    pub(crate) fn digest(self) -> Option<u64> {
        match self {
            Self::Integer(number) => Some(Guard::digest(number.to_string().as_bytes())),
            Self::Bytes { digest, .. } => digest,
        }
    }

    /// After a change in place that needs `needed` bytes.
    pub(crate) fn grown(self, needed: u32) -> Self {
        let len = self.len().max(needed);
        let room = if let Self::Bytes { room, .. } = self { room } else { self.len() };
        let room = if len <= room { room } else { longest_in_class(len.saturating_add(len.min(GROWTH_STEP))) };
        Self::Bytes { len, room, digest: None }
    }

    pub(super) fn value(self) -> Value {
        match self {
            Self::Integer(number) => Value::Integer { small: (0..10_000).contains(&number) },
            Self::Bytes { room, .. } => Value::Text(room),
        }
    }
}
