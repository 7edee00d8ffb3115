//! How many keys have each length of name and each value.

use foldhash::HashMap;

use crate::model::{CollectionKind, Value};

#[derive(Debug, Clone, Default)]
pub(crate) struct Sizes {
    /// In the order in which they were met, so that sums repeat.
    counts: Vec<(u32, Value, f64)>,
    indexes: HashMap<(u32, Value), usize>,
}

impl Sizes {
    pub(super) fn add(&mut self, name_len: u32, value: Value, keys: f64) {
        let index = *self.indexes.entry((name_len, value)).or_insert_with(|| {
            self.counts.push((name_len, value, 0.0));
            self.counts.len() - 1
        });
        self.counts[index].2 += keys;
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.counts.iter().for_each(|&(name_len, value, keys)| self.add(name_len, value, keys));
    }

    pub(crate) fn keys(&self) -> f64 {
        self.counts.iter().map(|(.., keys)| keys).sum()
    }

    /// Each length of name and value, with its share of the keys.
    pub(crate) fn shares(&self) -> Vec<(u32, Value, f64)> {
        let all = self.keys();
        self.counts.iter().map(|&(name_len, value, keys)| (name_len, value, keys / all)).collect()
    }

    pub(super) fn kinds(&self) -> impl Iterator<Item = Option<CollectionKind>> {
        self.counts.iter().map(|&(_, value, _)| kind_of(value))
    }
}

/// `None` for a string.
pub(super) fn kind_of(value: Value) -> Option<CollectionKind> {
    if let Value::Collection(collection) = value { Some(collection.kind) } else { None }
}
