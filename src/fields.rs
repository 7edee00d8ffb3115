//! Hashes field by field: their deadlines, the lists by which the cycle finds them, and exactly which are stale.
//!
//! The keyspace knows a hash only by its shape. After each change here, the server gives the key the shape of
//! [`Fields::value`], so memory, eviction, freeing and replicas treat it as any other value.

mod accounts;
mod hash;
mod members;
mod ordered;
mod sampled;
#[cfg(test)]
mod tests;
pub(crate) mod windows;

pub(crate) use accounts::{StaleFieldTotals, StaleFields};
pub(crate) use members::Field;
pub(crate) use sampled::Bucket;

use foldhash::HashMap;

use crate::model::{Collection, Model, Reclaim, Value};
use crate::random::Stream;
use crate::request::FieldId;
use crate::units::{Bytes, Db, Deadline, FamilyId, Key, Nanos, Scale};
use accounts::Accounts;
use hash::Hash;
use ordered::OrderedHashes;
use sampled::SampledHashes;
use windows::WindowGrid;

/// Whose way of finding stale fields to follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Indexing {
    Model,
    /// One exact order for each database, which takes no memory.
    Ideal,
}

/// What a hash's key says of it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Owner {
    pub key: Key,
    pub family: FamilyId,
    pub key_size: u32,
    /// In cluster mode.
    pub slot: Option<u16>,
}

/// The fields that one meeting took from a hash.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Reclaimed {
    pub fields: u64,
    pub name_bytes: u64,
}

enum List {
    Ordered(OrderedHashes),
    Sampled(SampledHashes),
}

pub(crate) struct Fields {
    model: &'static Model,
    indexing: Indexing,
    /// Only sums are taken over it, so its order shows in no result.
    hashes: HashMap<Key, Hash>,
    list: List,
    /// Where a hash's index has time windows.
    grid: Option<WindowGrid>,
    accounts: Accounts,
}

impl Fields {
    pub(crate) fn new(model: &'static Model, indexing: Indexing, scale: Scale, mut stream: Stream) -> Self {
        let (list, grid) = match (indexing, model.fields.reclaim) {
            (Indexing::Model, Reclaim::Sampled) => {
                (List::Sampled(SampledHashes::new(stream.u64())), Some(WindowGrid::new(scale, &mut stream)))
            }
            (Indexing::Model, reclaim) => (List::Ordered(OrderedHashes::of_server(reclaim, scale)), None),
            (Indexing::Ideal, _) => (List::Ordered(OrderedHashes::exact()), None),
        };
        Self { model, indexing, hashes: HashMap::default(), list, grid, accounts: Accounts::new(scale) }
    }

    pub(crate) fn knows(&self, key: Key) -> bool {
        self.hashes.contains_key(&key)
    }

    /// Starts to follow a hash. `so_far` is what it holds already, known only by size.
    pub(crate) fn open(&mut self, owner: Owner, so_far: Option<Collection>) {
        self.accounts.open(owner.family);
        self.hashes.insert(owner.key, Hash::new(owner, so_far, self.model));
    }

    /// The key is gone, or has another value.
    pub(crate) fn forget(&mut self, key: Key, now: Nanos) {
        let Some(mut hash) = self.hashes.remove(&key) else { return };
        hash.close_accounts(self.model, &mut self.accounts, now);
        self.list.file(&mut hash, None);
    }

    /// Whether or not it is stale.
    pub(crate) fn get(&self, key: Key, id: FieldId) -> Option<Field> {
        self.hashes.get(&key)?.members.get(id)
    }

    /// Stale fields included.
    pub(crate) fn len(&self, key: Key) -> u64 {
        self.hashes.get(&key).map_or(0, Hash::len)
    }

    /// An open hash's owner, and its value in the keyspace's terms.
    pub(crate) fn value(&self, key: Key) -> (Owner, Value) {
        let hash = &self.hashes[&key];
        (hash.owner, self.model.hash_value(hash.outline()))
    }

    /// If an open hash has no field of this name, takes it for one of those that are known only by size, if any is left.
    pub(crate) fn claim(&mut self, key: Key, id: FieldId) {
        self.hashes.get_mut(&key).expect("it is open").claim(id);
    }

    /// Learns that an open hash holds a field of this name.
    pub(crate) fn identify(&mut self, key: Key, id: FieldId) {
        self.hashes.get_mut(&key).expect("it is open").identify(id, self.model);
    }

    /// Adds a field to an open hash, or replaces it.
    pub(crate) fn put(&mut self, key: Key, field: Field, now: Nanos) {
        let hash = self.hashes.get_mut(&key).expect("it is open");
        let old = hash.put(field, self.model, self.grid, &mut self.accounts, now);
        match (&mut self.list, field.deadline) {
            (List::Ordered(list), Some(new)) => list.follow(hash, old.map_or(new, |old| old.min(new))),
            (List::Ordered(_), None) => {}
            (List::Sampled(list), _) => list.file(hash, hash.earliest()),
        }
    }

    pub(crate) fn remove(&mut self, key: Key, id: FieldId, now: Nanos) {
        let Some(hash) = self.hashes.get_mut(&key) else { return };
        hash.remove(id, self.model, &mut self.accounts, now);
        // An ordered list keeps the hash where it is until the cycle comes to it.
        if let List::Sampled(list) = &mut self.list {
            list.file(hash, hash.earliest());
        }
    }

    /// Takes up to `most` of the stale fields that the hash's own index gives up, the oldest first.
    pub(crate) fn reclaim(&mut self, key: Key, most: u64, now: Nanos) -> Reclaimed {
        let Some(hash) = self.hashes.get_mut(&key) else { return Reclaimed::default() };
        let reclaimed = hash.reclaim(most, self.model, &mut self.accounts, now);
        self.list.file(hash, hash.earliest());
        reclaimed
    }

    /// How many hashes of this database the cycle has listed.
    pub(crate) fn listed(&self, db: Db) -> u64 {
        match &self.list {
            List::Ordered(list) => list.len(db),
            List::Sampled(list) => list.len(db),
        }
    }

    /// In an ordered list: the first hash of the slot being served, if its time has passed.
    pub(crate) fn next_due(&mut self, db: Db, now: Nanos) -> Option<Key> {
        let List::Ordered(list) = &mut self.list else { return None };
        list.next_due(db, now)
    }

    /// Moves an ordered list on to its next slot with hashes, and says whether that was the last.
    pub(crate) fn finish_slot(&mut self, db: Db) -> bool {
        let List::Ordered(list) = &mut self.list else { return true };
        list.finish_slot(db)
    }

    /// Under [`Indexing::Ideal`]: the first hash to have a stale field, and that field's deadline or an earlier one.
    pub(crate) fn soonest(&self) -> Option<(Deadline, Key)> {
        match &self.list {
            List::Ordered(list) if self.indexing == Indexing::Ideal => list.soonest(),
            _ => None,
        }
    }

    /// In a sampled list: replaces `found` with the hashes in the bucket under the cursor.
    pub(crate) fn bucket(&self, db: Db, found: &mut Vec<Key>) -> Option<Bucket> {
        let List::Sampled(list) = &self.list else { return None };
        list.bucket(db, found)
    }

    /// Moves the cursor past that bucket, and says whether it came back to the start.
    pub(crate) fn pass_bucket(&mut self, db: Db, bucket: Bucket) -> bool {
        let List::Sampled(list) = &mut self.list else { return true };
        list.pass(db, bucket)
    }

    /// What the databases' lists take. The hashes themselves are in the keyspace's count.
    pub(crate) fn list_bytes(&self) -> Bytes {
        let bytes = |(hashes, slots)| self.model.hash_list_bytes(hashes, slots);
        Bytes(match &self.list {
            List::Ordered(_) if self.indexing == Indexing::Ideal => 0,
            List::Ordered(list) => list.sizes().map(bytes).sum(),
            List::Sampled(list) => list.sizes().map(bytes).sum(),
        })
    }

    /// By a full scan.
    pub(crate) fn earliest_deadline(&self) -> Option<Deadline> {
        self.hashes.values().filter_map(Hash::earliest).min()
    }

    /// Fields that have a deadline, stale ones included.
    pub(crate) fn with_deadline(&self) -> u64 {
        self.accounts.with_deadline
    }

    /// Makes [`Self::stale_at_next_sample`] answer for `count` samples, `every` apart, from the one at `first`.
    /// `tick` is the time from one cron to the next.
    pub(crate) fn plan_samples(&mut self, first: Nanos, every: Nanos, count: usize, tick: Nanos) {
        // An ordered pass that keeps up takes every field within a tick. A cursor's wait is its own, and half a tick more on average.
        let wait = if matches!(self.list, List::Sampled(_)) { tick / 2 } else { tick };
        self.accounts.plan_samples(first, every, count, wait);
        for hash in self.hashes.values() {
            hash.deadlines(self.model).for_each(|(deadline, bytes)| self.accounts.enter(deadline, bytes));
        }
    }

    pub(crate) fn stale_at_next_sample(&mut self) -> StaleFields {
        self.accounts.take_sample()
    }

    /// By a full scan, for an end that falls between samples.
    pub(crate) fn stale_at(&self, now: Nanos) -> StaleFields {
        self.accounts.count_stale(self.hashes.values().flat_map(|hash| hash.deadlines(self.model)), now)
    }

    /// Leaves everything before `now` out of [`Self::stale_totals`].
    pub(crate) fn measure_from(&mut self, now: Nanos) {
        self.accounts.restart(now);
    }

    /// For each family that has had a hash here. One full scan adds the fields that are still stale at `end`.
    pub(crate) fn stale_totals(&self, end: Nanos) -> Vec<Option<StaleFieldTotals>> {
        let fields = self
            .hashes
            .values()
            .flat_map(|hash| hash.deadlines(self.model).map(|(deadline, bytes)| (hash.owner.family, deadline, bytes)));
        self.accounts.totals(fields, end)
    }
}

impl List {
    /// Lists the hash under its earliest deadline, or takes it off the list.
    fn file(&mut self, hash: &mut Hash, earliest: Option<Deadline>) {
        match self {
            Self::Ordered(list) => list.file(hash, earliest),
            Self::Sampled(list) => list.file(hash, earliest),
        }
    }
}
