//! One fitted family of keys, and the keys that it would settle at.

use super::popularity::Names;
use super::rate::Rate;
use super::values::Values;
use crate::observe::{Lifetimes, Part};
use crate::units::{Db, Nanos};
use crate::workload::Preload;

/// Longer than any run.
const OUTLASTING_SECS: f64 = 365.0 * 86_400.0;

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
    /// Names that come back.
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

/// Ranges of seconds, each with its weight. Empty for no TTL.
#[derive(Debug, Clone, Default)]
pub(super) struct Ttl(pub Vec<([f64; 2], f64)>);

impl Ttl {
    pub(super) fn fixed(secs: f64) -> Self {
        Self(vec![([secs; 2], 1.0)])
    }

    pub(super) fn outlasting() -> Self {
        Self::fixed(OUTLASTING_SECS)
    }

    /// For each part, the widest range within it that has its mean.
    pub(super) fn of(lifetimes: &Lifetimes) -> Self {
        let range = |part: Part| {
            let (low, high, mean) = (part.low as f64 / 1e3, part.high as f64 / 1e3, part.mean_secs());
            let reach = (mean - low).min(high - mean);
            ([mean - reach, mean + reach], part.keys)
        };
        Self(lifetimes.parts().into_iter().map(range).collect())
    }

    pub(super) fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    /// The mean of some function of the seconds.
    pub(super) fn mean_of(&self, of: impl Fn(f64) -> f64) -> f64 {
        let all: f64 = self.0.iter().map(|(_, weight)| weight).sum();
        self.0.iter().map(|&([low, high], weight)| weight / all * of(low.midpoint(high))).sum()
    }

    pub(super) fn longest(&self) -> Nanos {
        Nanos::from_secs_f64(self.0.iter().map(|([_, high], _)| *high).fold(0.0, f64::max))
    }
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

    pub(super) fn requests_a_second(&self) -> f64 {
        self.rates().map(Rate::mean).iter().sum()
    }

    pub(super) fn keys_at_start(&self) -> f64 {
        match self.preload {
            Preload::Fresh(keys) | Preload::Aged(keys) => keys as f64,
            Preload::Steady => self.settled().0,
        }
    }

    /// The live keys that its traffic keeps, given a TTL and room, and how many of them expire each second.
    pub(super) fn settled(&self) -> (f64, f64) {
        let (writes, reads) = (self.writes.mean(), self.reads.mean());
        let creating = writes + self.increments.mean() + if self.fills_on_miss { reads } else { 0.0 };
        let Some(names) = self.names else { return (creating * self.ttl.mean_of(|ttl| ttl), creating) };
        let renewing = writes + if self.renews_on_read { reads } else { 0.0 };
        // A name is alive until a whole TTL passes with no renewal, and then absent until a request creates it.
        let life = |share: f64| {
            let rate = (renewing * share).max(1e-12);
            self.ttl.mean_of(|ttl| libm::expm1((rate * ttl).min(100.0)) / rate)
        };
        let lives = |share: f64| 1.0 / (life(share) + 1.0 / (creating * share));
        (names.sum(|share| life(share) * lives(share)), names.sum(lives))
    }
}
