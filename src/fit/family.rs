//! One fitted family of keys, and the keys that it would settle at.

use super::popularity::Names;
use super::rate::Rate;
use super::ttl::Ttl;
use super::values::Values;
use crate::units::Db;
use crate::workload::Preload;

#[derive(Debug, Clone)]
pub(crate) struct Family {
    pub role: Role,
    pub db: Db,
    /// What its keys go by in the observation, such as `page:*`.
    pub prefix: Option<String>,
    pub(super) values: Values,
    pub(super) ttl: Ttl,
    pub(super) preload: Preload,
    /// `None`: every write is a new name.
    pub(super) names: Option<Names>,
    /// With no names: the seconds for which a new one is read.
    pub(super) used_for: Option<f64>,
    /// Whether a log, or its keys' marks of use, showed how its names come back.
    pub(super) is_seen: bool,
    pub(super) writes: Rate,
    pub(super) increments: Rate,
    pub(super) reads: Rate,
    pub(super) deletes: Rate,
    pub(super) fills_on_miss: bool,
    pub(super) renews_on_read: bool,
}

/// What part of the observation a family stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    NoTtl,
    /// Written steadily, under new names.
    Steady,
    /// A read that misses writes the key, and under `Renewed` one that hits renews it.
    CacheAside,
    Renewed,
    WrittenAhead,
    /// New names, each read for a while.
    ReadWhileNew,
    /// Keys with no TTL that are read.
    Table,
    /// Names that come back in some other way.
    Reused,
    /// Keys that a read finds soon after they expire.
    FoundSoon,
    /// Due together, within the run or after it.
    Storm,
    LaterBunch,
    /// All stale, and no longer written.
    Overdue,
    /// Keys that never come near their deadline: loaded at once, renewed, deleted or evicted.
    Standing,
    /// New keys, none of which has come near its deadline yet.
    Filling,
    OtherTraffic,
}

impl Family {
    /// With no TTL, no keys and no traffic.
    pub(super) fn new(role: Role, db: Db, prefix: Option<&str>, values: Values) -> Self {
        let [writes, increments, reads, deletes] = Default::default();
        Self {
            role,
            db,
            prefix: prefix.map(str::to_owned),
            values,
            ttl: Ttl::default(),
            preload: Preload::Fresh(0),
            names: None,
            used_for: None,
            is_seen: false,
            writes,
            increments,
            reads,
            deletes,
            fills_on_miss: false,
            renews_on_read: false,
        }
    }

    /// So many keys that are there from the start.
    pub(super) fn holding(self, keys: f64, ttl: Ttl) -> Self {
        Self { preload: Preload::Fresh(keys.round() as u64), ttl, ..self }
    }

    /// Written as it always has been.
    pub(super) fn written(self, writes: Rate, ttl: Ttl) -> Self {
        Self { preload: if ttl.is_none() { self.preload } else { Preload::Steady }, writes, ttl, ..self }
    }

    pub(super) fn rates(&self) -> [&Rate; 4] {
        [&self.writes, &self.increments, &self.reads, &self.deletes]
    }

    /// Whether it comes and goes by a habit that no source showed.
    pub(super) fn is_unexplained(&self) -> bool {
        !self.is_seen && (!self.ttl.is_none() || self.writes.mean() > 0.0)
    }
}
