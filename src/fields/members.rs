//! A hash's named fields, found by name and in order of deadline. This is how the simulator holds them, not the server.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::model::FieldSizes;
use crate::request::FieldId;
use crate::units::{Deadline, Nanos};

/// Up to this many, a search of one array is quicker than a map, and far smaller.
const FEW: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Field {
    pub id: FieldId,
    pub sizes: FieldSizes,
    pub deadline: Option<Deadline>,
}

impl Field {
    pub(crate) fn is_stale(&self, now: Nanos) -> bool {
        self.deadline.is_some_and(|deadline| deadline.has_passed(now))
    }

    fn rank(&self) -> (bool, Option<Deadline>, FieldId) {
        (self.deadline.is_none(), self.deadline, self.id)
    }
}

pub(super) enum Members {
    /// By deadline, and those with none last.
    Few(Vec<Field>),
    Many(Box<Indexed>),
}

#[derive(Default)]
pub(super) struct Indexed {
    by_id: HashMap<FieldId, Field>,
    by_deadline: BTreeSet<(Deadline, FieldId)>,
}

impl Members {
    pub(super) fn len(&self) -> u64 {
        match self {
            Self::Few(fields) => fields.len() as u64,
            Self::Many(fields) => fields.by_id.len() as u64,
        }
    }

    pub(super) fn get(&self, id: FieldId) -> Option<Field> {
        match self {
            Self::Few(fields) => fields.iter().find(|field| field.id == id).copied(),
            Self::Many(fields) => fields.by_id.get(&id).copied(),
        }
    }

    /// Adds a field that is absent.
    pub(super) fn insert(&mut self, field: Field) {
        match self {
            Self::Few(fields) if fields.len() < FEW => {
                // A vector's own growth would start at four fields, and most hashes have fewer.
                if fields.len() == fields.capacity() {
                    fields.reserve_exact(1 + fields.len() / 2);
                }
                fields.insert(fields.partition_point(|other| other.rank() < field.rank()), field);
            }
            Self::Few(fields) => {
                let fields = std::mem::take(fields);
                *self = Self::Many(Box::default());
                fields.into_iter().chain([field]).for_each(|field| self.insert(field));
            }
            Self::Many(fields) => {
                fields.by_id.insert(field.id, field);
                fields.by_deadline.extend(field.deadline.map(|deadline| (deadline, field.id)));
            }
        }
    }

    pub(super) fn remove(&mut self, id: FieldId) -> Option<Field> {
        match self {
            Self::Few(fields) => fields.iter().position(|field| field.id == id).map(|index| fields.remove(index)),
            Self::Many(fields) => fields.by_id.remove(&id).inspect(|field| {
                if let Some(deadline) = field.deadline {
                    fields.by_deadline.remove(&(deadline, id));
                }
            }),
        }
    }

    /// The fields whose deadline is `from` or later, in order.
    pub(super) fn due_from(&self, from: Deadline) -> impl Iterator<Item = (Deadline, FieldId)> {
        let (few, many) = self.parts();
        let few = few.iter().map_while(|field| Some((field.deadline?, field.id)));
        let many = many.into_iter().flat_map(move |fields| fields.by_deadline.range((from, FieldId(0))..).copied());
        few.skip_while(move |&(deadline, _)| deadline < from).chain(many)
    }

    pub(super) fn first_due(&self) -> Option<(Deadline, FieldId)> {
        match self {
            Self::Few(fields) => fields.first().and_then(|field| Some((field.deadline?, field.id))),
            Self::Many(fields) => fields.by_deadline.first().copied(),
        }
    }

    /// In no set order, so only for sums.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Field> {
        let (few, many) = self.parts();
        few.iter().chain(many.into_iter().flat_map(|fields| fields.by_id.values()))
    }

    fn parts(&self) -> (&[Field], Option<&Indexed>) {
        match self {
            Self::Few(fields) => (fields, None),
            Self::Many(fields) => (&[], Some(fields)),
        }
    }
}
