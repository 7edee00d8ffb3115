//! What a shape costs under one model, worked out once.

use std::ops::Index;

use foldhash::HashMap;

use crate::model::{Cost, Costs, Model, SmallIntegers};
use crate::request::{Shape, ShapeId};
use crate::units::{Bytes, Deadline, FamilyId, Nanos};

/// A value that takes more effort than this to free may go to the background thread.
const LAZYFREE_THRESHOLD: u64 = 64;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Price {
    with_deadline: Bytes,
    without_deadline: Bytes,
    pub value_bytes: Bytes,
    /// To free the value, over what any key takes.
    pub free_time: Nanos,
    pub key_size: u32,
    pub family: FamilyId,
    pub can_free_lazily: bool,
}

impl Price {
    pub(crate) fn of(shape: Shape, model: &Model, small_integers: SmallIntegers, costs: &Costs) -> Self {
        let footprint = model.footprint(shape.key_size, shape.value, small_integers);
        Self {
            with_deadline: footprint.with_deadline,
            without_deadline: footprint.without_deadline,
            value_bytes: footprint.value,
            free_time: match footprint.free_effort {
                ..=1 => costs[Cost::FreeKib] * (footprint.value.0 / 1024),
                elements => costs[Cost::FreeElement] * elements,
            },
            key_size: shape.key_size,
            family: shape.family,
            can_free_lazily: footprint.free_effort > LAZYFREE_THRESHOLD,
        }
    }

    #[inline]
    pub(crate) fn bytes(&self, deadline: Option<Deadline>) -> Bytes {
        if deadline.is_some() { self.with_deadline } else { self.without_deadline }
    }
}

/// The catalog's shapes have ids from zero up, and those that the server makes have ids from the highest down.
#[derive(Debug, Default)]
pub(super) struct Prices {
    listed: Vec<Price>,
    listed_shapes: Vec<Shape>,
    made: Vec<(Shape, Price)>,
    made_ids: HashMap<Shape, ShapeId>,
}

impl Prices {
    const LAST_ID: usize = (1 << ShapeId::BITS) - 1;

    #[inline]
    pub(super) fn listed(&self) -> usize {
        self.listed.len()
    }

    pub(super) fn list(&mut self, shape: Shape, price: Price) {
        self.listed.push(price);
        self.listed_shapes.push(shape);
    }

    pub(super) fn make(&mut self, shape: Shape, price: impl FnOnce() -> Price) -> ShapeId {
        *self.made_ids.entry(shape).or_insert_with(|| {
            assert!(self.listed.len() + self.made.len() <= Self::LAST_ID, "the ids of shapes have run out");
            self.made.push((shape, price()));
            ShapeId((Self::LAST_ID + 1 - self.made.len()) as u32)
        })
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Price> {
        self.listed.iter().chain(self.made.iter().map(|(_, price)| price))
    }

    pub(super) fn shape(&self, id: ShapeId) -> Shape {
        self.listed_shapes.get(id.index()).copied().unwrap_or_else(|| self.made(id).0)
    }

    #[cold]
    fn made(&self, id: ShapeId) -> &(Shape, Price) {
        &self.made[Self::LAST_ID - id.index()]
    }
}

impl Index<ShapeId> for Prices {
    type Output = Price;

    #[inline]
    fn index(&self, id: ShapeId) -> &Price {
        self.listed.get(id.index()).unwrap_or_else(|| &self.made(id).1)
    }
}
