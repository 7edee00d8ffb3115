//! The memory of a table's array and of what hangs from it.

use std::sync::LazyLock;

use crate::model::TableLayout;
use crate::units::{Bytes, Scale};

const ENTRY_BYTES: u64 = 16;
const POINTS_PER_KEY: f64 = 16.0;
const MOST_FILL: usize = 64;

/// The mean number of child buckets behind a seven-slot bucket, by its mean number of keys.
static CHILDREN: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let children = |fill: f64| {
        let mut chance = libm::exp(-fill);
        let weighted = (1..4 * MOST_FILL as u32).map(|keys| {
            chance *= fill / f64::from(keys);
            chance * f64::from(keys.saturating_sub(7).div_ceil(6))
        });
        weighted.sum()
    };
    (0..=MOST_FILL * POINTS_PER_KEY as usize).map(|point| children(point as f64 / POINTS_PER_KEY)).collect()
});

/// An array of `buckets`, whose `keys` lie in `spread` of them.
#[inline]
pub(super) fn array_bytes(layout: TableLayout, buckets: u64, keys: f64, spread: f64) -> Bytes {
    let fill = keys / spread.max(1.0);
    Bytes(match layout {
        TableLayout::Entries => 8 * buckets,
        TableLayout::SparseEntries => 8 * buckets + ENTRY_BYTES * (keys + spread * libm::expm1(-fill)) as u64,
        TableLayout::CacheLines => 64 * (buckets + (spread * children_per_bucket(fill)) as u64),
    })
}

/// The same for a table that may have only a few keys, where a Poisson law and rounding down would be far out.
pub(super) fn small_array_bytes(layout: TableLayout, buckets: u64, keys: u64, first_in_bucket: f64) -> Bytes {
    let bytes_of = |count: f64, each: u64| (count * each as f64 + 0.5) as u64;
    Bytes(match layout {
        TableLayout::Entries => 8 * buckets,
        TableLayout::SparseEntries => 8 * buckets + bytes_of(keys as f64 - first_in_bucket, ENTRY_BYTES),
        TableLayout::CacheLines if buckets <= 1 => 64 * (buckets + keys.saturating_sub(7).div_ceil(6)),
        TableLayout::CacheLines => {
            64 * buckets + bytes_of(buckets as f64 * children_per_bucket(keys as f64 / buckets as f64), 64)
        }
    })
}

fn children_per_bucket(fill: f64) -> f64 {
    let point = fill * POINTS_PER_KEY;
    let below = (point as usize).min(CHILDREN.len() - 2);
    CHILDREN[below] + (CHILDREN[below + 1] - CHILDREN[below]) * (point - below as f64)
}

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
        Bytes(ENTRY_BYTES * self.expected as u64)
    }
}
