//! Shares the time among a server's databases, and among sampling, searching and looking again.

mod accounts;
mod lingering;
mod outcome;
mod searching;

use std::collections::BTreeMap;

use super::database::{Aim, Deadlines, FEWEST_WINDOWS, Sampler};
use super::keys::{Keys, UseKept};
use super::layout::Layout;
use super::link::Link;
use super::query::optional;
use super::revisit::Changes;
use super::search::Search;
use super::tally::Population;
use super::windows::{FEWEST_TO_SAMPLE, Windows};
use crate::import::{Database, Names, Reading};
use crate::metrics::doubt::Stop;
use crate::model::Model;
use crate::random::Stream;
use crate::units::{Db, Nanos};

/// In all databases together, however many keys they have.
const WINDOWS: f64 = 400.0;
const MOST_DATABASES: usize = 16;
/// A key is large from this share of the keys' memory, or from so many times their mean; and never below so many bytes.
const LARGE_SHARE: f64 = 0.005;
const LARGE_TIMES_THE_MEAN: f64 = 200.0;
const LEAST_LARGE: f64 = 32e3;
/// In a table of this size a whole sample would take the time that a search needs, so it ends early if much is missing.
const KEYS_WHERE_TIME_IS_SHORT: std::ops::Range<f64> = 200e3..1e6;
const WINDOWS_BEFORE_A_SEARCH: usize = 96;
/// The other keys are measured again once in so many rounds of the largest.
const ROUNDS_FOR_THE_OTHERS: u32 = 3;
/// In percent of the period. At an even one, a queue that is emptied at nearly that period would seem to climb.
const UNEVEN: [u64; 5] = [100, 71, 118, 83, 128];

/// What of the server decides how it is surveyed.
pub(super) struct Ground {
    pub model: &'static Model,
    pub layout: Layout,
    pub use_kept: UseKept,
    pub entries_added: Option<f64>,
    pub measures_stale_keys: bool,
    pub has_listeners: bool,
    /// It is at its limit, and evicts.
    pub is_full: bool,
    pub spares_stale_keys: bool,
    pub is_for_a_history: bool,
}

pub(super) struct Survey {
    ground: Ground,
    /// The reading that the sample goes with, and its time.
    before: Reading,
    began: Nanos,
    samplers: Vec<Sampler>,
    keys: Keys,
    changes: BTreeMap<Db, Changes>,
    search: Option<Search>,
    /// Why a database could not be entered.
    refusal: Option<Stop>,
    /// Of measuring keys again.
    periods: [Nanos; UNEVEN.len()],
    next_round: Nanos,
    rounds: u32,
}

impl Survey {
    pub(super) fn new(ground: Ground, (began, before): (Nanos, Reading), period: Nanos, names: Names) -> Self {
        let memory = before.memory.map_or(0.0, |memory| memory.keys.0 as f64);
        let share = LARGE_SHARE.min(LARGE_TIMES_THE_MEAN / before.keys().unwrap_or(0.0));
        let keys = Keys::new(ground.use_kept, ground.entries_added, (share * memory).max(LEAST_LARGE), names);
        let (samplers, changes) = Default::default();
        Self {
            ground,
            before,
            began,
            samplers,
            keys,
            changes,
            search: None,
            refusal: None,
            periods: UNEVEN.map(|percent| period * percent / 100),
            next_round: began,
            rounds: 0,
        }
    }

    fn memory(&self) -> f64 {
        self.before.memory.map_or(0.0, |memory| memory.keys.0 as f64)
    }

    /// Asks about keys that an earlier look found to be large.
    pub(super) fn recall(&mut self, link: &mut Link, keys: &[(Db, Vec<u8>)]) -> Result<(), Stop> {
        for database in self.before.databases() {
            let names = Vec::from_iter(keys.iter().filter(|(db, _)| *db == database.db).map(|(_, name)| &name[..]));
            optional(self.keys.add_found(link, database.db, &names))?;
        }
        Ok(())
    }

    pub(super) fn sample(&mut self, link: &mut Link, deadlines: Deadlines) -> Result<(), Stop> {
        let mut stream = Stream::new(link.transport.seed(), &["probe"]);
        let mut databases = self.before.databases().to_vec();
        databases.sort_by(|one, other| other.keys.total_cmp(&one.keys));
        databases.truncate(MOST_DATABASES);
        // A small database may hold the large values, so it gets more than its share. It goes first, and leaves its spare time to the rest.
        let claim = |database: &Database| database.keys.sqrt();
        let all: f64 = databases.iter().map(claim).sum();
        let mut left = all;
        for database in databases.iter().rev() {
            let share_of_time = (claim(database) / left).min(1.0);
            left -= claim(database);
            match link.enter(database.db) {
                Err(stop @ Stop::Refused { .. }) => {
                    self.refusal = Some(stop);
                    continue;
                }
                entered => entered?,
            }
            let layout = match &self.ground.layout {
                // The slots were weighed in the first database.
                Layout::Slots(_) if database.db != Db(0) && database.keys >= FEWEST_TO_SAMPLE as f64 => {
                    Layout::of_slots(link, deadlines.wanted)?
                }
                layout => layout.clone(),
            };
            let wanted = ((WINDOWS * claim(database) / all) as u64).max(FEWEST_WINDOWS as u64);
            let windows = Windows::plan(&layout, database.keys as u64, wanted, &mut stream);
            let Ground { measures_stale_keys, has_listeners, .. } = self.ground;
            let aim = Aim { memory: self.memory(), measures_stale_keys, has_listeners };
            let population =
                Population { keys: database.keys, mean_bytes: aim.memory / self.before.keys().unwrap_or(1.0) };
            self.samplers.push(Sampler::new(database.db, population, aim, layout, windows));
            let start = link.now();
            let part =
                |end: Nanos| start + Nanos::from_secs_f64(end.saturating_sub(start).as_secs_f64() * share_of_time);
            self.sample_database(link, Deadlines { wanted: part(deadlines.wanted), latest: part(deadlines.latest) })?;
        }
        self.keys.review_forms();
        Ok(())
    }

    /// That of the last sampler.
    fn sample_database(&mut self, link: &mut Link, deadlines: Deadlines) -> Result<(), Stop> {
        let index = self.samplers.len() - 1;
        while link.is_ready_by(deadlines.latest)? && self.samplers[index].step(link, &mut self.keys, deadlines)? {
            let sampler = &self.samplers[index];
            let may_end = sampler.tally.windows.len() == WINDOWS_BEFORE_A_SEARCH
                && KEYS_WHERE_TIME_IS_SHORT.contains(&sampler.population.keys)
                && sampler.is_good_enough();
            if may_end && self.lacks_much() || self.has_deleted_enough() {
                break;
            }
            if self.begins_a_round(link.now()) {
                self.keys.measure_followed(link, deadlines.latest)?;
            }
        }
        Ok(())
    }

    fn begins_a_round(&mut self, now: Nanos) -> bool {
        let is_due = now >= self.next_round;
        if is_due {
            self.periods.rotate_left(1);
            self.next_round = now + self.periods[0];
        }
        is_due
    }

    fn measure_again_if_due(&mut self, link: &mut Link, until: Nanos) -> Result<bool, Stop> {
        if !self.begins_a_round(link.now()) {
            return Ok(false);
        }
        self.rounds += 1;
        self.keys.measure_followed(link, until)?;
        if self.rounds.is_multiple_of(ROUNDS_FOR_THE_OTHERS) && link.series.has_seen_activity() {
            self.keys.measure_others(link, until)?;
        }
        Ok(true)
    }

    /// Does nothing but measure keys again.
    pub(super) fn follow_until(&mut self, link: &mut Link, time: Nanos) -> Result<(), Stop> {
        while self.next_round.max(link.now()) < time {
            link.wait_until(self.next_round)?;
            self.measure_again_if_due(link, time)?;
        }
        link.wait_until(time)
    }

    /// Takes the databases in turn, so that each has a like share of its windows looked at again. It replaces any earlier look.
    pub(super) fn revisit(&mut self, link: &mut Link, until: Nanos) -> Result<(), Stop> {
        /// Spares most calls a SELECT.
        const WINDOWS_A_TURN: usize = 8;
        self.changes.clear();
        self.keys.measure_others(link, until)?;
        let most = self.samplers.iter().map(|sampler| sampler.marks.len()).max().unwrap_or(0);
        // On a server that nobody uses, one turn shows that nothing changed.
        let most = if link.series.has_seen_activity() { most } else { 1 };
        for first in (0..most).step_by(WINDOWS_A_TURN) {
            for sampler in &self.samplers {
                for mark in sampler.marks.iter().skip(first).take(WINDOWS_A_TURN) {
                    if !link.is_ready_by(until)? {
                        return Ok(());
                    }
                    self.changes.entry(sampler.db).or_default().revisit(
                        link,
                        &mut self.keys,
                        sampler.db,
                        &sampler.layout,
                        mark,
                    )?;
                }
            }
            if self.begins_a_round(link.now()) {
                self.keys.measure_followed(link, until)?;
            }
        }
        Ok(())
    }

    /// Goes on until each key that is followed has enough measures.
    pub(super) fn follow_to_the_end(&mut self, link: &mut Link, latest: Nanos) -> Result<(), Stop> {
        /// Closer measures would show only noise.
        const SHORTEST_PERIOD: Nanos = Nanos::from_secs(1);
        while self.keys.lacks_measures() && link.now() < latest {
            link.wait_until(self.next_round.min(link.now() + SHORTEST_PERIOD))?;
            self.next_round = link.now() + SHORTEST_PERIOD;
            self.keys.measure_followed(link, latest)?;
        }
        Ok(())
    }

    pub(super) fn keys_seen(&self) -> u64 {
        self.samplers.iter().map(|sampler| sampler.tally.keys_seen() as u64).sum()
    }
}
