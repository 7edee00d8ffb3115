//! Where to look. A window is the run of keys that one SCAN passes. Stale keys lie ahead of the cycle's own cursor, so
//! windows are spread evenly over the whole table; and what one deletes is gone, so no two overlap.

use super::layout::Layout;
use super::query::Window;
use crate::random::Stream;

/// A database with fewer keys is scanned from end to end.
pub(super) const FEWEST_TO_SAMPLE: u64 = 4096;
/// With fewer keys between two windows' starts, chance would make them overlap.
const FEWEST_BETWEEN: u64 = 64;
/// Of a window that starts where the last one ended.
const KEYS_IN_ORDER: u64 = 32;
/// The part of the way to the next window that is safe to use.
const USABLE: f64 = 0.85;
/// The number of windows varies by up to one in so many.
const VARIATION: u64 = 8;
/// The share of the windows that may be gone before no more are spent on finding prefixes.
const NEARLY_ALL: f64 = 0.8;

/// The windows of one database that have not been used yet.
pub(super) struct Windows {
    /// In random order, so that any number of them is a fair sample.
    starts: Vec<u64>,
    /// How many keys lie between two starts. `None` if each window starts where the last one ended.
    spacing: Option<f64>,
    pub planned: usize,
    used: usize,
}

impl Windows {
    pub(super) fn plan(layout: &Layout, keys: u64, wanted: u64, stream: &mut Stream) -> Self {
        if keys < FEWEST_TO_SAMPLE || *layout == Layout::Opaque {
            return Self { starts: vec![0], spacing: None, planned: (keys / KEYS_IN_ORDER + 1) as usize, used: 0 };
        }
        // Both the number and the offset vary, or a second run would meet just the places that the first one cleaned.
        let number = wanted.min(keys / FEWEST_BETWEEN);
        let number = number - stream.below(number / VARIATION + 1);
        let offset = stream.unit();
        let mut starts: Vec<u64> =
            (0..number).map(|index| layout.cursor((index as f64 + offset) / number as f64)).collect();
        (1..starts.len()).for_each(|index| starts.swap(index, stream.below(index as u64 + 1) as usize));
        Self { starts, spacing: Some(keys as f64 / number as f64), planned: number as usize, used: 0 }
    }

    /// The next one, of at most `most_keys`, and at most `share` of the way to its neighbour.
    pub(super) fn next(&mut self, share: f64, most_keys: u64) -> Option<Window> {
        let count = self.spacing.map_or(KEYS_IN_ORDER, |spacing| (spacing * share) as u64);
        self.used += 1;
        Some(Window { cursor: self.starts.pop()?, count: count.min(most_keys) })
    }

    /// Takes the cursor that the last window's SCAN returned.
    pub(super) fn ended_at(&mut self, cursor: u64) {
        if self.spacing.is_none() && cursor != 0 {
            self.starts = vec![cursor];
        }
    }

    /// How many keys after a window belong to no other.
    pub(super) fn room_after(&self, window: Window) -> u64 {
        self.spacing.map_or(0, |spacing| ((spacing * USABLE) as u64).saturating_sub(window.count))
    }

    pub(super) fn is_spread(&self) -> bool {
        self.spacing.is_some()
    }

    pub(super) fn is_nearly_used_up(&self) -> bool {
        self.used as f64 >= NEARLY_ALL * self.planned as f64
    }

    pub(super) fn is_used_up(&self) -> bool {
        self.starts.is_empty()
    }
}
