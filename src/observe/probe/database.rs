//! Samples one database. Each window is scanned once for each prefix that holds stale keys and once for the rest,
//! so every stale key is counted once. While the rest is large, some of the table goes to finding its prefix.

mod prefixes;
mod spelling;

use std::cmp::Reverse;

use super::keys::Keys;
use super::layout::Layout;
use super::link::Link;
use super::query::{Filter, Window, opening_with};
use super::revisit::Mark;
use super::scan::{Met, Scanned};
use super::tally::{Counted, Population, Tally};
use super::windows::Windows;
use crate::metrics::doubt::Stop;
use crate::units::{Db, Nanos};
use prefixes::Seam;

const WINDOWS_A_REVIEW: usize = 8;
/// Fewer say too little of live keys, however few stale ones there are.
pub(super) const FEWEST_WINDOWS: usize = 32;
/// Of a table that can only be followed from its start.
const MOST_WINDOWS: usize = 400;
/// How much of the table is looked at: the less, the fewer stale keys are deleted.
const NARROW: f64 = 0.25;
const WIDE: f64 = 0.6;
const WANTED_ERROR: f64 = 0.08;
/// Windows are widened unless the error is heading for this, which leaves a margin.
const AIMED_ERROR: f64 = 0.06;
/// Stale keys under this share of memory are not worth more of the server's time.
const NEGLIGIBLE: f64 = 0.01;
/// A few stale keys in one window that hold this share of memory are counted once.
const LARGE: f64 = 0.01;
const FEW: f64 = 0.25;
const FIRST_COUNT: u64 = 200;
const KEYS_A_CALL: std::ops::RangeInclusive<u64> = 100..=500;
/// SCAN stops short after ten buckets for each key that it was asked for, so in a table under twice that fill it may.
const SPARSE: f64 = 0.2;

/// What all databases are sampled by.
#[derive(Debug, Clone, Copy)]
pub(super) struct Aim {
    /// The bytes of all keys.
    pub memory: f64,
    /// Whether the server deletes and counts the stale keys that SCAN meets.
    pub measures_stale_keys: bool,
    /// Stale keys then matter however small they are.
    pub has_listeners: bool,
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
    pub layout: Layout,
    pub windows: Windows,
    pub tally: Tally,
    pub marks: Vec<Mark>,
    /// How much of the table the windows covered, by their cursors.
    pub covered: f64,
    aim: Aim,
    share: f64,
    most_keys: u64,
    /// Tries at finding a prefix of stale keys, and the places where many of those lie.
    tries: usize,
    seams: Vec<Seam>,
    /// The part of a prefix that was spelt when the seams ran out.
    stem: Vec<u8>,
    /// By how many keys the windows fell short of what SCAN was asked for.
    shortfall: f64,
    /// The table has at least so many.
    buckets: f64,
}

impl Sampler {
    pub(super) fn new(db: Db, population: Population, aim: Aim, layout: Layout, windows: Windows) -> Self {
        Self {
            db,
            population,
            layout,
            windows,
            tally: Tally::default(),
            marks: Vec::new(),
            covered: 0.0,
            aim,
            share: NARROW,
            most_keys: FIRST_COUNT,
            tries: 0,
            seams: Vec::new(),
            stem: Vec::new(),
            shortfall: 0.0,
            buckets: 0.0,
        }
    }

    /// Takes one more window, and says whether to go on. What was sampled stays when it fails.
    pub(super) fn step(&mut self, link: &mut Link, keys: &mut Keys, deadlines: Deadlines) -> Result<bool, Stop> {
        let Some(window) = self.windows.next(self.share, self.most_keys) else { return Ok(false) };
        self.measure(link, keys, window)?;
        let done = self.tally.windows.len();
        if !done.is_multiple_of(WINDOWS_A_REVIEW) {
            return Ok(true);
        }
        let stale = self.tally.total(self.population);
        let error_in_the_end = stale.bytes.error() * (done as f64 / self.windows.planned as f64).sqrt();
        // Where there is nothing to delete, wide windows do no harm, and show more of the keys that come and go.
        self.share = if stale.keys == 0.0 || self.matters() && error_in_the_end > AIMED_ERROR { WIDE } else { NARROW };
        self.most_keys = link.pacer.adjusted(self.most_keys).clamp(*KEYS_A_CALL.start(), *KEYS_A_CALL.end());
        if self.matters() && self.lacks_a_prefix() {
            self.find_prefix(link, keys, deadlines.latest)?;
            return Ok(true);
        }
        let is_late = link.now() >= deadlines.wanted || done >= MOST_WINDOWS;
        Ok(!(is_late && self.is_good_enough()))
    }

    /// A small table is always read to its end.
    pub(super) fn is_good_enough(&self) -> bool {
        (self.windows.is_spread() || self.layout == Layout::Opaque)
            && self.tally.latest().len() >= FEWEST_WINDOWS
            && (!self.matters() || self.tally.total(self.population).bytes.error() <= WANTED_ERROR)
    }

    pub(super) fn matters(&self) -> bool {
        let stale = self.tally.total(self.population);
        let is_awaited = self.aim.has_listeners && stale.keys > 0.0;
        self.aim.measures_stale_keys && (is_awaited || stale.bytes.bounds().1 > NEGLIGIBLE * self.aim.memory)
    }

    fn measure(&mut self, link: &mut Link, keys: &mut Keys, window: Window) -> Result<(), Stop> {
        let mut by_prefix = vec![Met::default(); self.tally.prefixes.len()];
        let mut order: Vec<usize> = (0..by_prefix.len()).collect();
        // A prefix must take its keys before a shorter one that it opens with does.
        order.sort_by_key(|&index| Reverse(self.tally.prefixes[index].len()));
        let mut left = window;
        for index in order {
            by_prefix[index] = self.weigh(link, left, Filter::Match(&opening_with(&self.tally.prefixes[index])))?.met;
            left = left.less(by_prefix[index].keys);
        }
        let Scanned { names, next_cursor, met } = self.weigh(link, left, Filter::None)?;
        self.windows.ended_at(next_cursor);
        let mut counted = Counted { keys: names.len() as f64, by_prefix, rest: met };
        counted.keys += counted.all().keys;
        self.covered += (self.layout.end(next_cursor) - self.layout.place(window.cursor)).max(0.0);
        if next_cursor != 0 && self.layout != Layout::Opaque {
            self.shortfall += (window.count as f64 - counted.keys).max(0.0);
            self.seams.extend(Seam::after(&counted, next_cursor, self.windows.room_after(window)));
        }
        self.buckets = self.buckets.max(self.layout.least_buckets(next_cursor));
        let names = keys.sample(link, self.db, &names, self.windows.is_spread())?;
        self.marks.push(Mark { window, next_cursor, at: link.now(), keys: counted.keys, names });
        self.tally.windows.push(counted);
        Ok(())
    }

    fn weigh(&self, link: &mut Link, window: Window, filter: Filter) -> Result<Scanned, Stop> {
        if !self.aim.measures_stale_keys {
            return link.count(self.db, window, filter);
        }
        let mut scanned = link.weigh(self.db, window, filter, f64::NEG_INFINITY)?;
        let Met { keys, .. } = scanned.met;
        let weighed = scanned.met.weighed();
        if weighed.bytes >= LARGE * self.aim.memory && keys <= FEW * window.count as f64 && self.windows.is_spread() {
            scanned.met = Met { keys, large: weighed, ..Met::default() };
        }
        Ok(scanned)
    }

    /// How many keys of the windows SCAN passed over in silence: the stale ones of a replica, or of a paused server.
    pub(super) fn hidden_keys(&self) -> f64 {
        let has_deleted = self.tally.windows.iter().any(|window| window.all().keys > 0.0);
        if has_deleted || self.population.keys < SPARSE * self.buckets { 0.0 } else { self.shortfall }
    }

    /// How many of the database's keys each one in a window stands for.
    pub(super) fn weight(&self) -> f64 {
        if self.is_whole() {
            return 1.0;
        }
        (self.population.keys / (self.tally.keys_seen() + self.hidden_keys()).max(1.0)).max(1.0)
    }

    /// Whether the windows had every key.
    pub(super) fn is_whole(&self) -> bool {
        !self.windows.is_spread() && self.windows.is_used_up() && self.tally.prefixes.is_empty() && self.tries == 0
    }
}
