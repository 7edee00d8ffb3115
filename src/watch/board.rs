//! What is known of each server at this moment.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::look::Look;
use crate::diagnosis::Cause;
use crate::metrics::doubt::{Missed, Stop};
use crate::observe::Record;

/// Why a server cannot be watched.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Trouble {
    /// With the message of the error.
    Error(String),
    Stopped(Stop),
    /// A primary of the cluster that was never reached.
    Missed(Missed),
}

/// What a watcher has to tell.
#[derive(Debug, Clone)]
pub(crate) enum News {
    Up,
    Down(Trouble),
    /// Or another server took its place.
    Restarted,
    /// It is no longer a primary of the cluster.
    Left,
    /// The first look is over, and found no cause.
    Clear,
    Began(Cause),
    Ended(Cause),
    CannotReclaim(Trouble),
    Recorded(Arc<Record>),
}

#[derive(Clone, Default)]
pub(crate) struct Node {
    /// `None` until it has been tried.
    pub state: Option<Result<(), Trouble>>,
    /// `None` until the first is over, and again after a restart.
    pub look: Option<Arc<Look>>,
    pub(super) deleted: Arc<AtomicU64>,
}

/// By the servers' addresses. It is locked only to be copied or changed, never while anything is waited for.
#[derive(Default)]
pub(crate) struct Board(Mutex<BTreeMap<String, Node>>);

impl Node {
    pub(crate) fn is_up(&self) -> bool {
        self.state == Some(Ok(()))
    }

    /// What a server held before it went down is unknown now.
    pub(crate) fn current_look(&self) -> Option<&Arc<Look>> {
        self.look.as_ref().filter(|_| self.is_up())
    }

    /// The stale keys that looks and reclaiming have met.
    pub(crate) fn deleted_keys(&self) -> u64 {
        self.deleted.load(Ordering::Relaxed)
    }
}

impl Board {
    pub(crate) fn nodes(&self) -> BTreeMap<String, Node> {
        self.lock().clone()
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Node>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
