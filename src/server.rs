//! One simulated server: its event loop, cron, commands, replica and eviction.
//!
//! It is fed batches and never pulls. Where a batch ends changes nothing.

mod agenda;
mod background;
mod commands;
mod event_loop;
mod eviction;
mod freeing;
mod recorder;
mod replica;
mod requests;
mod session;
mod state;
mod summary;
mod turns;
mod usage;

pub(crate) use event_loop::Server;
pub use session::{KeyEvent, Reply, Session};
