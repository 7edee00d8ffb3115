//! Samples one database. Each window is scanned once for each prefix that holds stale keys and once for the rest,
//! so every stale key is counted once. While the rest is large, some windows go to finding its prefix.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;

use super::link::{Link, Query, parsed};
use super::live_keys::LiveKeys;
use super::scan::{Met, Scanned, opening_with};
use super::spelling::spell;
use super::tally::{Counted, Population, Tally};
use super::windows::{Layout, Window, Windows};
use crate::metrics::doubt::Stop;
use crate::units::{Db, KeyId, Nanos};

const WINDOWS_A_REVIEW: usize = 8;
/// Fewer say too little of live keys, however few stale ones there are.
pub(super) const FEWEST_WINDOWS: usize = 32;
const MOST_PREFIXES: usize = 8;
const MOST_SEARCHES: usize = 10;
/// How much of the table is looked at: the less, the fewer stale keys are deleted.
const NARROW: f64 = 0.25;
const WIDE: f64 = 0.6;
const WANTED_ERROR: f64 = 0.08;
/// Stale keys under this share of memory are not worth more of the server's time.
const NEGLIGIBLE: f64 = 0.01;
const KEYS_A_CALL: std::ops::RangeInclusive<u64> = 100..=500;
const LONGEST_CALL: Nanos = Nanos::from_millis(1);
const WINDOWS_TO_REVISIT: usize = 40;

/// Whether the server lets stale keys be measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    LiveKeys,
    LiveAndStale,
}

/// Sampling goes on until `wanted`, and until `latest` while the sample is too thin.
#[derive(Debug, Clone, Copy)]
pub(super) struct Deadlines {
    pub wanted: Nanos,
    pub latest: Nanos,
}

pub(super) struct Sampler {
    pub db: Db,
    pub population: Population,
    pub scope: Scope,
    layout: Layout,
    pub windows: Windows,
    share: f64,
    most_keys: u64,
    searches: usize,
    pub tally: Tally,
    pub live: LiveKeys,
    /// Every stale key that was met, in the windows of searches too.
    pub deleted: f64,
    /// Windows that held fewer keys than SCAN was asked for.
    short_windows: usize,
    /// The table has at least so many.
    buckets: f64,
    /// How much of the table the windows covered, by their cursors.
    pub covered: f64,
    /// The first windows, and the names that they held.
    first_seen: Vec<(Window, HashSet<KeyId>)>,
}

impl Sampler {
    pub(super) fn new(db: Db, population: Population, scope: Scope, layout: Layout, windows: Windows) -> Self {
        Self {
            db,
            population,
            scope,
            layout,
            windows,
            share: NARROW,
            most_keys: 200,
            searches: 0,
            tally: Tally::default(),
            live: LiveKeys::default(),
            deleted: 0.0,
            short_windows: 0,
            buckets: 0.0,
            covered: 0.0,
            first_seen: Vec::new(),
        }
    }

    /// `memory` is what all databases hold. What was sampled stays when it fails.
    pub(super) fn run(&mut self, link: &mut Link, deadlines: Deadlines, memory: f64) -> Result<(), Stop> {
        // A search leaves time to measure what it finds.
        let search_until = link.now() + deadlines.latest.saturating_sub(link.now()) * 7 / 10;
        while let Some(window) = self.windows.next(self.share, self.most_keys) {
            self.measure(link, window)?;
            if link.now() >= deadlines.latest {
                break;
            }
            if !self.tally.windows.len().is_multiple_of(WINDOWS_A_REVIEW) {
                continue;
            }
            let (_, stale) = self.tally.total(self.population);
            let matters = self.scope == Scope::LiveAndStale && stale.bounds().1 > NEGLIGIBLE * memory;
            let done = self.tally.windows.len() as f64 / self.windows.planned as f64;
            self.share = if matters && stale.error() * done.sqrt() > 0.75 * WANTED_ERROR { WIDE } else { NARROW };
            let keys = if link.pacer.usual() > LONGEST_CALL { self.most_keys * 2 / 3 } else { self.most_keys * 3 / 2 };
            self.most_keys = keys.clamp(*KEYS_A_CALL.start(), *KEYS_A_CALL.end());
            if matters && self.is_search_due() {
                self.search(link, search_until)?;
            } else if link.now() >= deadlines.wanted
                && self.windows.is_spread()
                && self.tally.latest().len() >= FEWEST_WINDOWS
                && (!matters || stale.error() <= WANTED_ERROR)
            {
                break;
            }
        }
        Ok(())
    }

    fn measure(&mut self, link: &mut Link, window: Window) -> Result<(), Stop> {
        let mut by_prefix = vec![Met::default(); self.tally.prefixes.len()];
        let mut order: Vec<usize> = (0..by_prefix.len()).collect();
        // A prefix must take its keys before a shorter one that it opens with does.
        order.sort_by_key(|&index| Reverse(self.tally.prefixes[index].len()));
        let mut left = window;
        for index in order {
            by_prefix[index] = link.weigh(left, Some(&opening_with(&self.tally.prefixes[index])))?.met;
            self.deleted += by_prefix[index].keys;
            left = left.less(by_prefix[index].keys);
        }
        let Scanned { names, next_cursor, met } =
            if self.scope == Scope::LiveAndStale { link.weigh(left, None)? } else { link.list(left)? };
        self.deleted += met.keys;
        self.windows.ended_at(next_cursor);
        let mut counted = Counted { keys: names.len() as f64, by_prefix, rest: met };
        counted.keys += counted.all().keys;
        let end = if next_cursor == 0 { 1.0 } else { self.layout.place(next_cursor) };
        self.covered += (end - self.layout.place(window.cursor)).max(0.0);
        if next_cursor != 0 && counted.keys < window.count as f64 {
            self.short_windows += 1;
        }
        self.buckets = self.buckets.max(self.layout.least_buckets(next_cursor));
        self.live.inspect(link, self.db, &names)?;
        self.tally.windows.push(counted);
        if self.first_seen.len() < WINDOWS_TO_REVISIT {
            // Shorter, so that it ends within what was seen even if some keys have gone.
            let shorter = Window { count: (names.len() as u64 * 3 / 4).max(1), ..window };
            self.first_seen.push((shorter, names.iter().map(|name| KeyId::of_name(name)).collect()));
        }
        Ok(())
    }

    /// A paused server, or one with `lazyexpire-nested-arbitrary-keys no`, passes stale keys over in silence.
    pub(super) fn hides_stale_keys(&self) -> bool {
        // SCAN also stops short after ten buckets for each key that it was asked for.
        let is_sparse = self.population.keys < 0.2 * self.buckets;
        self.deleted == 0.0 && self.short_windows > 0 && !is_sparse
    }

    /// Whether stale keys under no known prefix matter, and there are windows to spare.
    fn is_search_due(&self) -> bool {
        let latest = self.tally.latest();
        let (rest, all): (Met, Met) = (latest.iter().map(|it| it.rest).sum(), latest.iter().map(Counted::all).sum());
        rest.keys >= 3.0
            && rest.bytes >= 0.1 * all.bytes
            && self.searches < MOST_SEARCHES
            && self.tally.prefixes.len() < MOST_PREFIXES
    }

    /// Tries the prefixes of live keys, and then spells one out.
    fn search(&mut self, link: &mut Link, until: Nanos) -> Result<(), Stop> {
        const MOST_CANDIDATES: usize = 12;
        self.searches += 1;
        let latest = self.tally.latest();
        let per_window = latest.iter().map(|window| window.rest.keys).sum::<f64>() / latest.len() as f64;
        let mut candidates = self.live.expiring_prefixes();
        candidates.retain(|prefix| !self.tally.prefixes.contains(prefix));
        candidates.truncate(MOST_CANDIDATES);
        let patterns: Vec<_> = candidates.iter().map(|prefix| opening_with(prefix)).collect();
        let found = match self.first_match(link, &[], &patterns, per_window, until)? {
            Some(index) => candidates.swap_remove(index),
            None => spell(|stem, patterns| self.first_match(link, stem, patterns, per_window, until))?,
        };
        if found.is_empty() || self.tally.prefixes.contains(&found) {
            // Names that open with an id would make every further search as fruitless.
            self.searches += MOST_SEARCHES / 2;
        } else {
            self.tally.prefixes.push(found);
        }
        Ok(())
    }

    /// The first of `patterns`, which all open with `stem`, that a fair part of the stale keys under no known prefix match.
    fn first_match(
        &mut self,
        link: &mut Link,
        stem: &[u8],
        patterns: &[Vec<u8>],
        per_window: f64,
        until: Nanos,
    ) -> Result<Option<usize>, Stop> {
        let tries = if patterns.is_empty() { 0 } else { (6.0 / per_window).ceil().min(40.0) as usize };
        let known = self.tally.prefixes.iter().filter(|it| it.starts_with(stem) || stem.starts_with(it));
        let known: Vec<_> = known.map(|prefix| opening_with(prefix)).collect();
        for _ in 0..tries {
            if link.now() >= until || self.windows.is_nearly_used_up() {
                break;
            }
            let Some(mut window) = self.windows.next(WIDE, self.most_keys) else { break };
            for (index, pattern) in known.iter().chain(patterns).enumerate() {
                let Scanned { met, next_cursor, .. } = link.count(window, Some(pattern))?;
                self.windows.ended_at(next_cursor);
                self.deleted += met.keys;
                window = window.less(met.keys);
                if index >= known.len() && met.keys >= (per_window / 10.0).max(1.0) {
                    return Ok(Some(index - known.len()));
                }
            }
        }
        Ok(None)
    }

    /// Scans the first windows again, and counts by prefix the keys with no TTL that have come since.
    pub(super) fn new_keys_without_ttl(
        &mut self,
        link: &mut Link,
        until: Nanos,
    ) -> Result<BTreeMap<String, f64>, Stop> {
        const MOST_ASKED: usize = 64;
        let mut found = BTreeMap::new();
        for (window, seen) in &self.first_seen {
            if link.now() >= until {
                break;
            }
            let scanned =
                if self.scope == Scope::LiveAndStale { link.count(*window, None)? } else { link.list(*window)? };
            self.deleted += scanned.met.keys;
            let new = scanned.names.iter().filter(|name| !seen.contains(&KeyId::of_name(name)));
            let new: Vec<&Vec<u8>> = new.take(MOST_ASKED).collect();
            if new.is_empty() {
                continue;
            }
            let replies = link.call(&new.iter().map(|name| Query::Pttl(name)).collect::<Vec<_>>())?;
            for (name, reply) in new.into_iter().zip(replies) {
                if parsed::<i64>("PTTL", reply) == Ok(-1) {
                    *found.entry(self.live.label(name)).or_default() += 1.0;
                }
            }
        }
        Ok(found)
    }
}
