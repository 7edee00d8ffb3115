//! The sizes of a family's keys, in a few lines that keep their memory.

use std::collections::BTreeMap;

use super::{Block, mix};
use crate::model::{Collection, CollectionKind, Model, SmallIntegers, Value};
use crate::request::{Catalog, Shape, ShapeId};

const MOST_EXACT: usize = 6;
const LONGEST_STRING: u32 = 512 << 20;

/// How many keys have each shape.
#[derive(Default, Clone)]
pub(super) struct Sizes(BTreeMap<u32, f64>);

impl Sizes {
    pub(super) fn add(&mut self, shape: ShapeId, keys: f64) {
        *self.0.entry(shape.0).or_default() += keys;
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&shape, &keys)| self.add(ShapeId(shape), keys));
    }

    pub(super) fn keys(&self) -> f64 {
        self.0.values().sum()
    }

    pub(super) fn describe(&self, block: Block, catalog: &Catalog, model: &Model) -> Block {
        let shapes: Vec<(Shape, f64)> =
            self.0.iter().map(|(&id, keys)| (catalog.shapes()[id as usize], keys / self.keys())).collect();
        let mean = |of: &dyn Fn(Shape) -> f64| shapes.iter().map(|&(shape, share)| share * of(shape)).sum::<f64>();
        let key_size = mean(&|shape| shape.key_size.into()).round() as u32;
        let block = block.with("key-size", key_size);
        if mean(&|shape| matches!(shape.value, Value::Integer { .. }).into()) > 0.99 {
            return block.with("type", "\"integer\"");
        }
        let value_bytes = |value| model.footprint(key_size, value, SmallIntegers::Own).value.0 as f64;
        if let Some((kind, elements, size)) = like_collections(&shapes, value_bytes) {
            let kind = match kind {
                CollectionKind::Hash => "hash",
                CollectionKind::Set => "set",
                CollectionKind::List => "list",
                CollectionKind::SortedSet => "zset",
                CollectionKind::Stream => "stream",
            };
            return block.with("type", super::quoted(kind)).with("elements", elements).with("value-size", size);
        }
        let mut lengths = BTreeMap::<u32, f64>::new();
        for &(shape, share) in &shapes {
            let len = match shape.value {
                Value::Text(len) => len,
                Value::Integer { .. } => 1,
                // A string's header takes up to 6 of the same bytes.
                collection => (value_bytes(collection) - 6.0) as u32,
            };
            *lengths.entry(len.min(LONGEST_STRING)).or_default() += share;
        }
        block.with("value-size", mix("size", &few_lengths(&lengths)))
    }
}

/// One collection with the mean elements and memory of them all, if most are of one kind and there is such a one.
fn like_collections(shapes: &[(Shape, f64)], value_bytes: impl Fn(Value) -> f64) -> Option<(CollectionKind, u32, u32)> {
    let mut kinds = BTreeMap::<CollectionKind, (f64, f64)>::new();
    for &(shape, share) in shapes {
        if let Value::Collection(collection) = shape.value {
            let (total, elements) = kinds.entry(collection.kind).or_default();
            (*total, *elements) = (*total + share, *elements + share * f64::from(collection.elements));
        }
    }
    let (kind, (_, elements)) = kinds.into_iter().find(|&(_, (share, _))| share > 0.9)?;
    let elements = (elements.round() as u32).clamp(1, 1 << 28);
    let wanted: f64 = shapes.iter().map(|&(shape, share)| share * value_bytes(shape.value)).sum();
    let error =
        |size: u32| (value_bytes(Value::Collection(Collection::new(kind, elements, size))) / wanted - 1.0).abs();
    let sizes = std::iter::successors(Some(1), |size: &u32| Some(size + 1 + size / 32));
    let sizes = sizes.take_while(|&size| u64::from(size) * u64::from(elements) <= LONGEST_STRING.into());
    let size = sizes.min_by(|&one, &other| error(one).total_cmp(&error(other)))?;
    (error(size) < 0.08).then_some((kind, elements, size))
}

/// Each fourfold range of lengths becomes its two ends, weighted to keep its mean.
fn few_lengths(lengths: &BTreeMap<u32, f64>) -> Vec<(String, f64)> {
    let lengths: Vec<(u32, f64)> = lengths.iter().map(|(&len, &share)| (len, share)).collect();
    let range = |len: u32| len.max(16).ilog2() / 2;
    let ends = |within: &[(u32, f64)]| {
        let (low, high) = (within[0].0, within[within.len() - 1].0);
        let share: f64 = within.iter().map(|(_, share)| share).sum();
        let above: f64 = within.iter().map(|&(len, share)| share * f64::from(len - low)).sum();
        let of_high = above / f64::from((high - low).max(1));
        [(low, share - of_high), (high, of_high)]
    };
    let few = if lengths.len() <= MOST_EXACT {
        lengths
    } else {
        lengths.chunk_by(|one, next| range(one.0) == range(next.0)).flat_map(ends).collect()
    };
    few.into_iter().filter(|&(_, share)| share > 0.0).map(|(len, share)| (len.to_string(), share)).collect()
}
