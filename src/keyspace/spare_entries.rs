//! The entries that a table of sparse chains keeps after removals.

use crate::model::TableLayout;
use crate::units::{Bytes, Scale};

/// Entries of a [`TableLayout::SparseEntries`] table that a fresh one would not have.
///
/// Only a key that found its bucket empty goes without an entry. When it is removed, the rest of the chain keep theirs.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct SpareEntries {
    expected: f64,
    /// Since `expected` was brought up to date, which is too costly to do for each.
    pub removals: u64,
}

impl SpareEntries {
    pub(super) fn update(&mut self, keys: u64, buckets: u64, scale: Scale) {
        let [keys, removals] = [keys, std::mem::take(&mut self.removals)].map(|count| (count * scale.factor()) as f64);
        let buckets = buckets as f64;
        let empty_share = libm::exp(-keys / buckets);
        let after_full_turnover = buckets * (1.0 - empty_share) - keys * empty_share;
        self.expected += (after_full_turnover - self.expected) * removals / (keys + removals);
    }

    pub(super) fn bytes(self) -> Bytes {
        Bytes(TableLayout::SPARSE_ENTRY_BYTES * self.expected as u64)
    }
}
