//! What a history keeps of one server over a stretch of time. Its fields are those of the file.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::figure::{Amount, Estimate, Stale};
use super::inventory::{Inventory, Origin, Stock};
use super::watched::Flow;
use crate::import::Reading;
use crate::units::{Db, Millis, float};

/// More in one record are a server that restarts in a loop, and say nothing new.
const MOST_EVENTS: usize = 8;

/// One server's records, the oldest first.
pub(crate) type Past = Vec<Arc<Record>>;

/// Levels are means, and counts are of this record alone, so a counter that was reset leaves no trace.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Of a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The Unix time at which its levels held.
    pub at: f64,
    /// How many records were merged into it.
    pub merged: f64,
    pub used_bytes: f64,
    /// Keys and their tables.
    pub key_bytes: f64,
    pub keys_with_ttl: f64,
    pub keys_with_no_ttl: f64,
    /// Without those that the watch deleted.
    pub expired: Option<Expiries>,
    /// Those of the minute that had them fastest.
    pub busiest: Option<Expiries>,
    pub sample: Option<Sample>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    /// Only the latest records have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Expiries {
    pub until: f64,
    pub seconds: f64,
    pub keys: f64,
    pub time_limit_hits: f64,
}

/// The mean of so many looks at the keys.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub looks: f64,
    pub table_bytes: f64,
    /// The 95% interval reaches this far above the stale bytes. `None` if they could not be counted.
    pub stale_margin: Option<f64>,
    pub prefixes: BTreeMap<String, Holding>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Holding {
    pub live: Amount,
    pub no_ttl: Amount,
    pub stale: Amount,
    /// Those that came, less those that went.
    pub new_no_ttl_keys_a_day: f64,
    pub longest_ttl_s: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Event {
    pub at: f64,
    pub what: Happening,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Happening {
    /// Or another server took its place.
    Restart,
    /// `None` for the default.
    Setting {
        name: String,
        from: Option<String>,
        to: Option<String>,
    },
    Began(NamedCause),
    Ended(NamedCause),
}

/// By the names that JSON has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NamedCause {
    pub cause: String,
    pub prefix: Option<String>,
    pub severity: String,
}

/// What a diagnosis needs when the server is not at hand.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Detail {
    /// Its figures, with no path, address or name.
    pub info: String,
    /// Stale keys that looks had deleted, and that the server alone would still have held.
    pub put_back: Amount,
    /// As of the last look.
    pub settings: Option<BTreeMap<String, String>>,
    pub causes: Vec<NamedCause>,
}

fn blend(one: f64, other: f64, share_of_other: f64) -> f64 {
    (one + (other - one) * share_of_other).round()
}

impl Record {
    /// `None` if INFO did not count both memory and keys.
    pub(crate) fn of(at: f64, reading: &Reading) -> Option<Self> {
        let memory = reading.memory?;
        Some(Self {
            at,
            merged: 1.0,
            used_bytes: float(memory.used),
            key_bytes: float(memory.keys),
            keys_with_ttl: reading.expiring()?.round(),
            // A hash whose fields have TTLs goes with the last of them.
            keys_with_no_ttl: (reading.endless()? - reading.hashes_with_deadlines().unwrap_or(0.0)).round(),
            ..Self::default()
        })
    }

    pub(crate) fn stale_bytes(&self) -> Option<f64> {
        let sample = self.sample.as_ref().filter(|sample| sample.stale_margin.is_some())?;
        Some(sample.prefixes.values().map(|held| held.stale.bytes).sum())
    }

    /// `None` unless the keys were looked at.
    pub(crate) fn holding(&self, prefix: &str) -> Option<Holding> {
        Some(self.sample.as_ref()?.prefixes.get(prefix).copied().unwrap_or_default())
    }

    pub(crate) fn has_restart(&self) -> bool {
        self.events.iter().any(|event| event.what == Happening::Restart)
    }

    /// Takes in the record that follows it.
    pub(crate) fn merge(&mut self, later: &Self) {
        let share = later.merged / (self.merged + later.merged);
        self.at += (later.at - self.at) * share;
        self.merged += later.merged;
        for (level, other) in [
            (&mut self.used_bytes, later.used_bytes),
            (&mut self.key_bytes, later.key_bytes),
            (&mut self.keys_with_ttl, later.keys_with_ttl),
            (&mut self.keys_with_no_ttl, later.keys_with_no_ttl),
        ] {
            *level = blend(*level, other, share);
        }
        self.expired = self.expired.into_iter().chain(later.expired).reduce(Expiries::then);
        self.busiest = self.busiest.into_iter().chain(later.busiest).max_by(|a, b| a.rate().total_cmp(&b.rate()));
        match (&mut self.sample, &later.sample) {
            (Some(sample), Some(other)) => sample.merge(other),
            (None, other) => self.sample.clone_from(other),
            (Some(_), None) => {}
        }
        self.events.extend(later.events.iter().cloned());
        self.events.drain(..self.events.len().saturating_sub(MOST_EVENTS));
        self.detail.clone_from(&later.detail);
    }
}

impl Expiries {
    pub(crate) fn rate(self) -> f64 {
        self.keys / self.seconds
    }

    pub(crate) fn then(self, later: Self) -> Self {
        let time_limit_hits = self.time_limit_hits + later.time_limit_hits;
        Self {
            until: later.until,
            seconds: self.seconds + later.seconds,
            keys: self.keys + later.keys,
            time_limit_hits,
        }
    }
}

impl Sample {
    /// Of one look. `prefixes` are those of the inventory, or some of them and the rest together.
    pub(crate) fn of(inventory: &Inventory, prefixes: &[(String, Stock)], flows: &[Flow]) -> Self {
        const DAY: f64 = 86_400.0;
        let whole = |keys: f64, bytes: f64| Amount { keys: keys.round(), bytes: bytes.round() };
        let holding = |(prefix, stock): &(String, Stock)| {
            // Where a prefix has both kinds, it is those with a TTL that go.
            let flows = flows.iter().filter(|flow| flow.prefix == *prefix && stock.live.keys == 0.0);
            let gone: f64 = flows.map(|flow| flow.departed.per_second).sum();
            let holding = Holding {
                live: whole(stock.live.keys, stock.live.bytes),
                no_ttl: whole(stock.endless.keys, stock.endless.bytes),
                stale: whole(stock.stale.keys, stock.stale.bytes.value),
                new_no_ttl_keys_a_day: ((stock.new_without_ttl - gone) * DAY).round(),
                longest_ttl_s: stock.longest_ttl().unwrap_or(0.0).ceil(),
            };
            (prefix.clone(), holding)
        };
        Self {
            looks: 1.0,
            table_bytes: inventory.tables.round(),
            stale_margin: inventory.stale.map(|stale| (stale.bytes.bounds().1 - stale.bytes.value).round()),
            prefixes: prefixes.iter().map(holding).collect(),
        }
    }

    /// It has no sizes or deadlines, so no model can be fitted to it.
    pub(super) fn inventory(&self) -> Inventory {
        /// Of a normal variable, for a 95% interval.
        const DEVIATIONS: f64 = 1.96;
        let all_stale: f64 = self.prefixes.values().map(|held| held.stale.bytes).sum();
        let deviation = self.stale_margin.unwrap_or(0.0) / DEVIATIONS;
        let stock = |(prefix, held): (&String, &Holding)| {
            let variance = deviation * deviation * held.stale.bytes / all_stale.max(1.0);
            let stale =
                Stale { keys: held.stale.keys, bytes: Estimate { value: held.stale.bytes, variance, one_more: 0.0 } };
            let new_without_ttl = held.new_no_ttl_keys_a_day.max(0.0);
            let mut stock = Stock { live: held.live, endless: held.no_ttl, stale, new_without_ttl, ..Stock::default() };
            if held.live.keys > 0.0 {
                stock.remaining.add(Millis((held.longest_ttl_s * 1e3) as u64), held.live.keys);
            }
            ((Db(0), prefix.clone()), stock)
        };
        let stocks: BTreeMap<_, Stock> =
            self.prefixes.iter().map(stock).filter(|(_, stock)| stock.keys() > 0.0).collect();
        let stale = self.stale_margin.map(|_| stocks.values().map(|stock| stock.stale).sum());
        Inventory { origin: Origin::Probe, stocks, stale, tables: self.table_bytes, bunches: Vec::new() }
    }

    fn merge(&mut self, other: &Self) {
        // A look that could not count stale keys would pass for one that found none.
        let share = match (self.stale_margin, other.stale_margin) {
            (Some(_), None) => return,
            (None, Some(_)) => return self.clone_from(other),
            _ => other.looks / (self.looks + other.looks),
        };
        self.looks += other.looks;
        self.table_bytes = blend(self.table_bytes, other.table_bytes, share);
        self.stale_margin = self.stale_margin.zip(other.stale_margin).map(|(one, other)| blend(one, other, share));
        other.prefixes.keys().for_each(|prefix| _ = self.prefixes.entry(prefix.clone()).or_default());
        for (prefix, held) in &mut self.prefixes {
            let later = other.prefixes.get(prefix).copied().unwrap_or_default();
            for (one, other) in
                [(&mut held.live, later.live), (&mut held.no_ttl, later.no_ttl), (&mut held.stale, later.stale)]
            {
                *one = Amount { keys: blend(one.keys, other.keys, share), bytes: blend(one.bytes, other.bytes, share) };
            }
            held.new_no_ttl_keys_a_day = blend(held.new_no_ttl_keys_a_day, later.new_no_ttl_keys_a_day, share);
            held.longest_ttl_s = held.longest_ttl_s.max(later.longest_ttl_s);
        }
        self.keep_largest();
    }

    /// Prefixes that come and go would otherwise add up in the oldest records.
    fn keep_largest(&mut self) {
        const MOST_PREFIXES: usize = 32;
        let bytes = |held: &Holding| held.live.bytes + held.no_ttl.bytes + held.stale.bytes;
        while self.prefixes.len() > MOST_PREFIXES {
            let named = self.prefixes.iter().filter(|(prefix, _)| *prefix != crate::import::OTHER);
            let smallest = named.min_by(|a, b| bytes(a.1).total_cmp(&bytes(b.1))).map(|(prefix, _)| prefix.clone());
            let Some(held) = smallest.and_then(|prefix| self.prefixes.remove(&prefix)) else { return };
            let rest = self.prefixes.entry(crate::import::OTHER.to_owned()).or_default();
            (rest.live, rest.no_ttl, rest.stale) =
                (rest.live + held.live, rest.no_ttl + held.no_ttl, rest.stale + held.stale);
        }
    }
}
