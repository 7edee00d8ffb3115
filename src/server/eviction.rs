//! `maxmemory`: before each command, evict sampled keys until memory fits. It neither runs the cycle nor asks what is stale.

mod pool;

use std::cmp::Reverse;

use super::store::{Room, Store};
use crate::keyspace::{Among, Candidates, Cause, Entry, Picks, Target};
use crate::model::{Policy, Ranking};
use crate::random::Stream;
use crate::units::{Bytes, Db, Nanos};
use pool::Pool;

const KEYS_PER_TIME_CHECK: u64 = 16;

pub(super) struct Evictor {
    pool: Pool,
    next_db: usize,
    picks: Picks,
    found: Candidates,
    indexes: Vec<usize>,
    /// It ran out of time, and goes on in the loop's next turn.
    pub unfinished: bool,
}

impl Evictor {
    pub(super) fn new(seed: u64) -> Self {
        let picks = Picks::new(Stream::new(seed, &["primary", "eviction"]));
        Self {
            pool: Pool::default(),
            next_db: 0,
            picks,
            found: Candidates::default(),
            indexes: Vec::new(),
            unfinished: false,
        }
    }

    /// After a failover, keys hash to other places.
    pub(super) fn forget_candidates(&mut self) {
        self.pool = Pool::default();
    }

    /// Whether [`Self::make_room`] would change nothing.
    #[inline(always)]
    pub(super) fn has_nothing_to_do(&self, store: &Store) -> bool {
        let is_known = |(limit, headroom)| store.used_memory() + headroom == limit;
        !self.unfinished
            && store.frees.pending() == Bytes(0)
            && store.settings.maxmemory.zip(store.keyspace.resizing.headroom).is_some_and(is_known)
    }

    /// A command may store unless memory is over the limit and nothing can be evicted.
    pub(super) fn make_room(&mut self, store: &mut Store) -> Room {
        let Some(limit) = store.settings.maxmemory else { return Room::Available };
        store.frees.release_finished(store.clock.now);
        let mut used = store.used_memory();
        self.unfinished = false;
        let room = if used <= limit || store.paused { Room::Available } else { self.evict(store, &mut used, limit) };
        store.keyspace.resizing.headroom = Some(Bytes(limit.0.saturating_sub(used.0)));
        room
    }

    #[inline(never)]
    fn evict(&mut self, store: &mut Store, used: &mut Bytes, limit: Bytes) -> Room {
        let (start, mut evicted) = (store.clock.now, 0u64);
        while *used > limit && !self.unfinished {
            let Some(entry) = self.choose_victim(store) else { return Room::Full };
            store.count_eviction(entry);
            store.remove(entry, Cause::Evicted);
            evicted += 1;
            // Between checks the server counts only what it has freed itself.
            if evicted.is_multiple_of(KEYS_PER_TIME_CHECK) {
                store.frees.release_finished(store.clock.now);
                self.unfinished = store.clock.now - start > time_limit(store.settings.eviction_tenacity);
            }
            *used = store.used_memory();
        }
        Room::Available
    }

    #[inline(always)]
    fn choose_victim(&mut self, store: &mut Store) -> Option<Entry> {
        let (among, ranking) = match store.settings.policy {
            Policy::NoEviction => return None,
            Policy::AllKeys(ranking) => (Among::AllKeys, ranking),
            Policy::Volatile(ranking) => (Among::WithDeadline, ranking),
        };
        let eligible = |entry: &Entry| among == Among::AllKeys || entry.deadline.is_some();
        loop {
            let databases = store.keyspace.in_use().len();
            if ranking == Ranking::Random {
                self.next_db = (self.next_db + 1).checked_rem(databases)?;
                let db = store.keyspace.in_use()[self.next_db];
                if let Some((position, _)) = store.keyspace.database(db).random_key(among, &mut self.picks) {
                    store.clock.spend(store.sampling_time(db, 1));
                    return store.keyspace.peek(Target { db, position });
                }
            } else {
                for index in 0..databases {
                    let db = store.keyspace.in_use()[index];
                    if can_sample_evenly(store, db, ranking) {
                        self.fill_pool_evenly(store, db, among)
                    } else {
                        self.fill_pool(store, index, among)
                    }
                }
                while let Some(target) = self.pool.take_best() {
                    if let Some(entry) = store.keyspace.peek(target).filter(eligible) {
                        return Some(entry);
                    }
                }
            }
            let counts = store.keyspace.counts();
            if counts.with_deadline + if among == Among::AllKeys { counts.without } else { 0 } == 0 {
                return None;
            }
        }
    }

    #[inline(always)]
    fn fill_pool_evenly(&mut self, store: &mut Store, db: Db, among: Among) {
        let idleness = store.usage.as_ref().expect("LRU tracks use").idleness(store.clock.now, &store.settings);
        let sampled = store.keyspace.database(db).sample_evenly(
            among,
            store.settings.eviction_samples,
            &mut self.picks,
            &mut self.indexes,
            #[inline(always)]
            |key| self.pool.offer(idleness.of(key.usage), Target { db, position: key.position }),
        );
        store.clock.spend(store.sampling_time(db, sampled));
    }

    /// From the `index`th database in use.
    #[inline(never)]
    fn fill_pool(&mut self, store: &mut Store, index: usize, among: Among) {
        let (wanted, found, in_use) = (store.settings.eviction_samples, &mut self.found, store.keyspace.in_use());
        let (db, next) = (in_use[index], *in_use.get(index + 1).unwrap_or(&in_use[0]));
        store.keyspace.database(db).sample_candidates(among, wanted, &mut self.picks, found);
        let usage = store.usage.as_deref();
        if usage.is_some_and(|usage| usage.ranking == Ranking::Ttl) {
            found.keys[found.last_chain..].sort_by_key(|key| Reverse(key.usage));
            found.keys.truncate(wanted as usize);
        }
        // From 7.2 the server drops the surplus at random. Before, that stands in where ages are not kept.
        while found.keys.len() as u64 > wanted {
            found.keys.swap_remove(self.picks.below(found.keys.len()));
        }
        store.keyspace.database(next).prefetch_candidates(among, wanted, &self.picks);
        store.clock.spend(store.sampling_time(db, found.keys.len() as u64));
        let usage = usage.filter(|usage| usage.ranking != Ranking::Ttl);
        let idleness = usage.map(|usage| usage.idleness(store.clock.now, &store.settings));
        for key in found.keys.iter().rev() {
            let score = idleness.map_or(-key.deadline.millis(), |idleness| idleness.of(key.usage));
            self.pool.offer(score, Target { db, position: key.position });
        }
    }
}

/// Not where a sample follows the cycle's cursor, as before 7.2 and within a hash slot, or is mostly one large bucket.
#[inline(always)]
fn can_sample_evenly(store: &Store, db: Db, ranking: Ranking) -> bool {
    let rules = &store.model.table;
    ranking == Ranking::Lru
        && !rules.samples_chain_heads
        && rules.resize.keys_per_bucket == 1
        && !store.keyspace.database(db).has_tables_per_slot()
}

/// How long one call may evict, by `maxmemory-eviction-tenacity`.
fn time_limit(tenacity: u64) -> Nanos {
    match tenacity {
        ..=10 => Nanos::from_micros(50 * tenacity),
        100.. => Nanos::NEVER,
        _ => Nanos::from_secs_f64(500e-6 * libm::pow(1.15, (tenacity - 10) as f64)),
    }
}
