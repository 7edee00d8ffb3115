//! What memory holds, by database and prefix. A dump fills it as a sample does, with keys of weight one.

mod bunches;
mod stock;
mod tally;

use std::collections::BTreeMap;

pub(crate) use bunches::Bunch;
pub(crate) use stock::Stock;
pub(super) use tally::{Life, SeenKey, Tally};

use super::figure::Stale;
use crate::units::Db;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Probe,
    Dump,
}

#[derive(Debug, Clone)]
pub(crate) struct Inventory {
    pub origin: Origin,
    /// By database and by prefix, such as `page:*`.
    pub stocks: BTreeMap<(Db, String), Stock>,
    /// In all. `None` if the source cannot show stale keys.
    pub stale: Option<Stale>,
    /// Inferred: the bytes of the hash tables.
    pub tables: f64,
    /// The densest first.
    pub bunches: Vec<Bunch>,
}

impl Inventory {
    pub(super) fn of(origin: Origin, tally: Tally, prefixes: &[String], tables: f64) -> Self {
        let (stocks, bunches) = tally.finish(prefixes);
        let stale = Some(stocks.values().fold(Stale::default(), |sum, stock| sum + stock.stale));
        Self { origin, stocks, stale, tables, bunches }
    }

    pub(crate) fn total(&self) -> Stock {
        Stock { stale: self.stale.unwrap_or_default(), ..self.stocks.values().sum() }
    }

    /// The keys and their tables.
    pub(crate) fn bytes(&self) -> f64 {
        self.total().bytes() + self.tables
    }

    /// All databases together, of one server or of several. The most bytes first.
    pub(crate) fn by_prefix<'a>(inventories: impl IntoIterator<Item = &'a Self>) -> Vec<(String, Stock)> {
        let mut prefixes = BTreeMap::<String, Stock>::new();
        for ((_, prefix), stock) in inventories.into_iter().flat_map(|inventory| &inventory.stocks) {
            prefixes.entry(prefix.clone()).or_default().merge(stock);
        }
        let mut prefixes = Vec::from_iter(prefixes);
        prefixes.sort_by(|one, other| other.1.bytes().total_cmp(&one.1.bytes()));
        prefixes
    }

    /// The prefix that has the most of `amount`, if any has some.
    pub(crate) fn largest(&self, amount: impl Fn(&Stock) -> f64) -> Option<(String, Stock)> {
        let some = Self::by_prefix([self]).into_iter().filter(|(_, stock)| amount(stock) > 0.0);
        some.max_by(|one, other| amount(&one.1).total_cmp(&amount(&other.1)))
    }

    /// Where keys with no TTL were seen to come, or else where most of them are.
    pub(crate) fn leaking_prefix(&self) -> Option<String> {
        Some(self.largest(|stock| stock.new_without_ttl).or_else(|| self.largest(|stock| stock.endless.bytes))?.0)
    }
}
