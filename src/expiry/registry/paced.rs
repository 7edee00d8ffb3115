//! Our own cycle. It walks the version's cursor as the real one does, but in short slices, and gives each database a share
//! of the CPU by what its samples show. It keeps nothing for each key, and reads only what the real cycle could.
//!
//! `docs/algorithms.md` describes it, and where it loses. After changing a constant, run `scripts/designs/drawn.py`.

use crate::expiry::{Context, Outcome, Strategy, StrategyKind, Turn};
use crate::units::{Db, Nanos};

/// A request can wait for the slice under way, and its reply for the next.
const SLICE: Nanos = Nanos::from_micros(150);
/// Keys between two looks at the clock. A visit starts with one and doubles, in case values are slow to free.
const MOST_KEYS_AT_ONCE: u64 = 20;
/// Timers are up to a millisecond late, and the slices that were missed meanwhile are made up.
const MOST_CREDIT: Nanos = Nanos::from_micros(1500);

/// Whatever its share, a database gets twice the real cycle's least: so many loops' keys on each visit by cron.
const LOOPS_PER_TICK: u64 = 2;
const DATABASES_PER_TICK: usize = 16;

/// The share of the CPU that the databases divide by their waste: their part of the keys that are stale, plus that of memory.
const ALLOWANCE: f64 = 0.008;
/// Less waste than this gets less than the whole allowance, so that a clean server stays idle.
const FULL_WASTE: f64 = 0.2;
/// All databases together. It drains a storm about as fast as the real cycle's slow and fast cycles do.
const MOST_SHARE: f64 = 0.75;
/// At [`USUAL_HZ`], a database gets the whole of that once so many of a loop's keys are stale: 39% at the usual effort.
const FULL_SPEED_KEYS: f64 = 7.8;
const USUAL_HZ: f64 = 10.0;

/// How many keys the estimates look back over: few to catch a storm, and many to weigh rare large values.
const SHORT_MEMORY: f64 = 200.0;
const LONG_MEMORY: f64 = 2000.0;

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new("paced", Paced::default)
        .described("Slices of 150 µs, as often as the stale keys and bytes that they find call for")
}

#[derive(Default)]
struct Paced {
    databases: Vec<Database>,
    /// Places among the databases in use, so that each gets its turn.
    last_visited: usize,
    last_owed: usize,
    credited_at: Nanos,
    wake: Option<Nanos>,
    is_flat_out: bool,
}

#[derive(Default, Clone)]
struct Database {
    /// Running means for each key looked at.
    stale_lately: f64,
    stale: f64,
    bytes_freed: f64,
    share: f64,
    /// Nanoseconds that its share has earned, less those spent.
    credit: f64,
    owed_keys: u64,
}

fn blend(mean: &mut f64, sum: u64, keys: u64, memory: f64) {
    // Left to decay it would turn subnormal, which is slow.
    const NOTHING: f64 = 1e-12;
    let blended = (*mean * memory + sum as f64) / (memory + keys as f64);
    *mean = if blended < NOTHING { 0.0 } else { blended };
}

impl Database {
    fn is_due(&self) -> bool {
        self.owed_keys > 0 || self.credit >= SLICE.0 as f64
    }

    /// Walks while it is owed keys, has credit or meets mostly stale keys, but only once round the table.
    fn visit(&mut self, db: Db, until: Nanos, server: &mut Context<'_>) {
        let (start, memory, table) = (server.now(), server.used_memory(), server.expires_table(db).keys);
        let paid_until = start + Nanos(self.credit as u64);
        let (mut looked, mut expired, mut is_rich) = (0, 0, false);
        while looked < table
            && server.now() < until
            && (looked < self.owed_keys || is_rich || server.now() < paid_until)
        {
            let wanted = MOST_KEYS_AT_ONCE.min(looked + 1);
            let sample = server.sample(db, wanted);
            // Empty buckets count as live keys, or a sparse table would never be left.
            let keys = if sample.keys == 0 { wanted } else { sample.keys };
            blend(&mut self.stale_lately, sample.expired, keys, SHORT_MEMORY);
            (looked, expired, is_rich) = (looked + keys, expired + sample.expired, 2 * sample.expired > keys);
        }
        blend(&mut self.stale, expired, looked, LONG_MEMORY);
        blend(&mut self.bytes_freed, memory.0.saturating_sub(server.used_memory().0), looked, LONG_MEMORY);
        self.credit -= (server.now() - start).0 as f64;
        self.owed_keys = self.owed_keys.saturating_sub(looked);
        if looked >= table {
            (self.credit, self.owed_keys) = (self.credit.min(0.0), 0);
        }
    }

    /// Like the real cycle's work, it rises steeply with the stale share, and with `hz` and the effort.
    fn surge(&self, server: &Context<'_>) -> f64 {
        let fullness = self.stale_lately * server.limits().keys_per_loop as f64 / FULL_SPEED_KEYS;
        let eighth_power = (0..3).fold(fullness, |power, _| power * power);
        MOST_SHARE * (eighth_power * server.hz() as f64 / USUAL_HZ).min(1.0)
    }
}

impl Paced {
    fn owe_keys(&mut self, server: &Context<'_>) {
        let in_use = server.databases_in_use();
        for _ in 0..in_use.len().min(DATABASES_PER_TICK) {
            self.last_owed = (self.last_owed + 1) % in_use.len();
            let database = &mut self.databases[in_use[self.last_owed].index()];
            database.owed_keys = LOOPS_PER_TICK * server.limits().keys_per_loop;
            database.credit = database.credit.max(0.0);
            self.wake = Some(server.now());
        }
    }

    fn run_slice(&mut self, server: &mut Context<'_>) {
        let (start, count) = (server.now(), server.databases_in_use().len());
        let elapsed = (start - std::mem::replace(&mut self.credited_at, start)).0 as f64;
        for db in server.databases_in_use() {
            let database = &mut self.databases[db.index()];
            database.credit = (database.credit + database.share * elapsed).min(MOST_CREDIT.0 as f64);
        }
        for _ in 0..count {
            self.last_visited = (self.last_visited + 1) % count;
            let db = server.databases_in_use()[self.last_visited];
            if self.databases[db.index()].is_due() {
                self.databases[db.index()].visit(db, start + SLICE, server);
            }
            if server.now() >= start + SLICE {
                break;
            }
        }
    }

    fn divide_cpu(&mut self, server: &Context<'_>) {
        let (in_use, keys) = (server.databases_in_use(), |db: &Db| server.expires_table(*db).keys as f64);
        let (all_keys, memory) = (in_use.iter().map(keys).sum::<f64>().max(1.0), server.used_memory().0.max(1) as f64);
        let waste = |db: &Db, it: &Database| keys(db) * (it.stale / all_keys + it.bytes_freed / memory);
        let all_waste: f64 = in_use.iter().map(|db| waste(db, &self.databases[db.index()])).sum();
        let mut total = 0.0;
        for db in in_use {
            let database = &mut self.databases[db.index()];
            let surge = if keys(db) > 0.0 { database.surge(server) } else { 0.0 };
            database.share = ALLOWANCE * waste(db, database) / all_waste.max(FULL_WASTE) + surge;
            total += database.share;
        }
        self.is_flat_out = total > MOST_SHARE;
        in_use.iter().for_each(|db| self.databases[db.index()].share *= MOST_SHARE / total.max(MOST_SHARE));
    }

    /// When the first database will have earned a slice.
    fn next_slice(&self, server: &Context<'_>) -> Option<Nanos> {
        let wait = |it: &Database| if it.is_due() { 0.0 } else { ((SLICE.0 as f64 - it.credit) / it.share).ceil() };
        let soonest = server.databases_in_use().iter().map(|db| wait(&self.databases[db.index()])).reduce(f64::min)?;
        Some((self.credited_at + Nanos(soonest as u64).min(Nanos::NEVER)).max(server.now()))
    }
}

impl Strategy for Paced {
    fn take_turn(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome {
        self.databases.resize(server.databases().into(), Database::default());
        // Cron does no work itself, so that a turn of the loop never has two slices.
        if turn == Turn::Cron {
            self.owe_keys(server);
            return Outcome::Skipped;
        }
        self.run_slice(server);
        self.divide_cpu(server);
        self.wake = self.next_slice(server);
        if self.is_flat_out { Outcome::TimedOut } else { Outcome::Finished }
    }

    fn wants_before_sleep(&self, server: &Context<'_>) -> bool {
        self.wake.is_some_and(|wake| wake <= server.now())
    }

    fn next_wake(&self) -> Option<Nanos> {
        self.wake
    }
}
