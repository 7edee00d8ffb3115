//! A server for tests, on a virtual clock, that answers the probe as Redis 7.2 does and knows the truth about itself.
//!
//! It keeps sizes and no values, and skips the time in which nothing happens, so a week of it takes seconds.

mod applications;
mod database;
mod info;
mod queries;

pub(super) use queries::matches;

use std::collections::{BTreeMap, BTreeSet};

use redis::{Arg, Cmd, RedisResult, Value};

use super::probe::{Exchange, Transport};
use crate::random::Stream;
use crate::units::Nanos;
use database::{Database, Entry};

const EMPTY_SERVER: u64 = 900_000;
const CLIENT: u64 = 20_000;
/// Replies past a client's own buffer take memory in blocks.
const REPLY_BLOCK: u64 = 20_480;
const EVICTION_SAMPLES: usize = 5;
/// A collection of more elements than this can be freed in the background, which takes so long to begin.
const LAZY_ELEMENTS: usize = 64;
const LAZY_DELAY: Nanos = Nanos::from_micros(100);
const FREEING_AN_ELEMENT: Nanos = Nanos(100);

type Step = Box<dyn FnMut(&mut SimulatedServer, u64)>;

struct Traffic {
    period: Nanos,
    due: Nanos,
    turn: u64,
    step: Step,
}

#[derive(Default)]
struct Statistics {
    expired: u64,
    evicted: u64,
    hits: u64,
    misses: u64,
    input_bytes: u64,
    lazily_freed: u64,
    time_limit_hits: u64,
    stale_share: f64,
    /// The calls of each command, and their time.
    commands: BTreeMap<String, (u64, Nanos)>,
    errors: BTreeMap<&'static str, u64>,
}

/// Keys, and the bytes that deleting them would free.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Held {
    pub keys: u64,
    pub bytes: u64,
}

pub(crate) struct SimulatedServer {
    /// For a test's own draws too.
    pub random: Stream,
    pub round_trip: Nanos,
    /// It then hides stale keys, and deletes none.
    pub is_replica: bool,
    /// Commands that the probe is refused, such as `object`, each with the error's code.
    pub refused: BTreeMap<&'static str, &'static str>,
    /// The probe's calls then fail.
    pub is_down: bool,
    /// What clients have yet to read.
    pub client_buffers: u64,
    /// The time that the probe's commands have taken.
    pub probe_time: Nanos,
    now: Nanos,
    started: Nanos,
    next_tick: Nanos,
    hash_seed: u64,
    traffic: Vec<Traffic>,
    databases: BTreeMap<u16, Database>,
    /// By the applications, and by the probe.
    selected: u16,
    probed: u16,
    hz: u64,
    maxmemory: u64,
    settings: BTreeMap<String, String>,
    statistics: Statistics,
    scripts: Held,
    has_stalled_monitor: bool,
    channels: BTreeSet<String>,
    patterns: u64,
    /// Of the pipeline that is being answered.
    reply_bytes: u64,
    /// When each value that is being freed lazily will be gone, and its bytes.
    being_freed: Vec<(Nanos, u64)>,
}

impl SimulatedServer {
    pub(crate) fn new(seed: u64) -> Self {
        let mut random = Stream::new(seed, &["simulated server"]);
        let settings = [("databases", "16"), ("maxmemory-policy", "noeviction"), ("notify-keyspace-events", "")];
        Self {
            hash_seed: random.u64(),
            random,
            round_trip: Nanos::from_micros(200),
            is_replica: false,
            refused: BTreeMap::new(),
            is_down: false,
            client_buffers: 0,
            probe_time: Nanos::ZERO,
            now: Nanos::ZERO,
            started: Nanos::ZERO,
            next_tick: Nanos::ZERO,
            traffic: Vec::new(),
            databases: BTreeMap::new(),
            selected: 0,
            probed: 0,
            hz: 10,
            maxmemory: 0,
            settings: settings.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            statistics: Statistics::default(),
            scripts: Held::default(),
            has_stalled_monitor: false,
            channels: BTreeSet::new(),
            patterns: 0,
            reply_bytes: 0,
            being_freed: Vec::new(),
        }
    }

    /// From now on, calls `step` with the number of its turn.
    pub(crate) fn every(&mut self, period: Nanos, step: impl FnMut(&mut Self, u64) + 'static) {
        self.traffic.push(Traffic { period, due: self.now, turn: 0, step: Box::new(step) });
    }

    pub(crate) fn end_traffic(&mut self) {
        self.traffic.clear();
    }

    pub(crate) fn sleep(&mut self, time: Nanos) {
        self.sleep_until(self.now + time);
    }

    pub(crate) fn used_memory(&self) -> u64 {
        let keys: u64 = self.databases.values().map(|database| database.bytes + database.table_bytes()).sum();
        let being_freed: u64 = self.being_freed.iter().map(|&(_, bytes)| bytes).sum();
        let replies = self.reply_bytes / REPLY_BLOCK * REPLY_BLOCK;
        EMPTY_SERVER + keys + being_freed + self.scripts.bytes + self.clients_bytes() + replies
    }

    /// The keys that open with `prefix`, and are past their deadline.
    pub(crate) fn stale(&self, prefix: &str) -> Held {
        self.held(|entry| entry.is_stale(self.now) && entry.name.starts_with(prefix.as_bytes()))
    }

    pub(crate) fn live(&self, prefix: &str) -> Held {
        self.held(|entry| !entry.is_stale(self.now) && entry.name.starts_with(prefix.as_bytes()))
    }

    fn held(&self, is_counted: impl Fn(&Entry) -> bool) -> Held {
        let entries = self.databases.values().flat_map(|database| database.keys.values()).filter(|it| is_counted(it));
        entries.fold(Held::default(), |held, entry| Held { keys: held.keys + 1, bytes: held.bytes + entry.bytes() })
    }

    fn clients_bytes(&self) -> u64 {
        2 * CLIENT + self.client_buffers
    }

    fn policy(&self) -> &str {
        &self.settings["maxmemory-policy"]
    }

    fn place(&self, name: &[u8]) -> u64 {
        xxhash_rust::xxh3::xxh3_64_with_seed(name, self.hash_seed)
    }

    fn database(&mut self, db: u16) -> &mut Database {
        self.databases.entry(db).or_default()
    }

    /// Whether a live key is there. A primary deletes a stale one.
    fn is_live(&mut self, db: u16, place: u64) -> bool {
        let now = self.now;
        let is_stale = self.database(db).keys.get(&place).map(|entry| entry.is_stale(now));
        if is_stale == Some(true) && !self.is_replica {
            self.expire(db, place);
        }
        is_stale == Some(false)
    }

    /// The same, counted as a hit or a miss.
    fn look_up(&mut self, db: u16, place: u64) -> bool {
        let is_live = self.is_live(db, place);
        *(if is_live { &mut self.statistics.hits } else { &mut self.statistics.misses }) += 1;
        is_live
    }

    fn expire(&mut self, db: u16, place: u64) {
        let Some(entry) = self.database(db).remove(place) else { return };
        self.statistics.expired += 1;
        let is_lazy = || self.settings.get("lazyfree-lazy-expire").is_some_and(|it| it == "yes");
        if entry.elements.len() > LAZY_ELEMENTS && is_lazy() {
            self.being_freed.push((self.now + LAZY_DELAY, entry.value_bytes));
        } else {
            self.now += FREEING_AN_ELEMENT * entry.elements.len() as u64;
        }
    }

    /// Evicts until memory is within its limit, and says whether it is.
    fn make_room(&mut self) -> bool {
        while self.maxmemory > 0 && self.used_memory() > self.maxmemory {
            let (start, policy) = (self.random.u64(), self.policy());
            let (is_any, by_ttl, by_uses) =
                (policy.starts_with("allkeys"), policy.ends_with("ttl"), policy.ends_with("lfu"));
            let rank = |entry: &Entry| match entry.deadline {
                Some(deadline) if by_ttl => deadline.0,
                _ if by_uses => entry.uses,
                _ => entry.used_at.0,
            };
            let may_evict = |database: &Database| policy != "noeviction" && (is_any || database.expiring() > 0);
            let candidates = self.databases.iter().filter(|(_, it)| may_evict(it)).flat_map(|(&db, database)| {
                let keys = database.keys.range(start..).chain(database.keys.range(..start));
                let keys = keys.filter(|(_, entry)| is_any || entry.deadline.is_some()).take(EVICTION_SAMPLES);
                keys.map(move |(&place, entry)| (rank(entry), db, place))
            });
            let Some((_, db, place)) = candidates.min() else { return false };
            self.database(db).remove(place);
            self.statistics.evicted += 1;
        }
        true
    }

    fn count_call(&mut self, command: &str, time: Nanos) {
        match self.statistics.commands.get_mut(command) {
            Some((calls, all)) => (*calls, *all) = (*calls + 1, *all + time),
            None => drop(self.statistics.commands.insert(command.to_owned(), (1, time))),
        }
    }

    /// The slow expiry cycle: 20 keys a loop, again while over a tenth are stale, for a quarter of the tick at most.
    fn tick(&mut self, quiet_until: Nanos) {
        const KEYS_A_LOOP: u64 = 20;
        const LOOP_TIME: Nanos = Nanos::from_micros(20);
        let period = Nanos::from_secs(1) / self.hz;
        let now = self.now;
        self.databases.values_mut().for_each(|database| database.note_stale(now));
        let due = self.databases.values().filter_map(Database::work_from).fold(quiet_until, Nanos::min);
        // Until a key is due, a tick only moves the cursors.
        let idle = due.saturating_sub(now).0 / period.0;
        if idle > 0 || self.is_replica {
            self.databases.values_mut().for_each(|database| drop(database.pass(idle * KEYS_A_LOOP, false)));
            self.statistics.stale_share *= libm::pow(0.95, idle as f64);
            self.next_tick = now + period * idle.max(1);
            return;
        }
        let (most_loops, mut loops, mut expired) = (period.0 / 4 / LOOP_TIME.0, 0, 0);
        let mut next_db = self.databases.keys().next().copied();
        while let Some(db) = next_db {
            while self.database(db).expiring() > 0 && loops < most_loops {
                let stale = self.database(db).pass(KEYS_A_LOOP, true);
                stale.iter().for_each(|&place| self.expire(db, place));
                (loops, expired) = (loops + 1, expired + stale.len() as u64);
                if stale.len() as u64 * 10 <= KEYS_A_LOOP {
                    break;
                }
            }
            next_db = self.databases.range(db + 1..).next().map(|(&db, _)| db);
        }
        let share = (expired as f64 / (loops * KEYS_A_LOOP).max(1) as f64).min(1.0);
        self.statistics.stale_share = 0.05 * share + 0.95 * self.statistics.stale_share;
        self.statistics.time_limit_hits += u64::from(loops == most_loops);
        self.next_tick = self.now + LOOP_TIME * loops + period;
    }
}

impl Transport for SimulatedServer {
    fn exchange(&mut self, commands: &[Cmd]) -> RedisResult<Exchange> {
        let sent = self.now;
        self.sleep(self.round_trip / 2);
        if self.is_down {
            return Err(std::io::Error::from(std::io::ErrorKind::ConnectionReset).into());
        }
        self.statistics.input_bytes += commands.iter().map(|it| it.get_packed_command().len() as u64).sum::<u64>();
        let replies: Vec<Value> = commands.iter().map(|command| self.answer(&words(command))).collect();
        self.reply_bytes = 0;
        self.sleep(self.round_trip / 2);
        Ok(Exchange { replies, took: self.now - sent })
    }

    fn now(&self) -> Nanos {
        self.now
    }

    fn sleep_until(&mut self, until: Nanos) {
        loop {
            let next = self.traffic.iter().enumerate().map(|(index, traffic)| (traffic.due, index)).min();
            let due = next.map_or(Nanos::NEVER, |(due, _)| due);
            self.now = self.now.max(due.min(self.next_tick).min(until));
            let (now, pending) = (self.now, self.being_freed.len());
            self.being_freed.retain(|&(done, _)| done > now);
            self.statistics.lazily_freed += (pending - self.being_freed.len()) as u64;
            if due.min(self.next_tick) > until {
                return;
            }
            match next.filter(|_| due < self.next_tick) {
                Some((_, index)) => {
                    let mut traffic = self.traffic.swap_remove(index);
                    (traffic.step)(self, traffic.turn);
                    self.traffic.push(Traffic { due: due + traffic.period, turn: traffic.turn + 1, ..traffic });
                }
                None => self.tick(due.min(until)),
            }
        }
    }

    fn seed(&mut self) -> u64 {
        self.random.u64()
    }
}

fn words(command: &Cmd) -> Vec<&[u8]> {
    command.args_iter().filter_map(|arg| if let Arg::Simple(word) = arg { Some(word) } else { None }).collect()
}
