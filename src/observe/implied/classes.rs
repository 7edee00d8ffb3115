//! The few classes of keys that would give a database its counts, its `avg_ttl` and its rates.

use std::collections::BTreeSet;

use super::guess::Guess;
use crate::import::{Database, Memory, Observed, Reading, Role, Window};
use crate::model::{Model, Pick};
use crate::units::{Bytes, Db};
use crate::workload::Workload;

/// Where one TTL cannot explain both `avg_ttl` and the expiry rate, this share of the keys is taken to be short-lived.
const SHORT_SHARE: f64 = 0.1;
/// Where nothing tells how long keys live.
const ASSUMED_TTL_SECS: f64 = 3600.0;
/// Shares of a flow of keys: one that is only noise, and one that does not shape the rest.
const NEXT_TO_NONE: f64 = 0.02;
const FEW: f64 = 0.1;
/// `avg_ttl` is a running mean of small samples, so one TTL explains it even if it is this many times too long.
const ONE_TTL_SLACK: f64 = 1.5;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Class {
    pub db: Db,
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
pub(crate) enum Start {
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

/// Keys with a TTL that are created each second: those that expire, are evicted, or add to their number.
pub(in crate::observe) fn birth_rate(observed: &Observed) -> Option<f64> {
    if observed.role == Role::Replica {
        return None;
    }
    let Window::SinceStart(uptime) = observed.window else { return observed.rate(births) };
    let gone = observed.rate(|it| Some(it.expired? + it.evicted.unwrap_or(0.0)))?;
    // The keys that it holds may have been loaded from a dump, and not written.
    let filling = (observed.now().expiring()? / uptime).min(observed.rate(|it| it.commands).unwrap_or(f64::INFINITY));
    Some(if filling > gone { gone + filling } else { gone })
}

/// How many keys with a TTL have been created since the server started, but for those that were deleted.
pub(super) fn births(reading: &Reading) -> Option<f64> {
    Some(reading.expiring()? + reading.expired? + reading.evicted.unwrap_or(0.0))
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
    let used: BTreeSet<Db> = readings.iter().flat_map(|it| it.databases()).map(|it| it.db).collect();
    let keys = Bytes(mean(&|it| Some(it.memory?.keys.0 as f64)).unwrap_or(0.0) as u64);
    Reading {
        databases: Some(used.into_iter().map(database).collect()),
        memory: observed.now().memory.map(|memory| Memory { keys, ..memory }),
        ..observed.now().clone()
    }
}

pub(super) fn of(observed: &Observed, level: &Reading, base: &Workload, guesses: &mut Vec<Guess>) -> Vec<Class> {
    let evicted = observed.rate(|it| it.evicted).unwrap_or(0.0);
    let endless_evicted = if observed.evicts_any_key() {
        evicted * level.endless().unwrap_or(0.0) / level.keys().unwrap_or(0.0)
    } else {
        0.0
    };
    let total = birth_rate(observed).map(|born| Flow {
        born: (born - endless_evicted).max(0.0),
        expired: observed.rate(|it| it.expired).unwrap_or(0.0),
        evicted: evicted - endless_evicted,
    });
    let turnover = |it: &Database| it.expiring / it.mean_ttl_secs.unwrap_or(ASSUMED_TTL_SECS).max(0.1);
    let all_turnover: f64 = level.databases().iter().map(turnover).sum();
    let mut classes = Vec::new();
    for database in level.databases() {
        let endless_in = |it: &Database| it.keys - it.expiring;
        let endless = endless_in(database);
        let growth = observed.endless_growth().and(observed.trend(|it| Some(endless_in(&it.database(database.db)))));
        let class = Class {
            db: database.db,
            ttl_secs: None,
            live: endless,
            stale: 0.0,
            write_rate: growth.unwrap_or(0.0).max(0.0)
                + endless_evicted * endless / level.endless().unwrap_or(0.0).max(1.0),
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
            let class = Class { live, stale, write_rate: 0.0, ..class };
            classes.extend(with_deadlines(class, database.mean_ttl_secs, flow, guesses));
        }
    }
    classes
}

/// Gives `all` its TTL and its writes, or parts it in two. Its keys have `mean_left` seconds left, on average.
fn with_deadlines(all: Class, mean_left: Option<f64>, flow: Option<Flow>, guesses: &mut Vec<Guess>) -> Vec<Class> {
    let written = |class: Class, ttl, write_rate, start| Class { ttl_secs: Some(ttl), write_rate, start, ..class };
    let Some(Flow { born, expired, evicted }) = flow else {
        guesses.push(Guess::NoRates);
        let ttl = mean_left.map_or(ASSUMED_TTL_SECS, |left| 2.0 * left);
        return vec![written(all, ttl, all.live / ttl, Start::Steady)];
    };
    if born <= NEXT_TO_NONE * expired {
        guesses.push(Guess::NoWrites);
        return vec![written(all, mean_left.map_or(ASSUMED_TTL_SECS, |left| 2.0 * left), 0.0, Start::Spread)];
    }
    let life = all.live / born;
    let left = mean_left.unwrap_or(life / 2.0);
    // For keys that go, or are looked at, before their time: what they have left, and what they have lived.
    let long_ttl = |life: f64| left + left.min(life / 2.0);
    if expired < FEW * born {
        guesses.push(Guess::FewExpire);
        return vec![written(all, long_ttl(life), born, Start::Spread)];
    }
    let evicts = evicted >= FEW * born;
    if evicts && 2.0 * left * expired < ONE_TTL_SLACK * all.live {
        guesses.push(Guess::Evicted);
        return vec![written(all, 2.0 * left, born, Start::Spread)];
    }
    if !evicts && 2.0 * left < ONE_TTL_SLACK * life {
        guesses.push(Guess::WholeLife);
        return vec![written(all, life, born, Start::Steady)];
    }
    guesses.push(Guess::MixedTtls);
    let short = Class { live: SHORT_SHARE * all.live, is_guessed: true, ..all };
    let long = Class { live: all.live - short.live, stale: 0.0, ..all };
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

/// The stale keys, among `expiring`, at which the cycle removes `rate` of them a second.
fn stale_keys_left(expiring: f64, rate: f64, base: &Workload) -> f64 {
    /// Past this share the cycle is at its time limit, and no closed form holds.
    const MOST_STALE: f64 = 0.9;
    let by_samples = expiring * base.cycle_at(rate).0.min(MOST_STALE) / sampling_bias(base.server().model);
    by_samples.max(rate * base.tick().as_secs_f64() / 2.0).min(MOST_STALE * expiring)
}

/// A cursor meets the keys that it has left alone longest, and so sees about twice the true share.
pub(super) fn sampling_bias(model: &Model) -> f64 {
    if model.cycle.pick == Pick::Random { 1.0 } else { 2.0 }
}
