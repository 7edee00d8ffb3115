//! One database. A key's place is its hash with the bits reversed, which is the order of SCAN and of the cycle.

use std::collections::{BTreeMap, BTreeSet};

use crate::units::Nanos;

/// A key's entry, object and the header of its name; and a deadline's entry, which MEMORY USAGE leaves out.
const KEY: u64 = 48;
const DEADLINE: u64 = 24;
const BUCKET: u64 = 8;

pub(super) struct Entry {
    pub name: Box<[u8]>,
    /// As TYPE gives it.
    pub kind: &'static str,
    pub value_bytes: u64,
    /// The size of each: in order for a list or a stream, and else by a hash of the member.
    pub elements: BTreeMap<u64, u32>,
    pub deadline: Option<Nanos>,
    pub used_at: Nanos,
    pub uses: u64,
}

impl Entry {
    pub(super) fn usage(&self) -> u64 {
        KEY + (self.name.len() as u64).next_multiple_of(8) + self.value_bytes
    }

    pub(super) fn bytes(&self) -> u64 {
        self.usage() + if self.deadline.is_some() { DEADLINE } else { 0 }
    }

    pub(super) fn is_stale(&self, now: Nanos) -> bool {
        self.deadline.is_some_and(|deadline| deadline < now)
    }
}

#[derive(Default)]
pub(super) struct Database {
    pub keys: BTreeMap<u64, Entry>,
    pub bytes: u64,
    /// Keys with a deadline are in one of these two.
    coming: BTreeSet<(Nanos, u64)>,
    stale: BTreeSet<u64>,
    sum_of_coming: u128,
    /// Of the table of keys, and of that of deadlines.
    buckets: [u64; 2],
    cursor: u64,
}

impl Database {
    pub(super) fn expiring(&self) -> u64 {
        (self.coming.len() + self.stale.len()) as u64
    }

    pub(super) fn table_bytes(&self) -> u64 {
        BUCKET * (self.buckets[0] + self.buckets[1])
    }

    /// What `used_memory_overhead` counts of it.
    pub(super) fn overhead(&self) -> u64 {
        self.table_bytes() + (KEY - 8) * self.keys.len() as u64 + DEADLINE * self.expiring()
    }

    pub(super) fn mean_ttl(&self, now: Nanos) -> Nanos {
        Nanos((self.sum_of_coming / self.coming.len().max(1) as u128) as u64).saturating_sub(now)
    }

    /// Replaces any key that is there.
    pub(super) fn insert(&mut self, place: u64, entry: Entry) {
        let (bytes, deadline) = (entry.bytes(), entry.deadline);
        if let Some(old) = self.keys.insert(place, entry) {
            self.forget(place, &old);
        }
        self.bytes += bytes;
        if let Some(deadline) = deadline {
            self.coming.insert((deadline, place));
            self.sum_of_coming += u128::from(deadline.0);
        }
        self.resize();
    }

    pub(super) fn remove(&mut self, place: u64) -> Option<Entry> {
        let entry = self.keys.remove(&place)?;
        self.forget(place, &entry);
        Some(entry)
    }

    fn forget(&mut self, place: u64, entry: &Entry) {
        self.bytes -= entry.bytes();
        match entry.deadline {
            Some(deadline) if self.coming.remove(&(deadline, place)) => self.sum_of_coming -= u128::from(deadline.0),
            Some(_) => drop(self.stale.remove(&place)),
            None => {}
        }
    }

    fn resize(&mut self) {
        let counts = [self.keys.len() as u64, self.expiring()];
        for (buckets, keys) in self.buckets.iter_mut().zip(counts) {
            if keys > *buckets || keys * 10 < *buckets {
                *buckets = keys.next_power_of_two().max(4);
            }
        }
    }

    pub(super) fn note_stale(&mut self, now: Nanos) {
        while let Some((deadline, place)) = self.coming.first().copied().filter(|&(deadline, _)| deadline < now) {
            self.coming.pop_first();
            self.sum_of_coming -= u128::from(deadline.0);
            self.stale.insert(place);
        }
        self.resize();
    }

    /// When the cycle can next find something.
    pub(super) fn work_from(&self) -> Option<Nanos> {
        if self.stale.is_empty() { self.coming.first().map(|&(deadline, _)| deadline) } else { Some(Nanos::ZERO) }
    }

    /// Moves the cycle's cursor over so many keys with a deadline, and gives the stale ones if it `looks`.
    pub(super) fn pass(&mut self, keys: u64, looks: bool) -> Vec<u64> {
        let width = u128::from(u64::MAX / self.expiring().max(1)) * u128::from(keys);
        let from = self.cursor;
        self.cursor = from.wrapping_add(width as u64);
        let ahead = self.stale.range(from..).chain(self.stale.range(..from)).copied();
        ahead.take_while(|place| looks && u128::from(place.wrapping_sub(from)) < width).collect()
    }

    /// The places that one SCAN passes, and its next cursor. It takes whole buckets, and at most ten for each key.
    pub(super) fn scan(&self, cursor: u64, count: u64) -> (Vec<u64>, u64) {
        let buckets = self.buckets[0].max(4);
        let shift = 64 - buckets.ilog2();
        let first = cursor.reverse_bits() >> shift;
        let (mut end, mut places) = ((first + 10 * count).min(buckets), Vec::new());
        for (&place, _) in self.keys.range(first << shift..) {
            if place >> shift >= end {
                break;
            }
            places.push(place);
            if places.len() as u64 == count {
                end = (place >> shift) + 1;
            }
        }
        (places, if end == buckets { 0 } else { (end << shift).reverse_bits() })
    }
}
