//! What a survey found, with its names masked, and why it may not stand for the whole server.

use super::Survey;
use crate::metrics::doubt::{Doubt, ProbeDoubt, Unlearnt};
use crate::observe::figure::{Estimate, Stale};
use crate::observe::probe::Learnt;
use crate::observe::probe::database::{FEWEST_WINDOWS, Sampler};
use crate::observe::probe::forms::name_under;
use crate::observe::probe::keys::Known;
use crate::observe::probe::layout::Layout;
use crate::observe::probe::link::Link;
use crate::observe::probe::scan::Weighed;
use crate::observe::sample::{KeySample, Probed};
use crate::observe::watched::{LargeKey, Search};
use crate::units::{Db, Nanos};

const MOST_LARGEST: usize = 64;
/// By more than this factor, the cursors and INFO disagree on the number of keys.
const MOST_UNEVEN: f64 = 1.5;
/// The standard error of what one large stale key stands for, since memory must also have room for it.
const UNSEEN_ERROR: f64 = 0.5;

impl Survey {
    pub(in crate::observe::probe) fn finish(mut self, link: &Link, probed: &mut Probed) -> Learnt {
        let now = link.now();
        self.samplers
            .retain(|sampler| sampler.tally.keys_seen() + sampler.hidden_keys() > 0.0 || sampler.windows.is_used_up());
        probed.doubts.extend(self.doubts());
        if self.samplers.is_empty() {
            return self.into_learnt();
        }
        self.conclude_names();
        let weights = self.weights().into_iter().enumerate().filter(|&(_, weight)| weight > 0.0);
        let keys = weights.map(|(index, weight)| self.keys.finished(index, weight, self.began, now)).collect();
        let mut sample = KeySample { keys, ..KeySample::default() };
        self.add_stale(&mut sample);
        let found_all = self.search.is_some() && !self.is_search_needed(link);
        let watched = &mut probed.watched;
        watched.search =
            self.search.as_ref().map(|it| Search { share: it.share, share_measured: it.share_measured, found_all });
        watched.kinds_left = self.kinds_left(link.series.first(), link);
        watched.largest = self.largest(now);
        watched.flows = self.flows(now);
        watched.hidden_keys = self.samplers.iter().map(|sampler| sampler.hidden_keys() * sampler.weight()).sum();
        for key in watched.flows.iter().flatten().flat_map(|flow| &flow.arrivals).filter(|key| key.remaining.is_none())
        {
            *sample.new_without_ttl.entry(key.prefix.clone()).or_default() += key.weight;
        }
        probed.sample = Some(sample);
        self.into_learnt()
    }

    fn into_learnt(self) -> Learnt {
        let large = self.largest_indices().into_iter().map(|index| &self.keys.known[index]);
        Learnt {
            large_keys: large.map(|known| (known.key.db, known.name.clone())).collect(),
            names: self.keys.forms.names,
        }
    }

    fn conclude_names(&mut self) {
        let is_notable = |known: &&Known| self.keys.is_large(known) || known.has_grown();
        let mut names: Vec<Vec<u8>> =
            self.keys.known.iter().filter(is_notable).map(|known| known.name.clone()).collect();
        names.extend(self.samplers.iter().flat_map(|sampler| &sampler.tally.prefixes).map(|prefix| name_under(prefix)));
        self.keys.forms.conclude(names.iter().map(Vec::as_slice), self.before.keys().unwrap_or(0.0));
    }

    fn largest_indices(&self) -> Vec<usize> {
        let known = &self.keys.known;
        let mut indices: Vec<usize> = (0..known.len()).filter(|&index| self.keys.is_large(&known[index])).collect();
        indices.sort_by_key(|&index| std::cmp::Reverse(known[index].usage_at(self.began)));
        indices.truncate(MOST_LARGEST);
        indices
    }

    fn largest(&mut self, now: Nanos) -> Vec<LargeKey> {
        let indices = self.largest_indices();
        let large = |index: usize| LargeKey {
            key: self.keys.finished(index, 1.0, self.began, now),
            pattern: self.keys.forms.pattern(&self.keys.known[index].name),
            growth: self.keys.known[index].growth(),
        };
        indices.into_iter().map(large).collect()
    }

    fn add_stale(&mut self, sample: &mut KeySample) {
        let mut room = self.beyond_the_sample().unwrap_or(0.0).max(0.0);
        let mut total = self.sampled_stale();
        for sampler in &self.samplers {
            let found = self.search.as_ref().map_or_else(Weighed::default, |search| search.stale_finds(sampler.db));
            let beyond = large_stale_keys_beyond_the_sample(sampler, found, room);
            (total, room) = (total + beyond, room - beyond.bytes.value);
            let parts = sampler
                .tally
                .by_prefix(sampler.population)
                .into_iter()
                .chain([(sampler.tally.prefix_of_large(), beyond)]);
            for (prefix, stale) in parts.filter(|(_, stale)| stale.keys > 0.0) {
                let sum = sample
                    .stale_by_prefix
                    .entry((sampler.db, self.keys.forms.family(&name_under(prefix))))
                    .or_default();
                *sum = *sum + stale;
            }
        }
        let hides_some = self.samplers.iter().any(|sampler| sampler.hidden_keys() > 0.0);
        sample.stale = (self.ground.measures_stale_keys && !hides_some).then_some(total);
    }

    fn doubts(&self) -> Vec<Doubt> {
        let mut doubts = Vec::from_iter(self.missed_databases());
        doubts.extend(self.keys.refusal().map(|stop| stop.doubt(Unlearnt::SizesOrTtls)));
        if self.ground.measures_stale_keys && self.samplers.iter().any(|sampler| sampler.hidden_keys() > 0.0) {
            doubts.push(ProbeDoubt::StaleKeysHidden.into());
        }
        doubts.extend(self.samplers.iter().filter_map(doubt_of).map(Doubt::from));
        doubts.dedup();
        doubts
    }

    fn missed_databases(&self) -> Option<Doubt> {
        let is_missed = |db: &Db| self.samplers.iter().all(|sampler| sampler.db != *db);
        let missed: Vec<Db> = self.before.databases().iter().map(|database| database.db).filter(is_missed).collect();
        match &self.refusal {
            Some(refusal) => Some(refusal.doubt(Unlearnt::Databases(missed))),
            None if missed.is_empty() => None,
            None if self.samplers.is_empty() => Some(ProbeDoubt::ThinSample { db: missed[0], keys: 0.0 }.into()),
            None => Some(ProbeDoubt::DatabasesLeftOut(missed).into()),
        }
    }
}

/// Those that a search `found`, and as many more as the sample's own stand for. Both must fit in the `room` that nothing
/// else accounts for, and the interval reaches to the end of that.
fn large_stale_keys_beyond_the_sample(sampler: &Sampler, found: Weighed, room: f64) -> Stale {
    let sampled = sampler.tally.large();
    let bytes = found.bytes.max(sampled.bytes * (sampler.weight() - 1.0)).min(room);
    let met = sampled + found;
    if met.bytes <= 0.0 {
        return Stale::default();
    }
    let unseen = (bytes - found.bytes).max(0.0);
    let bytes = Estimate {
        value: bytes,
        variance: UNSEEN_ERROR * UNSEEN_ERROR * unseen * unseen / met.keys,
        one_more: room - bytes,
    };
    Stale { keys: bytes.value * met.keys / met.bytes, bytes }
}

fn doubt_of(sampler: &Sampler) -> Option<ProbeDoubt> {
    let Sampler { windows, tally, .. } = sampler;
    let is_fair = windows.is_spread() || sampler.layout == Layout::Opaque;
    if !windows.is_used_up() && (!is_fair || tally.windows.len() < FEWEST_WINDOWS / 2) {
        return Some(ProbeDoubt::ThinSample { db: sampler.db, keys: tally.keys_seen() });
    }
    let by_cursors = (tally.keys_seen() + sampler.hidden_keys()) / sampler.covered;
    let is_even = (1.0 / MOST_UNEVEN..MOST_UNEVEN).contains(&(by_cursors / sampler.population.keys));
    (windows.is_spread() && !is_even).then_some(ProbeDoubt::UnevenTable)
}
