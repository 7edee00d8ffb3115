//! Follows each key through a trace, to learn how its lives begin and end.
//!
//! Past a limit only a sample of the keys is followed, picked by their ids, so memory is bounded.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use derive_more::{AddAssign, Mul};
use foldhash::HashMap;

use super::timeline::Timeline;
use crate::observe::lifetimes::bin_of;
use crate::request::{Catalog, Expiry, Op, Request, ShapeId};
use crate::units::{Db, Deadline, FamilyId, Key, Millis, Nanos};

/// About 20 MB of histories.
const MOST_KEYS: usize = 100_000;
/// A request this soon after another on the same key is the second half of one act: SET after a miss, EXPIRE after a write.
const SAME_ACT: Nanos = Nanos::from_secs(1);

/// Counts of what requests did to a key.
#[derive(Debug, Clone, Copy, Default, AddAssign, Mul)]
pub(crate) struct Acts {
    /// Writes that found no live key, and those of them that followed a read's miss.
    pub births: f64,
    pub fills: f64,
    /// Writes to a live key that gave it a new deadline, and those that kept the old.
    pub rewrites: f64,
    pub updates: f64,
    pub reads: f64,
    pub misses: f64,
    /// Those of the misses that came before any write, and led to none. The key may have been there before the log.
    pub unproven: f64,
    /// Reads that gave a live key a new deadline.
    pub renewals: f64,
    /// Reads that were the first to find a key expired, and for how long it had been.
    pub discoveries: f64,
    pub discovery_secs: f64,
    pub deletes: f64,
    /// Gaps of over a TTL between its writes, and between its requests of any kind.
    pub write_lapses: f64,
    pub lapses: f64,
    /// Writes with a TTL far from that of the write before.
    pub ttl_changes: f64,
    pub gaps: Gaps,
}

/// How often a key went with no request for longer than each of [`Gaps::SECONDS`].
#[derive(Debug, Clone, Copy, Default, AddAssign, Mul)]
pub(crate) struct Gaps(f64, f64, f64);

impl Gaps {
    const SECONDS: [f64; 3] = [2.0, 8.0, 32.0];

    fn of(gap: Nanos) -> Self {
        let [short, middling, long] = Self::SECONDS.map(|seconds| f64::from(gap.as_secs_f64() > seconds));
        Self(short, middling, long)
    }

    /// Each length, and the gaps that were longer.
    pub(crate) fn counts(self) -> impl Iterator<Item = (f64, f64)> {
        Self::SECONDS.into_iter().zip([self.0, self.1, self.2])
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Latest {
    #[default]
    Other,
    Miss,
    Hit,
    Birth,
    Rewrite,
    Update,
}

#[derive(Clone, Default)]
pub(super) struct History {
    pub acts: Acts,
    /// `None` until it is written.
    pub shape: Option<ShapeId>,
    pub family: FamilyId,
    pub ttl: Option<Millis>,
    /// Between its last read and the request before.
    gap: Nanos,
    /// When its latest life began, and when that ends or was cut short.
    pub born: Nanos,
    pub deadline: Option<Deadline>,
    pub deleted: Option<Nanos>,
    written: Option<Nanos>,
    touched: Option<Nanos>,
    /// The time of the first request that came before any write, and how many did.
    unplaced: (Nanos, u64),
    latest: Latest,
    is_stored: bool,
    /// It stands for two to this power of keys.
    thinning: u8,
    is_busy: bool,
}

/// When lives began or were renewed by a write, and when the other requests came.
#[derive(Default)]
pub(crate) struct Times {
    pub writes: Timeline,
    pub others: Timeline,
}

#[derive(Default)]
pub(super) struct Histories {
    followed: Vec<(Key, History)>,
    indexes: HashMap<Key, u32>,
    /// One new key in two to this power is followed.
    thinning: u8,
    /// By database, prefix and bin of TTL, which is `None` while a key has no deadline.
    pub times: BTreeMap<(Db, FamilyId, Option<u32>), Times>,
    pub reads: BTreeMap<(Db, FamilyId), Timeline>,
    pub requests: Timeline,
    pub flushes: u64,
    pub field_requests: u64,
}

impl Histories {
    pub(super) fn follow(&mut self, request: &Request, catalog: &Catalog) {
        self.requests.add(request.at, 1.0);
        self.field_requests += u64::from(request.field().is_some());
        if request.op.is_flush() {
            self.flushes += 1;
            return;
        }
        let index = match self.indexes.entry(request.key()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(_) if request.id.0.trailing_zeros() < self.thinning.into() => return,
            Entry::Vacant(new) => {
                self.followed.push((request.key(), History { thinning: self.thinning, ..History::default() }));
                *new.insert(self.followed.len() as u32 - 1)
            }
        };
        let history = &mut self.followed[index as usize].1;
        let weight = history.weight();
        let reads = history.acts.reads;
        let is_write = history.follow(request);
        history.family = catalog.shapes().get(request.shape.index()).map_or(history.family, |shape| shape.family);
        if history.acts.reads > reads {
            self.reads.entry((request.db, history.family)).or_default().add(request.at, weight);
        }
        if let Some(shape) = history.shape {
            let ttl = history.deadline.and(history.ttl).map(bin_of);
            let times = self.times.entry((request.db, catalog.shapes()[shape.index()].family, ttl)).or_default();
            (if is_write { &mut times.writes } else { &mut times.others }).add(request.at, weight);
            // Only a write shows a key's class. The requests before it were spread from the first of them.
            let (first, count) = std::mem::take(&mut history.unplaced);
            let places = count.min(8);
            for place in 0..places {
                times.others.add(first + (request.at - first) / places * place, weight * count as f64 / places as f64);
            }
        } else {
            let (first, count) = history.unplaced;
            history.unplaced = (if count == 0 { request.at } else { first }, count + 1);
        }
        if self.followed.len() >= MOST_KEYS {
            self.thin();
        }
    }

    /// Drops half of the keys, and doubles the weight of the rest. The busiest stay as they are, since a few of them
    /// may have most of the requests.
    fn thin(&mut self) {
        const LEAST_BUSY: u64 = 16;
        let open = self.followed.iter().filter(|(_, history)| !history.is_busy);
        let mut counts: Vec<u64> = open.map(|(_, history)| history.requests()).collect();
        let has_room = counts.len() > MOST_KEYS * 3 / 4;
        let busier_than = *counts.select_nth_unstable_by(MOST_KEYS / 32, |one, other| other.cmp(one)).1;
        self.thinning += 1;
        self.followed.retain_mut(|(key, history)| {
            history.is_busy |= has_room && history.requests() > busier_than.max(LEAST_BUSY);
            history.thinning += u8::from(!history.is_busy);
            history.is_busy || key.id.0.trailing_zeros() >= self.thinning.into()
        });
        self.indexes.clear();
        self.indexes.extend(self.followed.iter().map(|&(key, _)| key).zip(0..));
    }

    /// How many keys a new one stands for.
    pub(super) fn weight(&self) -> f64 {
        libm::exp2(self.thinning.into())
    }

    /// In the order of their first requests.
    pub(super) fn followed(&self) -> impl Iterator<Item = (Db, &History)> {
        self.followed.iter().map(|(key, history)| (key.db, history))
    }
}

impl History {
    /// How many keys it stands for.
    pub(super) fn weight(&self) -> f64 {
        (1u64 << self.thinning.min(63)) as f64
    }

    fn requests(&self) -> u64 {
        (self.acts.births + self.acts.rewrites + self.acts.updates + self.acts.reads + self.acts.deletes) as u64
    }

    /// Whether the request began a life, or set a deadline as part of a write.
    fn follow(&mut self, request: &Request) -> bool {
        let now = request.at;
        let is_alive = self.is_stored && self.deadline.is_none_or(|deadline| !deadline.has_passed(now));
        let before = if self.touched.is_some_and(|at| now - at < SAME_ACT) { self.latest } else { Latest::Other };
        self.acts.lapses += self.lapse_since(self.touched, now);
        let gap = self.touched.replace(now).map_or(Nanos::ZERO, |earlier| now - earlier);
        self.acts.gaps += Gaps::of(gap);
        self.latest = Latest::Other;
        match request.op {
            op if op.deletes_key() => {
                self.acts.deletes += 1.0;
                self.deleted = if is_alive { Some(now) } else { self.deleted };
                self.is_stored = false;
                false
            }
            Op::Expire(condition) if is_alive => {
                let is_allowed = condition.allows(self.deadline, request.expiry.deadline(now, self.deadline));
                is_allowed && self.follow_expire(request, before)
            }
            // It follows a read that found a key from before the log.
            Op::Expire(_) if before == Latest::Miss && self.shape.is_none() => false,
            Op::Set | Op::SetIfAbsent | Op::Update if !is_alive => {
                self.acts.births += 1.0;
                self.acts.fills += f64::from(before == Latest::Miss);
                self.acts.unproven -= f64::from(before == Latest::Miss && self.shape.is_none());
                (self.born, self.deadline, self.deleted, self.is_stored) = (now, None, None, true);
                self.write(request, Latest::Birth)
            }
            Op::Set | Op::SetIfPresent if is_alive && request.expiry != Expiry::Keep => {
                self.acts.rewrites += 1.0;
                self.write(request, Latest::Rewrite)
            }
            Op::Set | Op::SetIfPresent | Op::SetIfAbsent | Op::Update if is_alive => {
                self.acts.updates += 1.0;
                self.write(&Request { expiry: Expiry::Keep, ..*request }, Latest::Update)
            }
            _ => {
                (self.acts.reads, self.gap) = (self.acts.reads + 1.0, gap);
                if is_alive {
                    self.acts.renewals += f64::from(request.expiry != Expiry::Keep);
                    self.set_deadline(request);
                } else {
                    self.acts.misses += 1.0;
                    self.acts.unproven += f64::from(self.shape.is_none());
                    if let Some(deadline) = self.deadline.filter(|_| std::mem::take(&mut self.is_stored)) {
                        self.acts.discoveries += 1.0;
                        self.acts.discovery_secs += deadline.lag(now).as_secs_f64();
                    }
                }
                self.latest = if is_alive { Latest::Hit } else { Latest::Miss };
                false
            }
        }
    }

    fn write(&mut self, request: &Request, kind: Latest) -> bool {
        self.acts.write_lapses += self.lapse_since(self.written, request.at);
        (self.written, self.latest, self.shape) = (Some(request.at), kind, Some(request.shape));
        self.set_deadline(request);
        kind != Latest::Update
    }

    fn follow_expire(&mut self, request: &Request, before: Latest) -> bool {
        match before {
            Latest::Birth | Latest::Rewrite => {}
            Latest::Update => {
                (self.acts.updates, self.acts.rewrites) = (self.acts.updates - 1.0, self.acts.rewrites + 1.0)
            }
            Latest::Hit => self.acts.renewals += 1.0,
            Latest::Miss | Latest::Other => {
                self.acts.reads += 1.0;
                self.acts.renewals += 1.0;
            }
        }
        self.set_deadline(request);
        matches!(before, Latest::Birth | Latest::Rewrite | Latest::Update)
    }

    fn set_deadline(&mut self, request: &Request) {
        self.deadline = request.expiry.deadline(request.at, self.deadline);
        if let Some(deadline) = self.deadline.filter(|_| request.expiry != Expiry::Keep) {
            let ttl = Millis((deadline.millis() - request.at.whole_millis().0 as i64).max(1) as u64);
            let is_far = |before: Millis| bin_of(before).abs_diff(bin_of(ttl)) > 4;
            self.acts.ttl_changes += f64::from(self.ttl.is_some_and(is_far));
            self.acts.lapses += f64::from(self.ttl.is_none() && self.gap.whole_millis() > ttl);
            self.ttl = Some(ttl);
        }
    }

    fn lapse_since(&self, earlier: Option<Nanos>, now: Nanos) -> f64 {
        earlier.zip(self.ttl).is_some_and(|(earlier, ttl)| (now - earlier).whole_millis() > ttl).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::KeyId;

    #[test]
    fn a_sample_is_bounded_and_loses_none_of_the_busiest_keys_requests() {
        let mut histories = Histories::default();
        for index in 0..400_000u32 {
            for name in [index % 3, 3 + index] {
                let (id, shape) = (KeyId::of_name(&name.to_le_bytes()), ShapeId(0));
                let read = Request { at: Nanos::ZERO, id, db: Db(0), op: Op::Get, shape, expiry: Expiry::Keep };
                histories.follow(&read, &Catalog::default());
            }
        }
        let reads: f64 = histories.followed().map(|(_, history)| history.acts.reads * history.weight()).sum();
        assert!(histories.followed().count() < MOST_KEYS && (reads / 800_000.0 - 1.0).abs() < 0.01, "{reads}");
    }
}
