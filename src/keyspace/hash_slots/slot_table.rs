//! One kind of table for every hash slot, with their memory and their queue for rehashing.

use std::collections::VecDeque;

use crate::keyspace::table::{Resizing, Table};
use crate::model::{Clock, TableLayout};
use crate::units::{Bytes, Nanos, Scale};

#[derive(Debug, Clone, Default)]
struct SlotTable {
    table: Table,
    /// How many of its keys found their bucket empty, as an expected value. In one layout those need no entry.
    first_in_bucket: f64,
    bytes: Bytes,
    is_queued: bool,
}

#[derive(Debug, Clone)]
pub(super) struct SlotTables {
    slots: Vec<SlotTable>,
    header: Bytes,
    /// Each slot stands for this many.
    scale: Scale,
    bytes: Bytes,
    /// A bit for each slot that has keys.
    in_use: Vec<u64>,
    /// Those that began a rehash, the earliest first. Commands may have finished it since.
    queue: VecDeque<usize>,
    rehashing: u64,
}

/// The chance that none of this many keys lies in a given bucket.
fn empty_share(keys: u64, buckets: u64) -> f64 {
    libm::exp(keys as f64 * libm::log1p(-1.0 / buckets.max(2) as f64))
}

impl SlotTables {
    pub(super) fn new(count: usize, header: Bytes, scale: Scale) -> Self {
        Self {
            slots: vec![SlotTable::default(); count],
            header,
            scale,
            bytes: Bytes(0),
            in_use: vec![0; count.div_ceil(64)],
            queue: VecDeque::new(),
            rehashing: 0,
        }
    }

    #[inline]
    pub(super) fn table(&self, slot: usize) -> &Table {
        &self.slots[slot].table
    }

    #[inline]
    pub(super) fn is_rehashing(&self) -> bool {
        self.rehashing > 0
    }

    pub(super) fn bytes(&self) -> Bytes {
        self.bytes
    }

    pub(super) fn old_array_bytes(&self, resizing: &Resizing) -> Bytes {
        self.queue.iter().map(|&slot| self.table(slot).old_array_bytes(resizing)).sum()
    }

    /// The lowest slot above this one that has keys.
    pub(super) fn next_in_use(&self, slot: usize) -> Option<usize> {
        let first = slot + 1;
        let words = self.in_use.iter().enumerate().skip(first / 64);
        let mut later = words
            .map(|(index, &word)| (index, if index == first / 64 { word & u64::MAX << (first % 64) } else { word }));
        later.find(|&(_, word)| word != 0).map(|(index, word)| 64 * index + word.trailing_zeros() as usize)
    }

    /// A table is made with its first key, and freed with its last.
    #[inline]
    pub(super) fn change(
        &mut self,
        slot: usize,
        sum: &mut Table,
        resizing: &Resizing,
        change: impl FnOnce(&mut Table),
    ) {
        let own = &mut self.slots[slot];
        let before = own.table.size();
        own.table.scanning = sum.scanning;
        change(&mut own.table);
        if own.table.keys() == 0 {
            own.table = Table::default();
        }
        let after = own.table.size();
        if after == before {
            return;
        }
        sum.exchange(before, after, self.scale);
        let layout = resizing.rules.layout;
        if layout == TableLayout::SparseEntries {
            own.first_in_bucket = if after.buckets != before.buckets {
                after.buckets as f64 * (1.0 - empty_share(after.keys, after.buckets))
            } else if after.keys > before.keys {
                own.first_in_bucket + empty_share(before.keys, after.buckets)
            } else {
                own.first_in_bucket * after.keys as f64 / before.keys as f64
            };
        }
        let arrays = layout.small_array_bytes(after.buckets, after.keys, own.first_in_bucket)
            + layout.small_array_bytes(after.old_buckets, 0, 0.0);
        let bytes = if after.keys == 0 { Bytes(0) } else { self.header + arrays };
        self.bytes = self.bytes + bytes - std::mem::replace(&mut own.bytes, bytes);
        self.in_use[slot / 64] =
            self.in_use[slot / 64] & !(1 << (slot % 64)) | u64::from(after.keys > 0) << (slot % 64);
        self.rehashing = self.rehashing + u64::from(after.old_buckets > 0) - u64::from(before.old_buckets > 0);
        if after.old_buckets > 0 && !std::mem::replace(&mut own.is_queued, true) {
            self.queue.push_back(slot);
        }
    }

    /// Returns the sum of the tables.
    pub(super) fn settle(&mut self, keys: &[u64], resizing: &Resizing) -> Table {
        let mut sum = Table::default();
        *self = Self::new(keys.len(), self.header, self.scale);
        for (slot, &keys) in keys.iter().enumerate() {
            self.change(slot, &mut sum, resizing, |table| *table = Table::holding(keys, resizing));
        }
        sum
    }

    #[inline]
    pub(super) fn check_size(&mut self, slot: usize, sum: &mut Table, resizing: &Resizing) {
        if self.table(slot).keys() > 0 {
            self.change(slot, sum, resizing, |table| table.resize_if_needed(resizing));
        }
    }

    pub(super) fn rehash_until(&mut self, until: Nanos, sum: &mut Table, resizing: &Resizing, clock: &mut Clock) {
        while let Some(&slot) = self.queue.front().filter(|_| clock.now < until) {
            self.change(slot, sum, resizing, |table| table.rehash_until(until, resizing, clock));
            if self.table(slot).is_rehashing() {
                return;
            }
            self.slots[slot].is_queued = false;
            self.queue.pop_front();
        }
    }
}
