//! A hash: the sizes and deadlines of its fields.

use std::collections::{BTreeMap, BTreeSet};

use super::sizes::{LONGEST_PACKED, PACK_HEADER, mean, narrow, packed_word};
use crate::model::{Collection, CollectionKind, Encoding, packed_entry};
use crate::request::FieldId;
use crate::units::{Deadline, Nanos};

const MOST_PACKED: usize = 512;

#[derive(Debug, Clone, Default)]
pub(crate) struct Hash {
    fields: BTreeMap<FieldId, Field>,
    deadlines: BTreeSet<(Deadline, FieldId)>,
    /// Sums over the fields.
    name_bytes: u64,
    value_bytes: u64,
    packed_bytes: u64,
    /// A hash that has outgrown its listpack never goes back.
    is_table: bool,
    /// Fields of a snapshot that the log has not named yet, and the size of each.
    unnamed: (usize, Field),
    /// Whether the simulated server keeps its fields, as it does from the first TTL on one of them.
    pub is_kept_by_field: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Field {
    pub name_size: u32,
    pub value_size: u32,
    packed_size: u32,
    pub deadline: Option<Deadline>,
}

impl Field {
    pub(crate) fn new(name: &[u8], value: &[u8]) -> Self {
        let packed_size = narrow(packed_word(name) + packed_word(value));
        Self { name_size: narrow(name.len()), value_size: narrow(value.len()), packed_size, deadline: None }
    }

    pub(crate) fn sized(name_size: u32, value_size: u32, deadline: Option<Deadline>) -> Self {
        let packed_size = narrow(packed_entry(name_size.into()) + packed_entry(value_size.into()));
        Self { name_size, value_size, packed_size, deadline }
    }
}

impl Hash {
    /// One whose fields are not known by name.
    pub(crate) fn sized(collection: Collection) -> Self {
        let (is_table, field) = match collection.encoding {
            Encoding::Table { field, value, .. } => (true, Field::sized(field, value, None)),
            _ => (false, Field::sized(collection.element_size / 2, collection.element_size / 2, None)),
        };
        Self { is_table, unnamed: (collection.elements as usize, field), ..Self::default() }
    }

    pub(crate) fn len(&self) -> usize {
        self.fields.len() + self.unnamed.0
    }

    pub(crate) fn get(&self, id: FieldId) -> Option<Field> {
        self.fields.get(&id).copied()
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = (FieldId, Field)> {
        self.fields.iter().map(|(&id, &field)| (id, field))
    }

    /// Takes a new name for that of a field that had none, while any is left. Returns that field.
    pub(crate) fn name(&mut self, id: FieldId) -> Option<Field> {
        self.unnamed.0 = self.unnamed.0.checked_sub(1).filter(|_| !self.fields.contains_key(&id))?;
        self.set(id, self.unnamed.1);
        self.get(id)
    }

    pub(crate) fn set(&mut self, id: FieldId, field: Field) {
        self.remove(id);
        self.fields.insert(id, field);
        self.deadlines.extend(field.deadline.map(|deadline| (deadline, id)));
        self.name_bytes += u64::from(field.name_size);
        self.value_bytes += u64::from(field.value_size);
        self.packed_bytes += u64::from(field.packed_size);
        self.is_table |= self.len() > MOST_PACKED || field.name_size.max(field.value_size) as usize > LONGEST_PACKED;
    }

    pub(crate) fn remove(&mut self, id: FieldId) {
        let Some(field) = self.fields.remove(&id) else { return };
        field.deadline.map(|deadline| self.deadlines.remove(&(deadline, id)));
        self.name_bytes -= u64::from(field.name_size);
        self.value_bytes -= u64::from(field.value_size);
        self.packed_bytes -= u64::from(field.packed_size);
    }

    pub(super) fn expire(&mut self, now: Nanos) {
        while let Some(&(_, id)) = self.deadlines.first().filter(|(deadline, _)| deadline.has_passed(now)) {
            self.remove(id);
        }
    }

    pub(super) fn collection(&self) -> Collection {
        let (count, each) = self.unnamed;
        let with_unnamed = |sum: u64, size: u32| sum.saturating_add(count as u64 * u64::from(size)).min(1 << 44);
        let encoding = if self.is_table {
            let field = mean(with_unnamed(self.name_bytes, each.name_size), self.len());
            let value = mean(with_unnamed(self.value_bytes, each.value_size), self.len());
            Encoding::Table { field, value, uneven: false }
        } else {
            Encoding::packed(PACK_HEADER + with_unnamed(self.packed_bytes, each.packed_size))
        };
        Collection::encoded(CollectionKind::Hash, narrow(self.len()), encoding)
    }
}
