//! A deterministic simulator of Redis and Valkey key expiry.

mod cli;
mod error;
mod experiment;
pub mod expiry;
mod keyspace;
mod live;
mod metrics;
mod model;
mod random;
mod report;
mod server;
mod text_file;
mod units;
mod workload;

#[doc(hidden)]
pub use cli::main as command_line_main;
pub use error::{Error, Problem, Result};
pub use experiment::Simulation;
pub use metrics::Measurements;
pub use server::{KeyEvent, Reply, Session};
pub use units::{Bytes, Db, Deadline, Key, Nanos};
pub use workload::Workload;
