//! Cluster mode from Redis 7.4 and Valkey 8: each hash slot has a main and an expires table of its own.
//!
//! A node's slots share the range of positions evenly, in order, so a bucket of a slot's table is a range of keys too.

mod slot_table;
mod walks;

use super::Position;
use super::table::{Resizing, Table};
use crate::model::{Clock, SlotHeaders};
use crate::units::{Bytes, Nanos, Scale};
use slot_table::SlotTables;

const ALL_SLOTS: u64 = 16_384;

/// The hash slots that a node owns, numbered from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct OwnedSlots {
    count: u64,
    /// Cron's check goes round all of the cluster's, owned or not.
    in_cluster: u64,
    width: u64,
    scale: Scale,
}

impl OwnedSlots {
    /// A miniature has fewer slots as it has fewer keys, so that each is as full as the real server's.
    pub(crate) fn new(shards: u64, scale: Scale) -> Self {
        let count = scale.small_count(ALL_SLOTS / shards).max(1);
        Self { count, in_cluster: scale.small_count(ALL_SLOTS).max(count), width: u64::MAX / count, scale }
    }

    pub(crate) fn count(self) -> usize {
        self.count as usize
    }

    #[inline]
    pub(crate) fn slot_of(self, position: Position) -> usize {
        (position.0 / self.width).min(self.count - 1) as usize
    }

    /// The first and last position of the bucket in which `within` lies, in a slot's table of 2^`bits`.
    #[inline]
    fn bucket(self, slot: usize, within: Position, bits: u32) -> (Position, Position) {
        let edge =
            |buckets: u64| slot as u64 * self.width + ((u128::from(self.width) * u128::from(buckets)) >> bits) as u64;
        let before = within.buckets_before(bits);
        (Position(edge(before)), Position(edge(before + 1) - 1))
    }
}

/// Which of a slot's two tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Main,
    Expires,
}

#[derive(Debug, Clone)]
pub(super) struct HashSlots {
    owned: OwnedSlots,
    main: SlotTables,
    expires: SlotTables,
    /// The slot that the cycle is in, and its place there.
    cursor: (usize, Position),
    next_to_check: u64,
}

impl HashSlots {
    pub(super) fn new(owned: OwnedSlots, headers: SlotHeaders) -> Self {
        Self {
            owned,
            main: SlotTables::new(owned.count(), headers.main, owned.scale),
            expires: SlotTables::new(owned.count(), headers.expires, owned.scale),
            cursor: Default::default(),
            next_to_check: 0,
        }
    }

    /// Changes the table that holds `position`, and keeps `sum`, which stands for all of that kind, up to date.
    #[inline(never)]
    pub(super) fn change(
        &mut self,
        kind: Kind,
        position: Position,
        sum: &mut Table,
        resizing: &Resizing,
        change: impl FnOnce(&mut Table),
    ) {
        let tables = if kind == Kind::Main { &mut self.main } else { &mut self.expires };
        tables.change(self.owned.slot_of(position), sum, resizing, change);
    }

    #[inline]
    pub(super) fn is_rehashing(&self) -> bool {
        self.main.is_rehashing() || self.expires.is_rehashing()
    }

    /// Sizes every table for its keys, and gives the sums of both kinds.
    pub(super) fn settle(
        &mut self,
        with_deadline: impl Iterator<Item = Position>,
        without: impl Iterator<Item = Position>,
        resizing: &Resizing,
    ) -> (Table, Table) {
        let mut keys = vec![0; self.owned.count()];
        with_deadline.for_each(|position| keys[self.owned.slot_of(position)] += 1);
        let expires = self.expires.settle(&keys, resizing);
        without.for_each(|position| keys[self.owned.slot_of(position)] += 1);
        (self.main.settle(&keys, resizing), expires)
    }

    pub(super) fn restart_cursor(&mut self) {
        self.cursor = Default::default();
    }

    /// Cron's check, of the next few slots.
    pub(super) fn check_sizes(&mut self, main: &mut Table, expires: &mut Table, resizing: &Resizing) {
        const SLOTS_A_TICK: u64 = 16;
        for _ in 0..SLOTS_A_TICK.min(self.owned.in_cluster) {
            if self.next_to_check < self.owned.count {
                self.main.check_size(self.next_to_check as usize, main, resizing);
                self.expires.check_size(self.next_to_check as usize, expires, resizing);
            }
            self.next_to_check =
                if self.next_to_check + 1 < self.owned.in_cluster { self.next_to_check + 1 } else { 0 };
        }
    }

    /// Cron's rehashing: the main tables first, and of each kind the one that has waited longest.
    pub(super) fn rehash_until(
        &mut self,
        until: Nanos,
        main: &mut Table,
        expires: &mut Table,
        resizing: &Resizing,
        clock: &mut Clock,
    ) {
        self.main.rehash_until(until, main, resizing, clock);
        self.expires.rehash_until(until, expires, resizing, clock);
    }

    pub(super) fn bytes(&self) -> Bytes {
        self.main.bytes() + self.expires.bytes()
    }

    pub(super) fn old_array_bytes(&self, resizing: &Resizing) -> Bytes {
        self.main.old_array_bytes(resizing) + self.expires.old_array_bytes(resizing)
    }
}
