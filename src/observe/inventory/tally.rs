//! Counts keys into stocks, one at a time, in memory that does not grow with them.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::bunches::{Bunch, Deadlines, Place};
use super::stock::{LargestKey, Stock};
use crate::model::Value;
use crate::observe::figure::Amount;
use crate::observe::sizes::kind_of;
use crate::units::{Db, Millis};

pub(in crate::observe) struct SeenKey {
    pub name_len: u32,
    pub value: Value,
    /// Its own allocations, tables aside.
    pub bytes: f64,
    pub life: Life,
    /// How many of the server's keys it stands for.
    pub weight: f64,
}

#[derive(Clone, Copy)]
pub(in crate::observe) enum Life {
    Endless,
    /// A hash all of whose fields have deadlines goes with the last of them.
    WithItsFields,
    /// It had so much `left` when it was seen, so long `ago`.
    Live {
        left: Millis,
        ago: Millis,
    },
    Stale,
}

#[derive(Default)]
pub(in crate::observe) struct Tally {
    stocks: HashMap<Place, Stock>,
    deadlines: Deadlines,
}

impl Tally {
    pub(in crate::observe) fn stock(&mut self, place: Place) -> &mut Stock {
        self.stocks.entry(place).or_default()
    }

    pub(in crate::observe) fn add(&mut self, place: Place, key: &SeenKey) {
        let (stock, kind) = (self.stocks.entry(place).or_default(), kind_of(key.value));
        let amount = Amount { keys: key.weight, bytes: key.weight * key.bytes };
        match key.life {
            Life::Endless => stock.endless += amount,
            Life::WithItsFields => stock.live += amount,
            Life::Stale => {
                stock.stale.keys += amount.keys;
                stock.stale.bytes.value += amount.bytes;
            }
            Life::Live { left, ago } => {
                stock.live += amount;
                stock.remaining.add(left, key.weight);
                stock.remaining_seen += 1.0;
                self.deadlines.add(place, left, ago, amount);
            }
        }
        let expires = matches!(key.life, Life::Live { .. } | Life::Stale);
        let sizes = if expires { &mut stock.expiring_sizes } else { &mut stock.endless_sizes };
        sizes.add(key.name_len, key.value, key.weight);
        if key.bytes >= Stock::LARGE_KEY && !matches!(key.life, Life::Stale) {
            stock.large += amount;
        }
        if key.bytes > stock.largest.bytes {
            stock.largest = LargestKey { bytes: key.bytes, kind };
        }
        if expires && kind.is_some() {
            stock.largest_expiring_collection = stock.largest_expiring_collection.max(key.bytes);
        }
    }

    /// `prefixes` names each place's number.
    pub(super) fn finish(self, prefixes: &[String]) -> (BTreeMap<(Db, String), Stock>, Vec<Bunch>) {
        let bunches = self.deadlines.bunches(prefixes, |place| &self.stocks[&place].remaining);
        let named = |((db, prefix), stock): (Place, Stock)| ((db, prefixes[prefix as usize].clone()), stock);
        (self.stocks.into_iter().map(named).collect(), bunches)
    }
}
