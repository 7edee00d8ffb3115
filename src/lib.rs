//! A deterministic simulator of Redis and Valkey key expiry.

mod error;
mod experiment;
pub mod expiry;
mod keyspace;
mod metrics;
mod model;
mod random;
mod server;
mod text_file;
mod units;
mod workload;

pub use error::{Error, Problem, Result};
pub use experiment::Simulation;
pub use metrics::Measurements;
pub use server::{KeyEvent, Reply, Session};
pub use units::{Bytes, Db, Deadline, Key, Nanos};
pub use workload::Workload;
