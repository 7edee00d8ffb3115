//! What INFO shows of memory that runs out, or that will.

use crate::diagnosis::signs::{Evictions, Growth, Lifespan, Refusals, Tally};
use crate::import::{Observed, Reading, Role, Window};
use crate::observe::{Observation, Stock};

/// A server that evicts stays within a few keys of its limit, and one that refuses writes just over it.
const NEAR_LIMIT: f64 = 0.9;
const AT_LIMIT: f64 = 0.98;

/// How a counter rises, as well as the readings can say.
pub(super) fn tally(readings: &Observed, counter: impl Fn(&Reading) -> Option<f64> + Copy) -> Option<Tally> {
    Some(match (readings.rate(counter), readings.window) {
        (Some(rate), Window::SinceStart(_)) => Tally::ASecondSinceStart(rate),
        (Some(rate), _) => Tally::ASecond(rate),
        (None, _) => {
            readings.change(counter).map(Tally::BetweenDumps).or(counter(readings.now()).map(Tally::SinceStart))?
        }
    })
}

/// The share of `maxmemory` that is in use.
fn fullness(readings: &Observed) -> Option<f64> {
    let memory = readings.now().memory?;
    Some((memory.used - memory.not_counted.unwrap_or_default()).0 as f64 / readings.maxmemory()?.0 as f64)
}

fn largest_prefix(seen: &Observation) -> Option<String> {
    Some(seen.inventory.as_ref()?.largest(Stock::bytes)?.0)
}

pub(super) fn evictions(seen: &Observation, readings: &Observed) -> Option<Evictions> {
    let now = readings.now();
    let evictable = if readings.evicts_any_key() { now.keys().unwrap_or(0.0) } else { now.expiring().unwrap_or(0.0) };
    let life = readings.rate(|it| Some(it.evicted? + it.expired?)).map(|gone| evictable / gone);
    let left = now.databases().iter().max_by(|a, b| a.expiring.total_cmp(&b.expiring)).and_then(|it| it.mean_ttl_secs);
    let cut = life.zip(left).filter(|(life, left)| life < left);
    Some(Evictions {
        tally: tally(readings, |it| it.evicted)?,
        family: largest_prefix(seen),
        // The keys that are there have lived half of their life, on average.
        lifespan: cut.map(|(life, left)| Lifespan::Cut { life, ttl: left + life / 2.0 }),
        share: 1.0,
        lacking: None,
        is_past: readings.readings.len() == 1 && fullness(readings).is_some_and(|share| share < NEAR_LIMIT),
    })
}

pub(super) fn refusals(seen: &Observation, readings: &Observed) -> Option<Refusals> {
    let is_full = fullness(readings) >= Some(AT_LIMIT) && readings.role == Role::Primary;
    let cannot_evict = readings.policy.as_deref().is_some_and(|policy| {
        policy == "noeviction" || !readings.evicts_any_key() && readings.now().expiring() == Some(0.0)
    });
    let rates = readings.rate(|it| it.refused).zip(readings.rate(|it| it.commands));
    Some(Refusals {
        tally: tally(readings, |it| it.refused).filter(|_| is_full || readings.readings.len() > 1),
        is_stuck: is_full && cannot_evict,
        share_of_requests: rates.map_or(0.0, |(refused, served)| refused / (refused + served).max(f64::MIN_POSITIVE)),
        family: largest_prefix(seen),
    })
}

pub(super) fn no_ttl_growth(seen: &Observation, readings: &Observed) -> Option<Growth> {
    readings.change(|it| it.endless())?;
    let (now, memory) = (readings.now(), seen.memory());
    let Some(added) = readings.endless_growth() else {
        return Some(Growth { bytes_a_second: Some(0.0), memory, ..Growth::default() });
    };
    let keys = readings.trend(|it| it.endless());
    let each = now.memory.map(|memory| memory.keys.0 as f64 / now.keys().unwrap_or(0.0));
    let by_memory = readings.trend(|it| Some(it.memory?.keys.0 as f64)).filter(|&rate| rate > 0.0);
    Some(Growth {
        family: seen.inventory.as_ref().and_then(|inventory| inventory.leaking_prefix()),
        bytes_a_second: by_memory.or(keys.zip(each).map(|(keys, each)| keys * each)),
        keys: Some(keys.map_or(Tally::BetweenDumps(added), Tally::ASecond)),
        added: added * each.unwrap_or(0.0),
        held: None,
        memory,
    })
}
