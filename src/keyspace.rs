//! Databases, keys, deadlines, table shapes and bytes. It alone knows what is truly stale.
//!
//! The server's hash chains are not built. Keys lie sorted by hash position, so a bucket of any table, at any size,
//! is a range of them, and the tables themselves are only counts.

mod database;
mod hardware;
mod hash_slots;
mod ledger;
mod lookups;
mod memory;
mod position;
mod prices;
#[cfg(test)]
mod reference_tests;
mod sampling;
mod slots;
mod spare_entries;
mod stale;
mod stale_history;
mod stale_measures;
mod table;
mod upkeep;

use std::cell::Cell;

pub(crate) use database::{Database, Entry, Target};
pub(crate) use hash_slots::OwnedSlots;
pub(crate) use ledger::{Ledger, Stock};
pub(crate) use position::Position;
pub(crate) use prices::Price;
pub(crate) use sampling::{Among, Candidates, Picks, Visit};
pub(crate) use stale::StaleTotals;

use crate::model::{Clock, ClusterLayout, Costs, Model, Settings, SmallIntegers, TableLayout, WorkingSet};
use crate::request::{Catalog, KeyCounts, Request, Shape, ShapeId, StoredKey};
use crate::units::{Bytes, Db, Deadline, Key, Nanos, Scale};
use hash_slots::{HashSlots, Kind};
use position::Hasher;
use prices::Prices;
use stale::StaleTimes;
use table::{Resizing, Table};

/// Why a key, or its value, is gone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    ExpiredOnAccess,
    ExpiredInBackground,
    Overwritten,
    Deleted,
    Unlinked,
    Evicted,
}

impl Cause {
    pub(crate) fn is_expiry(self) -> bool {
        matches!(self, Self::ExpiredOnAccess | Self::ExpiredInBackground)
    }
}

pub(crate) struct Keyspace {
    model: &'static Model,
    hasher: Hasher,
    databases: Vec<Database>,
    /// The databases that have ever held a key, in order. Upkeep visits only these.
    in_use: Vec<Db>,
    pub resizing: Resizing,
    prices: Prices,
    small_integers: SmallIntegers,
    key_bytes: Bytes,
    /// The part of that in keys with no deadline.
    no_ttl_bytes: Bytes,
    /// The part of it that freeing the keys would touch.
    touched_bytes: Bytes,
    /// The same at its latest height.
    spread_over: Bytes,
    scale: Scale,
    /// Known until a table next changes. Eviction asks before every command.
    table_bytes: Cell<Option<Bytes>>,
    /// Whether any key changes that, and not only a resize.
    tables_follow_keys: bool,
    ledger: Ledger,
    stale_times: StaleTimes,
}

/// Of one table that holds this many of a miniature's keys, with no rehash under way.
pub(crate) fn settled_table_bytes(keys: u64, model: &Model, scale: Scale) -> Bytes {
    let resizing = Resizing { rules: model.table, forked: false, headroom: None, scale };
    Table::holding(keys, &resizing).bytes(&resizing)
}

impl Keyspace {
    pub(crate) fn new(model: &'static Model, settings: &Settings, scale: Scale, hash_seed: u64) -> Self {
        Self {
            model,
            hasher: Hasher::new(hash_seed),
            databases: (0..settings.databases).map(|_| Database::default()).collect(),
            in_use: Vec::new(),
            resizing: Resizing { rules: model.table, forked: false, headroom: None, scale },
            prices: Prices::default(),
            small_integers: settings.small_integers(),
            key_bytes: Bytes(0),
            no_ttl_bytes: Bytes(0),
            touched_bytes: Bytes(0),
            spread_over: Bytes(0),
            scale,
            table_bytes: Cell::new(None),
            tables_follow_keys: model.table.layout != TableLayout::Entries,
            ledger: Ledger::default(),
            stale_times: StaleTimes::default(),
        }
    }

    /// Makes it a node of a cluster, before its first key. Only the first database can be used.
    pub(crate) fn in_cluster(mut self, layout: ClusterLayout, owned: OwnedSlots) -> Self {
        if let ClusterLayout::TablesPerSlot(headers) = layout {
            // A miniature has fewer slots, each of the real size.
            self.resizing.scale = Scale::EXACT;
            self.tables_follow_keys = true;
            self.databases[0].hash_slots = Some(Box::new(HashSlots::new(owned, headers)));
        }
        self
    }

    #[inline]
    pub(crate) fn knows(&self, catalog: &Catalog) -> bool {
        (self.prices.listed(), self.stale_times.accounts()) == (catalog.shapes().len(), catalog.families().len())
    }

    /// Prices the shapes, and opens accounts for the families, that are new since the last call.
    pub(crate) fn learn(&mut self, catalog: &Catalog, costs: &Costs) {
        let new = &catalog.shapes()[self.prices.listed()..];
        new.iter().for_each(|&shape| self.prices.list(shape, Price::of(shape, self.model, self.small_integers, costs)));
        self.stale_times.open_accounts(catalog.families().len());
    }

    /// The id of a shape that no catalog lists: one that a hash has come to, field by field.
    pub(crate) fn make_shape(&mut self, shape: Shape, costs: &Costs) -> ShapeId {
        self.prices.make(shape, || Price::of(shape, self.model, self.small_integers, costs))
    }

    /// Whether [`Self::make_shape`] gave it.
    pub(crate) fn is_made(&self, shape: ShapeId) -> bool {
        shape.index() >= self.prices.listed()
    }

    pub(crate) fn shape(&self, shape: ShapeId) -> Shape {
        self.prices.shape(shape)
    }

    #[inline]
    pub(crate) fn price(&self, shape: ShapeId) -> &Price {
        &self.prices[shape]
    }

    #[inline]
    pub(crate) fn bytes_of(&self, entry: &Entry) -> Bytes {
        self.price(entry.shape).bytes(entry.deadline)
    }

    #[inline]
    pub(crate) fn target(&self, key: Key) -> Target {
        Target { db: key.db, position: self.hasher.position(key.id) }
    }

    /// Where each request's key lies. It also starts loading those slots: in a burst, their misses of the TLB overlap.
    #[inline(never)]
    pub(crate) fn locate(&self, requests: &[Request], positions: &mut [Position]) {
        let (hasher, databases) = (self.hasher, &self.databases[..]);
        for (request, position) in requests.iter().zip(positions) {
            *position = hasher.position(request.id);
            databases[request.db.index()].prefetch(*position);
        }
    }

    pub(crate) fn key(&self, target: Target) -> Key {
        Key { db: target.db, id: self.hasher.id(target.position) }
    }

    #[inline]
    pub(crate) fn database(&self, db: Db) -> &Database {
        &self.databases[db.index()]
    }

    #[inline]
    pub(crate) fn database_mut(&mut self, db: Db) -> &mut Database {
        &mut self.databases[db.index()]
    }

    pub(crate) fn in_use(&self) -> &[Db] {
        &self.in_use
    }

    fn used_databases(&self) -> impl Iterator<Item = &Database> {
        self.in_use.iter().map(|&db| self.database(db))
    }

    /// The logarithm of how many keys a database has room for, which says how well it fits the processor's cache.
    #[inline]
    pub(crate) fn capacity_bits(&self, db: Db) -> u32 {
        self.database(db).main.capacity_bits()
    }

    /// What a random pick from the expires table adds to its rehash.
    #[inline]
    pub(crate) fn step_expires_rehash(&mut self, db: Db, clock: &mut Clock) {
        self.table_bytes.set(None);
        self.databases[db.index()].expires.look_up(&self.resizing, clock);
    }

    /// Finds a key without touching the tables, whether or not it is stale.
    #[inline(always)]
    pub(crate) fn peek(&self, target: Target) -> Option<Entry> {
        self.database(target.db).find(target)
    }

    /// Finds a key as a command does, which moves any rehash on by a step.
    #[inline(always)]
    pub(crate) fn find(&mut self, target: Target, clock: &mut Clock) -> Option<Entry> {
        let database = &mut self.databases[target.db.index()];
        let entry = database.find(target);
        if database.is_rehashing() {
            self.table_bytes.set(None);
            database.step_rehash(target.position, entry, &self.resizing, clock);
        }
        entry
    }

    /// Adds a key that is absent, with its first word for LRU or LFU.
    #[inline(always)]
    pub(crate) fn insert(
        &mut self,
        target: Target,
        shape: ShapeId,
        deadline: Option<Deadline>,
        usage: u32,
        clock: &mut Clock,
    ) {
        self.add(target, shape, deadline, usage);
        self.record_if_late(shape, deadline, clock.now);
        self.change_table(Kind::Main, target, |table, resizing| table.insert(resizing, clock));
        if deadline.is_some() {
            self.change_table(Kind::Expires, target, |table, resizing| table.insert(resizing, clock));
        }
    }

    /// Adds a key to one of the server's tables or takes one out, by a `change` that says whether its arrays may differ.
    #[inline(always)]
    fn change_table(&mut self, kind: Kind, target: Target, change: impl FnOnce(&mut Table, &Resizing) -> bool) {
        let (database, resizing) = (&mut self.databases[target.db.index()], &self.resizing);
        let mut is_resized = false;
        database.change_table(kind, target.position, resizing, |table| is_resized = change(table, resizing));
        if is_resized | self.tables_follow_keys {
            self.table_bytes.set(None);
        }
    }

    /// Gives a key a new value. If the old one was stale, its time as a stale key ends here.
    #[inline(always)]
    pub(crate) fn overwrite(&mut self, entry: Entry, shape: ShapeId, deadline: Option<Deadline>, clock: &mut Clock) {
        self.record_if_stale(entry, Cause::Overwritten, clock.now);
        self.record_if_late(shape, deadline, clock.now);
        self.debit(entry);
        self.credit(shape, deadline);
        self.database_mut(entry.target.db).replace(entry, shape, deadline);
        match (entry.deadline, deadline) {
            (None, Some(_)) => {
                self.change_table(Kind::Expires, entry.target, |it, resizing| it.insert(resizing, clock))
            }
            (Some(_), None) => {
                self.change_table(Kind::Expires, entry.target, |it, resizing| it.remove(resizing, clock))
            }
            _ => {}
        }
    }

    /// Gives a key another shape or deadline, if either differs.
    #[inline]
    pub(crate) fn amend(&mut self, entry: Entry, shape: ShapeId, deadline: Option<Deadline>, clock: &mut Clock) {
        if (shape, deadline) != (entry.shape, entry.deadline) {
            self.overwrite(entry, shape, deadline, clock);
        }
    }

    /// The one way out of the keyspace.
    #[inline(always)]
    pub(crate) fn remove(&mut self, entry: Entry, cause: Cause, clock: &mut Clock) {
        self.record_if_stale(entry, cause, clock.now);
        self.debit(entry);
        self.database_mut(entry.target.db).remove(entry);
        self.change_table(Kind::Main, entry.target, |table, resizing| table.remove(resizing, clock));
        if entry.deadline.is_some() {
            self.change_table(Kind::Expires, entry.target, |table, resizing| table.remove(resizing, clock));
        }
    }

    pub(crate) fn reserve(&mut self, db: Db, keys: KeyCounts) {
        self.database_mut(db).reserve(keys);
    }

    /// Adds keys of time zero. [`Self::settle_all_tables`] must follow the last.
    pub(crate) fn preload(&mut self, batch: &[StoredKey]) {
        let targets = batch.iter().map(|stored| self.target(stored.key));
        targets.for_each(|target| self.database(target.db).prefetch(target.position));
        for stored in batch {
            let target = self.target(stored.key);
            if self.peek(target).is_none() {
                self.add(target, stored.shape, stored.deadline, 0);
            }
        }
    }

    pub(crate) fn settle_all_tables(&mut self) {
        self.table_bytes.set(None);
        self.in_use.iter().for_each(|db| self.databases[db.index()].settle_tables(&self.resizing));
    }

    pub(crate) fn restart_cursors(&mut self) {
        self.in_use.iter().for_each(|db| self.databases[db.index()].restart_cursor());
    }

    /// Sizes a database's tables for the keys that it holds, with no rehash under way, and restarts its cursor.
    pub(crate) fn settle_tables(&mut self, db: Db) {
        self.table_bytes.set(None);
        self.databases[db.index()].settle_tables(&self.resizing);
    }

    #[inline(always)]
    fn add(&mut self, target: Target, shape: ShapeId, deadline: Option<Deadline>, usage: u32) {
        self.credit(shape, deadline);
        let database = &mut self.databases[target.db.index()];
        database.insert(target.position, shape, deadline, usage);
        if !std::mem::replace(&mut database.used, true) {
            self.in_use.insert(self.in_use.partition_point(|&db| db < target.db), target.db);
        }
    }

    #[inline]
    fn credit(&mut self, shape: ShapeId, deadline: Option<Deadline>) {
        let bytes = self.price(shape).bytes(deadline);
        self.key_bytes += bytes;
        self.touched_bytes += bytes.min(WorkingSet::MOST_TOUCHED);
        match deadline {
            Some(deadline) => self.ledger.add(deadline, bytes),
            None => self.no_ttl_bytes += bytes,
        }
    }

    #[inline]
    fn debit(&mut self, entry: Entry) {
        let bytes = self.bytes_of(&entry);
        self.key_bytes -= bytes;
        self.touched_bytes -= bytes.min(WorkingSet::MOST_TOUCHED);
        match entry.deadline {
            Some(deadline) => self.ledger.subtract(deadline, bytes),
            None => self.no_ttl_bytes -= bytes,
        }
    }

    #[inline(always)]
    fn record_if_stale(&mut self, entry: Entry, cause: Cause, now: Nanos) {
        if let Some(deadline) = entry.deadline.filter(|deadline| cause.is_expiry() || deadline.has_passed(now)) {
            self.stale_times.record(&self.prices[entry.shape], deadline, cause, now);
        }
    }

    #[inline]
    fn record_if_late(&mut self, shape: ShapeId, deadline: Option<Deadline>, now: Nanos) {
        if let Some(deadline) = deadline.filter(|deadline| deadline.has_passed(now)) {
            self.stale_times.record_late_arrival(&self.prices[shape], deadline, now);
        }
    }

    /// Every key that has a deadline, by a full scan.
    pub(crate) fn deadlines(&self) -> impl Iterator<Item = (Target, ShapeId, Deadline)> {
        self.in_use.iter().flat_map(|&db| {
            self.database(db)
                .with_deadline
                .iter()
                .map(move |slot| (Target { db, position: slot.position }, slot.shape(), slot.deadline()))
        })
    }

    /// Exchanges keys, tables and hash seeds; each side keeps its accounts. Both hold the same keys, and must plan samples anew.
    pub(crate) fn swap_contents(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.databases, &mut other.databases);
        self.table_bytes.swap(&other.table_bytes);
        std::mem::swap(&mut self.in_use, &mut other.in_use);
        std::mem::swap(&mut self.hasher, &mut other.hasher);
        std::mem::swap(&mut self.key_bytes, &mut other.key_bytes);
        std::mem::swap(&mut self.touched_bytes, &mut other.touched_bytes);
        std::mem::swap(&mut self.no_ttl_bytes, &mut other.no_ttl_bytes);
    }

    /// Starts keeping a word beside each key, for LRU and LFU. Keys that are there already get `initial`.
    pub(crate) fn track_use(&mut self, initial: u32) {
        self.databases.iter_mut().for_each(|database| database.track_use(initial));
    }
}
