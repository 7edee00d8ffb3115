//! The vocabulary of traffic: requests, the shapes of keys, and what each Redis command means.

mod catalog;
pub(crate) mod command;
mod field;
mod operation;
mod source;

pub(crate) use catalog::{Catalog, MOST_FAMILIES, Shape, ShapeId};
pub(crate) use field::{FieldRequest, StoredField};
pub(crate) use operation::{Condition, Expiry, FieldAction, FieldId, FlushMode, Op, Request};
pub(crate) use source::{BATCH, KeyCounts, Source, StoredKey};
