//! The few classes of keys that would give a database its counts, its `avg_ttl` and its rates.

use std::collections::BTreeSet;

use super::cycle::stale_keys_left;
use crate::fit::Draft;
use crate::import::{Database, Memory, Observed, Reading};
use crate::units::{Bytes, Db};
use crate::workload::Workload;

/// Where one TTL cannot explain both `avg_ttl` and the expiry rate, this share of the keys is taken to be short-lived.
const SHORT_SHARE: f64 = 0.1;
/// Where nothing tells how long keys live.
const ASSUMED_TTL_SECS: f64 = 3600.0;

#[derive(Debug, Clone, Copy)]
pub(super) struct Class {
    pub db: Db,
    pub comment: &'static str,
    pub ttl_secs: Option<f64>,
    pub live: f64,
    /// What the cycle leaves.
    pub stale: f64,
    pub write_rate: f64,
    pub start: Start,
    /// Whether its number of keys is a guess, which any smaller one would serve for as well.
    pub is_guessed: bool,
    pub bytes_each: f64,
}

/// How its keys are preloaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Steady,
    Spread,
    Fresh,
}

/// What happens to one database's keys with a TTL, each second.
#[derive(Clone, Copy)]
struct Flow {
    born: f64,
    expired: f64,
    evicted: f64,
}

/// The mean of the recent readings, for a server whose counts rise and fall each day.
pub(super) fn mean_level(observed: &Observed) -> Reading {
    let readings = observed.recent();
    let mean = |of: &dyn Fn(&Reading) -> Option<f64>| {
        let known: Vec<f64> = readings.iter().filter_map(of).collect();
        (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64)
    };
    let database = |db| Database {
        keys: mean(&|it| Some(it.database(db).keys)).unwrap_or(0.0),
        expiring: mean(&|it| Some(it.database(db).expiring)).unwrap_or(0.0),
        mean_ttl_secs: mean(&|it| it.database(db).mean_ttl_secs),
        ..observed.now().database(db)
    };
    let used: BTreeSet<Db> = readings.iter().flat_map(|it| &it.databases).map(|it| it.db).collect();
    let keys = Bytes(mean(&|it| Some(it.memory?.keys.0 as f64)).unwrap_or(0.0) as u64);
    Reading {
        databases: used.into_iter().map(database).collect(),
        memory: observed.now().memory.map(|memory| Memory { keys, ..memory }),
        ..observed.now().clone()
    }
}

pub(super) fn of(observed: &Observed, level: &Reading, base: &Workload, draft: &mut Draft) -> Vec<Class> {
    let evicted = observed.rate(|it| it.evicted).unwrap_or(0.0);
    let endless_evicted = if observed.evicts_any_key() { evicted * level.endless() / level.keys() } else { 0.0 };
    let total = super::birth_rate(observed).map(|born| Flow {
        born: (born - endless_evicted).max(0.0),
        expired: observed.rate(|it| it.expired).unwrap_or(0.0),
        evicted: evicted - endless_evicted,
    });
    let turnover = |it: &Database| it.expiring / it.mean_ttl_secs.unwrap_or(ASSUMED_TTL_SECS).max(0.1);
    let all_turnover: f64 = level.databases.iter().map(turnover).sum();
    let mut classes = Vec::new();
    for database in &level.databases {
        let endless_in = |it: &Database| it.keys - it.expiring;
        let endless = endless_in(database);
        let growth = observed.endless_growth().and(observed.trend(|it| Some(endless_in(&it.database(database.db)))));
        let class = Class {
            db: database.db,
            comment: "Keys with no deadline.",
            ttl_secs: None,
            live: endless,
            stale: 0.0,
            write_rate: growth.unwrap_or(0.0).max(0.0) + endless_evicted * endless / level.endless().max(1.0),
            start: Start::Fresh,
            is_guessed: false,
            bytes_each: 0.0,
        };
        classes.extend((endless >= 0.5).then_some(class));
        if database.expiring >= 0.5 {
            let share = turnover(database) / all_turnover;
            let flow = total.map(|it| Flow {
                born: it.born * share,
                expired: it.expired * share,
                evicted: it.evicted * share,
            });
            let stale = flow.map_or(0.0, |it| stale_keys_left(database.expiring, it.expired.min(it.born), base));
            let live = database.expiring - stale;
            let class = Class { comment: "Keys with a deadline.", live, stale, write_rate: 0.0, ..class };
            classes.extend(with_deadlines(class, database.mean_ttl_secs, flow, draft));
        }
    }
    classes
}

/// Gives `all` its TTL and its writes, or parts it in two. Its keys have `mean_left` seconds left, on average.
fn with_deadlines(all: Class, mean_left: Option<f64>, flow: Option<Flow>, draft: &mut Draft) -> Vec<Class> {
    let written = |class: Class, ttl, write_rate, start| Class { ttl_secs: Some(ttl), write_rate, start, ..class };
    let Some(Flow { born, expired, evicted }) = flow else {
        draft.assume("With no rates, the TTL is twice `avg_ttl`, or else an hour, and the writes follow from it.");
        let ttl = mean_left.map_or(ASSUMED_TTL_SECS, |left| 2.0 * left);
        return vec![written(all, ttl, all.live / ttl, Start::Steady)];
    };
    if born <= 0.02 * expired {
        draft.assume("No key with a TTL was being written, so the deadlines are spread evenly up to twice `avg_ttl`.");
        return vec![written(all, mean_left.map_or(ASSUMED_TTL_SECS, |left| 2.0 * left), 0.0, Start::Spread)];
    }
    let life = all.live / born;
    let left = mean_left.unwrap_or(life / 2.0);
    // For keys that go, or are looked at, before their time: what they have left, and what they have lived.
    let long_ttl = |life: f64| left + left.min(life / 2.0);
    if expired < 0.1 * born {
        draft.assume("Few keys reach their deadline, so the TTL is `avg_ttl` and the keys' mean age.");
        return vec![written(all, long_ttl(life), born, Start::Spread)];
    }
    let evicts = evicted >= 0.1 * born;
    if evicts && 2.0 * left * expired < 1.5 * all.live {
        draft.assume("Keys are evicted as well as expired, so the TTL is twice `avg_ttl`.");
        return vec![written(all, 2.0 * left, born, Start::Spread)];
    }
    if !evicts && 2.0 * left < 1.5 * life {
        draft
            .assume("A key's TTL here is its whole life, renewals included: the live keys, over their rate of writes.");
        return vec![written(all, life, born, Start::Steady)];
    }
    draft.assume("`avg_ttl` is too long for the expiry rate, so TTLs are mixed: a tenth of the keys are taken to be short-lived.");
    let short = Class { comment: "Keys with a short TTL.", live: SHORT_SHARE * all.live, is_guessed: true, ..all };
    let long = Class { comment: "Keys with a long TTL.", live: all.live - short.live, stale: 0.0, ..all };
    let long = if evicts {
        let rate = (born - expired).max(evicted).min(0.99 * born);
        written(long, long_ttl(long.live / rate) / (1.0 - SHORT_SHARE), rate, Start::Spread)
    } else {
        let ttl = 2.0 * left / (1.0 - SHORT_SHARE);
        written(long, ttl, long.live / ttl, Start::Steady)
    };
    let rate = born - long.write_rate;
    vec![written(short, short.live / rate, rate, Start::Steady), long]
}
