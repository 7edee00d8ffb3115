//! What a MONITOR log has stored so far. A line shows only a change, and a request needs the value's whole size.

mod hash;
mod hyperloglog;
mod list;
mod members;
mod sizes;
mod stream;
mod text;

use foldhash::HashMap;

pub(super) use hash::{Field, Hash};
pub(super) use hyperloglog::HyperLogLog;
pub(super) use list::{Element, End, List};
pub(super) use members::{Member, Members};
pub(super) use stream::{Entry, Stream, StreamId, Trim, TrimTo};
pub(super) use text::Text;

use crate::model::{CollectionKind, Value};
use crate::request::Expiry;
use crate::units::{Db, Deadline, Key, KeyId, Nanos};

#[derive(Default)]
pub(super) struct Shadow {
    /// Apart, so that flushing one does not walk the others.
    databases: HashMap<Db, HashMap<KeyId, Held>>,
    count: usize,
    /// How many keys were left by the last sweep.
    kept: usize,
}

#[derive(Clone)]
pub(super) struct Held {
    pub content: Content,
    pub deadline: Option<Deadline>,
}

#[derive(Clone)]
pub(super) enum Content {
    Text(Text),
    HyperLogLog(Box<HyperLogLog>),
    Hash(Box<Hash>),
    List(Box<List>),
    /// A set or a sorted set.
    Members(Box<Members>),
    Stream(Box<Stream>),
    /// From a snapshot or a RESTORE, and known only by its size.
    Sized(Box<Value>),
}

impl Shadow {
    pub(super) fn live(&mut self, key: Key, now: Nanos) -> Option<&mut Held> {
        self.databases.get_mut(&key.db)?.get_mut(&key.id).and_then(|held| held.survives(now).then_some(held))
    }

    pub(super) fn insert(&mut self, key: Key, held: Held) {
        self.count += usize::from(self.databases.entry(key.db).or_default().insert(key.id, held).is_none());
    }

    /// What the key held, if it was alive.
    pub(super) fn remove(&mut self, key: Key, now: Nanos) -> Option<Held> {
        let mut held = self.databases.get_mut(&key.db)?.remove(&key.id)?;
        self.count -= 1;
        held.survives(now).then_some(held)
    }

    /// One database, or all.
    pub(super) fn flush(&mut self, db: Option<Db>) {
        match db {
            Some(db) => self.count -= self.databases.remove(&db).map_or(0, |keys| keys.len()),
            None => *self = Self::default(),
        }
        self.kept = self.kept.min(self.count);
    }

    /// Sweeps each time that the keys have doubled, so memory follows the live ones.
    pub(super) fn forget_expired(&mut self, now: Nanos) {
        if self.count > 2 * self.kept + 1024 {
            self.databases.values_mut().for_each(|keys| keys.retain(|_, held| held.survives(now)));
            self.count = self.databases.values().map(HashMap::len).sum();
            self.kept = self.count;
        }
    }
}

impl Held {
    /// Drops a hash's fields that have expired by `now`, and says whether the key is still alive.
    fn survives(&mut self, now: Nanos) -> bool {
        if let Content::Hash(hash) = &mut self.content {
            hash.expire(now);
        }
        self.deadline.is_none_or(|deadline| !deadline.has_passed(now)) && !self.content.is_empty()
    }

    pub(super) fn expiry(&self) -> Expiry {
        self.deadline.map_or(Expiry::Never, Expiry::At)
    }
}

impl Content {
    pub(super) fn of_value(value: Value) -> Self {
        match value {
            Value::Collection(_) => Self::Sized(value.into()),
            string => Self::Text(Text::sized(string)),
        }
    }

    pub(super) fn empty(kind: CollectionKind) -> Self {
        match kind {
            CollectionKind::Hash => Self::Hash(Box::default()),
            CollectionKind::List => Self::List(Box::default()),
            CollectionKind::Stream => Self::Stream(Box::default()),
            CollectionKind::Set | CollectionKind::SortedSet => Self::Members(Members::new(kind).into()),
        }
    }

    /// `None` for a string.
    pub(super) fn kind(&self) -> Option<CollectionKind> {
        match self {
            Self::Text(_) | Self::HyperLogLog(_) => None,
            Self::Hash(_) => Some(CollectionKind::Hash),
            Self::List(_) => Some(CollectionKind::List),
            Self::Members(members) => Some(members.kind()),
            Self::Stream(_) => Some(CollectionKind::Stream),
            Self::Sized(value) => match **value {
                Value::Collection(collection) => Some(collection.kind),
                _ => None,
            },
        }
    }

    /// A server deletes a collection with its last element, unless it is a stream.
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::Hash(hash) => hash.len() == 0,
            Self::List(list) => list.len() == 0,
            Self::Members(members) => members.len() == 0,
            Self::Text(_) | Self::HyperLogLog(_) | Self::Stream(_) | Self::Sized(_) => false,
        }
    }

    pub(super) fn value(&self) -> Value {
        match self {
            Self::Text(text) => text.value(),
            Self::HyperLogLog(counter) => counter.value(),
            Self::Hash(hash) => Value::Collection(hash.collection()),
            Self::List(list) => Value::Collection(list.collection()),
            Self::Members(members) => Value::Collection(members.collection()),
            Self::Stream(stream) => Value::Collection(stream.collection()),
            Self::Sized(value) => **value,
        }
    }
}
