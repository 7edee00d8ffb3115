//! Memory and freeing effort of values that have elements.

use super::memory::{DICT_ENTRY, size_class, string_size};
use super::{Model, TableLayout};
use crate::units::Bytes;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum CollectionKind {
    Hash,
    Set,
    List,
    SortedSet,
    Stream,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Collection {
    pub kind: CollectionKind,
    pub elements: u32,
    /// The mean bytes of an element; for a hash, of a field and its value together.
    pub element_size: u32,
    /// Stored in one allocation, as a listpack or an intset is.
    pub compact: bool,
}

const LIST_NODE_BYTES: u64 = 8192;

impl Collection {
    /// Encoded as a server with default thresholds would.
    pub(crate) fn new(kind: CollectionKind, elements: u32, element_size: u32) -> Self {
        let compact = match kind {
            CollectionKind::Hash => elements <= 512 && element_size <= 72,
            CollectionKind::Set | CollectionKind::SortedSet => elements <= 128 && element_size <= 64,
            CollectionKind::List | CollectionKind::Stream => {
                u64::from(elements) * u64::from(element_size) <= LIST_NODE_BYTES
            }
        };
        Self { kind, elements, element_size, compact }
    }

    fn packed_bytes(self) -> u64 {
        let overhead = if self.kind == CollectionKind::Hash { 4 } else { 2 };
        u64::from(self.elements) * (u64::from(self.element_size) + overhead) + 7
    }

    pub(super) fn free_effort(self) -> u64 {
        match self.kind {
            _ if self.compact => 1,
            CollectionKind::List | CollectionKind::Stream => self.packed_bytes().div_ceil(LIST_NODE_BYTES),
            _ => self.elements.into(),
        }
    }

    pub(super) fn allocated(self, model: &Model) -> Bytes {
        let (elements, size) = (u64::from(self.elements), u64::from(self.element_size));
        let table = match model.table.layout {
            TableLayout::CacheLines => elements * 15,
            _ => elements * DICT_ENTRY + 8 * elements.next_power_of_two(),
        };
        let string = |len| size_class(string_size(len));
        Bytes(match self.kind {
            _ if self.compact => size_class(self.packed_bytes()),
            CollectionKind::List | CollectionKind::Stream => self.packed_bytes() + 48 * self.free_effort(),
            CollectionKind::Set => table + elements * string(size),
            CollectionKind::SortedSet => table + elements * (string(size) + 48),
            CollectionKind::Hash => table + elements * (string(size.min(16) / 2) + string(size - size.min(16) / 2)),
        })
    }
}
