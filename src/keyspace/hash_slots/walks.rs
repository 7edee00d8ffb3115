//! The cycle's cursor and eviction's sample, slot by slot.

use super::{HashSlots, Kind};
use crate::keyspace::Position;

/// The first and last position of a bucket.
type Bucket = (Position, Position);

impl HashSlots {
    /// One step of the cycle's cursor: the bucket to look at, unless the slot's table is empty or too sparse, and whether
    /// that ends the pass. Slots with no keys cost no step, except the first.
    #[inline]
    pub(in crate::keyspace) fn step_cursor(&mut self) -> (Option<Bucket>, bool) {
        let (slot, within) = self.cursor;
        let table = self.expires.table(slot);
        let bits = table.scan_bits();
        let bucket = (table.keys() > 0 && !table.is_sparse()).then(|| self.owned.bucket(slot, within, bits));
        let next = Position::after_buckets(within.buckets_before(bits) + 1, bits);
        if bucket.is_some() && next != Position::default() {
            self.cursor.1 = next;
            return (bucket, false);
        }
        let next_slot = self.expires.next_in_use(slot);
        self.cursor = (next_slot.unwrap_or(0), Position::default());
        (bucket, next_slot.is_none())
    }

    /// How many keys the slot of `position` has, and its buckets from the one that `cursor` indexes on, each once.
    pub(in crate::keyspace) fn adjacent_buckets(
        &self,
        kind: Kind,
        position: Position,
        cursor: u64,
    ) -> (u64, impl Iterator<Item = Bucket>) {
        let slot = self.owned.slot_of(position);
        let table = if kind == Kind::Main { &self.main } else { &self.expires }.table(slot);
        let bits = table.scan_bits();
        let bucket = move |step| self.owned.bucket(slot, Position::of_cursor(cursor.wrapping_add(step)), bits);
        (table.keys(), (0..1u64 << bits).map(bucket))
    }
}
