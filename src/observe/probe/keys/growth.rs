//! Measures keys again, to see them grow: the largest often and with care, and some of each form now and then.
//!
//! A length would be more exact than MEMORY USAGE, but on older servers asking for one counts as a use of the key.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{ELEMENTS, Keys, Known, remaining};
use crate::metrics::doubt::Stop;
use crate::model::CollectionKind;
use crate::observe::probe::link::Link;
use crate::observe::probe::query::Query;
use crate::observe::watched::{Flow, Rate};
use crate::units::{Bytes, Db, Nanos};

const MOST_FOLLOWED: usize = 64;
/// Enough elements for the noise of a large key's size to be a fifth of a percent.
const ELEMENTS_WITH_CARE: u32 = 500;
const FOLLOWED_A_CALL: usize = 16;
const OTHERS_A_CALL: usize = 100;
/// Of all forms together. Strings seldom grow, so each form has few of those.
const MOST_COLLECTIONS: usize = 1500;
const MOST_STRINGS: usize = 400;
const MOST_STRINGS_A_FORM: usize = 64;
const FEWEST_A_FORM: usize = 4;
const FEWEST_MEASURES: usize = 3;
const WANTED_MEASURES: usize = 6;
/// Of a key that has only risen, but in too few steps to be sure.
const MEASURES_OF_A_SLOW_CLIMB: usize = 24;
/// A deadline that moved by less may have moved only with the time that replies take.
const LEAST_RENEWAL: Nanos = Nanos::from_millis(500);
/// The standard errors by which a key must grow for that to be sure.
const SURE: f64 = 3.0;

pub(super) struct History {
    /// Seconds on the probe's clock, and bytes.
    sizes: Vec<(f64, f64)>,
    is_followed: bool,
    is_gone: bool,
    was_renewed: bool,
}

impl History {
    pub(super) fn new(at: Nanos, usage: Option<Bytes>) -> Self {
        let sizes = Vec::from_iter(usage.map(|bytes| (at.as_secs_f64(), bytes.0 as f64)));
        Self { sizes, is_followed: false, is_gone: false, was_renewed: false }
    }
}

impl Known {
    pub(in crate::observe::probe) fn largest_size(&self) -> f64 {
        self.history.sizes.iter().map(|&(_, bytes)| bytes).fold(self.key.usage.map_or(0.0, |it| it.0 as f64), f64::max)
    }

    /// In bytes.
    pub(in crate::observe::probe) fn growth(&self) -> Option<Rate> {
        self.growth_by_sizes().filter(|_| self.history.sizes.len() >= FEWEST_MEASURES)
    }

    pub(super) fn growth_by_sizes(&self) -> Option<Rate> {
        Rate::of_levels(&self.history.sizes)
    }

    /// Whether it was followed, and surely grew.
    pub(in crate::observe::probe) fn has_grown(&self) -> bool {
        self.history.is_followed && self.growth().is_some_and(|rate| rate.value > SURE * rate.variance.sqrt())
    }

    /// A key that is followed may have been found long after `time`.
    pub(in crate::observe::probe) fn usage_at(&self, time: Nanos) -> Option<Bytes> {
        let first = self.history.sizes.first().filter(|&&(_, bytes)| self.history.is_followed && bytes > 0.0);
        let Some(&(at, bytes)) = first else { return self.key.usage };
        let rate = self.growth().filter(|_| self.has_grown()).map_or(0.0, |rate| rate.value);
        Some(Bytes((bytes - rate * (at - time.as_secs_f64())) as u64))
    }

    /// A queue that is empty for a moment has no key, so a list or a large key that is followed is taken to have no bytes.
    fn note(&mut self, now: Nanos, ttl: i64, usage: Option<i64>, is_large: bool) {
        let deadlines = remaining(ttl).zip(self.key.remaining);
        let deadlines =
            deadlines.map(|(left, was)| (now + Nanos::from_millis(left.0), self.at + Nanos::from_millis(was.0)));
        self.history.was_renewed |= deadlines.is_some_and(|(new, old)| new > old + LEAST_RENEWAL);
        let may_return = self.history.is_followed && (is_large || self.key.kind == Some(CollectionKind::List));
        match usage.or(may_return.then_some(0)) {
            Some(bytes) => self.history.sizes.push((now.as_secs_f64(), bytes as f64)),
            None => self.history.is_gone = true,
        }
    }

    fn can_be_measured(&self) -> bool {
        self.key.usage.is_some() && self.name.len() == self.key.name_len as usize
    }
}

impl Keys {
    /// The largest keys, and then the collections of the rarest forms.
    fn followed(&self) -> Vec<usize> {
        let group_of = |known: &Known| (known.key.db, known.form, known.key.kind);
        let mut alike = HashMap::<_, usize>::default();
        self.known.iter().for_each(|known| *alike.entry(group_of(known)).or_default() += 1);
        let rank = |(index, known): (usize, &Known)| {
            let rarity = if self.is_large(known) { 0 } else { known.key.kind.and(Some(alike[&group_of(known)]))? };
            let is_of_note = rarity <= MOST_FOLLOWED && known.can_be_measured() && !known.history.is_gone;
            is_of_note.then(|| (rarity, Reverse(known.largest_size() as u64), index))
        };
        let mut ranks: Vec<_> = self.known.iter().enumerate().filter_map(rank).collect();
        ranks.sort_unstable();
        ranks.into_iter().take(MOST_FOLLOWED).map(|(.., index)| index).collect()
    }

    /// Whether a key that is followed has too few measures to tell growth from a swing.
    pub(in crate::observe::probe) fn lacks_measures(&self) -> bool {
        let lacks = |known: &Known| {
            let sizes = &known.history.sizes;
            let has_only_risen =
                sizes.is_sorted_by_key(|it| it.1) && sizes.first().map(|it| it.1) < sizes.last().map(|it| it.1);
            let wanted = if has_only_risen && !known.has_grown() { MEASURES_OF_A_SLOW_CLIMB } else { WANTED_MEASURES };
            !known.history.is_followed || sizes.len() < wanted
        };
        self.followed().into_iter().any(|index| lacks(&self.known[index]))
    }

    pub(in crate::observe::probe) fn measure_followed(&mut self, link: &mut Link, until: Nanos) -> Result<(), Stop> {
        let indices = self.followed();
        for (index, known) in self.known.iter_mut().enumerate() {
            // Sizes from fewer elements have another bias, so the two are never mixed.
            match (known.history.is_followed, indices.contains(&index)) {
                (false, true) => (known.history.is_followed, known.history.sizes) = (true, Vec::new()),
                (true, false) if !known.history.is_gone => known.history = History::new(known.at, known.key.usage),
                _ => {}
            }
        }
        self.measure(link, indices, FOLLOWED_A_CALL, until)
    }

    /// The first few of each form, which are a fair sample of it and the same each time.
    pub(in crate::observe::probe) fn measure_others(&mut self, link: &mut Link, until: Nanos) -> Result<(), Stop> {
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for (index, known) in self.known.iter().enumerate() {
            if known.can_be_measured() && !known.history.is_followed {
                groups
                    .entry((known.key.kind.is_some(), known.key.db, known.form, self.is_large(known)))
                    .or_default()
                    .push(index);
            }
        }
        let of_collections = groups.keys().filter(|group| group.0).count();
        let most_collections = MOST_COLLECTIONS / of_collections.max(1);
        let most_strings = (MOST_STRINGS / (groups.len() - of_collections).max(1)).min(MOST_STRINGS_A_FORM);
        let most = |is_collection| if is_collection { most_collections } else { most_strings }.max(FEWEST_A_FORM);
        let indices = groups.into_iter().flat_map(|(group, indices)| indices.into_iter().take(most(group.0)));
        let indices = indices.filter(|&index| !self.known[index].history.is_gone).collect();
        self.measure(link, indices, OTHERS_A_CALL, until)
    }

    fn measure(&mut self, link: &mut Link, mut indices: Vec<usize>, a_call: usize, until: Nanos) -> Result<(), Stop> {
        indices.sort_by_key(|&index| self.known[index].key.db);
        let databases = indices.chunk_by(|&one, &other| self.known[one].key.db == self.known[other].key.db);
        for indices in databases.flat_map(|indices| indices.chunks(a_call)).collect::<Vec<_>>() {
            if !link.is_ready_by(until)? {
                break;
            }
            let queries = indices.iter().map(|&index| &self.known[index]).flat_map(|known| {
                let elements = if known.history.is_followed { ELEMENTS_WITH_CARE } else { ELEMENTS };
                [Query::Pttl(&known.name), Query::MemoryUsage(&known.name, elements)]
            });
            let queries: Vec<Query> = queries.collect();
            let replies = link.look(self.known[indices[0]].key.db, &queries)?.replies;
            let figures: Vec<Option<Option<i64>>> =
                queries.iter().zip(replies).map(|(query, it)| query.read(it).ok()).collect();
            for (&index, pair) in indices.iter().zip(figures.chunks(2)) {
                if let &[Some(Some(ttl)), Some(usage)] = pair {
                    let is_large = self.is_large(&self.known[index]);
                    self.known[index].note(link.now(), ttl, usage.filter(|_| ttl >= -1), is_large);
                }
            }
            self.count_entries(link, indices)?;
        }
        Ok(())
    }

    /// Adds the growth of the keys that stayed to the flow of their prefix. `weights` are in the order of `known`.
    pub(in crate::observe::probe) fn add_growth(&mut self, weights: &[f64], flows: &mut BTreeMap<(Db, String), Flow>) {
        let group_of = |known: &Known| {
            (known.key.db, known.form, known.key.kind.is_some(), known.largest_size() >= self.large_from)
        };
        // The weight of each group, and that of its keys that were measured again.
        let mut groups = HashMap::<_, (f64, f64)>::default();
        for (known, weight) in self.known.iter().zip(weights).filter(|(known, _)| !known.history.is_followed) {
            let (all, measured) = groups.entry(group_of(known)).or_default();
            *all += weight;
            *measured += if known.history.is_gone || known.history.sizes.len() > 1 { *weight } else { 0.0 };
        }
        let of_streams = self.growth_of_streams(weights);
        for (index, (known, &weight)) in self.known.iter().zip(weights).enumerate() {
            let Some(rate) = known.growth_by_sizes().filter(|_| !known.history.is_gone) else { continue };
            let rate = of_streams.get(&index).copied().unwrap_or(rate);
            let weight = match groups.get(&group_of(known)) {
                _ if known.history.is_followed => weight.max(1.0),
                Some((all, measured)) if weight > 0.0 => weight * all / measured,
                _ => continue,
            };
            let flow = flows.entry((known.key.db, self.forms.family(&known.name))).or_default();
            let variance = weight * (weight - 1.0).max(0.0) * rate.value * rate.value + weight * rate.variance;
            let growth =
                if known.key.remaining.is_some() { &mut flow.expiring_growth } else { &mut flow.endless_growth };
            *growth += Rate { value: weight * rate.value, variance };
            flow.remeasured += 1;
            flow.grew += u32::from(rate.value > 0.0);
            flow.shrank += u32::from(rate.value < 0.0);
            flow.renewed += u32::from(known.history.was_renewed);
        }
    }
}
