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
    /// It ran out of time, and goes on in the loop's next turn.
    pub unfinished: bool,
}

impl Evictor {
    pub(super) fn new(seed: u64) -> Self {
        let picks = Picks::new(Stream::new(seed, &["primary", "eviction"]));
        Self { pool: Pool::default(), next_db: 0, picks, found: Candidates::default(), unfinished: false }
    }

    /// After a failover, keys hash to other places.
    pub(super) fn forget_candidates(&mut self) {
        self.pool = Pool::default();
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

    fn choose_victim(&mut self, store: &mut Store) -> Option<Entry> {
        let (among, ranking) = match store.settings.policy {
            Policy::NoEviction => return None,
            Policy::AllKeys(ranking) => (Among::AllKeys, ranking),
            Policy::Volatile(ranking) => (Among::WithDeadline, ranking),
        };
        let counts = store.keyspace.counts();
        if counts.with_deadline + if among == Among::AllKeys { counts.without } else { 0 } == 0 {
            return None;
        }
        let eligible = |entry: &Entry| among == Among::AllKeys || entry.deadline.is_some();
        loop {
            if ranking == Ranking::Random {
                self.next_db = (self.next_db + 1) % store.keyspace.in_use().len();
                let db = store.keyspace.in_use()[self.next_db];
                let Some((position, _)) = store.keyspace.database(db).random_key(among, &mut self.picks) else {
                    continue;
                };
                store.clock.spend(store.sampling_time(db, 1));
                return store.keyspace.peek(Target { db, position });
            }
            let databases = store.keyspace.in_use().len();
            for index in 0..databases {
                self.fill_pool(store, store.keyspace.in_use()[index], among);
                let next = store.keyspace.in_use()[if index + 1 < databases { index + 1 } else { 0 }];
                store.keyspace.database(next).prefetch_candidates(among, store.settings.eviction_samples, &self.picks);
            }
            while let Some(target) = self.pool.take_best() {
                if let Some(entry) = store.keyspace.peek(target).filter(eligible) {
                    return Some(entry);
                }
            }
        }
    }

    #[inline]
    fn fill_pool(&mut self, store: &mut Store, db: Db, among: Among) {
        let (wanted, found) = (store.settings.eviction_samples, &mut self.found);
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
        store.clock.spend(store.sampling_time(db, found.keys.len() as u64));
        let (usage, now) = (usage.filter(|usage| usage.ranking != Ranking::Ttl), store.clock.now);
        for key in found.keys.iter().rev() {
            let score = usage.map_or(-key.deadline.millis(), |usage| usage.idleness(key.usage, now, &store.settings));
            self.pool.offer(score, Target { db, position: key.position });
        }
    }
}

/// How long one call may evict, by `maxmemory-eviction-tenacity`.
fn time_limit(tenacity: u64) -> Nanos {
    match tenacity {
        ..=10 => Nanos::from_micros(50 * tenacity),
        100.. => Nanos::NEVER,
        _ => Nanos::from_secs_f64(500e-6 * libm::pow(1.15, (tenacity - 10) as f64)),
    }
}
