//! A deterministic simulator of Redis and Valkey key expiry.
//!
//! - A [`Workload`] describes a server and its traffic.
//! - A [`Simulation`] plays it under one strategy, and gives [`Measurements`].
//! - A [`Session`] sends a simulated server one command at a time.
//! - [`expiry`] has the built-in strategies, and the trait for your own.
//!
//! The same workload, strategy, seed and release always give the same results.

mod allocator;
mod analysis;
mod cli;
mod error;
mod experiment;
pub mod expiry;
mod fields;
mod fit;
mod import;
mod keyspace;
mod live;
mod metrics;
mod model;
mod random;
mod report;
mod request;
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
