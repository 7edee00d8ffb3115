//! One live key, as a probe met it.

use crate::model::{CollectionKind, KeyLayout, Model};
use crate::units::{Bytes, Db, Millis, Nanos};

/// A live key.
#[derive(Debug, Clone, Default)]
pub(crate) struct SampledKey {
    pub db: Db,
    /// Such as `page:*`.
    pub prefix: String,
    pub name_len: u32,
    /// `None` for a string.
    pub kind: Option<CollectionKind>,
    /// By MEMORY USAGE.
    pub usage: Option<Bytes>,
    /// `None` if it has no TTL.
    pub remaining: Option<Millis>,
    /// `None` if OBJECT was refused.
    pub last_use: Option<Use>,
    /// How long before the end of the watch it was seen.
    pub seen_ago: Nanos,
    /// How many of the server's keys it stands for.
    pub weight: f64,
}

/// What a server keeps of a key's use: its idle time, or under an LFU policy a logarithmic counter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Idle(Nanos),
    Frequency(u8),
}

impl SampledKey {
    /// Whether it has over ten minutes left, and so is no part of a passing burst. `None` if it has no TTL.
    pub(crate) fn is_lasting(&self) -> Option<bool> {
        self.remaining.map(|left| left > Millis(600_000))
    }

    /// Its own allocations, tables aside, if MEMORY USAGE gives `usage`.
    pub(super) fn bytes_by(&self, usage: Bytes, model: &Model) -> f64 {
        /// A TTL's own entry, which MEMORY USAGE leaves out.
        const DEADLINE_ENTRY: f64 = 24.0;
        let has_entry = self.remaining.is_some() && model.keys == KeyLayout::Separate;
        usage.0 as f64 + if has_entry { DEADLINE_ENTRY } else { 0.0 }
    }
}
