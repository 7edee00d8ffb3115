//! Redis's list of each database's hashes, in order of their earliest field deadline (`ebuckets`, and `estore` by slot).

use std::collections::{BTreeMap, BTreeSet};

use super::hash::Hash;
use crate::model::Reclaim;
use crate::units::{Db, Deadline, Key, KeyId, Nanos, Scale};

/// A command moves a hash in the list only if its earliest deadline changed by this much.
const LEAST_MOVE: Nanos = Nanos::from_secs(4);

#[derive(Default)]
struct Database {
    slots: BTreeMap<u16, BTreeSet<(Deadline, KeyId)>>,
    hashes: u64,
    /// The slot being served. `None`: the first that has hashes.
    serving: Option<u16>,
}

pub(super) struct OrderedHashes {
    databases: BTreeMap<Db, Database>,
    by_slot: bool,
    least_move_millis: u64,
}

impl OrderedHashes {
    pub(super) fn of_server(reclaim: Reclaim, scale: Scale) -> Self {
        Self {
            databases: BTreeMap::new(),
            by_slot: reclaim == Reclaim::InOrderBySlot,
            least_move_millis: scale.small_time(LEAST_MOVE).whole_millis().0,
        }
    }

    pub(super) fn exact() -> Self {
        Self { databases: BTreeMap::new(), by_slot: false, least_move_millis: 0 }
    }

    pub(super) fn len(&self, db: Db) -> u64 {
        self.databases.get(&db).map_or(0, |database| database.hashes)
    }

    /// Each database's hashes, and the slots that they lie in.
    pub(super) fn sizes(&self) -> impl Iterator<Item = (u64, Option<u64>)> {
        self.databases.values().map(|database| (database.hashes, Some(database.slots.len() as u64)))
    }

    /// A command has set a deadline. `touched` is the earlier of that and the one that it replaced.
    pub(super) fn follow(&mut self, hash: &mut Hash, touched: Deadline) {
        let earliest = hash.earliest();
        let stays = hash.listed_at.zip(earliest).is_some_and(|(listed, earliest)| {
            listed < touched || listed.millis().abs_diff(earliest.millis()) < self.least_move_millis
        });
        if !stays {
            self.file(hash, earliest);
        }
    }

    pub(super) fn file(&mut self, hash: &mut Hash, at: Option<Deadline>) {
        let old = std::mem::replace(&mut hash.listed_at, at);
        if old == at {
            return;
        }
        let Key { db, id } = hash.owner.key;
        let slot = hash.owner.slot.filter(|_| self.by_slot).unwrap_or(0);
        let database = self.databases.entry(db).or_default();
        let order = database.slots.entry(slot).or_default();
        if let Some(old) = old {
            order.remove(&(old, id));
            database.hashes -= 1;
        }
        if let Some(at) = at {
            order.insert((at, id));
            database.hashes += 1;
        } else if order.is_empty() {
            database.slots.remove(&slot);
            database.serving.take_if(|_| database.hashes == 0);
        }
    }

    pub(super) fn next_due(&mut self, db: Db, now: Nanos) -> Option<Key> {
        let database = self.databases.get_mut(&db)?;
        let slot = *database.serving.get_or_insert(*database.slots.first_key_value()?.0);
        let &(at, id) = database.slots.get(&slot)?.first()?;
        at.has_passed(now).then_some(Key { db, id })
    }

    pub(super) fn finish_slot(&mut self, db: Db) -> bool {
        let Some(database) = self.databases.get_mut(&db) else { return true };
        database.serving =
            database.serving.and_then(|slot| database.slots.range(slot + 1..).next()).map(|(&next, _)| next);
        database.serving.is_none()
    }

    /// For a list that is not by slot.
    pub(super) fn soonest(&self) -> Option<(Deadline, Key)> {
        let firsts = self.databases.iter().filter_map(|(&db, database)| {
            database.slots.get(&0)?.first().map(|&(deadline, id)| (deadline, Key { db, id }))
        });
        firsts.min()
    }
}
