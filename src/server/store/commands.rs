//! What commands do to keys. Workloads and sessions both run these.

use super::Store;
use super::change::{Change, Freeing, ValueIs};
use crate::keyspace::{Cause, Entry, Target};
use crate::model::{Cost, PastDeadline, Since};
use crate::request::{Condition, Expiry, FlushMode, ShapeId};
use crate::units::{Db, Deadline, Key, Millis};

/// From it, the background thread does the work of a flush that is not ASYNC too, and the client waits for it.
const FLUSH_BLOCKS_ONLY_ITS_CLIENT: Since = Since::redis(7, 4);

impl Store {
    /// Finds a key with the lazy check, as every command does first.
    #[inline(always)]
    pub(in crate::server) fn look_up(&mut self, target: Target) -> Option<Entry> {
        let now = self.clock.now;
        let entry = self.keyspace.find(target, &mut self.clock);
        match entry {
            Some(entry) if entry.is_stale(now) && self.deletes_on_access => {
                self.expire_on_access(entry);
                None
            }
            _ => entry,
        }
    }

    #[inline(never)]
    fn expire_on_access(&mut self, entry: Entry) {
        if !self.paused {
            self.remove(entry, Cause::ExpiredOnAccess);
        }
    }

    /// A lookup that LRU and LFU count as a use.
    #[inline(always)]
    pub(in crate::server) fn access(&mut self, target: Target) -> Option<Entry> {
        let entry = self.look_up(target);
        if self.usage.is_some()
            && let Some(entry) = entry
        {
            self.record_use(entry);
        }
        entry
    }

    /// GET.
    #[inline(always)]
    pub(in crate::server) fn get(&mut self, target: Target) -> Option<Entry> {
        let now = self.clock.now;
        let entry = self.access(target);
        self.tally.reads += 1;
        self.tally.found += u64::from(entry.is_some());
        self.tally.stale_reads += u64::from(entry.is_some_and(|entry| entry.is_stale(now)));
        entry
    }

    /// SET, on what [`Self::access`] just found at `target`.
    #[inline]
    pub(in crate::server) fn set(&mut self, target: Target, old: Option<Entry>, shape: ShapeId, expiry: Expiry) {
        let rule = self.model.commands.past_deadline;
        if rule != PastDeadline::SetStores && self.has_come(expiry) {
            self.totals.expired_keys += u64::from(rule == PastDeadline::SetCounts);
            return old.into_iter().for_each(|old| self.remove_for_past_deadline(old));
        }
        if let Some(old) = old {
            self.free_value(old, Freeing::of(Cause::Overwritten, &self.settings));
        }
        self.write(target, old, shape, expiry, ValueIs::New);
    }

    /// INCR, or any change in place: a key that exists keeps its deadline, and a new one takes `expiry`.
    pub(in crate::server) fn update(&mut self, target: Target, old: Option<Entry>, shape: ShapeId, expiry: Expiry) {
        match old {
            Some(_) => self.write(target, old, shape, Expiry::Keep, ValueIs::Kept),
            None => self.set(target, None, shape, expiry),
        }
    }

    /// The EXPIRE family, GETEX's second half, or PERSIST for `Never`. Says whether anything changed.
    pub(in crate::server) fn set_expiry(&mut self, entry: Entry, expiry: Expiry, condition: Condition) -> bool {
        let new = expiry.deadline(self.clock.now, entry.deadline);
        if expiry == Expiry::Keep || !condition.allows(entry.deadline, new) || entry.deadline.or(new).is_none() {
            return false;
        }
        if self.has_come(expiry) {
            self.remove_for_past_deadline(entry);
        } else {
            self.write(entry.target, Some(entry), entry.shape, expiry, ValueIs::Kept);
        }
        true
    }

    /// DEL or UNLINK, by its cause. Says whether the key was there.
    pub(in crate::server) fn delete(&mut self, target: Target, cause: Cause) -> bool {
        self.look_up(target).map(|entry| self.remove(entry, cause)).is_some()
    }

    /// The source of a RENAME or a MOVE, whose value lives on under the target.
    pub(in crate::server) fn move_out(&mut self, target: Target) {
        if let Some(entry) = self.look_up(target) {
            self.keyspace.remove(entry, Cause::Deleted, &mut self.clock);
            self.publish(Change::Removed { entry, cause: Cause::Deleted, freeing: Freeing::Inline });
        }
    }

    /// FLUSHDB. In the background, the server only swaps in empty tables, and the other thread frees every key.
    pub(in crate::server) fn flush(&mut self, db: Db, mode: FlushMode) {
        let is_in_background = mode == FlushMode::Async
            || mode == FlushMode::Default && self.settings.lazyfree_user_flush
            || self.model.commands.release.has(FLUSH_BLOCKS_ONLY_ITS_CLIENT);
        let freeing = if is_in_background { Freeing::Lazy } else { Freeing::Inline };
        self.measure_memory_if_written();
        let (mut work, bytes_before) = (self.clock.clone(), self.keyspace.used_bytes());
        for position in self.keyspace.database(db).positions() {
            let entry = self.keyspace.peek(Target { db, position }).expect("it was just listed");
            let before = work.now;
            let free_time = self.keyspace.price(entry.shape).free_time;
            self.keyspace.remove(entry, Cause::Deleted, &mut work);
            work.spend(work.free_key_among(self.keyspace.capacity_bits(db)) + free_time);
            if !is_in_background {
                self.clock.spend(work.now - before);
            }
            self.publish(Change::Removed { entry, cause: Cause::Deleted, freeing });
        }
        self.keyspace.settle_tables(db);
        if is_in_background {
            let bytes = bytes_before - self.keyspace.used_bytes().min(bytes_before);
            self.frees.hand_over(work.now - self.clock.now, bytes, self.clock.now);
            self.tally.lazyfree_peak = self.tally.lazyfree_peak.max(self.frees.pending());
            self.clock.charge(Cost::LazyfreeHandoff, 1);
        }
    }

    /// SCAN: gives `found` each live key that `wanted` accepts, and expires the stale ones that it accepts. Returns the next cursor.
    pub(in crate::server) fn scan(
        &mut self,
        db: Db,
        cursor: u64,
        count: u64,
        mut wanted: impl FnMut(Key) -> bool,
        mut found: impl FnMut(Key),
    ) -> u64 {
        /// A client may ask for far more keys than there are.
        const MOST_RESERVED: u64 = 1000;
        // Each of the table's two arrays gives up to `count`.
        let mut positions = Vec::with_capacity(2 * count.min(MOST_RESERVED) as usize);
        let next = self.keyspace.database(db).scan(cursor, count, &mut positions);
        self.clock.charge(Cost::ScanKey, positions.len() as u64);
        for target in positions.into_iter().map(|position| Target { db, position }) {
            let key = self.keyspace.key(target);
            if wanted(key) && self.look_up(target).is_some() {
                found(key);
            }
        }
        next
    }

    /// Unlike the test for staleness, this one takes in the deadline's own millisecond.
    #[inline]
    pub(super) fn has_come(&self, expiry: Expiry) -> bool {
        match expiry {
            Expiry::At(deadline) => deadline <= Deadline::after(self.clock.now, Millis(0)),
            Expiry::After(ttl) => ttl == Millis(0),
            Expiry::Keep | Expiry::Never | Expiry::OfField(..) => false,
        }
    }

    fn remove_for_past_deadline(&mut self, entry: Entry) {
        let cause = match self.model.commands.past_deadline {
            PastDeadline::Expires => Cause::ExpiredOnAccess,
            _ if self.settings.lazyfree_expire => Cause::Unlinked,
            _ => Cause::Deleted,
        };
        self.remove(entry, cause);
    }
}
