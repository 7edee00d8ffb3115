//! What a MONITOR log has stored so far. A line shows only a change, and a request needs the value's whole size.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::model::{Collection, CollectionKind, Encoding, Value};
use crate::request::{Expiry, Op, Request, StoredKey};
use crate::units::{Db, Deadline, Key, Nanos};

#[derive(Default)]
pub(super) struct Shadow {
    keys: HashMap<Key, Held>,
    /// How many keys were left by the last sweep.
    kept: usize,
}

#[derive(Clone)]
pub(super) struct Held {
    pub value: Value,
    pub deadline: Option<Deadline>,
    /// `None` for a string, and for a snapshot's collection, whose members are unknown and whose size stays.
    pub members: Option<Box<Members>>,
}

#[derive(Clone)]
pub(super) struct Members {
    kind: CollectionKind,
    /// Each member's size, by the hash of its name. Lists and streams only count.
    named: BTreeMap<u64, u32>,
    count: u64,
    bytes: u64,
    are_integers: bool,
}

impl Shadow {
    pub(super) fn meet(&mut self, stored: &StoredKey, value: Value) {
        self.keys.insert(stored.key, Held { value, deadline: stored.deadline, members: None });
    }

    pub(super) fn live(&mut self, key: Key, now: Nanos) -> Option<&mut Held> {
        self.keys.get_mut(&key).filter(|held| held.is_alive(now))
    }

    /// Sweeps each time that the keys have doubled, so memory follows the live ones.
    pub(super) fn forget_expired(&mut self, now: Nanos) {
        if self.keys.len() > 2 * self.kept + 1024 {
            self.keys.retain(|_, held| held.is_alive(now));
            self.kept = self.keys.len();
        }
    }

    /// Does what the server will do with this request. `value` is what it stores, if it stores.
    pub(super) fn follow(&mut self, request: &Request, value: Option<Value>) {
        let key = request.key();
        let before = self.live(key, request.at).map(|held| held.deadline);
        let deadline = request.expiry.deadline(request.at, before.flatten());
        match (request.op, before, value) {
            (Op::Set, _, Some(value))
            | (Op::SetIfAbsent | Op::Update, None, Some(value))
            | (Op::SetIfPresent, Some(_), Some(value)) => {
                self.keys.insert(key, Held { value, deadline, members: None });
            }
            (Op::Update, Some(_), Some(value)) => self.change(key, |held| held.value = value),
            (Op::Get, Some(_), _) => self.change(key, |held| held.deadline = deadline),
            (Op::Expire(condition), Some(current), _) if condition.allows(current, deadline) => {
                self.change(key, |held| held.deadline = deadline);
            }
            (Op::Delete, ..) => drop(self.keys.remove(&key)),
            (Op::Flush, ..) => self.flush(request.db),
            (Op::FlushAll, ..) => self.keys = HashMap::default(),
            _ => {}
        }
    }

    fn change(&mut self, key: Key, change: impl FnOnce(&mut Held)) {
        self.keys.get_mut(&key).map(change);
    }

    fn flush(&mut self, db: Db) {
        self.keys.retain(|key, _| key.db != db);
        self.keys.shrink_to_fit();
    }
}

impl Held {
    fn is_alive(&self, now: Nanos) -> bool {
        self.deadline.is_none_or(|deadline| !deadline.has_passed(now))
    }

    pub(super) fn expiry(&self) -> Expiry {
        self.deadline.map_or(Expiry::Never, Expiry::At)
    }
}

impl Members {
    pub(super) fn new(kind: CollectionKind) -> Self {
        Self { kind, named: BTreeMap::new(), count: 0, bytes: 0, are_integers: true }
    }

    pub(super) fn len(&self) -> u64 {
        self.count
    }

    /// `beside` is the length of a field's value.
    pub(super) fn add(&mut self, name: &[u8], beside: usize) {
        let size = (name.len() + beside) as u32;
        if !matches!(self.kind, CollectionKind::List | CollectionKind::Stream) {
            self.remove(name);
            self.named.insert(xxhash_rust::xxh3::xxh3_64(name), size);
        }
        self.are_integers = self.are_integers && matches!(Value::of_string(name), Value::Integer { .. });
        self.count += 1;
        self.bytes += u64::from(size);
    }

    pub(super) fn remove(&mut self, name: &[u8]) {
        if let Some(size) = self.named.remove(&xxhash_rust::xxh3::xxh3_64(name)) {
            self.count -= 1;
            self.bytes = self.bytes.saturating_sub(size.into());
        }
    }

    /// Drops members until `count` are left. The log does not show which ones the server picked.
    pub(super) fn keep(&mut self, count: u64) {
        if count < self.count {
            (self.count, self.bytes) =
                (count, (u128::from(self.bytes) * u128::from(count) / u128::from(self.count)) as u64);
            while self.named.len() as u64 > count {
                self.named.pop_first();
            }
        }
    }

    pub(super) fn mean_size(&self) -> u32 {
        (self.bytes / self.count.max(1)).min(u32::MAX.into()) as u32
    }

    pub(super) fn value(&self) -> Value {
        let mut collection = Collection::new(self.kind, self.count.min(u32::MAX.into()) as u32, self.mean_size());
        if self.kind == CollectionKind::Set && self.are_integers && self.count <= 512 {
            let width = match self.mean_size() {
                ..5 => 2,
                5..10 => 4,
                _ => 8,
            };
            collection.encoding = Encoding::integers(8 + self.count * width);
        }
        Value::Collection(collection)
    }
}
