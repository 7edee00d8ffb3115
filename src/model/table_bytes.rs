//! The memory of a table's array and of what hangs from it.

use std::sync::LazyLock;

use super::TableLayout;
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

impl TableLayout {
    pub(crate) const SPARSE_ENTRY_BYTES: u64 = 16;

    /// An array of `buckets`, whose `keys` lie in `spread` of them.
    #[inline]
    pub(crate) fn array_bytes(self, buckets: u64, keys: f64, spread: f64) -> Bytes {
        let fill = keys / spread.max(1.0);
        Bytes(match self {
            Self::Entries => 8 * buckets,
            Self::SparseEntries => 8 * buckets + Self::SPARSE_ENTRY_BYTES * (keys + spread * libm::expm1(-fill)) as u64,
            Self::CacheLines => 64 * (buckets + (spread * children_per_bucket(fill)) as u64),
        })
    }

    /// The same for a table that may have only a few keys, where a Poisson law and rounding down would be far out.
    pub(crate) fn small_array_bytes(self, buckets: u64, keys: u64, first_in_bucket: f64) -> Bytes {
        let bytes_of = |count: f64, each: u64| (count * each as f64 + 0.5) as u64;
        Bytes(match self {
            Self::Entries => 8 * buckets,
            Self::SparseEntries => 8 * buckets + bytes_of(keys as f64 - first_in_bucket, Self::SPARSE_ENTRY_BYTES),
            Self::CacheLines if buckets <= 1 => 64 * (buckets + keys.saturating_sub(7).div_ceil(6)),
            Self::CacheLines => {
                64 * buckets + bytes_of(buckets as f64 * children_per_bucket(keys as f64 / buckets as f64), 64)
            }
        })
    }

    /// The expected size of a table that has grown to hold `keys`, but for one [`DICT_ENTRY`] a key where it has those.
    pub(crate) fn settled_bytes(self, keys: u64) -> u64 {
        self.bytes_of(self.buckets(keys), keys)
    }

    pub(super) fn bytes_of(self, buckets: u64, keys: u64) -> u64 {
        match self {
            _ if keys == 0 => 0,
            Self::CacheLines if buckets == 1 => 64,
            _ => self.array_bytes(buckets, keys as f64, buckets as f64).0,
        }
    }

    pub(super) fn buckets(self, keys: u64) -> u64 {
        if self == Self::CacheLines { keys.div_ceil(7).next_power_of_two() } else { keys.max(4).next_power_of_two() }
    }

    /// Only commands on a collection rehash it. If the inserts since it grew were too few to finish, it has its old
    /// array until it is read or reloaded, which no input shows: so half of that array counts.
    pub(super) fn unmoved_bytes(self, keys: u64) -> u64 {
        let old = self.buckets(keys) / 2;
        match self {
            Self::CacheLines if keys <= old * 8 => old * 32,
            Self::Entries | Self::SparseEntries if old >= 4 && keys * 2 <= old * 3 => old * 4,
            _ => 0,
        }
    }
}

fn children_per_bucket(fill: f64) -> f64 {
    let point = fill * POINTS_PER_KEY;
    let below = (point as usize).min(CHILDREN.len() - 2);
    CHILDREN[below] + (CHILDREN[below + 1] - CHILDREN[below]) * (point - below as f64)
}
