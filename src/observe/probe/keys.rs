//! The live keys that were asked about: the type, size, TTL and last use of each.

mod growth;
mod streams;
mod weights;

use std::collections::BTreeMap;

use foldhash::HashMap;
use redis::Value;

use super::forms::{Form, Forms};
use super::link::Link;
use super::query::{Query, collection_kind};
use crate::import::Names;
use crate::metrics::doubt::Stop;
use crate::observe::sampled_key::{SampledKey, Use};
use crate::units::{Bytes, Db, KeyId, Millis, Nanos};
use growth::History;
pub(super) use streams::entries_added;

const KEYS_A_WINDOW: usize = 20;
/// With more forms than this in one window, its keys are picked without regard to them.
const MOST_GROUPS: usize = 48;
/// Few enough for the server to read a pipeline in one piece.
const KEYS_A_CALL: usize = 64;
/// Of a longer name only the start is kept, so its key is not measured again.
const LONGEST_NAME: usize = 1024;
/// How many elements MEMORY USAGE looks at. With its own five, a list's first, half-empty node would count for a fifth.
pub(super) const ELEMENTS: u32 = 16;
/// A few keys are refused whenever slots move.
const MOST_REFUSED: f64 = 0.05;
/// Keeps a key that is about to expire from counting for all.
const SHORTEST_TTL: Millis = Millis(1000);

pub(super) struct Known {
    pub name: Vec<u8>,
    pub form: Form,
    /// Its weight is in the names of its window, and zero if only a search met it. Its prefix is not set yet.
    pub key: SampledKey,
    /// Its weight, if a search has listed every key of its kind.
    pub counted: Option<f64>,
    pub at: Nanos,
    history: History,
    /// Of a stream: seconds on the probe's clock, and its length.
    entries: Vec<(f64, f64)>,
}

/// Which of OBJECT's figures the server keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UseKept {
    IdleTime,
    Frequency,
    Refused,
}

impl UseKept {
    /// All that is asked about one key.
    pub(super) fn queries(self, name: &[u8]) -> impl Iterator<Item = Query<'_>> {
        let last_use = match self {
            Self::IdleTime => Some(Query::IdleTime(name)),
            Self::Frequency => Some(Query::Frequency(name)),
            Self::Refused => None,
        };
        [Query::Pttl(name), Query::Type(name), Query::MemoryUsage(name, ELEMENTS)].into_iter().chain(last_use)
    }
}

pub(super) struct Keys {
    pub forms: Forms,
    pub known: Vec<Known>,
    /// From so many bytes on, a key is counted once, and measured often.
    pub large_from: f64,
    index: HashMap<(Db, KeyId), usize>,
    use_kept: UseKept,
    /// To all streams, ever. `None` if their entries are not counted.
    entries_added: Option<f64>,
    /// How many keys the server would not tell the TTL or size of, and its last refusal.
    refused: Option<(usize, Stop)>,
}

/// The indices of a few names of each form, so that a rare form of large keys is not missed, and how many each stands for.
pub(super) fn pick(forms: &[Form], most: usize) -> Vec<(usize, f64)> {
    let mut groups = BTreeMap::<Form, Vec<usize>>::new();
    forms.iter().enumerate().for_each(|(index, &form)| groups.entry(form).or_default().push(index));
    let groups = if groups.len() > MOST_GROUPS {
        vec![(0..forms.len()).collect()]
    } else {
        Vec::from_iter(groups.into_values())
    };
    let each = if forms.len() <= most { most } else { (most / groups.len()).max(1) };
    let of_group = |group: &Vec<usize>| {
        let picked = group.len().min(each);
        (0..picked)
            .map(|nth| (group[nth * group.len() / picked], group.len() as f64 / picked as f64))
            .collect::<Vec<_>>()
    };
    groups.iter().flat_map(of_group).collect()
}

impl Keys {
    pub(super) fn new(use_kept: UseKept, entries_added: Option<f64>, large_from: f64, names: Names) -> Self {
        Self {
            forms: Forms::new(names),
            known: Vec::new(),
            large_from,
            index: HashMap::default(),
            use_kept,
            entries_added,
            refused: None,
        }
    }

    /// Asks about a window's names: all of them, unless it `is_one_of_many`. Gives what a later look needs to know them again.
    pub(super) fn sample(
        &mut self,
        link: &mut Link,
        db: Db,
        names: &[Vec<u8>],
        is_one_of_many: bool,
    ) -> Result<Vec<(KeyId, Form)>, Stop> {
        let forms = self.forms.sample(names);
        let picks = pick(&forms, if is_one_of_many { KEYS_A_WINDOW } else { names.len() });
        let picked: Vec<&[u8]> = picks.iter().map(|&(index, _)| &names[index][..]).collect();
        // It follows the SCAN at once, or keys with short TTLs would be gone.
        for ((index, weight), key) in picks.iter().copied().zip(self.inspect(link, db, &picked)?) {
            key.into_iter()
                .for_each(|key| self.keep(&names[index], forms[index], SampledKey { weight, ..key }, link.now()));
        }
        Ok(names.iter().map(|name| KeyId::of_name(name)).zip(forms).collect())
    }

    /// Asks about the names that a search met, but for those that are known.
    pub(super) fn add_found(&mut self, link: &mut Link, db: Db, names: &[&[u8]]) -> Result<(), Stop> {
        let new: Vec<&[u8]> = names.iter().copied().filter(|name| self.find(db, name).is_none()).collect();
        new.iter().for_each(|name| self.forms.learn(name));
        for (name, key) in new.iter().zip(self.inspect(link, db, &new)?) {
            let form = self.forms.form(name);
            key.into_iter().for_each(|key| self.keep(name, form, key, link.now()));
        }
        Ok(())
    }

    /// Its index in `known`.
    pub(super) fn find(&self, db: Db, name: &[u8]) -> Option<usize> {
        self.index.get(&(db, KeyId::of_name(name))).copied()
    }

    fn keep(&mut self, name: &[u8], form: Form, key: SampledKey, at: Nanos) {
        if let Some(index) = self.find(key.db, name) {
            self.known[index].key.weight += key.weight;
            return;
        }
        self.index.insert((key.db, KeyId::of_name(name)), self.known.len());
        let history = History::new(at, key.usage);
        self.known.push(Known {
            name: name[..name.len().min(LONGEST_NAME)].to_vec(),
            form,
            key,
            counted: None,
            at,
            history,
            entries: Vec::new(),
        });
    }

    /// `None` for a key that has gone. Each has no weight and no prefix.
    pub(super) fn inspect(
        &mut self,
        link: &mut Link,
        db: Db,
        names: &[&[u8]],
    ) -> Result<Vec<Option<SampledKey>>, Stop> {
        let mut keys = Vec::new();
        for names in names.chunks(KEYS_A_CALL) {
            let queries: Vec<Query> = names.iter().flat_map(|name| self.use_kept.queries(name)).collect();
            let mut answers = queries.iter().copied().zip(link.look(db, &queries)?.replies);
            let each = queries.len() / names.len();
            keys.extend(names.iter().map(|name| self.key_of(db, name, answers.by_ref().take(each))));
        }
        Ok(keys)
    }

    fn key_of<'a>(
        &mut self,
        db: Db,
        name: &[u8],
        answers: impl Iterator<Item = (Query<'a>, Value)>,
    ) -> Option<SampledKey> {
        let (mut key, mut is_live, mut refusal) =
            (SampledKey { db, name_len: name.len() as u32, ..SampledKey::default() }, false, None);
        for (query, reply) in answers {
            if let Query::Type(_) = query {
                key.kind = query.read::<String>(reply).ok().and_then(|name| collection_kind(&name));
                continue;
            }
            match (query, query.read::<Option<i64>>(reply)) {
                (Query::Pttl(_), Ok(Some(ttl @ -1..))) => (is_live, key.remaining) = (true, remaining(ttl)),
                (Query::MemoryUsage(..), Ok(Some(bytes @ 0..))) => key.usage = Some(Bytes(bytes as u64)),
                (Query::IdleTime(_), Ok(Some(seconds @ 0..))) => {
                    key.last_use = Some(Use::Idle(Nanos::from_secs_f64(seconds as f64).min(Nanos::LONGEST)));
                }
                (Query::Frequency(_), Ok(Some(counter))) => {
                    key.last_use = u8::try_from(counter).ok().map(Use::Frequency)
                }
                (Query::Pttl(_) | Query::MemoryUsage(..), Err(stop)) => refusal = Some(stop),
                // Each refusal goes into the server's log of them.
                (_, Err(_)) if is_live => self.use_kept = UseKept::Refused,
                _ => {}
            }
        }
        if let Some(stop) = refusal {
            self.refused = Some((self.refused.as_ref().map_or(0, |(keys, _)| *keys) + 1, stop));
        }
        is_live.then_some(key)
    }

    /// Why many keys have no size or TTL, if so.
    pub(super) fn refusal(&self) -> Option<&Stop> {
        let is_many = |keys: usize| keys as f64 > MOST_REFUSED * self.known.len() as f64;
        self.refused.as_ref().filter(|(keys, _)| is_many(*keys)).map(|(_, stop)| stop)
    }

    /// The prefixes of keys with a TTL, those whose keys expire most often first.
    pub(super) fn expiring_prefixes(&mut self, db: Db) -> Vec<Vec<u8>> {
        let mut rates = BTreeMap::<&[u8], f64>::new();
        for Known { name, key, .. } in self.known.iter().filter(|known| known.key.db == db) {
            if let Some(remaining) = key.remaining {
                *rates.entry(self.forms.raw_prefix(name)).or_default() +=
                    key.weight / (remaining.0 + SHORTEST_TTL.0) as f64;
            }
        }
        let mut rates: Vec<_> = rates.into_iter().filter(|(prefix, _)| !prefix.is_empty()).collect();
        rates.sort_by(|one, other| other.1.total_cmp(&one.1));
        rates.into_iter().map(|(prefix, _)| prefix.to_vec()).collect()
    }

    /// The forms of the first names were judged by few others.
    pub(super) fn review_forms(&mut self) {
        self.known.iter_mut().for_each(|known| known.form = self.forms.form(&known.name));
    }

    /// A known key as it leaves the probe, with its size as of `sampled`.
    pub(super) fn finished(&mut self, index: usize, weight: f64, sampled: Nanos, now: Nanos) -> SampledKey {
        let known = &self.known[index];
        let (prefix, usage) = (self.forms.family(&known.name), known.usage_at(sampled));
        SampledKey { prefix, usage, weight, seen_ago: now - known.at, ..known.key.clone() }
    }
}

/// By a reply to PTTL.
fn remaining(ttl: i64) -> Option<Millis> {
    u64::try_from(ttl).ok().map(|ttl| Millis(ttl).min(Nanos::LONGEST.whole_millis()))
}
