//! Memory and freeing effort of values that have elements, by each version's encodings.

use super::size_classes::{DICT_ENTRY, longest_in_class, size_class, string_size};
use super::{CollectionLayout, Model, TableLayout};
use crate::units::Bytes;

pub(super) const PACK_HEADER: u64 = 7;
const LIST_HEADER: u64 = 40;
const LIST_NODE: u64 = 40;
const LIST_NODE_BYTES: u64 = 8192;
const STREAM_HEADER: u64 = 160;
const STREAM_NODE: u64 = 40;
/// A stream's newest node is allocated at this size in advance.
pub(crate) const STREAM_NODE_BYTES: u64 = 4096;
const STREAM_NODE_ENTRIES: u64 = 100;
/// The skip list and its head node, which has all 32 levels.
const SKIP_LIST_HEADER: u64 = 688;
/// A node of one level, and what further levels add on average.
const SKIP_NODE: u64 = 40;
const SKIP_LEVELS: u64 = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    pub encoding: Encoding,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Encoding {
    /// One listpack or ziplist, with the bytes allocated to it.
    Packed(u64),
    /// An intset, likewise.
    Integers(u64),
    /// A list's or a stream's chain of packs.
    Nodes { count: u32, bytes: u64 },
    /// A hash table, with the mean lengths of its strings. They are `uneven` if they span several size classes.
    Table { field: u32, value: u32, uneven: bool },
    /// A hash table that is followed field by field, with the bytes of all its allocations.
    Fields(u64),
    /// A listpack that is followed field by field, and the header that it has once a field has had a deadline.
    PackedFields { pack: u64, header: u32 },
}

impl Encoding {
    pub(crate) fn packed(len: u64) -> Self {
        Self::Packed(size_class(len))
    }

    pub(crate) fn integers(len: u64) -> Self {
        Self::Integers(size_class(len))
    }
}

/// Adds up a list's or a stream's packs.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Packs {
    count: u64,
    bytes: u64,
    newest: u64,
}

impl Packs {
    pub(crate) fn add(&mut self, count: u64, len: u64) {
        self.newest = size_class(len);
        self.count += count;
        self.bytes = self.bytes.saturating_add(count * self.newest);
    }

    pub(crate) fn bytes(self) -> u64 {
        self.bytes.min(1 << 44)
    }

    /// `beside` is what else the value holds, such as a stream's consumer groups.
    pub(crate) fn encoding(self, kind: CollectionKind, beside: u64) -> Encoding {
        let reserved = kind == CollectionKind::Stream && self.count > 0;
        let reserve = if reserved { STREAM_NODE_BYTES.saturating_sub(self.newest) } else { 0 };
        let bytes = self.bytes.saturating_add(beside).min(1 << 44) + reserve;
        Encoding::Nodes { count: self.count.min(u32::MAX.into()) as u32, bytes }
    }
}

impl Collection {
    /// Encoded as a server with default thresholds would.
    pub(crate) fn new(kind: CollectionKind, elements: u32, element_size: u32) -> Self {
        let field = if kind == CollectionKind::Hash { element_size.min(16) / 2 } else { 0 };
        let value = element_size - field;
        let count = u64::from(elements);
        let entry = packed_entry(value.into())
            + match kind {
                CollectionKind::Hash => packed_entry(field.into()),
                CollectionKind::SortedSet => 4,
                CollectionKind::Stream => 8,
                CollectionKind::Set | CollectionKind::List => 0,
            };
        let in_packs = |each: u64| {
            let mut packs = Packs::default();
            let each = each.max(1);
            let full = count.saturating_sub(1) / each;
            packs.add(full, PACK_HEADER + each * entry);
            packs.add(1, PACK_HEADER + (count - full * each) * entry);
            packs.encoding(kind, 0)
        };
        let most_packed = if kind == CollectionKind::Hash { 512 } else { 128 };
        let encoding = match kind {
            CollectionKind::List => in_packs((LIST_NODE_BYTES - PACK_HEADER) / entry),
            CollectionKind::Stream => in_packs(((STREAM_NODE_BYTES - PACK_HEADER) / entry).min(STREAM_NODE_ENTRIES)),
            _ if elements <= most_packed && value <= 64 => Encoding::packed(PACK_HEADER + count * entry),
            _ => Encoding::Table { field, value, uneven: false },
        };
        Self { kind, elements, element_size, encoding }
    }

    /// As a dump shows it.
    pub(crate) fn encoded(kind: CollectionKind, elements: u32, encoding: Encoding) -> Self {
        let element_size = match encoding {
            Encoding::Table { field, value, .. } => field.saturating_add(value),
            Encoding::Packed(bytes)
            | Encoding::Integers(bytes)
            | Encoding::Fields(bytes)
            | Encoding::PackedFields { pack: bytes, .. }
            | Encoding::Nodes { bytes, .. } => {
                let entry = bytes.saturating_sub(PACK_HEADER) / u64::from(elements.max(1));
                entry.saturating_sub(packed_entry(0)).min(u32::MAX.into()) as u32
            }
        };
        Self { kind, elements, element_size, encoding }
    }

    /// Nearly the same in memory, but one of few, so that input with endless sizes has few shapes.
    pub(crate) fn rounded(self) -> Self {
        let round = |number| round_to_bits(number, 4);
        let round_count = |number: u32| u32::try_from(round(number.into())).unwrap_or(number);
        // A short string may share its allocation, so its own size class says nothing.
        let round_len = |len| if len <= 1024 { len } else { longest_in_class(len) };
        let encoding = match self.encoding {
            Encoding::Nodes { count, bytes } => Encoding::Nodes { count: round_count(count), bytes: round(bytes) },
            Encoding::Table { field, value, uneven: true } => {
                Encoding::Table { field: round_count(field), value: round_count(value), uneven: true }
            }
            Encoding::Table { field, value, uneven } => {
                Encoding::Table { field: round_len(field), value: round_len(value), uneven }
            }
            packed => packed,
        };
        // Rounding must not carry a count across a power of two, where its table doubles.
        let elements = round_count(self.elements);
        let doubles = |count: u32| u64::from(count).next_power_of_two();
        let elements = if doubles(elements) < doubles(self.elements) { elements + 1 } else { elements };
        Self::encoded(self.kind, elements, encoding)
    }

    pub(super) fn free_effort(self) -> u64 {
        match self.encoding {
            Encoding::Packed(_) | Encoding::Integers(_) | Encoding::PackedFields { .. } => 1,
            Encoding::Nodes { count, .. } => count.max(1).into(),
            Encoding::Table { .. } | Encoding::Fields(_) => self.elements.into(),
        }
    }

    pub(super) fn allocated(self, model: &Model) -> Bytes {
        let is_old = model.collections == CollectionLayout::Ziplists;
        Bytes(match (self.kind, self.encoding) {
            (CollectionKind::Set, Encoding::Packed(_)) if is_old => {
                self.in_table(model, 0, self.element_size.into(), false)
            }
            (_, Encoding::Packed(bytes) | Encoding::Integers(bytes)) => model.size_class(bytes),
            (_, Encoding::PackedFields { pack, header }) => model.size_class(pack) + u64::from(header),
            (_, Encoding::Fields(bytes)) => bytes,
            (CollectionKind::Stream, Encoding::Nodes { count, bytes }) => {
                STREAM_HEADER + u64::from(count) * STREAM_NODE + bytes
            }
            (_, Encoding::Nodes { count: 1, bytes }) if !is_old && bytes <= LIST_NODE_BYTES => bytes,
            (_, Encoding::Nodes { count, bytes }) => LIST_HEADER + u64::from(count) * LIST_NODE + bytes,
            (_, Encoding::Table { field, value, uneven }) => self.in_table(model, field.into(), value.into(), uneven),
        })
    }

    fn in_table(self, model: &Model, field: u64, value: u64, uneven: bool) -> u64 {
        // Lengths that vary leave, on average, half a size class unused.
        let class = |bytes: u64| if uneven { bytes + (bytes / 11).max(4) } else { model.size_class(bytes) };
        let (field, value) = (string_size(field), string_size(value));
        let inline = model.collections == CollectionLayout::Inline;
        let element = match self.kind {
            CollectionKind::Hash if inline && field + value <= 128 => class(field + value),
            CollectionKind::Hash if inline => model.size_class(8 + field) + class(value),
            CollectionKind::Hash => model.size_class(field) + class(value),
            CollectionKind::SortedSet if inline => class(SKIP_NODE - 4 + value) + SKIP_LEVELS,
            CollectionKind::SortedSet => model.size_class(SKIP_NODE) + SKIP_LEVELS + class(value),
            _ => class(value),
        };
        let header = model.table_header();
        let layout = match (model.collections, self.kind) {
            (CollectionLayout::Listpacks, CollectionKind::Set) => TableLayout::SparseEntries,
            _ => model.table.layout,
        };
        let elements = u64::from(self.elements);
        let entries = if layout == TableLayout::Entries { elements * model.size_class(DICT_ENTRY) } else { 0 };
        let skip_list = if self.kind == CollectionKind::SortedSet { SKIP_LIST_HEADER } else { 0 };
        let table = layout.settled_bytes(elements) + layout.unmoved_bytes(elements);
        (header + skip_list + table + entries).saturating_add(elements.saturating_mul(element)).min(1 << 44)
    }
}

impl Model {
    /// What a collection's hash table takes beside its buckets.
    pub(super) fn table_header(&self) -> u64 {
        match (self.collections, self.table.layout) {
            (CollectionLayout::Ziplists, _) => 96,
            (_, TableLayout::CacheLines) => 80,
            _ => 56,
        }
    }
}

/// The nearest number with this many bits after its highest.
pub(super) fn round_to_bits(number: u64, bits: u32) -> u64 {
    let step = 1 << number.max(1).ilog2().saturating_sub(bits);
    (number + step / 2) / step * step
}

/// A string in a listpack, with its length before and after it.
pub(crate) fn packed_entry(len: u64) -> u64 {
    len + match len {
        ..64 => 2,
        64..126 => 3,
        126..4096 => 4,
        _ => 7,
    }
}

#[cfg(test)]
mod tests;
