//! `maxmemory`: before each command, evict sampled keys until memory fits. It neither runs the cycle nor asks what is stale.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry as MapEntry;

use super::state::State;
use crate::keyspace::{Among, Cause, Entry, Keyspace, Picks, Target};
use crate::model::{Policy, Ranking};
use crate::random::Stream;
use crate::units::{Bytes, Db, Deadline, Nanos};

const POOL_SIZE: usize = 16;
const KEYS_PER_TIME_CHECK: u64 = 16;

pub(super) struct Evictor {
    /// The best candidates so far, with their scores, the best last. It outlives each eviction.
    pool: Vec<(i64, Target)>,
    next_db: usize,
    picks: Picks,
    /// It ran out of time, and goes on in the loop's next turn.
    pub unfinished: bool,
    /// How many keys have each deadline: for the report alone, to say whether any key is stale at a given moment.
    deadlines: BTreeMap<Deadline, u64>,
}

impl Evictor {
    pub(super) fn new(keyspace: &Keyspace, seed: u64) -> Self {
        let picks = Picks::new(Stream::new(seed, &["primary", "eviction"]));
        let mut evictor = Self { pool: Vec::new(), next_db: 0, picks, unfinished: false, deadlines: BTreeMap::new() };
        evictor.restart(keyspace);
        evictor
    }

    pub(super) fn restart(&mut self, keyspace: &Keyspace) {
        self.pool.clear();
        self.deadlines.clear();
        keyspace.deadlines().for_each(|(.., deadline)| *self.deadlines.entry(deadline).or_default() += 1);
    }

    pub(super) fn follow(&mut self, old: Option<Deadline>, new: Option<Deadline>) {
        if let Some(new) = new {
            *self.deadlines.entry(new).or_default() += 1;
        }
        if let Some(MapEntry::Occupied(mut old)) = old.map(|old| self.deadlines.entry(old)) {
            *old.get_mut() -= 1;
            if *old.get() == 0 {
                old.remove();
            }
        }
    }

    fn any_stale(&self, now: Nanos) -> bool {
        self.deadlines.first_key_value().is_some_and(|(earliest, _)| earliest.has_passed(now))
    }

    fn offer(&mut self, score: i64, target: Target) {
        let place = self.pool.partition_point(|&(other, _)| other < score);
        self.pool.insert(place, (score, target));
        if self.pool.len() > POOL_SIZE {
            self.pool.remove(0);
        }
    }
}

impl State {
    /// Says whether a command may store: it may unless memory is over the limit and nothing can be evicted.
    pub(super) fn make_room(&mut self) -> bool {
        let Some(limit) = self.settings.maxmemory else { return true };
        let Some(mut evictor) = self.evictor.take() else { return true };
        self.frees.catch_up(self.clock.now);
        let mut used = self.used_memory();
        evictor.unfinished = false;
        let has_room = used <= limit || !self.paused && self.evict(&mut evictor, &mut used, limit);
        self.evictor = Some(evictor);
        self.keyspace.resizing.headroom = Some(Bytes(limit.0.saturating_sub(used.0)));
        has_room || self.paused
    }

    fn evict(&mut self, evictor: &mut Evictor, used: &mut Bytes, limit: Bytes) -> bool {
        let (start, budget) = (self.clock.now, time_limit(self.settings.eviction_tenacity));
        let mut evicted = 0u64;
        while *used > limit {
            let Some(entry) = self.choose_victim(evictor) else { return false };
            let (now, family) = (self.clock.now, self.keyspace.price(entry.shape).family);
            self.recorder.count_eviction(family, entry.is_stale(now), evictor.any_stale(now));
            evictor.follow(entry.deadline, None);
            self.remove(entry, Cause::Evicted);
            evicted += 1;
            // Between checks the server counts only what it has freed itself.
            if evicted.is_multiple_of(KEYS_PER_TIME_CHECK) {
                self.frees.catch_up(self.clock.now);
                evictor.unfinished = self.clock.now - start > budget;
            }
            *used = self.used_memory();
            if evictor.unfinished {
                break;
            }
        }
        true
    }

    fn choose_victim(&mut self, evictor: &mut Evictor) -> Option<Entry> {
        let (among, ranking) = match self.settings.policy {
            Policy::NoEviction => return None,
            Policy::AllKeys(ranking) => (Among::AllKeys, ranking),
            Policy::Volatile(ranking) => (Among::WithDeadline, ranking),
        };
        let counts = self.keyspace.counts();
        if counts.with_deadline + if among == Among::AllKeys { counts.without } else { 0 } == 0 {
            return None;
        }
        let eligible = |entry: &Entry| among == Among::AllKeys || entry.deadline.is_some();
        loop {
            if ranking == Ranking::Random {
                evictor.next_db = (evictor.next_db + 1) % self.keyspace.in_use().len();
                let db = self.keyspace.in_use()[evictor.next_db];
                let Some((position, _)) = self.keyspace.database(db).random_key(among, &mut evictor.picks) else {
                    continue;
                };
                self.charge_samples(db, 1);
                return self.keyspace.peek(Target { db, position });
            }
            for index in 0..self.keyspace.in_use().len() {
                self.fill_pool(evictor, self.keyspace.in_use()[index], among);
            }
            while let Some((_, target)) = evictor.pool.pop() {
                if let Some(entry) = self.keyspace.peek(target).filter(eligible) {
                    return Some(entry);
                }
            }
        }
    }

    fn sample_candidates(&mut self, evictor: &mut Evictor, db: Db, among: Among) {
        let (wanted, mut found) = (self.settings.eviction_samples, std::mem::take(&mut self.found));
        let last_chain = self.keyspace.database(db).some_keys(among, wanted, &mut evictor.picks.stream, &mut found);
        if self.usage.as_ref().is_some_and(|usage| usage.ranking == Ranking::Ttl) {
            found[last_chain..].sort_by_cached_key(|&position| {
                let entry = self.keyspace.peek(Target { db, position }).expect("it was just sampled");
                Reverse(self.keyspace.database_mut(db).usage(entry).copied())
            });
            found.truncate(wanted as usize);
        }
        // From 7.2 the server drops the surplus at random. Before, that stands in where ages are not kept.
        while found.len() as u64 > wanted {
            found.swap_remove(evictor.picks.stream.below(found.len() as u64) as usize);
        }
        self.found = found;
    }

    fn fill_pool(&mut self, evictor: &mut Evictor, db: Db, among: Among) {
        self.sample_candidates(evictor, db, among);
        self.charge_samples(db, self.found.len() as u64);
        while let Some(position) = self.found.pop() {
            let target = Target { db, position };
            let entry = self.keyspace.peek(target).expect("it was just sampled");
            let score = match (&self.usage, self.keyspace.database_mut(db).usage(entry)) {
                (Some(usage), Some(word)) if usage.ranking != Ranking::Ttl => {
                    usage.idleness(*word, self.clock.now, &self.settings)
                }
                _ => -entry.deadline.unwrap_or(Deadline::LATEST).millis(),
            };
            evictor.offer(score, target);
        }
    }

    pub(super) fn refuse_write(&mut self) {
        let tally = &mut self.recorder.tally;
        tally.writes_refused += 1;
        tally.writes_refused_while_stale +=
            u64::from(self.evictor.as_ref().is_some_and(|evictor| evictor.any_stale(self.clock.now)));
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
