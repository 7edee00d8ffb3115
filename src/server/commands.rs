//! What commands do to keys. Workloads and sessions both run these.

use super::replica::Change;
use super::state::State;
use crate::keyspace::{Cause, Entry, Target};
use crate::model::{Cost, PastDeadline};
use crate::request::{Condition, Expiry, ShapeId};
use crate::units::{Db, Deadline, Key, Millis};

impl State {
    /// Finds a key with the lazy check, as every command does first.
    #[inline(always)]
    pub(super) fn look_up(&mut self, target: Target) -> Option<Entry> {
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
    pub(super) fn access(&mut self, target: Target) -> Option<Entry> {
        let entry = self.look_up(target);
        if self.usage.is_some() {
            self.record_use(target, false);
        }
        entry
    }

    /// GET.
    #[inline(always)]
    pub(super) fn get(&mut self, target: Target) -> Option<Entry> {
        let now = self.clock.now;
        let entry = self.access(target);
        self.recorder.tally.count_read(entry.is_some(), entry.is_some_and(|entry| entry.is_stale(now)));
        entry
    }

    /// GET, where nothing depends on what it finds.
    #[inline(always)]
    pub(super) fn read(&mut self, target: Target) {
        if self.usage.is_none()
            && let Some(found) = self.keyspace.database(target.db).glance(target.position, self.clock.now)
        {
            self.recorder.tally.count_read(found, false);
        } else {
            self.get(target);
        }
    }

    /// SET, on what [`Self::access`] just found at `target`.
    #[inline]
    pub(super) fn set(&mut self, target: Target, old: Option<Entry>, shape: ShapeId, expiry: Expiry) {
        let rule = self.model.commands.past_deadline;
        if rule != PastDeadline::SetStores && self.has_come(expiry) {
            self.recorder.count_expiry_without_removal(rule == PastDeadline::SetCounts);
            return old.into_iter().for_each(|old| self.remove_for_past_deadline(old));
        }
        if let Some(old) = old {
            self.free_value(old, self.settings.lazyfree_server_del);
        }
        self.store(target, old, shape, expiry, true);
    }

    /// INCR, or any change in place: a key that exists keeps its deadline, and a new one takes `expiry`.
    pub(super) fn update(&mut self, target: Target, old: Option<Entry>, shape: ShapeId, expiry: Expiry) {
        match old {
            Some(_) => self.store(target, old, shape, Expiry::Keep, false),
            None => self.set(target, None, shape, expiry),
        }
    }

    /// The EXPIRE family, GETEX's second half, or PERSIST for `Never`. Says whether anything changed.
    pub(super) fn set_expiry(&mut self, entry: Entry, expiry: Expiry, condition: Condition) -> bool {
        let new = expiry.deadline(self.clock.now, entry.deadline);
        if expiry == Expiry::Keep || !condition.allows(entry.deadline, new) || entry.deadline.or(new).is_none() {
            return false;
        }
        if self.has_come(expiry) {
            self.remove_for_past_deadline(entry);
        } else {
            self.store(entry.target, Some(entry), entry.shape, expiry, false);
        }
        true
    }

    /// DEL or UNLINK, by its cause. Says whether the key was there.
    pub(super) fn delete(&mut self, target: Target, cause: Cause) -> bool {
        self.look_up(target).map(|entry| self.remove(entry, cause)).is_some()
    }

    /// FLUSHDB.
    pub(super) fn flush(&mut self, db: Db) {
        for position in self.keyspace.database(db).positions() {
            let entry = self.keyspace.peek(Target { db, position }).expect("it was just listed");
            self.remove(entry, Cause::Deleted);
        }
        self.keyspace.settle_tables(db);
    }

    /// SCAN: gives `found` each live key that `wanted` accepts, and expires the stale ones that it accepts. Returns the next cursor.
    pub(super) fn scan(
        &mut self,
        db: Db,
        cursor: u64,
        count: u64,
        mut wanted: impl FnMut(Key) -> bool,
        mut found: impl FnMut(Key),
    ) -> u64 {
        let mut positions = std::mem::take(&mut self.found);
        let next = self.keyspace.database(db).scan(cursor, count, &mut positions);
        self.clock.charge(Cost::ScanKey, positions.len() as u64);
        for target in positions.drain(..).map(|position| Target { db, position }) {
            let key = self.keyspace.key(target);
            if wanted(key) && self.look_up(target).is_some() {
                found(key);
            }
        }
        self.found = positions;
        next
    }

    /// Unlike the test for staleness, this one takes in the deadline's own millisecond.
    #[inline]
    fn has_come(&self, expiry: Expiry) -> bool {
        match expiry {
            Expiry::At(deadline) => deadline <= Deadline::after(self.clock.now, Millis(0)),
            Expiry::After(ttl) => ttl == Millis(0),
            Expiry::Keep | Expiry::Never => false,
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

    #[inline(always)]
    fn store(&mut self, target: Target, old: Option<Entry>, shape: ShapeId, expiry: Expiry, new_value: bool) {
        let deadline = expiry.deadline(self.clock.now, old.and_then(|old| old.deadline));
        match old {
            Some(old) => self.keyspace.replace(old, shape, deadline, new_value, &mut self.clock),
            None => self.keyspace.insert(target, shape, deadline, &mut self.clock),
        }
        if self.usage.is_some() && old.is_none() {
            self.record_use(target, true);
        }
        if self.is_observed() {
            self.announce_write(target, shape, expiry, old.and_then(|old| old.deadline), deadline);
        }
    }

    fn announce_write(
        &mut self,
        target: Target,
        shape: ShapeId,
        expiry: Expiry,
        old: Option<Deadline>,
        deadline: Option<Deadline>,
    ) {
        let key = self.keyspace.key(target);
        if let Some(evictor) = &mut self.evictor {
            evictor.follow(old, deadline);
        }
        if let Some(replica) = &mut self.replica {
            let expiry = match (expiry, deadline) {
                (Expiry::After(_), Some(deadline)) if !self.model.commands.replicates_relative_ttl => {
                    Expiry::At(deadline)
                }
                _ => expiry,
            };
            replica.send(key, Change::Store(shape, expiry), self.clock.now);
        }
        if let Some(log) = &mut self.log {
            log.push((self.clock.now, key, None));
        }
    }
}
