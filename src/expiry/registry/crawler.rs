//! memcached's crawler (`crawler.c`, and its schedule in `items.c`, as of 1.6): another thread walks every key, and then
//! waits. The wait moves a minute at a time towards the minute by which over 1% of the keys will be due.
//!
//! It keeps no index. The simulator counts deadlines as they change, for free, in place of the crawl's own histogram.
//! Left out: locks, a schedule for each size class and LRU list, deadlines in whole seconds, and the thread that reclaims
//! from the lists' tails, which does most of the work where keys of one size share a TTL, or TTLs are very short.

use std::collections::BTreeMap;

use crate::expiry::{Context, IndexCost, Outcome, Strategy, StrategyKind, Turn};
use crate::units::{Bytes, Db, Deadline, Key, Nanos, Scale};

/// The thread sleeps after so many keys.
const BATCH: u64 = 1000;
const SLEEP: Nanos = Nanos::from_micros(100);
/// The histogram's length, and the longest wait.
const MOST_MINUTES: u64 = 60;
/// Added to each wait. The schedule is read once a second: one reading sees the crawl's end, and a later one the wait's.
const LEAST_SECONDS: u64 = 5 + 2;

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new("crawler", Crawler::default)
        .described("Another thread walks every key, then waits from 7 s to an hour, as in memcached")
}

#[derive(Default)]
struct Crawler {
    scale: Scale,
    /// When the thread next does anything.
    due: Nanos,
    /// Those that the crawl under way has yet to finish, the current one last.
    databases: Vec<Db>,
    wait_minutes: u64,
    /// Keys by the second of their deadline, on the full server's clock.
    by_second: BTreeMap<u64, u64>,
    with_deadline: u64,
}

impl Crawler {
    fn second_of(&self, time: Nanos) -> u64 {
        self.scale.full_time(time).0 / Nanos::from_secs(1).0
    }

    fn crawl_batch(&mut self, db: Db, server: &mut Context<'_>) {
        let with_deadline = (BATCH * server.expires_table(db).keys).div_ceil(server.keys(db).max(1));
        let (sampled, took) = server.walk_on_thread(db, with_deadline);
        self.due += took + if sampled.finished_pass { Nanos::ZERO } else { SLEEP };
        if sampled.finished_pass || sampled.keys == 0 {
            self.databases.pop();
        }
    }

    fn plan_next_crawl(&mut self) {
        let now = self.second_of(self.due);
        let worth_a_crawl = self.with_deadline * self.scale.factor() / 100 + 1;
        let mut due = 0;
        let worth_it_at = self.by_second.range(now..now + MOST_MINUTES * 60).find(|&(_, keys)| {
            due += keys * self.scale.factor();
            due > worth_a_crawl
        });
        self.wait_minutes = match worth_it_at.map(|(second, _)| (second - now) / 60) {
            Some(minute) if minute <= self.wait_minutes => self.wait_minutes.saturating_sub(1),
            None if due > 0 => self.wait_minutes,
            _ => MOST_MINUTES.min(self.wait_minutes + 1),
        };
        let next = self.scale.small_time(Nanos::from_secs(now + self.wait_minutes * 60 + LEAST_SECONDS));
        self.due = next.max(self.due + SLEEP);
    }
}

impl Strategy for Crawler {
    fn take_turn(&mut self, _: Turn, server: &mut Context<'_>) -> Outcome {
        let now = server.now();
        if now < self.due {
            return Outcome::Skipped;
        }
        if self.databases.is_empty() {
            self.databases.extend(server.databases_in_use());
            self.due = now;
        }
        while let Some(&db) = self.databases.last().filter(|_| self.due <= now) {
            self.crawl_batch(db, server);
        }
        if self.databases.is_empty() {
            self.plan_next_crawl();
        }
        Outcome::Finished
    }

    fn set_scale(&mut self, factor: u64) {
        self.scale = Scale::new(factor);
    }

    fn index(&self) -> Option<IndexCost> {
        Some(IndexCost::new(Bytes(0), 0))
    }

    fn deadline_changed(&mut self, _: Key, old: Option<Deadline>, new: Option<Deadline>) {
        if let Some(second) = old.map(|old| self.second_of(old.stale_from())) {
            let keys = self.by_second.get_mut(&second).expect("every deadline was counted");
            (*keys, self.with_deadline) = (*keys - 1, self.with_deadline - 1);
            if *keys == 0 {
                self.by_second.remove(&second);
            }
        }
        if let Some(new) = new {
            *self.by_second.entry(self.second_of(new.stale_from())).or_default() += 1;
            self.with_deadline += 1;
        }
    }

    fn next_wake(&self) -> Option<Nanos> {
        Some(self.due)
    }
}
