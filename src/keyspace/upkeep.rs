//! Cron's work on the tables: the resize check, then rehashing within its budget.

use super::Keyspace;
use crate::model::{Clock, CronRehash, Settings, WorkingSet};
use crate::units::{Bytes, Nanos};

impl Keyspace {
    #[inline]
    pub(crate) fn maintain(&mut self, settings: &Settings, hz: u64, clock: &mut Clock) {
        self.price_steps(clock);
        if self.resizing.forked {
            return;
        }
        self.table_bytes.set(None);
        let mut rehashing = false;
        for &db in &self.in_use {
            let database = &mut self.databases[db.index()];
            match &mut database.hash_slots {
                None => database.tables().into_iter().for_each(|table| table.check_size(&self.resizing)),
                Some(slots) => slots.check_sizes(&mut database.main, &mut database.expires, &self.resizing),
            }
            rehashing |= database.is_rehashing();
        }
        if rehashing && settings.active_rehashing {
            self.rehash_from_cron(hz, clock);
        }
    }

    /// Tells the clock how much memory the keys lie in.
    #[inline]
    pub(crate) fn price_steps(&mut self, clock: &mut Clock) {
        /// Keys that a cycle leaves are spread over all the pages that held the others, until about this few are left.
        const THINNEST: u64 = 8;
        self.spread_over = self.spread_over.clamp(self.touched_bytes, self.touched_bytes * THINNEST);
        clock.set_working_set(WorkingSet::of_bytes(Bytes(self.spread_over.0.saturating_mul(self.scale.factor()))));
    }

    fn rehash_from_cron(&mut self, hz: u64, clock: &mut Clock) {
        let rule = self.resizing.rules.cron_rehash;
        let until = match rule {
            CronRehash::OneTable => Nanos::from(clock.now.whole_millis()) + Nanos::from_millis(2),
            CronRehash::Shared(budget) => clock.now + budget,
            CronRehash::SharedPercent(percent) => clock.now + Nanos::from_millis(10 * percent) / hz,
        };
        for &db in &self.in_use {
            let database = &mut self.databases[db.index()];
            if let Some(slots) = &mut database.hash_slots {
                slots.rehash_until(until, &mut database.main, &mut database.expires, &self.resizing, clock);
            }
            for table in database.tables().into_iter().filter(|table| table.is_rehashing()) {
                table.rehash_until(until, &self.resizing, clock);
                if rule == CronRehash::OneTable || clock.now >= until {
                    return;
                }
            }
        }
    }
}
