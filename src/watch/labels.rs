//! Which prefixes have a label of their own. Each is a series in Prometheus, so they are few, and they stay.

use std::collections::BTreeMap;

use crate::import::OTHER;
use crate::observe::Stock;

pub(super) const MOST_LABELS: usize = 20;
/// A prefix takes the label of one that is this many times smaller, if it holds this share of the keys' memory or of
/// the stale memory. Among prefixes of a size, or tiny ones, only the sample's noise would choose.
const TIMES_LARGER: f64 = 3.0;
const NOTABLE_SHARE: f64 = 0.02;
/// A prefix that so many looks have not met is gone.
const LOOKS_TO_FORGET: u32 = 30;

/// With the looks since each was met.
#[derive(Default)]
pub(super) struct Labels(BTreeMap<String, u32>);

impl Labels {
    /// Goes on with those of an earlier watch.
    pub(super) fn of<'a>(prefixes: impl Iterator<Item = &'a String>) -> Self {
        Self(prefixes.filter(|prefix| *prefix != OTHER).take(MOST_LABELS).map(|prefix| (prefix.clone(), 0)).collect())
    }

    /// `stocks` have the most bytes first.
    pub(super) fn learn(&mut self, stocks: &[(String, Stock)]) {
        let all: Stock = stocks.iter().map(|(_, stock)| stock).sum();
        let weight = |stock: &Stock| {
            (stock.bytes() / all.bytes().max(1.0)).max(stock.stale.bytes.value / all.stale.bytes.value.max(1.0))
        };
        let weights: BTreeMap<&str, f64> =
            stocks.iter().map(|(prefix, stock)| (prefix.as_str(), weight(stock))).collect();
        let weight_of = |prefix: &str| weights.get(prefix).copied().unwrap_or(0.0);
        self.0.retain(|prefix, missed| {
            *missed = if weights.contains_key(prefix.as_str()) { 0 } else { *missed + 1 };
            *missed < LOOKS_TO_FORGET
        });
        for (prefix, _) in stocks.iter().filter(|(prefix, _)| prefix != OTHER) {
            if self.0.len() >= MOST_LABELS && !self.0.contains_key(prefix) {
                let least =
                    self.0.keys().min_by(|a, b| weight_of(a).total_cmp(&weight_of(b))).cloned().unwrap_or_default();
                if weight_of(prefix) < NOTABLE_SHARE.max(TIMES_LARGER * weight_of(&least)) {
                    continue;
                }
                self.0.remove(&least);
            }
            self.0.insert(prefix.clone(), 0);
        }
    }

    /// One for each label, and the rest together.
    pub(super) fn apply(&self, stocks: &[(String, Stock)]) -> Vec<(String, Stock)> {
        let labels = self.0.keys().map(String::as_str).chain([OTHER]);
        let mut kept: BTreeMap<&str, Stock> = labels.map(|label| (label, Stock::default())).collect();
        for (prefix, stock) in stocks {
            kept.entry(if self.0.contains_key(prefix) { prefix } else { OTHER }).or_default().merge(stock);
        }
        kept.into_iter().map(|(label, stock)| (label.to_owned(), stock)).collect()
    }
}
