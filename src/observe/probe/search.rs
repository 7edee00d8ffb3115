//! Passes over the whole table, the cheapest and likeliest first, for keys that a sample misses.
//!
//! Each lists fewer names than the next, or asks less about them. Any of them weighs the stale keys that it meets.

mod passes;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::database::Sampler;
use super::forms::Form;
use super::keys::{ELEMENTS, Keys};
use super::link::Link;
use super::query::{Query, Window};
use super::scan::Weighed;
use crate::metrics::doubt::Stop;
use crate::units::Db;
pub(super) use passes::{Pass, kinds_added_to};

const KEYS_A_CALL: std::ops::RangeInclusive<u64> = 200..=4000;
/// On a server at its limit, a reply that outgrows a client's own buffer evicts keys.
const MOST_KEYS_WHEN_FULL: u64 = 400;
const SIZES_A_CALL: usize = 200;
/// A form with more keys than this is left to the sample, but for its large keys.
const MOST_OF_A_RARE_FORM: u32 = 200;
/// Of rare keys and large ones, in all.
const MOST_FOUND: usize = 5000;
/// Stale keys are a find if they take so many times what the sample leads one to expect.
const SURPRISE: f64 = 4.0;
/// The seconds of the server's time after which a pass shows what it will cost.
const ENOUGH_TO_JUDGE: f64 = 0.03;

/// How far a pass has come in one database.
#[derive(Default)]
struct Progress {
    cursor: u64,
    /// How many names of each form it has listed.
    forms: HashMap<Form, u32>,
    /// The known keys among them.
    listed: HashSet<usize>,
}

/// Stale keys in one database that the sample did not lead one to expect.
#[derive(Default)]
struct StaleFinds {
    met: Weighed,
    /// The bytes that it did lead one to expect, in all that was passed.
    expected: f64,
}

pub(super) struct Search {
    made: Vec<Pass>,
    current: Option<Pass>,
    /// The index of the sampler whose database the current pass is in.
    database: usize,
    progress: Progress,
    count: u64,
    most_keys: u64,
    found: usize,
    stale: BTreeMap<Db, StaleFinds>,
    /// How much the pacer had spent when this pass began.
    spent_before: f64,
    /// Of the keys: by this pass, by the one that got farthest, and by one that measures every key.
    passed: f64,
    pub share: f64,
    pub share_measured: f64,
}

impl Search {
    pub(super) fn new(is_full: bool) -> Self {
        Self {
            made: Vec::new(),
            current: None,
            database: 0,
            progress: Progress::default(),
            count: MOST_KEYS_WHEN_FULL,
            most_keys: if is_full { MOST_KEYS_WHEN_FULL } else { *KEYS_A_CALL.end() },
            found: 0,
            stale: BTreeMap::new(),
            spent_before: 0.0,
            passed: 0.0,
            share: 0.0,
            share_measured: 0.0,
        }
    }

    pub(super) fn has_made(&self, pass: &Pass) -> bool {
        self.made.contains(pass) || *pass == Pass::RareNames && self.made.contains(&Pass::EveryKey)
    }

    /// Goes on with the current pass if it is still `wanted`, and else begins the first that is.
    pub(super) fn choose(&mut self, wanted: &[Pass], link: &Link) {
        if self.current.as_ref().is_none_or(|pass| !wanted.contains(pass)) {
            (self.current, self.database, self.progress) = (wanted.first().cloned(), 0, Progress::default());
            (self.passed, self.spent_before, self.count) = (0.0, link.pacer.spent(), MOST_KEYS_WHEN_FULL);
        }
    }

    /// The seconds of the server's time that the rest of this pass should take.
    pub(super) fn cost_of_the_rest(&self, link: &Link) -> Option<f64> {
        let spent = link.pacer.spent() - self.spent_before;
        (self.passed > 0.0 && spent >= ENOUGH_TO_JUDGE).then(|| spent * (1.0 - self.passed) / self.passed)
    }

    pub(super) fn stale_finds(&self, db: Db) -> Weighed {
        let finds = self.stale.get(&db).filter(|finds| finds.met.bytes > finds.expected);
        finds.map_or_else(Weighed::default, |finds| Weighed { bytes: finds.met.bytes - finds.expected, ..finds.met })
    }

    /// One SCAN, and what it gives reason to ask. Says whether it found anything.
    pub(super) fn step(&mut self, link: &mut Link, keys: &mut Keys, samplers: &[Sampler]) -> Result<bool, Stop> {
        let (Some(pass), Some(sampler)) = (self.current.clone(), samplers.get(self.database)) else {
            return Ok(false);
        };
        let (db, window) = (sampler.db, Window { cursor: self.progress.cursor, count: self.count });
        let ordinary = sampler.tally.total(sampler.population).bytes.value - sampler.tally.large().bytes;
        let expected =
            ordinary * (1.0 - sampler.covered).max(0.0) * (window.count as f64 / sampler.population.keys).min(1.0);
        let least = keys.large_from.max(SURPRISE * expected);
        let scanned = link.weigh(db, window, pass.filter(), least)?;
        self.count = link.pacer.adjusted(self.count).clamp(*KEYS_A_CALL.start(), self.most_keys);
        let (stale, finds) = (scanned.met.at_once + scanned.met.lazily, self.stale.entry(db).or_default());
        finds.expected += if scanned.met.keys > 0.0 || pass.is_unfiltered() { expected } else { 0.0 };
        if stale.bytes >= least {
            finds.met += stale;
            // Under a hash tag, keys that the sample already stands for come many to a call.
            let of_one = ordinary / sampler.tally.total(sampler.population).keys.max(1.0);
            finds.expected = finds.expected.max((finds.met.keys * of_one).min(ordinary));
        }

        let known = keys.known.len();
        let names = self.worth_asking(link, keys, db, &pass, &scanned.names)?;
        keys.add_found(link, db, &names)?;
        self.found += keys.known.len() - known;
        self.progress.listed.extend(names.iter().filter_map(|name| keys.find(db, name)));
        self.progress.cursor = scanned.next_cursor;

        let done = samplers[..self.database].iter().map(|it| it.population.keys).sum::<f64>()
            + sampler.layout.end(scanned.next_cursor) * sampler.population.keys;
        self.passed = done / samplers.iter().map(|it| it.population.keys).sum::<f64>();
        self.share = self.share.max(self.passed);
        if pass == Pass::EveryKey {
            self.share_measured = self.passed;
        }
        if scanned.next_cursor == 0 {
            self.end_database(keys, db, &pass, samplers.len());
        }
        Ok(keys.known.len() > known || stale.bytes >= least || scanned.next_cursor == 0)
    }

    /// The names of rare forms, and those of large keys.
    fn worth_asking<'a>(
        &mut self,
        link: &mut Link,
        keys: &mut Keys,
        db: Db,
        pass: &Pass,
        names: &'a [Vec<u8>],
    ) -> Result<Vec<&'a [u8]>, Stop> {
        let has_room = self.found < MOST_FOUND;
        let is_rare = |name: &&[u8]| {
            let form = keys.forms.form(name);
            // Under a filter by type, a common form can still be rare.
            let sampled = if matches!(pass, Pass::Kind(_)) { 0 } else { keys.forms.times_sampled(form) };
            let listed = self.progress.forms.entry(form).or_default();
            *listed = if has_room && sampled <= MOST_OF_A_RARE_FORM { listed.saturating_add(1) } else { u32::MAX };
            *listed <= MOST_OF_A_RARE_FORM
        };
        let (mut wanted, common): (Vec<&[u8]>, Vec<&[u8]>) = names.iter().map(Vec::as_slice).partition(is_rare);
        for names in common.chunks(SIZES_A_CALL).filter(|_| has_room && *pass != Pass::RareNames) {
            let queries: Vec<Query> = names.iter().map(|name| Query::MemoryUsage(name, ELEMENTS)).collect();
            let sizes = link.send(&queries)?.into_iter().map(|reply| queries[0].read::<f64>(reply).unwrap_or(0.0));
            wanted.extend(names.iter().zip(sizes).filter(|&(_, bytes)| bytes >= keys.large_from).map(|(name, _)| name));
        }
        wanted.retain(|name| has_room || keys.find(db, name).is_some());
        Ok(wanted)
    }

    /// Every key of a rare form, and every large one, that the pass lets through is now known, so none stands for others.
    fn end_database(&mut self, keys: &mut Keys, db: Db, pass: &Pass, databases: usize) {
        let Progress { forms, listed, .. } = std::mem::take(&mut self.progress);
        let has_all_large = *pass != Pass::RareNames && self.found < MOST_FOUND;
        for index in 0..keys.known.len() {
            let known = &keys.known[index];
            let is_rare = forms.get(&known.form).is_some_and(|&names| names <= MOST_OF_A_RARE_FORM);
            if known.key.db == db && pass.lists(known) {
                if keys.is_large(known) && (is_rare || has_all_large) {
                    keys.known[index].counted = Some(1.0);
                } else if is_rare {
                    keys.known[index].counted = Some(f64::from(listed.contains(&index)));
                }
            }
        }
        self.database = (self.database + 1) % databases;
        if self.database == 0 {
            self.made.extend(self.current.take());
        }
    }
}
