//! A stream of keys and requests, as generators, traces and snapshots all yield it.

use derive_more::{Add, AddAssign, Sum};

use super::{Catalog, Request, ShapeId, StoredField};
use crate::error::Result;
use crate::metrics::Doubt;
use crate::units::{Db, Deadline, Key, Nanos};

/// Large enough to hide the cost of a call, small enough to stay in the first-level cache.
pub(crate) const BATCH: usize = 256;

/// A key that is there at time zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct StoredKey {
    pub key: Key,
    pub shape: ShapeId,
    pub deadline: Option<Deadline>,
}

/// A stream of traffic: first the keys of time zero, then the requests.
pub(crate) trait Source {
    /// Replaces `batch` with the next keys of time zero. An empty batch ends them.
    fn next_stored(&mut self, batch: &mut Vec<StoredKey>) -> Result<()>;

    /// Fields of the hashes in the latest batch of [`Self::next_stored`], each hash's together.
    fn stored_fields(&self) -> &[StoredField] {
        &[]
    }

    /// Replaces `batch` with the next requests, about [`BATCH`] of them. An empty batch ends them.
    fn next_requests(&mut self, batch: &mut Vec<Request>) -> Result<()>;

    /// The families and shapes that the batches so far refer to. It only grows.
    fn catalog(&self) -> &Catalog;

    /// About how many keys with and without a deadline each database starts with, so that tables are sized once.
    fn expected_keys(&self) -> Vec<(Db, KeyCounts)> {
        Vec::new()
    }

    /// Once the requests have ended: when the input ends, for a run that has no duration of its own.
    fn end(&self) -> Nanos;

    /// Once the requests have ended: what the user should know of this input.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// Once the requests have ended: why they may not be what the real server was sent.
    fn doubts(&self) -> Vec<Doubt> {
        Vec::new()
    }

    /// Once the requests have ended: set if they stop before the keys that they write can go stale, or long before the run does.
    fn too_short(&self, _run_end: Nanos) -> Option<Doubt> {
        None
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Add, AddAssign, Sum)]
pub(crate) struct KeyCounts {
    pub with_deadline: u64,
    pub without: u64,
}

impl KeyCounts {
    pub(crate) fn total(self) -> u64 {
        self.with_deadline + self.without
    }
}
