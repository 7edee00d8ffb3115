//! One database. A key is stored once, in one of two arrays; the main table is their union.

use super::Position;
use super::hash_slots::{HashSlots, Kind};
use super::slots::{Slot, Slots};
use super::table::{Resizing, Table};
use crate::model::Clock;
use crate::request::{KeyCounts, ShapeId};
use crate::units::{Bytes, Db, Deadline, Nanos};

/// A key, as this keyspace's hash places it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Target {
    pub db: Db,
    pub position: Position,
}

/// A stored key. Slots move, so it holds only until its database next changes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Entry {
    pub target: Target,
    pub shape: ShapeId,
    pub deadline: Option<Deadline>,
    index: usize,
}

impl Entry {
    #[inline]
    pub(crate) fn is_stale(&self, now: Nanos) -> bool {
        self.deadline.is_some_and(|deadline| deadline.has_passed(now))
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Database {
    pub(super) with_deadline: Slots,
    pub(super) without: Slots,
    /// With `hash_slots`, these two are only the sums of its tables.
    pub main: Table,
    pub expires: Table,
    pub(super) hash_slots: Option<Box<HashSlots>>,
    /// Where the active cycle goes on, as the server would count it.
    pub(super) cursor: u64,
    /// Whether it has ever held a key.
    pub used: bool,
}

impl Database {
    #[inline(always)]
    pub(crate) fn prefetch(&self, position: Position) {
        self.with_deadline.prefetch(position);
        if self.without.len() > 0 {
            self.without.prefetch(position);
        }
    }

    #[inline(always)]
    pub(super) fn find(&self, target: Target) -> Option<Entry> {
        if let Some((index, slot)) = self.with_deadline.find(target.position) {
            return Some(Entry { target, shape: slot.shape(), deadline: Some(slot.deadline()), index });
        }
        if self.without.len() == 0 {
            return None;
        }
        self.without.find(target.position).map(|(index, slot)| Entry {
            target,
            shape: slot.shape(),
            deadline: None,
            index,
        })
    }

    #[inline(always)]
    pub(crate) fn is_rehashing(&self) -> bool {
        self.main.is_rehashing()
            || self.expires.is_rehashing()
            || self.hash_slots.as_ref().is_some_and(|slots| slots.is_rehashing())
    }

    /// Does something to the table of this kind that `position` belongs in.
    #[inline(always)]
    pub(super) fn change_table(
        &mut self,
        kind: Kind,
        position: Position,
        resizing: &Resizing,
        change: impl FnOnce(&mut Table),
    ) {
        let table = if kind == Kind::Main { &mut self.main } else { &mut self.expires };
        match &mut self.hash_slots {
            None => change(table),
            Some(slots) => slots.change(kind, position, table, resizing, change),
        }
    }

    /// What a lookup adds to any rehash.
    #[inline(never)]
    pub(super) fn step_rehash(
        &mut self,
        position: Position,
        entry: Option<Entry>,
        resizing: &Resizing,
        clock: &mut Clock,
    ) {
        self.change_table(Kind::Main, position, resizing, |table| table.look_up(resizing, clock));
        if entry.is_some() || resizing.rules.lookup_starts_in_expires {
            self.change_table(Kind::Expires, position, resizing, |table| table.look_up(resizing, clock));
        }
    }

    #[inline]
    fn slots_for(&mut self, deadline: Option<Deadline>) -> &mut Slots {
        if deadline.is_some() { &mut self.with_deadline } else { &mut self.without }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, position: Position, shape: ShapeId, deadline: Option<Deadline>, usage: u32) {
        self.slots_for(deadline).insert(Slot::new(position, shape, deadline), usage);
    }

    #[inline]
    pub(super) fn replace(&mut self, entry: Entry, shape: ShapeId, deadline: Option<Deadline>) {
        if entry.deadline.is_some() == deadline.is_some() {
            self.slots_for(deadline).overwrite(entry.index, Slot::new(entry.target.position, shape, deadline));
        } else {
            self.move_to_other_array(entry, shape, deadline);
        }
    }

    #[inline(never)]
    fn move_to_other_array(&mut self, entry: Entry, shape: ShapeId, deadline: Option<Deadline>) {
        let usage = self.usage(entry).map_or(0, |usage| *usage);
        self.remove(entry);
        self.insert(entry.target.position, shape, deadline, usage);
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, entry: Entry) {
        self.slots_for(entry.deadline).remove(entry.index);
    }

    /// The key's LRU clock or LFU counter, if use is tracked.
    #[inline]
    pub(crate) fn usage(&mut self, entry: Entry) -> Option<&mut u32> {
        self.slots_for(entry.deadline).usage(entry.index)
    }

    pub(super) fn track_use(&mut self, initial: u32) {
        self.with_deadline.track_use(initial);
        self.without.track_use(initial);
    }

    pub(super) fn reserve(&mut self, keys: KeyCounts) {
        self.with_deadline.reserve(keys.with_deadline as usize);
        self.without.reserve(keys.without as usize);
    }

    pub(super) fn settle_tables(&mut self, resizing: &Resizing) {
        let counts = self.counts();
        let positions = [&self.with_deadline, &self.without].map(|slots| slots.iter().map(|slot| slot.position));
        (self.main, self.expires) = match (&mut self.hash_slots, positions) {
            (Some(slots), [with_deadline, without]) => slots.settle(with_deadline, without, resizing),
            (None, _) => (Table::holding(counts.total(), resizing), Table::holding(counts.with_deadline, resizing)),
        };
        self.restart_cursor();
        self.with_deadline.allow_shrinking();
        self.without.allow_shrinking();
    }

    pub(super) fn counts(&self) -> KeyCounts {
        KeyCounts { with_deadline: self.with_deadline.len() as u64, without: self.without.len() as u64 }
    }

    #[inline(always)]
    pub(super) fn table_bytes(&self, resizing: &Resizing) -> Bytes {
        match &self.hash_slots {
            None => self.main.bytes(resizing) + self.expires.bytes(resizing),
            Some(slots) => slots.bytes(),
        }
    }

    pub(super) fn rehash_bytes(&self, resizing: &Resizing) -> Bytes {
        match &self.hash_slots {
            None => self.main.old_array_bytes(resizing) + self.expires.old_array_bytes(resizing),
            Some(slots) => slots.old_array_bytes(resizing),
        }
    }

    /// Whether the cycle tests each hash slot's table for sparseness, and not the whole.
    #[inline]
    pub(crate) fn has_tables_per_slot(&self) -> bool {
        self.hash_slots.is_some()
    }

    /// Every key, in an order that is cheap to remove them in.
    pub(crate) fn positions(&self) -> Vec<Position> {
        self.with_deadline.iter().rev().chain(self.without.iter().rev()).map(|slot| slot.position).collect()
    }

    /// In the order that cron serves them.
    #[inline]
    pub(super) fn tables(&mut self) -> [&mut Table; 2] {
        [&mut self.main, &mut self.expires]
    }
}
