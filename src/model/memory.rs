//! What a key takes in `used_memory`, by each version's layout and jemalloc's size classes.

use super::size_classes::{DICT_ENTRY, longest_in_class, size_class, string_size};
use super::{ClusterLayout, Collection, CollectionKind, Encoding, KeyLayout, Mode, Model, Quantum, SmallIntegers};
use crate::units::Bytes;

pub(super) const OBJECT_HEADER: u64 = 16;
const SLOT_LINKS: u64 = 16;
const DEADLINE_FIELD: u64 = 8;
/// Two pointers and the length of the name's header.
const ENTRY_BEFORE_NAME: u64 = 17;

/// A value, by size alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    /// A string of this many bytes.
    Text(u32),
    /// A canonical 64-bit integer. Those from 0 to 9,999 are `small`, and some versions share them.
    Integer {
        small: bool,
    },
    Collection(Collection),
}

impl Value {
    /// As strict as the server: no sign but a minus, no padding, no leading zero.
    pub(crate) fn canonical_integer(bytes: &[u8]) -> Option<i64> {
        str::from_utf8(bytes).ok().and_then(|text| text.parse::<i64>().ok().filter(|number| number.to_string() == text))
    }

    /// How the server would store this string.
    pub(crate) fn of_string(bytes: &[u8]) -> Self {
        match Self::canonical_integer(bytes) {
            Some(number) => Self::Integer { small: (0..10_000).contains(&number) },
            None => Self::Text(u32::try_from(bytes.len()).unwrap_or(u32::MAX)),
        }
    }

    /// The longest string in the same size class, so that input with endless sizes has few shapes. Short ones stay exact.
    #[inline]
    pub(crate) fn text_by_class(len: u32) -> Self {
        Self::Text(longest_in_class(len))
    }

    /// What a request on one field of a hash stores.
    pub(crate) fn field(name_size: u32, value_size: u32) -> Self {
        let encoding = Encoding::Table { field: name_size, value: value_size, uneven: false };
        Self::Collection(Collection::encoded(CollectionKind::Hash, 1, encoding))
    }

    /// The sizes that [`Self::field`] was given.
    pub(crate) fn field_sizes(self) -> Option<(u32, u32)> {
        match self {
            Self::Collection(Collection { encoding: Encoding::Table { field, value, .. }, .. }) => Some((field, value)),
            _ => None,
        }
    }
}

/// What a key asks of the allocator, tables aside. A part that its layout lacks takes nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Allocations {
    entry: u64,
    name: u64,
    object: u64,
    /// A string that does not fit its object, or all of a collection.
    contents: u64,
    deadline_entry: u64,
    /// Its share of a cluster's tree of names.
    tree_nodes: u64,
}

impl Allocations {
    pub(crate) const COUNT: usize = 6;
    /// Which of [`Self::sizes`] a new value replaces.
    pub(crate) const OF_VALUE: [usize; 2] = [2, 3];

    #[inline]
    pub(crate) fn sizes(&self) -> [Bytes; Self::COUNT] {
        [self.entry, self.name, self.object, self.contents, self.deadline_entry, self.tree_nodes].map(Bytes)
    }

    pub(crate) fn total(&self) -> Bytes {
        self.sizes().into_iter().sum()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct KeyAllocations {
    pub without_deadline: Allocations,
    pub with_deadline: Allocations,
}

/// The sums of a key's allocations.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Footprint {
    pub without_deadline: Bytes,
    pub with_deadline: Bytes,
    /// The part that lazy freeing would pass to the background thread.
    pub value: Bytes,
    /// How many allocations freeing the value walks: the server's "free effort".
    pub free_effort: u64,
}

impl Model {
    pub(crate) fn footprint(&self, key_size: u32, value: Value, small_integers: SmallIntegers) -> Footprint {
        let KeyAllocations { without_deadline, with_deadline } = self.allocations(key_size, value, small_integers);
        let (value, free_effort) = match value {
            Value::Text(len) => (self.size_class(string_size(len.into())), 1),
            Value::Integer { .. } => (0, 1),
            Value::Collection(collection) => (without_deadline.contents, collection.free_effort()),
        };
        Footprint {
            without_deadline: without_deadline.total(),
            with_deadline: with_deadline.total(),
            value: Bytes(value).min(without_deadline.total()),
            free_effort,
        }
    }

    pub(crate) fn allocations(&self, key_size: u32, value: Value, small_integers: SmallIntegers) -> KeyAllocations {
        let (name, entry) = (string_size(key_size.into()), self.size_class(DICT_ENTRY));
        let contents = match value {
            Value::Text(len) => self.size_class(string_size(len.into())),
            Value::Integer { .. } => 0,
            Value::Collection(collection) => collection.allocated(self).0,
        };
        let own_object = match value {
            Value::Integer { small: true } if small_integers == SmallIntegers::Shared => Allocations::default(),
            Value::Text(len) if len <= 44 => self.object_alone(OBJECT_HEADER + 4 + u64::from(len)),
            _ => Allocations { contents, ..self.object_alone(OBJECT_HEADER) },
        };
        let with_second_entry = |without_deadline| KeyAllocations {
            without_deadline,
            with_deadline: Allocations { deadline_entry: entry, ..without_deadline },
        };
        let in_object = |deadline_field: u64| {
            let object = OBJECT_HEADER + 1 + deadline_field + name;
            match (self.keys, value) {
                (KeyLayout::Embedded, Value::Text(len)) if u64::from(key_size) + u64::from(len) <= 41 => {
                    self.object_alone(object + u64::from(len) + 4)
                }
                (KeyLayout::Packed, Value::Text(len)) if object - 8 + u64::from(len) + 4 <= 128 => {
                    self.object_alone(object - 8 + (u64::from(len) + 4).max(8))
                }
                _ => Allocations { contents, ..self.object_alone(object) },
            }
        };
        match self.keys {
            KeyLayout::Separate => {
                let (entry, tree_nodes) = match (self.mode, self.cluster) {
                    (Mode::Cluster, ClusterLayout::EntryLinks) => (self.size_class(DICT_ENTRY + SLOT_LINKS), 0),
                    (Mode::Cluster, ClusterLayout::RadixTree) => (entry, self.tree_nodes(key_size)),
                    _ => (entry, 0),
                };
                with_second_entry(Allocations { entry, tree_nodes, name: self.size_class(name), ..own_object })
            }
            KeyLayout::InEntry => {
                with_second_entry(Allocations { entry: self.size_class(ENTRY_BEFORE_NAME + name), ..own_object })
            }
            KeyLayout::Embedded | KeyLayout::Packed => {
                KeyAllocations { without_deadline: in_object(0), with_deadline: in_object(DEADLINE_FIELD) }
            }
        }
    }

    /// A node for the part of the name that no other in its slot shares, a leaf, and a place in the node that branches.
    /// Names are not known, so half of each is taken to be its own.
    fn tree_nodes(&self, key_size: u32) -> u64 {
        const HEADER_AND_POINTER: u64 = 12;
        const LEAF_AND_BRANCH: u64 = 20;
        self.size_class(self.size_class(HEADER_AND_POINTER + u64::from(key_size) / 2) + LEAF_AND_BRANCH)
    }

    fn object_alone(&self, bytes: u64) -> Allocations {
        Allocations { object: self.size_class(bytes), ..Allocations::default() }
    }

    /// What this build's jemalloc hands out for a request.
    pub(super) fn size_class(&self, bytes: u64) -> u64 {
        match self.allocator.quantum {
            Quantum::Sixteen if bytes > 8 => size_class(bytes).next_multiple_of(16),
            _ => size_class(bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_a_string_keeps_its_size_class() {
        for len in (0..70_000).chain([1 << 20, u32::MAX]) {
            let Value::Text(rounded) = Value::text_by_class(len) else { panic!("a string stays one") };
            assert_eq!(size_class(string_size(rounded.into())), size_class(string_size(len.into())), "{len}");
        }
    }
}
