//! What a probe learnt of a live server.

use std::collections::BTreeMap;

use derive_more::{Add, Sum};

use super::figure::Stale;
use super::inventory::{Inventory, Life, Origin, SeenKey, Tally};
use super::sampled_key::SampledKey;
use super::watched::Watched;
use crate::import::{Observed, Reading};
use crate::metrics::Doubt;
use crate::model::{Collection, Model, SmallIntegers, Value};
use crate::units::Db;

#[derive(Debug, Clone, Default)]
pub(crate) struct Probed {
    /// A host and port, or a socket's path.
    pub address: String,
    /// As it would have been without the probe. About two readings a second.
    pub observed: Option<Observed>,
    /// The index of the last reading before any key was sampled. The sample is as of then.
    pub sampled_at: usize,
    /// By their names in redis.conf. `None` if CONFIG was refused.
    pub settings: Option<Vec<(&'static str, String)>>,
    pub sample: Option<KeySample>,
    pub watched: Watched,
    pub doubts: Vec<Doubt>,
    pub cost: ProbeCost,
}

/// What the probe did to the server.
#[derive(Debug, Clone, Copy, Default, Add, Sum)]
pub(crate) struct ProbeCost {
    pub seconds: f64,
    /// Round trips.
    pub calls: u64,
    /// In its commands: by the server's own statistics, or else by how long replies took.
    pub server_seconds: f64,
    pub keys_seen: u64,
    /// Stale keys that it met.
    pub deleted: u64,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct KeySample {
    pub keys: Vec<SampledKey>,
    /// `None` if stale keys could not be counted.
    pub stale: Option<Stale>,
    pub stale_by_prefix: BTreeMap<(Db, String), Stale>,
    /// By prefix, the keys with no TTL that came into a part of the table while it was watched.
    pub new_without_ttl: BTreeMap<String, f64>,
}

impl SampledKey {
    /// `usual_bytes` stands in if the server would not tell its size.
    fn seen(&self, model: &Model, usual_bytes: f64) -> SeenKey {
        let bytes = self.usage.map_or(usual_bytes, |usage| self.bytes_by(usage, model));
        let life = self.remaining.map_or(Life::Endless, |left| Life::Live { left, ago: self.seen_ago.whole_millis() });
        SeenKey { name_len: self.name_len, value: self.value_taking(bytes, model), bytes, life, weight: self.weight }
    }

    /// The value that brings it nearest to so many bytes.
    fn value_taking(&self, bytes: f64, model: &Model) -> Value {
        /// No command gives a collection's length without counting as a use of it, so its elements are taken to be this long.
        const ELEMENT_SIZE: u32 = 32;
        const LONGEST_VALUE: u32 = 1 << 28;
        let of = |len: u32| match self.kind {
            Some(kind) => Value::Collection(Collection::new(kind, len.div_ceil(ELEMENT_SIZE), ELEMENT_SIZE.min(len))),
            None => Value::text_by_class(len),
        };
        let excess = |len: u32| {
            let footprint = model.footprint(self.name_len, of(len), SmallIntegers::Own);
            (if self.remaining.is_some() { footprint.with_deadline } else { footprint.without_deadline }).0 as f64
                - bytes
        };
        let (mut low, mut high) = (1, LONGEST_VALUE);
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if excess(middle) < 0.0 { &mut low } else { &mut high }) = middle;
        }
        match of(if -excess(low) < excess(high) { low } else { high }) {
            Value::Collection(collection) => Value::Collection(collection.rounded()),
            text => text,
        }
    }
}

impl KeySample {
    /// How long before the end of the watch its keys were seen, in seconds.
    fn mean_age(&self) -> f64 {
        self.keys.iter().map(|key| key.seen_ago.as_secs_f64()).sum::<f64>() / self.keys.len().max(1) as f64
    }

    pub(super) fn inventory(&self, now: &Reading, model: &Model) -> Inventory {
        let usual_bytes = now.memory.map_or(0.0, |memory| memory.keys.0 as f64) / now.keys().unwrap_or(0.0).max(1.0);
        let mut prefixes: Vec<String> = self
            .keys
            .iter()
            .map(|key| &key.prefix)
            .chain(self.stale_by_prefix.keys().map(|(_, prefix)| prefix))
            .cloned()
            .collect();
        prefixes.sort();
        prefixes.dedup();
        let place = |db: Db, prefix: &String| (db, prefixes.partition_point(|other| other < prefix) as u32);
        let mut tally = Tally::default();
        self.keys.iter().for_each(|key| tally.add(place(key.db, &key.prefix), &key.seen(model, usual_bytes)));
        self.keys.iter().for_each(|key| tally.stock(place(key.db, &key.prefix)).sampled.push(key.clone()));
        self.stale_by_prefix.iter().for_each(|((db, prefix), &stale)| tally.stock(place(*db, prefix)).stale = stale);
        let mut inventory =
            Inventory { stale: self.stale, ..Inventory::of(Origin::Probe, tally, &prefixes, now.table_bytes(model)) };
        for (prefix, &keys) in &self.new_without_ttl {
            let stocks = inventory.stocks.iter().filter(|((_, known), _)| known == prefix);
            let db = stocks
                .max_by(|one, other| one.1.endless.keys.total_cmp(&other.1.endless.keys))
                .map_or(Db(0), |((db, _), _)| *db);
            inventory.stocks.entry((db, prefix.clone())).or_default().new_without_ttl = keys;
        }
        inventory
    }
}

impl Probed {
    /// The server as it was just before its keys were sampled.
    pub(crate) fn before_sample(&self) -> Option<&Reading> {
        self.observed.as_ref()?.readings.get(self.sampled_at)
    }

    /// How long before the sample [`Self::expiry_rate`] was measured, in seconds.
    pub(super) fn expiry_rate_age(&self) -> Option<f64> {
        let [first, .., second] = self.observed.as_ref()?.readings.get(..=self.sampled_at)? else { return None };
        Some(self.cost.seconds - self.sample.as_ref()?.mean_age() - (second.at - first.at) / 2.0)
    }

    /// Keys expired each second before the probe began to delete them too.
    pub(crate) fn expiry_rate(&self) -> Option<f64> {
        let [first, .., second] = self.observed.as_ref()?.readings.get(..=self.sampled_at)? else { return None };
        Some((second.expired? - first.expired?) / (second.at - first.at))
    }
}
