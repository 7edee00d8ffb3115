//! Finds the prefixes that stale keys are under, in parts of the table that the sample does not count.

use super::spelling::spell;
use super::{Sampler, WIDE};
use crate::metrics::doubt::Stop;
use crate::observe::probe::keys::Keys;
use crate::observe::probe::link::Link;
use crate::observe::probe::query::{Filter, Window, opening_with};
use crate::observe::probe::scan::{Met, Scanned};
use crate::observe::probe::tally::Counted;
use crate::units::Nanos;

const MOST_PREFIXES: usize = 8;
const MOST_TRIES: usize = 10;
const MOST_CANDIDATES: usize = 12;
/// Stale keys under no known prefix are looked into from so many on, and from this share of the stale bytes.
const FEWEST_UNNAMED: f64 = 3.0;
const LEAST_UNNAMED_SHARE: f64 = 0.1;
/// A pattern has no match once so many stale keys should have been passed, or so many windows.
const KEYS_A_QUESTION: f64 = 6.0;
const MOST_WINDOWS_A_QUESTION: usize = 40;
/// The share of those keys that makes a match more than a stray.
const FAIR_PART: f64 = 0.1;
/// The share of the time that finding may take, which leaves some to measure what was found.
const SHARE_OF_TIME: f64 = 0.7;
/// A window makes a seam if this share of its keys is stale, and under no known prefix.
const RICH: f64 = 0.2;
/// Such keys are bunched if this share of them is in rich windows, although the whole is not half as rich.
const BUNCHED: f64 = 0.8;

/// The unused stretch after a window that was rich in stale keys. Under a hash tag they lie nowhere else.
pub(super) struct Seam {
    cursor: u64,
    keys: u64,
    richness: f64,
}

impl Seam {
    pub(super) fn after(window: &Counted, cursor: u64, keys: u64) -> Option<Self> {
        let richness = window.rest.keys / window.keys;
        (richness >= RICH && richness * keys as f64 >= FEWEST_UNNAMED).then_some(Self { cursor, keys, richness })
    }
}

impl Sampler {
    /// Whether many stale keys are under no known prefix, and there are tries to spare.
    pub(in crate::observe::probe) fn lacks_a_prefix(&self) -> bool {
        let latest = self.tally.latest();
        let (rest, all): (Met, Met) = (latest.iter().map(|it| it.rest).sum(), latest.iter().map(Counted::all).sum());
        let is_much = rest.weighed().bytes >= LEAST_UNNAMED_SHARE * all.weighed().bytes
            || self.aim.has_listeners && rest.keys >= LEAST_UNNAMED_SHARE * all.keys;
        rest.keys >= FEWEST_UNNAMED
            && is_much
            && !self.awaits_a_seam()
            && self.tries < MOST_TRIES
            && self.tally.prefixes.len() < MOST_PREFIXES
    }

    /// Where stale keys are bunched, a window drawn by chance would seldom hold any.
    fn awaits_a_seam(&self) -> bool {
        let sum = |of: fn(&Counted) -> f64| self.tally.latest().iter().map(of).sum::<f64>();
        let (unnamed, all) = (sum(|it| it.rest.keys), sum(|it| it.keys));
        let in_rich = sum(|it| if it.rest.keys >= RICH * it.keys { it.rest.keys } else { 0.0 });
        self.seams.is_empty() && self.windows.is_spread() && in_rich >= BUNCHED * unnamed && unnamed < RICH / 2.0 * all
    }

    /// Tries the prefixes of live keys, and then spells one out.
    pub(super) fn find_prefix(&mut self, link: &mut Link, keys: &mut Keys, latest: Nanos) -> Result<(), Stop> {
        let until = link.now() + Nanos::from_secs_f64(SHARE_OF_TIME * latest.saturating_sub(link.now()).as_secs_f64());
        let mut candidates = keys.expiring_prefixes(self.db);
        candidates.retain(|prefix| self.stem.is_empty() && !self.tally.prefixes.contains(prefix));
        candidates.truncate(MOST_CANDIDATES);
        let patterns: Vec<_> = candidates.iter().map(|prefix| opening_with(prefix)).collect();
        let found = match self.first_match(link, &[], &patterns, until)? {
            Some(index) => candidates.swap_remove(index),
            None => spell(self.stem.clone(), |stem, patterns| {
                self.stem = stem.to_vec();
                self.first_match(link, stem, patterns, until)
            })?,
        };
        if found.is_empty() && self.awaits_a_seam() {
            return Ok(());
        }
        self.tries += 1;
        self.stem.clear();
        if found.is_empty() || self.tally.prefixes.contains(&found) {
            // Names that open with an id would make every further try as fruitless.
            self.tries += MOST_TRIES / 2;
        } else {
            self.tally.prefixes.push(found);
            self.seams.clear();
        }
        Ok(())
    }

    /// The first of `patterns`, which all open with `stem`, that a fair part of the stale keys under no known prefix match.
    fn first_match(
        &mut self,
        link: &mut Link,
        stem: &[u8],
        patterns: &[Vec<u8>],
        until: Nanos,
    ) -> Result<Option<usize>, Stop> {
        let known = self.tally.prefixes.iter().filter(|it| it.starts_with(stem) || stem.starts_with(it));
        let known: Vec<_> = known.map(|prefix| opening_with(prefix)).collect();
        let mut passed = 0.0;
        for _ in 0..MOST_WINDOWS_A_QUESTION {
            if patterns.is_empty() || passed >= KEYS_A_QUESTION || self.awaits_a_seam() || !link.is_ready_by(until)? {
                break;
            }
            let mut seam = self.seams.pop();
            let Some((mut window, expected)) = self.stretch(seam.as_mut()) else { break };
            passed += expected;
            let mut found = None;
            for (index, pattern) in known.iter().chain(patterns).enumerate() {
                let Scanned { met, next_cursor, .. } = link.count(self.db, window, Filter::Match(pattern))?;
                self.windows.ended_at(next_cursor);
                seam.iter_mut().for_each(|seam| seam.cursor = next_cursor);
                window = window.less(met.keys);
                if index >= known.len() && met.keys >= (FAIR_PART * expected).max(1.0) {
                    found = Some(index - known.len());
                    break;
                }
            }
            // They take turns, since one may have run out of stale keys.
            self.seams.splice(..0, seam.filter(|seam| seam.keys > 0 && seam.cursor != 0));
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// A piece of the seam, or else one of the sample's windows; and how many of the keys in question it should hold.
    fn stretch(&mut self, seam: Option<&mut Seam>) -> Option<(Window, f64)> {
        if let Some(seam) = seam {
            let count = ((1.0 / seam.richness).ceil() as u64).min(seam.keys);
            seam.keys = seam.keys.saturating_sub(count + 1);
            return Some((Window { cursor: seam.cursor, count }, count as f64 * seam.richness));
        }
        if self.windows.is_nearly_used_up() {
            return None;
        }
        let latest = self.tally.latest();
        let a_window = latest.iter().map(|window| window.rest.keys).sum::<f64>() / latest.len() as f64;
        Some((self.windows.next(WIDE, self.most_keys)?, a_window))
    }
}
