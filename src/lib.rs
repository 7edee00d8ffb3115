//! A deterministic simulator of Redis and Valkey key expiry.
//!
//! - A [`Workload`] describes a server and its traffic.
//! - A [`Simulation`] plays it under one strategy, and gives [`Measurements`].
//! - A [`Session`] sends a simulated server one command at a time.
//! - [`expiry`] has the built-in strategies, and the trait for your own.
//! - A [`scorecard`] sets strategies side by side on a fixed suite.
//!
//! The same workload, strategy, seed and release always give the same results.
//!
//! The `cli` feature, on by default, builds the command line. A program that only simulates can turn it off.

// The lower layers also serve the command line, and the default build checks that all of them are used.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod allocator;
mod analysis;
#[cfg(feature = "cli")]
mod cli;
mod diagnosis;
mod error;
#[cfg(feature = "cli")]
mod experiment;
pub mod expiry;
mod fields;
mod fit;
mod import;
mod keyspace;
mod metrics;
mod model;
mod observe;
mod random;
#[cfg(feature = "cli")]
mod report;
mod request;
pub mod scorecard;
mod server;
mod simulation;
mod text_file;
mod units;
#[cfg(feature = "cli")]
mod validate;
#[cfg(feature = "cli")]
mod watch;
mod workload;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as command_line_main;
pub use error::{Error, Problem, Result};
pub use metrics::Measurements;
pub use server::{KeyEvent, Reply, Session};
pub use simulation::Simulation;
pub use units::{Bytes, Db, Deadline, Key, Nanos};
pub use workload::Workload;
