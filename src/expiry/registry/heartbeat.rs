//! Dragonfly's heartbeat (`RetireExpiredAndEvict` and `DeleteExpiredStep`, as of 1.40): a hundred times a second it walks
//! a few buckets of each database, and more of them the greater the share of keys that it has deleted lately.
//!
//! It keeps no index, and walks the table of all keys. Left out: a thread for each shard, Dragonfly's own table with its
//! smaller keys and cheaper steps, the time to pass a key with no deadline, and eviction from the heartbeat.

use std::collections::VecDeque;

use crate::expiry::{Context, Outcome, Strategy, StrategyKind, Turn};
use crate::units::{Db, Nanos, Scale};

const BEAT: Nanos = Nanos::from_millis(10);
const TIME_LIMIT: Nanos = Nanos::from_millis(1);
/// A bucket has 14 slots, and a table runs between half full and full.
const KEYS_PER_BUCKET: f64 = 10.5;
/// Buckets for a beat while hardly anything is deleted, and if every key met was.
const QUIET_BUCKETS: u64 = 5;
const MOST_BUCKETS: u64 = 200;
/// The share deleted is taken over this many whole seconds, and counts once more keys than that were.
const SECONDS_REMEMBERED: usize = 6;
const FEW_KEYS: u64 = 10;
/// Where keys with a deadline are few, it walks up to this many times as far.
const MOST_DILUTION: u64 = 7;

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new("heartbeat", Heartbeat::default)
        .described("A short walk every 10 ms, longer the more it deleted lately, as in Dragonfly")
}

#[derive(Default)]
struct Heartbeat {
    scale: Scale,
    next_beat: Nanos,
    second_ends: Nanos,
    this_second: Counts,
    seconds: VecDeque<Counts>,
    /// For each database, keys with a deadline that its buckets held but no walk has met: the two tables' buckets differ.
    owed: Vec<f64>,
}

#[derive(Default, Clone, Copy)]
struct Counts {
    met: f64,
    deleted: u64,
}

impl Heartbeat {
    fn buckets_for_beat(&mut self, now: Nanos) -> u64 {
        if now >= self.second_ends {
            self.second_ends = now + self.scale.small_time(Nanos::from_secs(1));
            self.seconds.push_front(std::mem::take(&mut self.this_second));
            self.seconds.truncate(SECONDS_REMEMBERED);
        }
        let met: f64 = self.seconds.iter().map(|second| second.met).sum::<f64>() * self.scale.as_f64();
        let deleted = self.seconds.iter().map(|second| second.deleted).sum::<u64>() * self.scale.factor();
        if deleted > FEW_KEYS {
            ((MOST_BUCKETS * deleted) as f64 / (met + FEW_KEYS as f64)) as u64
        } else {
            QUIET_BUCKETS
        }
    }

    /// Walks a third of the buckets, and the rest if over a quarter of the keys with a deadline were stale.
    fn visit(&mut self, db: Db, buckets: u64, until: Nanos, server: &mut Context<'_>) {
        let (keys, with_deadline) = (server.keys(db), server.expires_table(db).keys);
        let Some(dilution) = keys.checked_div(with_deadline) else { return };
        let buckets = buckets * dilution.min(MOST_DILUTION);
        let per_bucket = KEYS_PER_BUCKET.min(keys as f64);
        let (owed, mut checked, mut deleted) = (&mut self.owed[db.index()], 0, 0);
        for bucket in 0..buckets {
            if bucket == buckets / 3 && deleted * 4 <= checked || server.now() >= until {
                break;
            }
            self.this_second.met += per_bucket;
            *owed += per_bucket * with_deadline as f64 / keys as f64;
            if *owed >= 1.0 {
                let sampled = server.walk(db, *owed as u64);
                *owed = if sampled.finished_pass { 0.0 } else { *owed - sampled.keys as f64 };
                (checked, deleted) = (checked + sampled.keys, deleted + sampled.expired);
            }
        }
        self.this_second.deleted += deleted;
    }
}

impl Strategy for Heartbeat {
    fn take_turn(&mut self, _: Turn, server: &mut Context<'_>) -> Outcome {
        let start = server.now();
        if start < self.next_beat {
            return Outcome::Skipped;
        }
        self.owed.resize(server.databases().into(), 0.0);
        let (buckets, until) = (self.buckets_for_beat(start), start + TIME_LIMIT);
        for index in 0..server.databases_in_use().len() {
            self.visit(server.databases_in_use()[index], buckets, until, server);
        }
        self.next_beat = server.now() + BEAT;
        if server.now() >= until { Outcome::TimedOut } else { Outcome::Finished }
    }

    fn set_scale(&mut self, factor: u64) {
        self.scale = Scale::new(factor);
    }

    fn next_wake(&self) -> Option<Nanos> {
        Some(self.next_beat)
    }
}
