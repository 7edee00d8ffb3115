//! What a hash with TTLs on its fields takes in memory.

use super::collections::{PACK_HEADER, packed_entry, round_to_bits};
use super::size_classes::{DICT_ENTRY, size_class, string_size};
use super::{
    Collection, CollectionKind, CollectionLayout, Encoding, MODELS, Model, Reclaim, Since, TableLayout, Value,
};
use crate::error::Problem;
use crate::units::Deadline;

/// `hash-max-listpack-entries` and `hash-max-listpack-value`.
const MOST_PACKED_FIELDS: u64 = 512;
const LONGEST_PACKED_STRING: u32 = 64;
/// A listpack's third entry for each field: a Unix time in milliseconds, or a zero.
const PACKED_DEADLINE: u64 = 10;
const PACKED_NO_DEADLINE: u64 = 2;
const MOST_INLINE_BYTES: u64 = 128;
const POINTER: u64 = 8;

/// The lengths of a field's two strings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FieldSizes {
    pub name: u32,
    pub value: u32,
}

impl FieldSizes {
    /// The mean of a hash that is known only by its shape.
    pub(crate) fn mean_of(hash: Collection) -> Self {
        match hash.encoding {
            Encoding::Table { field, value, .. } => Self { name: field, value },
            _ => {
                let name = (hash.element_size.min(16) / 2).max(hash.element_size.saturating_sub(LONGEST_PACKED_STRING));
                Self { name: name.min(LONGEST_PACKED_STRING), value: hash.element_size - name }
            }
        }
    }

    pub(crate) fn fits_packed_hash_of(self, fields: u64) -> bool {
        fields <= MOST_PACKED_FIELDS && self.name.max(self.value) <= LONGEST_PACKED_STRING
    }
}

/// How a hash is laid out. Neither step is ever undone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct HashForm {
    pub is_table: bool,
    pub has_had_deadline: bool,
}

/// All that a hash's memory depends on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct HashOutline {
    pub form: HashForm,
    pub fields: u64,
    pub with_deadline: u64,
    /// The sum of [`Model::field_bytes`].
    pub field_bytes: u64,
    pub buckets: u64,
    /// Time windows in its index, where that has them.
    pub windows: u64,
}

impl Model {
    pub(crate) fn require_field_ttls(&self) -> Result<(), Problem> {
        if self.has_field_ttls() {
            return Ok(());
        }
        let able: Vec<_> = MODELS.iter().filter(|model| model.has_field_ttls()).map(|model| model.name).collect();
        Err(Problem::new(
            format!("field-ttl: {} has no TTLs on hash fields", self.name),
            format!("choose a model that has them, with --model or server.model: {}", able.join(", ")),
        ))
    }

    pub(crate) fn has_field_ttls(&self) -> bool {
        self.commands.release.has(Since::redis(7, 4).and_valkey(9, 0))
    }

    /// What one field adds to a hash of this form.
    pub(crate) fn field_bytes(&self, sizes: FieldSizes, deadline: Option<Deadline>, form: HashForm) -> u64 {
        let (name, value) = (u64::from(sizes.name), u64::from(sizes.value));
        if !form.is_table {
            let third = match deadline {
                Some(_) => PACKED_DEADLINE,
                None if form.has_had_deadline => PACKED_NO_DEADLINE,
                None => 0,
            };
            return packed_entry(name) + packed_entry(value) + third;
        }
        let name = string_size(name) + deadline.map_or(0, |_| self.fields.deadline_bytes);
        let value = string_size(value);
        match self.collections {
            CollectionLayout::Inline if name + value <= MOST_INLINE_BYTES => self.size_class(name + value),
            CollectionLayout::Inline => self.size_class(POINTER + name) + self.size_class(value),
            CollectionLayout::Ziplists | CollectionLayout::Listpacks => {
                self.size_class(DICT_ENTRY) + self.size_class(name) + self.size_class(value)
            }
        }
    }

    /// The buckets of a hash's table that had `buckets` and now holds `fields`: it grows when full, and shrinks at an eighth.
    pub(crate) fn hash_buckets(&self, buckets: u64, fields: u64) -> u64 {
        let layout = self.table.layout;
        if layout.buckets(fields * 8) <= buckets { layout.buckets(fields) } else { buckets.max(layout.buckets(fields)) }
    }

    /// Rounded to under 1%, so that a hash that changes without end has few shapes.
    pub(crate) fn hash_value(&self, hash: HashOutline) -> Value {
        let rules = hash.form.has_had_deadline.then_some(self.fields);
        let (elements, encoding) = if hash.form.is_table {
            let beside = rules.map_or(self.table_header(), |rules| {
                rules.table_header + rules.reclaim.index_bytes(hash.with_deadline, hash.windows)
            });
            let bytes = beside + self.table.layout.bytes_of(hash.buckets, hash.fields) + hash.field_bytes;
            // The count only prices a free, and says whether that may be lazy.
            let elements = if hash.fields <= 96 { hash.fields } else { round_to_bits(hash.fields, 3) };
            (elements, Encoding::Fields(round_to_bits(bytes, 6)))
        } else {
            let header = rules.and_then(|rules| rules.packed_header).unwrap_or(0);
            (
                round_to_bits(hash.fields, 3),
                Encoding::PackedFields { pack: size_class(PACK_HEADER + hash.field_bytes), header },
            )
        };
        Value::Collection(Collection::encoded(CollectionKind::Hash, elements.min(u32::MAX.into()) as u32, encoding))
    }

    /// A database's list of `hashes` that have field deadlines, which lie in this many `slots` of a cluster.
    pub(crate) fn hash_list_bytes(&self, hashes: u64, slots: Option<u64>) -> u64 {
        if hashes == 0 {
            return 0;
        }
        let rules = self.fields;
        let tables = slots.filter(|_| rules.reclaim != Reclaim::InOrder).unwrap_or(1).max(1);
        let each = hashes.div_ceil(tables);
        tables
            * match rules.reclaim {
                Reclaim::InOrder | Reclaim::InOrderBySlot => rules.reclaim.index_bytes(each, 0),
                Reclaim::Sampled => self.table_header() + TableLayout::CacheLines.settled_bytes(each),
            }
    }
}

impl Reclaim {
    /// An index of this many deadlines, beside what lies in the items themselves.
    fn index_bytes(self, items: u64, windows: u64) -> u64 {
        /// Redis links up to this many through the items. Beyond it, each such run has a header and a node of a radix tree.
        const RUN: u64 = 16;
        const RUN_BYTES: u64 = 92;
        const TREE_HEADER: u64 = 80;
        const WINDOW_NODE: u64 = 32;
        let vector = |items: u64| size_class(POINTER + POINTER * items);
        match self {
            Self::InOrder | Self::InOrderBySlot if items <= RUN => 0,
            Self::InOrder | Self::InOrderBySlot => TREE_HEADER + items * RUN_BYTES / RUN,
            Self::Sampled if items <= 1 => 0,
            Self::Sampled if windows == 0 => vector(items),
            Self::Sampled => TREE_HEADER + windows * (WINDOW_NODE + vector(items / windows)),
        }
    }
}
