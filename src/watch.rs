//! Keeps the books of a diagnosis up to date, for as long as it runs.
//!
//! Each server has a [`Watcher`] on a thread of its own. That reads INFO every few seconds, takes a look now and then,
//! and puts what it knows on the [`Board`]. Requests read the board, and never reach the server.

mod board;
mod deleted;
mod fleet;
mod history;
mod http;
mod labels;
mod look;
mod recorder;
mod remote;
mod schedule;
mod steady;
#[cfg(test)]
mod tests;
mod thinning;
mod watcher;

pub(crate) use board::{Board, News, Node, Trouble};
pub(crate) use fleet::Fleet;
pub(crate) use history::{History, Kept, Subject};
pub(crate) use http::{Listener, Response};
pub(crate) use look::Look;
pub(crate) use remote::{Login, unix_time};
