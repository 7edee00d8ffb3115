//! Where requests come from: the workload file, and the generators and readers that all yield the same requests.

mod builtin;
mod catalog;
mod document;
mod generate;
mod load;
mod request;
mod schema;
mod source;

pub(crate) use builtin::BUILT_IN;
pub(crate) use catalog::{Catalog, MOST_FAMILIES, Shape, ShapeId};
pub(crate) use document::{Override, Placed};
pub(crate) use generate::Generator;
pub(crate) use request::{BATCH, Condition, Expiry, KeyCounts, Op, Request, Source, StoredKey};
pub use schema::Workload;
pub(crate) use schema::{Action, Event, Preload, Replication, ServerSetup};
