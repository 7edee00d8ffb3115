//! Where to look. A window is the run of keys that one SCAN passes. Stale keys lie ahead of the cycle's own cursor, so
//! windows are spread evenly over the whole table; and what one deletes is gone, so no two overlap.

use std::ops::Range;

use redis::Value;

use super::link::{Link, Query, parsed};
use crate::metrics::doubt::Stop;
use crate::random::Stream;

const SLOT_BITS: u32 = 14;
const SLOTS: u64 = 1 << SLOT_BITS;
/// A database with fewer keys is scanned from end to end.
const FEWEST_TO_SAMPLE: u64 = 4096;
/// With fewer keys between two windows' starts, chance would make them overlap.
const FEWEST_BETWEEN: u64 = 64;

/// What a cursor means.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Layout {
    /// A place in one table, with its bits reversed.
    OneTable,
    /// A slot in the low bits, and a place in that slot's table above them. These slots hold the keys.
    Slots(Vec<Range<u64>>),
}

impl Layout {
    /// Finds the slots that hold keys with SCAN alone, which passes over the others, since a user who can only read may not send CLUSTER.
    pub(super) fn of_slots(link: &mut Link) -> Result<Self, Stop> {
        const STRIDE: u64 = 64;
        const PER_CALL: u64 = 32;
        // No key matches, so none is deleted.
        let scan = |cursor| Query::Scan { cursor, count: 1, pattern: Some(b"[^\x00-\x7f\x80-\xff]") };
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for first in (0..SLOTS).step_by((STRIDE * PER_CALL) as usize) {
            let starts: Vec<u64> = (0..PER_CALL).map(|index| first + index * STRIDE).collect();
            link.wait();
            let replies = link.call(&starts.iter().map(|&start| scan(start)).collect::<Vec<_>>())?;
            for (start, reply) in starts.into_iter().zip(replies) {
                let (cursor, _): (u64, Value) = parsed("SCAN", reply)?;
                let reached = cursor % SLOTS;
                if cursor != 0 && (start..start + STRIDE).contains(&reached) {
                    let follows = ranges.last().is_some_and(|last| last.end == start);
                    ranges.push(if follows { start } else { reached }..start + STRIDE);
                }
            }
        }
        Ok(Self::Slots(ranges))
    }

    /// The cursor of a place from 0 to 1 in SCAN's order.
    fn cursor(&self, place: f64) -> u64 {
        // Forty bits are finer than any table, and leave room for the slot.
        let in_table = |place: f64| ((place * (1u64 << 40) as f64) as u64).reverse_bits() >> 24;
        let Self::Slots(ranges) = self else { return in_table(place) };
        let rank = place * self.tables();
        let slot = ranges.iter().flat_map(Range::clone).nth(rank as usize).unwrap_or(0);
        in_table(rank.fract()) << SLOT_BITS | slot
    }

    /// The reverse of [`Self::cursor`].
    pub(super) fn place(&self, cursor: u64) -> f64 {
        let in_table = |cursor: u64| cursor.reverse_bits() as f64 / u64::MAX as f64;
        let Self::Slots(ranges) = self else { return in_table(cursor) };
        let slot = cursor % SLOTS;
        let before: u64 = ranges.iter().map(|range| slot.clamp(range.start, range.end) - range.start).sum();
        (before as f64 + in_table(cursor >> SLOT_BITS)) / self.tables()
    }

    /// How many buckets there must be in all for SCAN to have returned `cursor`, if the tables are of one size.
    pub(super) fn least_buckets(&self, cursor: u64) -> f64 {
        let in_table = if *self == Self::OneTable { cursor } else { cursor >> SLOT_BITS };
        (in_table.min(1 << 40) + 1).next_power_of_two() as f64 * self.tables()
    }

    fn tables(&self) -> f64 {
        match self {
            Self::OneTable => 1.0,
            Self::Slots(ranges) => ranges.iter().map(|range| range.end - range.start).sum::<u64>().max(1) as f64,
        }
    }
}

/// Where a SCAN starts, and its COUNT.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Window {
    pub cursor: u64,
    pub count: u64,
}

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
        if keys < FEWEST_TO_SAMPLE {
            return Self { starts: vec![0], spacing: None, planned: (keys / FEWEST_BETWEEN * 2 + 1) as usize, used: 0 };
        }
        // Both the number and the offset vary, or a second run would meet just the places that the first one cleaned.
        let number = wanted.min(keys / FEWEST_BETWEEN);
        let number = number - stream.below(number / 8 + 1);
        let offset = stream.unit();
        let mut starts: Vec<u64> =
            (0..number).map(|index| layout.cursor((index as f64 + offset) / number as f64)).collect();
        (1..starts.len()).for_each(|index| starts.swap(index, stream.below(index as u64 + 1) as usize));
        Self { starts, spacing: Some(keys as f64 / number as f64), planned: number as usize, used: 0 }
    }

    /// The next one, of at most `most_keys`, and at most `share` of the way to its neighbour.
    pub(super) fn next(&mut self, share: f64, most_keys: u64) -> Option<Window> {
        let count = self.spacing.map_or(FEWEST_BETWEEN / 2, |spacing| (spacing * share) as u64);
        self.used += 1;
        Some(Window { cursor: self.starts.pop()?, count: count.min(most_keys) })
    }

    /// Takes the cursor that the last window's SCAN returned.
    pub(super) fn ended_at(&mut self, cursor: u64) {
        if self.spacing.is_none() && cursor != 0 {
            self.starts = vec![cursor];
        }
    }

    pub(super) fn is_spread(&self) -> bool {
        self.spacing.is_some()
    }

    pub(super) fn is_nearly_used_up(&self) -> bool {
        self.used * 5 >= self.planned * 4
    }

    pub(super) fn is_used_up(&self) -> bool {
        self.starts.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_are_evenly_spread_over_the_slots_that_hold_keys() {
        for layout in [Layout::OneTable, Layout::Slots(vec![5461..6000, 9000..9001])] {
            let mut windows = Windows::plan(&layout, 1_000_000, 100, &mut Stream::new(1, &[]));
            let cursors: Vec<u64> = std::iter::from_fn(|| windows.next(0.5, 100)).map(|window| window.cursor).collect();
            if let Layout::Slots(ranges) = &layout {
                assert!(cursors.iter().all(|cursor| ranges.iter().any(|range| range.contains(&(cursor % SLOTS)))));
            }
            let mut places: Vec<f64> = cursors.iter().map(|&cursor| layout.place(cursor)).collect();
            places.sort_by(f64::total_cmp);
            assert!(places.windows(2).all(|pair| ((pair[1] - pair[0]) * places.len() as f64 - 1.0).abs() < 1e-6));
        }
    }
}
