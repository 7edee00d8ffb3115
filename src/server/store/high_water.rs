//! The most memory in use. Only a write raises it, and a write need note only the keys' own bytes, unless a table is resized.

use super::Store;
use crate::units::{Bytes, Db};

#[derive(Debug, Default)]
pub(in crate::server) struct HighWater {
    /// The most after any write since memory was last measured. Zero if there was none.
    key_bytes: Bytes,
    /// Tables and all else, at that measure.
    other_bytes: Bytes,
    /// The most measured since each was taken.
    pub since_tick: Bytes,
    pub since_sample: Bytes,
}

impl Store {
    #[inline(always)]
    pub(super) fn note_write(&mut self, db: Db) {
        self.high_water.key_bytes = self.high_water.key_bytes.max(self.keyspace.key_bytes());
        if self.keyspace.database(db).is_rehashing() {
            self.measure_memory();
        }
    }

    #[inline]
    pub(in crate::server) fn measure_memory_if_written(&mut self) {
        if self.high_water.key_bytes > Bytes(0) {
            self.measure_memory();
        }
    }

    #[inline(never)]
    pub(in crate::server) fn measure_memory(&mut self) {
        let (used, high) = (self.used_memory(), &mut self.high_water);
        let other_bytes = used - self.keyspace.key_bytes();
        let most = used.max(std::mem::take(&mut high.key_bytes) + other_bytes.min(high.other_bytes));
        (high.other_bytes, high.since_tick, high.since_sample) =
            (other_bytes, high.since_tick.max(most), high.since_sample.max(most));
    }
}
