//! What a shape costs under one model, worked out once.

use crate::model::{Cost, Costs, Model};
use crate::request::Shape;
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
    pub(crate) fn of(shape: Shape, model: &Model, shares_integers: bool, costs: &Costs) -> Self {
        let footprint = model.footprint(shape.key_size, shape.value, shares_integers);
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
