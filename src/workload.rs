//! Where requests come from: the workload file, and the generators and readers that all yield the same requests.

mod builtin;
mod catalog;
mod document;
mod fit;
mod generate;
mod info;
mod input_file;
mod load;
mod moment;
#[cfg(test)]
mod mutation;
mod prefixes;
mod redis_conf;
mod request;
mod schema;
mod snapshot;
mod source;
mod trace;

pub(crate) use builtin::BUILT_IN;
pub(crate) use catalog::{Catalog, MOST_FAMILIES, Shape, ShapeId};
pub(crate) use document::{Override, Placed};
pub(crate) use fit::Draft;
pub(crate) use generate::Generator;
pub(crate) use info::Observed;
pub(crate) use input_file::is_pipe;
pub(crate) use redis_conf::RedisConf;
pub(crate) use request::{BATCH, Condition, Expiry, KeyCounts, Op, Request, Source, StoredKey};
pub use schema::Workload;
pub(crate) use schema::{Action, Event, Preload, Replication, ServerSetup};
pub(crate) use snapshot::{Holdings, Storm, Survey, server_of};
