//! The signs of memory that is wasted, that grows, or that has run out.

use super::amounts::{DAY, Held, Tally};
use crate::model::CollectionKind;

#[derive(Debug, Clone, Default)]
pub(crate) struct Tables {
    /// In arrays that wait for a rehash or a shrink.
    pub spare: Vec<Held>,
    /// What a server that has since emptied used to hold.
    pub usual_memory: f64,
    /// Live keys that were evicted for a table that grew, and their share of the keys and of all evictions.
    pub evicted: f64,
    pub share_of_keys: f64,
    pub share_of_evictions: f64,
}

#[derive(Debug, Clone)]
pub(crate) struct Evictions {
    /// Of live keys.
    pub tally: Tally,
    pub family: Option<String>,
    pub lifespan: Option<Lifespan>,
    /// Of the keys that go, the share that is evicted.
    pub share: f64,
    /// How much more memory would keep each key for its whole TTL.
    pub lacking: Option<f64>,
    pub is_past: bool,
    /// The server is well below its limit now.
    pub has_room: bool,
    pub hit_ratio: Option<f64>,
    /// Whether evicted keys are written again after a miss, as in a cache.
    pub are_refilled: bool,
}

/// How long evicted keys last.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Lifespan {
    Cut { life: f64, ttl: f64 },
    Left(f64),
    NoTtl,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Refusals {
    /// `None` where they are not counted.
    pub tally: Option<Tally>,
    /// At the limit, with nothing that may be evicted.
    pub is_stuck: bool,
    pub share_of_requests: f64,
    /// The keys that fill the server.
    pub family: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Growth {
    pub family: Option<String>,
    /// Zero unless it lasts, and is more than chance. `None` where the time is unknown.
    pub bytes_a_second: Option<f64>,
    pub keys: Option<Tally>,
    /// The bytes a second that slower prefixes add for most of a day or more.
    pub of_others: f64,
    /// What was added while it was looked at.
    pub added: f64,
    /// What these keys hold by now, if that is known.
    pub held: Option<Held>,
    pub memory: f64,
    /// Keys grow, and not their number. `kind` is theirs, if that is known.
    pub is_in_elements: bool,
    pub kind: Option<CollectionKind>,
    pub is_renewed: bool,
    /// Consumer groups read, and none acknowledges.
    pub is_never_acknowledged: bool,
    pub is_filled_on_miss: bool,
    /// `None` if nothing is known to end it.
    pub settles: Option<Settling>,
    /// If it is known by the keys' ages, the seconds that those span.
    pub by_ages_over: Option<f64>,
    /// If a history shows it, the seconds over which it was steady.
    pub by_history_over: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Settling {
    /// How much higher memory will be.
    pub rise: f64,
    pub ttl: Option<f64>,
}

impl Growth {
    pub(crate) fn rate(&self) -> f64 {
        self.bytes_a_second.unwrap_or(0.0)
    }

    /// For how many days it is sure enough to be counted: one, or as many as are given if a history shows it.
    pub(crate) fn days_ahead(&self, with_history: f64) -> f64 {
        if self.by_history_over.is_some() { with_history } else { 1.0 }
    }

    /// How much it adds in the next day.
    pub(crate) fn in_a_day(&self) -> f64 {
        let unbounded = self.bytes_a_second.map_or(self.added, |rate| rate * DAY);
        self.settles.map_or(unbounded, |settling| settling.rise.min(unbounded))
    }
}

/// Those of a megabyte or more.
#[derive(Debug, Clone)]
pub(crate) struct LargeKeys {
    pub family: Option<String>,
    pub keys: f64,
    pub held: Held,
}

#[derive(Debug, Clone)]
pub(crate) struct Scripts {
    pub number: Option<f64>,
    /// In `used_memory`, and in Lua's own memory beside it.
    pub cache: f64,
    pub outside: f64,
    pub memory: f64,
    /// A second, if new ones keep coming.
    pub added: Option<f64>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Resident {
    pub bytes: f64,
    pub used: f64,
    /// What any process has beside `used`, and a run leaves out.
    pub baseline: f64,
    /// Free room between keys, and freed pages that the allocator has yet to give back.
    pub holes: Option<f64>,
    pub unreturned: Option<f64>,
    pub is_defragmenting: bool,
    /// The keys whose going left the holes.
    pub family: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Buffers {
    pub parts: Vec<(BufferKind, f64)>,
    pub are_clients_known: bool,
    /// A second, if they grow steadily.
    pub added: Option<f64>,
    pub memory: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BufferKind {
    Clients,
    Replication,
    /// Overhead that INFO counts and does not name, as on managed services.
    Unnamed,
}
