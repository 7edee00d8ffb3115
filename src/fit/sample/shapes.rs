//! From what MEMORY USAGE says of a key to its memory, and to a value that would take as much.

use super::SampledKey;
use crate::fit::Block;
use crate::fit::sizes::Sizes;
use crate::model::{Collection, CollectionKind, KeyLayout, Model, SmallIntegers, Value};
use crate::request::{Catalog, Shape};
use crate::units::FamilyId;

/// No command gives a collection's length without counting as a use of it, so its elements are taken to be this long.
const ELEMENT_SIZE: u32 = 32;
const LONGEST_VALUE: u32 = 1 << 28;
/// A TTL's own entry, which MEMORY USAGE leaves out.
const DEADLINE_ENTRY: f64 = 24.0;

impl SampledKey {
    /// Its own allocations, tables aside.
    pub(crate) fn bytes(&self, model: &Model) -> Option<f64> {
        let has_entry = self.remaining.is_some() && model.keys == KeyLayout::Separate;
        Some(self.usage?.0 as f64 + if has_entry { DEADLINE_ENTRY } else { 0.0 })
    }

    /// `usual_bytes` stands in if the server would not tell its size.
    pub(super) fn size(&self, model: &Model, usual_bytes: f64) -> KeySize {
        let bytes = self.bytes(model).unwrap_or(usual_bytes);
        KeySize { name_len: self.name_len, kind: self.kind, has_ttl: self.remaining.is_some(), bytes }
    }
}

#[derive(Clone, Copy)]
pub(super) struct KeySize {
    pub name_len: u32,
    pub kind: Option<CollectionKind>,
    pub has_ttl: bool,
    pub bytes: f64,
}

impl KeySize {
    /// The value that brings a key nearest to this size.
    fn value(self, model: &Model) -> Value {
        let of = |len: u32| match self.kind {
            Some(kind) => Value::Collection(Collection::new(kind, len.div_ceil(ELEMENT_SIZE), ELEMENT_SIZE.min(len))),
            None => Value::text_by_class(len),
        };
        let excess = |len: u32| {
            let footprint = model.footprint(self.name_len, of(len), SmallIntegers::Own);
            (if self.has_ttl { footprint.with_deadline } else { footprint.without_deadline }).0 as f64 - self.bytes
        };
        let (mut low, mut high) = (1, LONGEST_VALUE);
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if excess(middle) < 0.0 { &mut low } else { &mut high }) = middle;
        }
        match of(if -excess(low) < excess(high) { low } else { high }) {
            Value::Collection(collection) => Value::Collection(collection.rounded()),
            text => text,
        }
    }
}

/// Adds the lines that give a family these sizes, each with its weight.
pub(super) fn describe(block: Block, keys: impl Iterator<Item = (KeySize, f64)>, model: &Model) -> Block {
    let (mut catalog, mut sizes) = (Catalog::default(), Sizes::default());
    for (size, weight) in keys {
        let shape = Shape { family: FamilyId(0), key_size: size.name_len, value: size.value(model) };
        // A catalog has room for far more shapes than a sample has keys.
        catalog.intern(shape).into_iter().for_each(|shape| sizes.add(shape, weight));
    }
    sizes.describe(block, &catalog, model)
}
