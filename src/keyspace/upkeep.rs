//! Cron's work on the tables: the resize check, then rehashing within its budget.

use super::Keyspace;
use crate::model::{Clock, CronRehash, Settings};
use crate::units::Nanos;

impl Keyspace {
    #[inline]
    pub(crate) fn maintain(&mut self, settings: &Settings, hz: u64, clock: &mut Clock) {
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
