//! The sizes of a family's keys, in a few lines that keep their memory.

use std::collections::BTreeMap;

use crate::model::{Collection, CollectionKind, Model, SmallIntegers, Value, longest_in_class};
use crate::observe::{Sizes, USUAL_NAME_LEN};

const MOST_EXACT: usize = 6;
const LONGEST_STRING: u32 = 512 << 20;
const SHORTEST_STRING: u32 = 4;
/// The shares of a family's keys that must be integers, or collections of one kind, for all to be.
const ALL_INTEGERS: f64 = 0.99;
const ALL_OF_A_KIND: f64 = 0.9;
/// One collection stands for them all if its memory is this near to their mean.
const COLLECTION_ERROR: f64 = 0.08;

#[derive(Debug, Clone)]
pub(super) struct Values {
    pub name_len: u32,
    pub content: Content,
}

#[derive(Debug, Clone)]
pub(super) enum Content {
    Integer,
    /// Each length, with its weight.
    Text(Vec<(u32, f64)>),
    Collection {
        kind: CollectionKind,
        elements: u32,
        size: u32,
    },
}

impl Values {
    pub(super) fn of(sizes: &Sizes, model: &Model) -> Self {
        let shapes = sizes.shares();
        let name_len = shapes.iter().map(|&(len, _, share)| share * f64::from(len)).sum::<f64>().round() as u32;
        let value_bytes = |value| model.footprint(name_len, value, SmallIntegers::Own).value.0 as f64;
        let mut lengths = BTreeMap::<u32, f64>::new();
        for &(_, value, share) in &shapes {
            let len = match value {
                Value::Text(len) => len,
                Value::Integer { .. } => 0,
                // A string's header takes up to 6 of the same bytes.
                collection => (value_bytes(collection) - 6.0) as u32,
            };
            *lengths.entry(len.min(LONGEST_STRING)).or_default() += share;
        }
        let integers = shapes.iter().filter(|(_, value, _)| matches!(value, Value::Integer { .. }));
        let content = if integers.map(|(.., share)| share).sum::<f64>() > ALL_INTEGERS {
            Content::Integer
        } else {
            like_collections(&shapes, value_bytes).unwrap_or_else(|| Content::Text(few_lengths(&lengths)))
        };
        Self { name_len, content }
    }

    pub(super) fn least() -> Self {
        Self::text(vec![(SHORTEST_STRING, 1.0)])
    }

    fn text(lengths: Vec<(u32, f64)>) -> Self {
        Self { name_len: USUAL_NAME_LEN, content: Content::Text(lengths) }
    }

    /// The two sizes of string either side of so many bytes a key, mixed to give that mean.
    pub(super) fn taking(bytes_each: f64, has_ttl: bool, model: &Model) -> Self {
        /// Less would be lost in the rounding of weights.
        const LEAST_SHARE: f64 = 0.005;
        let bytes = |len| Self::text(vec![(len, 1.0)]).mean_bytes(has_ttl, model);
        let next = |len: u32| longest_in_class(len + 8);
        let mut low = SHORTEST_STRING;
        while bytes(next(low)) <= bytes_each && next(next(low)) < LONGEST_STRING {
            low = next(low);
        }
        let of_high = ((bytes_each - bytes(low)).max(0.0) / (bytes(next(low)) - bytes(low)).max(1.0)).min(1.0);
        Self::text([(low, 1.0 - of_high), (next(low), of_high)].into_iter().filter(|it| it.1 > LEAST_SHARE).collect())
    }

    /// A key's own allocations, tables aside.
    pub(super) fn mean_bytes(&self, has_ttl: bool, model: &Model) -> f64 {
        let bytes = |value| {
            let footprint = model.footprint(self.name_len, value, SmallIntegers::Own);
            (if has_ttl { footprint.with_deadline } else { footprint.without_deadline }).0 as f64
        };
        match &self.content {
            Content::Integer => bytes(Value::Integer { small: true }),
            Content::Text(lengths) => lengths.iter().map(|&(len, share)| share * bytes(Value::Text(len))).sum(),
            &Content::Collection { kind, elements, size } => {
                bytes(Value::Collection(Collection::new(kind, elements, size)))
            }
        }
    }
}

/// One collection with the mean elements and memory of them all, if most are of one kind and there is such a one.
fn like_collections(shapes: &[(u32, Value, f64)], value_bytes: impl Fn(Value) -> f64) -> Option<Content> {
    let mut kinds = BTreeMap::<CollectionKind, (f64, f64)>::new();
    for &(_, value, share) in shapes {
        if let Value::Collection(collection) = value {
            let (total, elements) = kinds.entry(collection.kind).or_default();
            (*total, *elements) = (*total + share, *elements + share * f64::from(collection.elements));
        }
    }
    let (kind, (_, elements)) = kinds.into_iter().find(|&(_, (share, _))| share > ALL_OF_A_KIND)?;
    let elements = (elements.round() as u32).clamp(1, 1 << 28);
    let wanted: f64 = shapes.iter().map(|&(_, value, share)| share * value_bytes(value)).sum();
    let error =
        |size: u32| (value_bytes(Value::Collection(Collection::new(kind, elements, size))) / wanted - 1.0).abs();
    let sizes = std::iter::successors(Some(1), |size: &u32| Some(size + 1 + size / 32));
    let sizes = sizes.take_while(|&size| u64::from(size) * u64::from(elements) <= LONGEST_STRING.into());
    let size = sizes.min_by(|&one, &other| error(one).total_cmp(&error(other)))?;
    (error(size) < COLLECTION_ERROR).then_some(Content::Collection { kind, elements, size })
}

/// Each fourfold range of lengths becomes its two ends, weighted to keep its mean.
fn few_lengths(lengths: &BTreeMap<u32, f64>) -> Vec<(u32, f64)> {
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
    few.into_iter().filter(|&(_, share)| share > 0.0).collect()
}
