//! The memory of a table's array and of what hangs from it.

use std::sync::LazyLock;

use crate::model::TableLayout;
use crate::units::Bytes;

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
        TableLayout::SparseEntries => 8 * buckets + 16 * (keys + spread * libm::expm1(-fill)) as u64,
        TableLayout::CacheLines => 64 * (buckets + (spread * children_per_bucket(fill)) as u64),
    })
}

fn children_per_bucket(fill: f64) -> f64 {
    let point = fill * POINTS_PER_KEY;
    let below = (point as usize).min(CHILDREN.len() - 2);
    CHILDREN[below] + (CHILDREN[below + 1] - CHILDREN[below]) * (point - below as f64)
}
