//! The word that LRU and LFU keep beside each key.

use super::Store;
use crate::keyspace::{Entry, Target};
use crate::model::{Ranking, Settings};
use crate::random::Stream;
use crate::units::{Nanos, Scale};

/// Where a new key's counter starts, so that it is not the first to go.
const INITIAL_COUNT: u32 = 5;
const MOST_COUNT: u32 = 255;

/// Under LRU the word is the second of the last use, and under LRM of the last write.
/// Under LFU it is the minute of the last use, above a logarithmic counter.
/// Under `volatile-ttl` it is the millisecond in which the key was made, which gives its place in its chain.
pub(in crate::server) struct UseTracker {
    pub ranking: Ranking,
    /// These clocks tick in the full server's seconds and minutes.
    scale: Scale,
    stream: Stream,
}

impl UseTracker {
    pub(in crate::server) fn new(ranking: Ranking, scale: Scale, seed: u64) -> Self {
        Self { ranking, scale, stream: Stream::new(seed, &["primary", "lfu"]) }
    }

    #[inline]
    pub(in crate::server) fn initial(&self, now: Nanos) -> u32 {
        let now = if self.ranking == Ranking::Ttl { now } else { self.scale.full_time(now) };
        match self.ranking {
            Ranking::Lfu => minute(now) << 8 | INITIAL_COUNT,
            Ranking::Ttl => now.whole_millis().0 as u32,
            Ranking::Lru | Ranking::Lrm | Ranking::Random => second(now),
        }
    }

    #[inline(always)]
    pub(in crate::server) fn after_use(&mut self, word: u32, now: Nanos, settings: &Settings) -> u32 {
        let now = self.scale.full_time(now);
        match self.ranking {
            Ranking::Lfu => {}
            Ranking::Ttl | Ranking::Lrm => return word,
            Ranking::Lru | Ranking::Random => return second(now),
        }
        let count = decayed_count(word, minute(now), settings.lfu_decay_minutes);
        let odds = u64::from(count.saturating_sub(INITIAL_COUNT)) * settings.lfu_log_factor + 1;
        minute(now) << 8 | (count + u32::from(self.stream.below(odds) == 0)).min(MOST_COUNT)
    }

    #[inline(always)]
    pub(in crate::server) fn idleness(&self, now: Nanos, settings: &Settings) -> Idleness {
        let now = self.scale.full_time(now);
        if self.ranking == Ranking::Lfu {
            Idleness::ByCount { minute: minute(now), decay_minutes: settings.lfu_decay_minutes }
        } else {
            Idleness::ByAge { second: second(now) }
        }
    }
}

/// How keys rank for eviction at one moment.
#[derive(Debug, Clone, Copy)]
pub(in crate::server) enum Idleness {
    ByCount { minute: u32, decay_minutes: u64 },
    ByAge { second: u32 },
}

impl Idleness {
    /// The higher, the sooner the key with this word should go.
    #[inline(always)]
    pub(in crate::server) fn of(self, word: u32) -> i64 {
        match self {
            Self::ByCount { minute, decay_minutes } => MOST_COUNT - decayed_count(word, minute, decay_minutes),
            Self::ByAge { second } => second.saturating_sub(word),
        }
        .into()
    }
}

fn second(now: Nanos) -> u32 {
    (now.whole_millis().0 / 1000) as u32
}

fn minute(now: Nanos) -> u32 {
    second(now) / 60
}

fn decayed_count(word: u32, minute: u32, decay_minutes: u64) -> u32 {
    let periods = u64::from(minute.saturating_sub(word >> 8)).checked_div(decay_minutes).unwrap_or(0);
    (word & MOST_COUNT).saturating_sub(periods as u32)
}

impl Store {
    #[inline(always)]
    pub(super) fn record_use(&mut self, entry: Entry) {
        if let (Some(usage), Some(word)) = (&mut self.usage, self.keyspace.database_mut(entry.target.db).usage(entry)) {
            *word = usage.after_use(*word, self.clock.now, &self.settings);
        }
    }

    pub(super) fn restart_usage_of(&mut self, target: Target) {
        let (Some(usage), Some(entry)) = (&self.usage, self.keyspace.peek(target)) else { return };
        if let Some(word) = self.keyspace.database_mut(target.db).usage(entry) {
            *word = usage.initial(self.clock.now);
        }
    }
}
