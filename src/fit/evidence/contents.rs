//! What memory holds, by prefix, whether a probe or a dump shows it.

use std::collections::{BTreeMap, BTreeSet};

use crate::fit::sample::{Bunch, Estimate, KeySample, Stale, bunches};
use crate::import::{Reading, Survey};
use crate::model::{CollectionKind, Model};
use crate::workload::Workload;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Probe,
    Dump,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Holding {
    /// Keys that are not stale.
    pub keys: f64,
    /// Bytes of those with a TTL, and of those without.
    pub live: f64,
    pub endless: f64,
    pub stale: Stale,
    /// `None` stands for strings. A dump's survey does not say.
    pub kinds: BTreeSet<Option<CollectionKind>>,
    /// The longest time that a sampled key has left, in seconds.
    pub longest_ttl: Option<f64>,
    /// The bytes of the largest collection that has a TTL.
    pub largest_collection: f64,
    /// Sampled keys with no TTL that came while the server was watched.
    pub new_without_ttl: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Contents {
    pub source: Source,
    pub prefixes: BTreeMap<String, Holding>,
    /// `None` if the source cannot show stale keys.
    pub stale: Option<Stale>,
    pub tables: f64,
    /// The densest first.
    pub bunches: Vec<Bunch>,
}

impl Holding {
    pub(crate) fn bytes(&self) -> f64 {
        self.live + self.endless + self.stale.bytes.value
    }

    pub(crate) fn add(&mut self, other: &Self) {
        (self.keys, self.live, self.endless) =
            (self.keys + other.keys, self.live + other.live, self.endless + other.endless);
        self.stale = self.stale + other.stale;
        self.kinds.extend(&other.kinds);
        self.longest_ttl = self.longest_ttl.into_iter().chain(other.longest_ttl).reduce(f64::max);
        self.largest_collection = self.largest_collection.max(other.largest_collection);
        self.new_without_ttl += other.new_without_ttl;
    }
}

impl Contents {
    /// `usual_bytes` stands for the size of a key that the server would not tell.
    pub(super) fn of_sample(sample: &KeySample, now: &Reading, model: &Model, usual_bytes: f64) -> Self {
        let mut prefixes = BTreeMap::<String, Holding>::new();
        for key in &sample.keys {
            let (bytes, has_ttl) = (key.bytes(model).unwrap_or(usual_bytes), key.remaining.is_some());
            prefixes.entry(key.prefix.clone()).or_default().add(&Holding {
                keys: key.weight,
                live: if has_ttl { key.weight * bytes } else { 0.0 },
                endless: if has_ttl { 0.0 } else { key.weight * bytes },
                kinds: [key.kind].into(),
                longest_ttl: key.remaining.map(|left| left.0 as f64 / 1e3),
                largest_collection: if has_ttl && key.kind.is_some() { bytes } else { 0.0 },
                ..Holding::default()
            });
        }
        for ((_, prefix), &stale) in &sample.stale_by_prefix {
            prefixes.entry(prefix.clone()).or_default().add(&Holding { stale, ..Holding::default() });
        }
        for (prefix, &keys) in &sample.new_without_ttl {
            prefixes.entry(prefix.clone()).or_default().new_without_ttl += keys;
        }
        Self {
            source: Source::Probe,
            prefixes,
            stale: sample.stale,
            tables: table_bytes(now, model),
            bunches: bunches(sample),
        }
    }

    pub(super) fn of_dump(survey: &Survey, base: &Workload) -> Self {
        let holding = |(prefix, held): &(String, crate::import::Holdings)| {
            let stale = Stale { keys: held.stale.keys as f64, bytes: Estimate::counted(held.stale.bytes.0 as f64) };
            let (live, endless) = (held.live.bytes.0 as f64, held.endless.bytes.0 as f64);
            (
                prefix.clone(),
                Holding { keys: (held.live + held.endless).keys as f64, live, endless, stale, ..Holding::default() },
            )
        };
        let bunch = |storm: &crate::import::Storm| Bunch {
            prefix: None,
            due: storm.at.as_secs_f64()..(storm.at + storm.lasts).as_secs_f64(),
            keys: storm.due.keys as f64,
            // A survey counts by the second, so within one the keys may all be due at once.
            keys_a_tick: storm.due.keys as f64 / (10.0 * (storm.lasts.as_secs_f64() - 1.0)).max(1.0),
        };
        let mut bunches: Vec<Bunch> = survey.storms.iter().map(bunch).collect();
        bunches.sort_by(|one, other| other.keys_a_tick.total_cmp(&one.keys_a_tick));
        let total = survey.total().stale;
        let has_time = survey.about.written_at.is_some() || base.input.snapshot_time.is_some();
        Self {
            source: Source::Dump,
            prefixes: survey.prefixes.iter().map(holding).collect(),
            stale: Some(Stale { keys: total.keys as f64, bytes: Estimate::counted(total.bytes.0 as f64) })
                .filter(|_| has_time && !survey.about.omits_overdue_keys()),
            tables: survey.tables.0 as f64,
            bunches,
        }
    }

    pub(crate) fn total(&self) -> Holding {
        let mut total = Holding::default();
        self.prefixes.values().for_each(|holding| total.add(holding));
        Holding { stale: self.stale.unwrap_or_default(), ..total }
    }

    /// The keys and their tables.
    pub(crate) fn bytes(&self) -> f64 {
        self.total().bytes() + self.tables
    }

    /// Where keys with no TTL were seen to come, or else where most of them are.
    pub(crate) fn leaking_prefix(&self) -> Option<&str> {
        self.largest(|holding| holding.new_without_ttl)
            .or(self.largest(|holding| holding.endless))
            .map(|(prefix, _)| prefix)
    }

    /// The prefix that has the most of `amount`, if any has some.
    pub(crate) fn largest(&self, amount: impl Fn(&Holding) -> f64) -> Option<(&str, &Holding)> {
        let some = self.prefixes.iter().filter(|(_, holding)| amount(holding) > 0.0);
        some.max_by(|one, other| amount(one.1).total_cmp(&amount(other.1)))
            .map(|(prefix, holding)| (prefix.as_str(), holding))
    }
}

pub(super) fn table_bytes(now: &Reading, model: &Model) -> f64 {
    let counts = now.databases.iter().flat_map(|database| [database.keys, database.expiring]);
    counts.map(|keys| model.table.layout.settled_bytes(keys as u64) as f64).sum()
}
