//! The server's keys, with its clock and settings. Commands, the evictor, the recorder and the strategy all borrow it.
//!
//! Keys change in two places only, [`Store::write`] and [`Store::remove`], and each publishes one [`Change`].

mod change;
mod commands;
mod fields;
mod freeing;
mod high_water;
mod listeners;
mod replica;
mod requests;
mod resident;
mod stale_watch;
mod tally;
mod usage;

use change::{Change, Freeing, ValueIs};
pub(super) use fields::{OpenHash, Retimed};
pub(super) use listeners::DeadlineChange;
pub(super) use requests::{Room, Served};
pub(super) use tally::{FamilyTally, Tally};

use crate::expiry::{IndexCost, Strategy};
use crate::keyspace::{Cause, Entry, Keyspace, OwnedSlots, Target};
use crate::metrics::Books;
use crate::model::{Clock, Cost, CycleLimits, Mode, Model, Ranking, Settings};
use crate::random::Stream;
use crate::request::{Expiry, ShapeId};
use crate::units::{Bytes, Db, Nanos, Scale};
use crate::workload::{ServerSetup, Workload};
use fields::FieldKeeper;
use freeing::BackgroundFrees;
use high_water::HighWater;
use listeners::Listeners;
use replica::Replica;
use resident::Resident;
use tally::Totals;
use usage::UseTracker;

pub(super) struct Store {
    pub model: &'static Model,
    pub settings: Settings,
    pub clock: Clock,
    pub keyspace: Keyspace,
    pub fields: FieldKeeper,
    pub frees: BackgroundFrees,
    /// While clients are paused nothing may be deleted.
    pub paused: bool,
    pub listeners: Listeners,
    pub usage: Option<Box<UseTracker>>,
    pub tally: Tally,
    pub totals: Totals,
    pub high_water: HighWater,
    pub index: Option<IndexCost>,
    deletes_on_access: bool,
    books: Books,
    pub scale: Scale,
    seed: u64,
}

/// What follows from the settings and the number of clients.
#[derive(Debug, Clone, Copy)]
pub(super) struct CronRate {
    /// After `dynamic-hz`.
    pub hz: u64,
    pub limits: CycleLimits,
}

impl Store {
    pub(super) fn new(workload: &Workload, setup: &ServerSetup, strategy: &dyn Strategy, seed: u64) -> Self {
        let ServerSetup { model, settings, costs, .. } = setup.clone();
        let keyspace =
            |node| Keyspace::new(model, &settings, workload.shrunk_by, Stream::new(seed, &[node, "hash"]).u64());
        let keyspace = |node| match model.mode {
            Mode::Standalone => keyspace(node),
            Mode::Cluster => {
                keyspace(node).in_cluster(model.cluster, OwnedSlots::new(workload.shards, workload.shrunk_by))
            }
        };
        let replica = workload.replication.map(|replication| Replica::new(keyspace("replica"), replication, costs));
        let mut store = Self {
            model,
            clock: Clock::new(costs),
            keyspace: keyspace("primary"),
            fields: FieldKeeper::new(workload, seed),
            frees: BackgroundFrees::default(),
            paused: false,
            listeners: Listeners::new(replica, strategy.index(), Resident::if_needed(workload, setup, seed)),
            usage: None,
            tally: Tally::default(),
            totals: Totals::default(),
            high_water: HighWater::default(),
            index: strategy.index(),
            deletes_on_access: strategy.deletes_on_access(),
            books: Books::default(),
            settings,
            scale: workload.shrunk_by,
            seed,
        };
        store.apply_settings();
        store
    }

    /// Brings what follows from the settings up to date with them.
    pub(super) fn apply_settings(&mut self) {
        self.listeners.apply_settings(&self.settings);
        if self.settings.maxmemory.is_none() {
            self.keyspace.resizing.headroom = None;
        }
        let needs_ages = |ranking| ranking == Ranking::Ttl && self.model.table.samples_chain_heads;
        let ranking = self.settings.policy.ranking().filter(|&it| self.settings.policy.tracks_use() || needs_ages(it));
        if self.usage.as_ref().map(|usage| usage.ranking) != ranking {
            self.usage = ranking.map(|ranking| Box::new(UseTracker::new(ranking, self.scale, self.seed)));
            self.restart_usage();
        }
    }

    pub(super) fn cron_rate(&self, connections: u64) -> CronRate {
        let hz = self.settings.effective_hz(connections);
        CronRate { hz, limits: self.settings.cycle_limits(self.model, hz) }
    }

    /// The primary's keyspace, then the replica's.
    pub(super) fn keyspaces(&mut self) -> impl Iterator<Item = &mut Keyspace> {
        [&mut self.keyspace].into_iter().chain(self.listeners.replica.as_mut().map(|replica| &mut replica.keyspace))
    }

    /// Ends the preload, whose keys were put in place unpublished.
    pub(super) fn finish_loading(&mut self) {
        self.keyspaces().for_each(Keyspace::settle_all_tables);
        self.books.stored = self.keyspace.counts().total();
        self.keyspace.price_steps(&mut self.clock);
        self.restart_usage();
    }

    /// Takes over the replica's keys once it has caught up: the whole backlog of stale ones, under another hash seed and cursor.
    /// Says whether there was a replica.
    pub(super) fn promote_replica(&mut self) -> bool {
        let Some(replica) = &mut self.listeners.replica else { return false };
        replica.apply_all(self.clock.now);
        self.keyspace.swap_contents(&mut replica.keyspace);
        self.keyspace.restart_cursors();
        self.totals.stale_estimate = 0.0;
        self.listeners.forget_keys();
        self.restart_usage();
        true
    }

    fn restart_usage(&mut self) {
        if let Some(usage) = &self.usage {
            self.keyspace.track_use(usage.initial(self.clock.now));
        }
    }

    pub(super) fn index_bytes(&self) -> Bytes {
        self.index.map_or(Bytes(0), |index| index.bytes_per_key * self.keyspace.counts().with_deadline)
    }

    /// What keys, tables, the index and unfinished frees add to an empty server.
    #[inline(always)]
    pub(super) fn used_memory(&self) -> Bytes {
        self.keyspace.used_bytes() + self.index_bytes() + self.frees.pending() + self.fields.list_bytes()
    }

    /// Where every key went. `present` is the keyspace's own count, and the rest are those of the published changes.
    pub(super) fn books(&self) -> Books {
        Books { present: self.keyspace.counts().total(), ..self.books }
    }

    /// Whether any key is stale just now. Known only under `maxmemory`.
    pub(super) fn holds_stale_key(&mut self) -> bool {
        self.listeners.stale_watch.as_mut().is_some_and(|watch| watch.any_stale(&self.keyspace, self.clock.now))
    }

    /// Stores a key over `old`, which is what a lookup has just found at `target`.
    #[inline(always)]
    fn write(&mut self, target: Target, old: Option<Entry>, shape: ShapeId, expiry: Expiry, value: ValueIs) {
        let deadline = expiry.deadline(self.clock.now, old.and_then(|old| old.deadline));
        match old {
            Some(old) if value == ValueIs::New => self.keyspace.overwrite(old, shape, deadline, &mut self.clock),
            Some(old) => self.keyspace.amend(old, shape, deadline, &mut self.clock),
            None => {
                let word = self.usage.as_ref().map_or(0, |usage| usage.initial(self.clock.now));
                self.keyspace.insert(target, shape, deadline, word, &mut self.clock);
            }
        }
        if old.is_some() && self.usage.as_ref().is_some_and(|usage| usage.ranking == Ranking::Lrm) {
            self.restart_usage_of(target);
        }
        self.note_write(target.db);
        self.publish(Change::Written { target, old, shape, deadline, expiry, value });
    }

    /// Every removal comes this way, so none can bypass the books, freeing, replication or notification.
    #[inline(always)]
    pub(super) fn remove(&mut self, entry: Entry, cause: Cause) {
        self.keyspace.remove(entry, cause, &mut self.clock);
        let bits = self.keyspace.capacity_bits(entry.target.db);
        self.clock.spend(self.clock.free_key_among(bits));
        let freeing = Freeing::of(cause, &self.settings);
        self.free_value(entry, freeing);
        self.publish(Change::Removed { entry, cause, freeing });
    }

    #[inline(always)]
    fn free_value(&mut self, entry: Entry, freeing: Freeing) {
        let price = self.keyspace.price(entry.shape);
        if freeing == Freeing::Lazy && price.can_free_lazily {
            self.clock.charge(Cost::LazyfreeHandoff, 1);
            self.frees.hand_over(price.free_time, price.value_bytes, self.clock.now);
            self.tally.lazyfree_peak = self.tally.lazyfree_peak.max(self.frees.pending());
        } else if price.free_time > Nanos::ZERO {
            self.clock.spend(price.free_time);
            let longest = &mut self.tally.family(price.family).longest_free.0;
            *longest = price.free_time.max(*longest);
        }
    }

    #[inline(always)]
    fn publish(&mut self, change: Change) {
        change.count(&mut self.books, &mut self.tally, &mut self.totals);
        if let Some(watch) = &mut self.listeners.stale_watch {
            watch.follow(change.deadlines());
        }
        if self.listeners.any() | self.fields.get().is_some() {
            self.tell_listeners(change);
        }
    }

    /// What looking at this many keys of a database takes.
    #[inline]
    pub(super) fn sampling_time(&self, db: Db, keys: u64) -> Nanos {
        self.clock.sample_key_among(self.keyspace.capacity_bits(db)) * keys
    }
}
