//! Eviction's sample: whole buckets with adjacent numbers, from a random start.
//!
//! Such buckets lie far apart in the array, so each is a miss of the cache unless it is asked for a sample ahead.

use super::{Among, Picks, bits_holding};
use crate::keyspace::hash_slots::{HashSlots, Kind};
use crate::keyspace::slots::{Indexes, Slots};
use crate::keyspace::table::Table;
use crate::keyspace::{Database, Position};
use crate::units::Deadline;

/// Marks the index of a key that has no deadline.
const WITHOUT: usize = 1 << (usize::BITS - 1);
const MOST_PREFETCHED: u64 = 24;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidate {
    pub position: Position,
    /// The latest there is, if it has none.
    pub deadline: Deadline,
    /// Its word for LRU or LFU.
    pub usage: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Candidates {
    pub keys: Vec<Candidate>,
    /// Where the last bucket's keys begin.
    pub last_chain: usize,
    indexes: Indexes,
}

impl Database {
    /// Takes buckets until there are `keys`, or ten times as many have been tried.
    #[inline]
    pub(crate) fn sample_candidates(&self, among: Among, keys: u64, picks: &mut Picks, found: &mut Candidates) {
        found.indexes.clear();
        match &self.hash_slots {
            None => self.gather_adjacent(among, keys, picks, found),
            Some(slots) => self.gather_in_slots(slots, among, keys, picks, found),
        }
        let indexes = &found.indexes;
        found.keys.clear();
        found.keys.extend(indexes.as_slice().iter().map(|&index| {
            let slots = if index & WITHOUT == 0 { &self.with_deadline } else { &self.without };
            let (slot, usage) = slots.with_usage(index & !WITHOUT);
            Candidate { position: slot.position, deadline: slot.deadline(), usage }
        }));
    }

    #[inline(always)]
    fn gather_adjacent(&self, among: Among, keys: u64, picks: &mut Picks, found: &mut Candidates) {
        let (table, indexes) = (self.table_of(among), &mut found.indexes);
        let wanted = keys.min(table.keys());
        let (mut cursor, mut empties) = (picks.word(), 0);
        for _ in 0..wanted * 10 {
            let before = indexes.len();
            self.gather_from_arrays(
                among,
                indexes,
                #[inline(always)]
                |slots, indexes| gather_bucket(slots, table, cursor, indexes),
            );
            if indexes.len() as u64 >= wanted {
                found.last_chain = before;
                return;
            }
            empties = if indexes.len() == before { empties + 1 } else { 0 };
            (cursor, empties) =
                if empties > wanted.max(4) { (picks.word(), 0) } else { (cursor.wrapping_add(1), empties) };
        }
        found.last_chain = indexes.len();
    }

    /// In a hash slot that is picked by its share of the keys, then in others until there are enough, unless keys are few.
    #[inline(never)]
    fn gather_in_slots(&self, slots: &HashSlots, among: Among, keys: u64, picks: &mut Picks, found: &mut Candidates) {
        let (kind, indexes) = (if among == Among::AllKeys { Kind::Main } else { Kind::Expires }, &mut found.indexes);
        while let Some((position, _)) = self.random_key(among, picks) {
            let (in_slot, buckets) = slots.adjacent_buckets(kind, position, picks.word());
            let enough = indexes.len() as u64 + keys.min(in_slot);
            for (first, last) in buckets.take(10 * keys as usize) {
                self.gather_from_arrays(among, indexes, |slots, indexes| slots.gather(first, last, indexes));
                if indexes.len() as u64 >= enough {
                    break;
                }
            }
            if indexes.len() as u64 >= keys || self.table_of(among).keys() < 10 * keys {
                break;
            }
        }
        found.last_chain = indexes.len();
    }

    #[inline(always)]
    fn gather_from_arrays(&self, among: Among, indexes: &mut Indexes, gather: impl Fn(&Slots, &mut Indexes)) {
        gather(&self.with_deadline, indexes);
        if among == Among::AllKeys && self.without.len() > 0 {
            let start = indexes.len();
            gather(&self.without, indexes);
            indexes.filter_map_from(start, |index| Some(index | WITHOUT));
        }
    }

    /// Starts loading the buckets that the next sample will most likely need.
    #[inline]
    pub(crate) fn prefetch_candidates(&self, among: Among, keys: u64, picks: &Picks) {
        let table = self.table_of(among);
        let buckets = ((keys.min(MOST_PREFETCHED) + 1) << table.bits()).div_ceil(table.keys().max(1));
        for step in 0..if self.hash_slots.is_some() { 0 } else { buckets.min(MOST_PREFETCHED) } {
            self.prefetch(Position::of_cursor(picks.coming.wrapping_add(step)).bucket_start(table.bits()));
        }
    }
}

/// The keys in the bucket that `cursor` indexes, in each of the table's arrays.
#[inline(always)]
fn gather_bucket(slots: &Slots, table: &Table, cursor: u64, indexes: &mut Indexes) {
    let within = Position::of_cursor(cursor);
    let Some((old_bits, _)) = table.moving() else {
        return slots.gather(within.bucket_start(table.bits()), within.bucket_end(table.bits()), indexes);
    };
    for bits in [old_bits, table.bits()] {
        let start = indexes.len();
        slots.gather(within.bucket_start(bits), within.bucket_end(bits), indexes);
        indexes.filter_map_from(start, |index| {
            (bits_holding(table, slots.all()[index].position) == bits).then_some(index)
        });
    }
}
