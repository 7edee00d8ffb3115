//! Everything of a server but its loop and its strategy, and the one path by which keys leave it.

use super::eviction::Evictor;
use super::freeing::BackgroundFrees;
use super::recorder::Recorder;
use super::replica::{Change, Replica};
use super::usage::UseTracker;
use crate::expiry::{IndexCost, Strategy};
use crate::keyspace::{Cause, Entry, Keyspace, Picks, Position};
use crate::model::{Clock, Cost, CycleLimits, Model, Ranking, Settings};
use crate::random::Stream;
use crate::units::{Bytes, Key, Nanos};
use crate::workload::{ServerSetup, Workload};

pub(super) struct State {
    pub model: &'static Model,
    pub settings: Settings,
    connections: u64,
    /// The rate of cron, after `dynamic-hz`.
    pub hz: u64,
    pub limits: CycleLimits,
    pub clock: Clock,
    pub keyspace: Keyspace,
    pub deletes_on_access: bool,
    pub index: Option<IndexCost>,
    /// While clients are paused nothing may be deleted.
    pub paused: bool,
    /// The loop slept long before the turn under way.
    pub just_woke: bool,
    pub stale_estimate: f64,
    pub picks: Picks,
    pub frees: BackgroundFrees,
    pub replica: Option<Box<Replica>>,
    pub evictor: Option<Box<Evictor>>,
    pub usage: Option<Box<UseTracker>>,
    pub recorder: Recorder,
    /// Each key that was written, or that left and why. Kept only for a session, whose WATCH and events read it.
    pub log: Option<Vec<(Nanos, Key, Option<Cause>)>>,
    /// Reused by every walk over a table.
    pub found: Vec<Position>,
    seed: u64,
}

impl State {
    pub(super) fn new(workload: &Workload, setup: &ServerSetup, strategy: &dyn Strategy, seed: u64) -> Self {
        let ServerSetup { model, settings, costs } = setup.clone();
        let shares_integers = !(settings.maxmemory.is_some() && settings.policy.tracks_use());
        let keyspace =
            |node| Keyspace::new(model, settings.databases, Stream::new(seed, &[node, "hash"]).u64(), shares_integers);
        let mut state = Self {
            model,
            connections: workload.clients.connections,
            hz: settings.hz,
            limits: settings.cycle_limits(model, settings.hz),
            clock: Clock::new(costs),
            keyspace: keyspace("primary"),
            deletes_on_access: strategy.deletes_on_access(),
            index: strategy.index(),
            paused: false,
            just_woke: false,
            stale_estimate: 0.0,
            picks: Picks::new(Stream::new(seed, &["primary", "picks"])),
            frees: BackgroundFrees::default(),
            replica: workload
                .replication
                .map(|replication| Box::new(Replica::new(keyspace("replica"), replication, costs))),
            evictor: None,
            usage: None,
            recorder: Recorder::new(workload),
            log: None,
            found: Vec::new(),
            settings,
            seed,
        };
        state.apply_settings();
        state
    }

    /// Brings what follows from the settings up to date with them.
    pub(super) fn apply_settings(&mut self) {
        self.hz = self.settings.effective_hz(self.connections);
        self.limits = self.settings.cycle_limits(self.model, self.hz);
        if self.settings.maxmemory.is_none() {
            self.evictor = None;
            self.keyspace.resizing.headroom = None;
        } else if self.evictor.is_none() {
            self.evictor = Some(Box::new(Evictor::new(&self.keyspace, self.seed)));
        }
        let needs_ages = |ranking| ranking == Ranking::Ttl && self.model.table.samples_chain_heads;
        let ranking = self.settings.policy.ranking().filter(|&it| self.settings.policy.tracks_use() || needs_ages(it));
        if self.usage.as_ref().map(|usage| usage.ranking) != ranking {
            self.usage = ranking.map(|ranking| Box::new(UseTracker::new(ranking, self.seed)));
            self.restart_usage();
        }
        if self.index.is_some() {
            self.keyspace.journal.get_or_insert_default();
        }
    }

    pub(super) fn restart_usage(&mut self) {
        if let Some(usage) = &self.usage {
            self.keyspace.track_use(usage.initial(self.clock.now));
        }
    }

    pub(super) fn index_bytes(&self) -> Bytes {
        self.index.map_or(Bytes(0), |index| index.bytes_per_key * self.keyspace.counts().with_deadline)
    }

    /// What keys, tables, the index and unfinished frees add to an empty server.
    pub(super) fn used_memory(&self) -> Bytes {
        self.keyspace.used_bytes() + self.index_bytes() + self.frees.pending()
    }

    /// Every removal comes this way, so none can bypass the books, freeing, replication or notification.
    #[inline(always)]
    pub(super) fn remove(&mut self, entry: Entry, cause: Cause) {
        let lazily = match cause {
            Cause::ExpiredOnAccess | Cause::ExpiredInBackground => self.settings.lazyfree_expire,
            Cause::Evicted => self.settings.lazyfree_eviction,
            Cause::Overwritten => self.settings.lazyfree_server_del,
            Cause::Deleted => self.settings.lazyfree_user_del,
            Cause::Unlinked => true,
        };
        self.recorder.count_removal(cause);
        self.keyspace.remove(entry, cause, &mut self.clock);
        let bits = self.keyspace.database(entry.target.db).main.capacity_bits();
        self.clock.spend(self.clock.costs.free_key_among(bits));
        self.free_value(entry, lazily);
        if self.is_observed() {
            self.announce_removal(entry, cause, lazily);
        }
    }

    #[inline]
    pub(super) fn free_value(&mut self, entry: Entry, lazily: bool) {
        let price = self.keyspace.price(entry.shape);
        if lazily && price.can_free_lazily {
            self.clock.charge(Cost::LazyfreeHandoff, 1);
            self.frees.hand_over(price, self.clock.now);
            self.recorder.tally.lazyfree_peak = self.recorder.tally.lazyfree_peak.max(self.frees.pending());
        } else {
            self.clock.spend(price.free_time);
        }
    }

    /// Whether anything beyond the keyspace has to hear of changes.
    #[inline]
    pub(super) fn is_observed(&self) -> bool {
        self.replica.is_some() | self.log.is_some() | self.evictor.is_some() | self.settings.append_only
    }

    fn announce_removal(&mut self, entry: Entry, cause: Cause, lazily: bool) {
        let key = self.keyspace.key(entry.target);
        if cause.is_expiry() || cause == Cause::Evicted {
            let listeners =
                u64::from(self.settings.append_only) + self.replica.as_ref().map_or(0, |replica| replica.count);
            let verb = if lazily { "UNLINK" } else { "DEL" };
            self.recorder.tally.propagated +=
                command_bytes(verb, self.keyspace.price(entry.shape).key_size) * listeners;
        }
        if let Some(evictor) = &mut self.evictor {
            evictor.follow(entry.deadline, None);
        }
        if let Some(replica) = &mut self.replica {
            replica.send(key, Change::Delete, self.clock.now);
        }
        if let Some(log) = &mut self.log {
            log.push((self.clock.now, key, Some(cause)));
        }
    }
}

/// A verb and a key in the wire protocol: `*2\r\n$3\r\nDEL\r\n$1\r\nk\r\n`.
fn command_bytes(verb: &str, key_size: u32) -> Bytes {
    let bulk = |len: u64| 1 + u64::from(len.max(1).ilog10()) + 1 + 2 + len + 2;
    Bytes(4 + bulk(verb.len() as u64) + bulk(key_size.into()))
}
