//! Valkey's table of each database's hashes that have field deadlines (`keys_with_volatile_items`), and the cursor over it.
//!
//! A table is taken to rehash at once, and buckets with no hash are passed for free. It shrinks long before they count.

use std::collections::{BTreeMap, BTreeSet};

use super::hash::Hash;
use crate::units::{Db, Deadline, Key, KeyId};

const SLOTS_PER_BUCKET: u64 = 7;
const SHRINKS_AT_PERCENT: u64 = 13;

/// A slot, and a position in the order of SCAN within it.
type Place = (u16, u64);

/// One bucket of one slot's table, by its last place.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bucket(Place);

#[derive(Default)]
struct Table {
    hashes: u64,
    bits: u32,
}

#[derive(Default)]
struct Database {
    hashes: BTreeSet<(Place, KeyId)>,
    tables: BTreeMap<u16, Table>,
    is_cluster: bool,
    cursor: Place,
}

pub(super) struct SampledHashes {
    databases: BTreeMap<Db, Database>,
    seed: u64,
}

impl SampledHashes {
    pub(super) fn new(seed: u64) -> Self {
        Self { databases: BTreeMap::new(), seed }
    }

    pub(super) fn len(&self, db: Db) -> u64 {
        self.databases.get(&db).map_or(0, |database| database.hashes.len() as u64)
    }

    /// Each database's hashes, and the slots that they lie in.
    pub(super) fn sizes(&self) -> impl Iterator<Item = (u64, Option<u64>)> {
        self.databases
            .values()
            .map(|database| (database.hashes.len() as u64, database.is_cluster.then_some(database.tables.len() as u64)))
    }

    /// Only whether it has a deadline matters here.
    pub(super) fn file(&mut self, hash: &mut Hash, earliest: Option<Deadline>) {
        if std::mem::replace(&mut hash.listed_at, earliest).is_some() == earliest.is_some() {
            return;
        }
        let Key { db, id } = hash.owner.key;
        let slot = hash.owner.slot.unwrap_or(0);
        let item = ((slot, xxhash_rust::xxh3::xxh3_64_with_seed(&id.0.to_le_bytes(), self.seed)), id);
        let database = self.databases.entry(db).or_default();
        database.is_cluster = hash.owner.slot.is_some();
        let table = database.tables.entry(slot).or_default();
        if earliest.is_some() {
            database.hashes.insert(item);
            table.hashes += 1;
        } else {
            database.hashes.remove(&item);
            table.hashes -= 1;
        }
        let capacity = SLOTS_PER_BUCKET << table.bits;
        if table.hashes == 0 {
            database.tables.remove(&slot);
        } else if table.hashes > capacity || table.hashes * 100 <= capacity * SHRINKS_AT_PERCENT {
            table.bits = table.hashes.div_ceil(SLOTS_PER_BUCKET).next_power_of_two().ilog2();
        }
    }

    /// The first bucket with hashes from the cursor on, or the end of the table if there is none.
    pub(super) fn bucket(&self, db: Db, found: &mut Vec<Key>) -> Option<Bucket> {
        let database = self.databases.get(&db)?;
        found.clear();
        let mut ahead = database.hashes.range((database.cursor, KeyId(0))..).peekable();
        let Some(&&((slot, position), _)) = ahead.peek() else { return Some(Bucket((u16::MAX, u64::MAX))) };
        let last = (slot, position | u64::MAX >> database.tables[&slot].bits);
        found.extend(ahead.take_while(|&&(place, _)| place <= last).map(|&(_, id)| Key { db, id }));
        Some(Bucket(last))
    }

    pub(super) fn pass(&mut self, db: Db, Bucket(last): Bucket) -> bool {
        let Some(database) = self.databases.get_mut(&db) else { return true };
        let wrapped = database.hashes.last().is_none_or(|&(place, _)| place <= last);
        database.cursor = match last {
            _ if wrapped => (0, 0),
            (slot, u64::MAX) => (slot + 1, 0),
            (slot, position) => (slot, position + 1),
        };
        wrapped
    }
}
