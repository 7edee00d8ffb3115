//! What INFO shows of memory that has run out.

use crate::diagnosis::signs::{Evictions, Lifespan, Refusals, Tally};
use crate::import::{Limit, Observed, Reading, Role, Window};
use crate::observe::{Flow, Observation, Stock};
use crate::units::float;

/// A server that evicts stays within a few keys of its limit, and one that refuses writes just over it.
const NEAR_LIMIT: f64 = 0.9;
const AT_LIMIT: f64 = 0.98;
/// In a cache that is filled on a miss, each new key follows one. Some misses are of keys that do not exist.
const MISSES_A_FILL: std::ops::Range<f64> = 0.8..2.0;
/// With fewer hits, the misses may as well be of keys that were evicted for good.
const HITS_OF_A_REFILLED_CACHE: f64 = 0.7;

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
    Some((float(memory.used) - memory.not_counted.map_or(0.0, float)) / float(readings.maxmemory()?))
}

fn prefix_with_most(seen: &Observation, amount: fn(&Stock) -> f64) -> Option<String> {
    Some(seen.inventory.as_ref()?.largest(amount)?.0)
}

/// Whether so many `misses` a second account for the lasting keys that were seen to come. The total of new keys also
/// has the short-lived ones that pile up stale.
fn fit_arrivals(seen: &Observation, misses: f64) -> bool {
    const FEWEST_SEEN: u32 = 25;
    /// Keys that came and went between two looks are not seen, so a cache has no fewer misses than arrivals.
    const LEAST_MISSES_AN_ARRIVAL: f64 = 0.9;
    let lasting = |flow: &Flow| {
        flow.arrivals.iter().filter(|key| key.is_lasting() == Some(true)).map(|key| key.weight).sum::<f64>()
    };
    let flows = || seen.watched.iter().flat_map(|watched| watched.flows.iter().flatten());
    flows().max_by(|a, b| lasting(a).total_cmp(&lasting(b))).is_some_and(|most| {
        let fitting = LEAST_MISSES_AN_ARRIVAL * lasting(most)..MISSES_A_FILL.end * flows().map(lasting).sum::<f64>();
        most.arrived.seen >= FEWEST_SEEN && fitting.contains(&misses)
    })
}

pub(super) fn evictions(seen: &Observation, readings: &Observed) -> Option<Evictions> {
    let (now, lately) = (readings.now(), tally(readings, |it| it.evicted)?);
    let has_room = fullness(readings).is_some_and(|share| share < NEAR_LIMIT);
    let is_past = if readings.readings.len() > 1 { !lately.is_some() } else { has_room };
    let evictable = if readings.evicts_any_key() { now.keys() } else { now.expiring() };
    let life = evictable.zip(readings.rate(|it| Some(it.evicted? + it.expired?))).map(|(keys, gone)| keys / gone);
    let left = now.databases().iter().max_by(|a, b| a.expiring.total_cmp(&b.expiring)).and_then(|it| it.mean_ttl_secs);
    let cut = life.zip(left).filter(|(life, left)| life < left && !is_past);
    let misses = if is_past {
        now.misses.zip(now.evicted)
    } else {
        // Where new keys are larger than the old, each evicts several, and the number of keys falls.
        let fills =
            readings.rate(|it| it.evicted).map(|evicted| evicted + readings.trend(Reading::keys).unwrap_or(0.0));
        readings.rate(|it| it.misses).zip(seen.watched.as_ref().and_then(|watched| watched.keys_added).or(fills))
    };
    let victims = if readings.evicts_any_key() { Stock::bytes } else { |stock: &Stock| stock.live.bytes };
    Some(Evictions {
        tally: if is_past { Tally::SinceStart(now.evicted?) } else { lately },
        family: prefix_with_most(seen, victims).filter(|_| !is_past),
        // The keys that are there have lived half of their life, on average.
        lifespan: cut.map(|(life, left)| Lifespan::Cut { life, ttl: left + life / 2.0 }),
        share: 1.0,
        lacking: None,
        is_past,
        has_room,
        hit_ratio: seen.hit_ratio(),
        // A policy that takes keys in use makes misses of its own, whatever the new keys are.
        are_refilled: readings.evicts_by_use()
            && misses.is_some_and(|(misses, fills)| {
                MISSES_A_FILL.contains(&(misses / fills)) || !is_past && fit_arrivals(seen, misses)
            })
            && seen.hit_ratio() >= Some(HITS_OF_A_REFILLED_CACHE),
    })
}

/// `None` unless they are counted, or the limit shows that there can be none.
pub(super) fn refusals(seen: &Observation, readings: &Observed) -> Option<Refusals> {
    let (now, is_full) = (readings.now(), fullness(readings) >= Some(AT_LIMIT) && readings.role == Role::Primary);
    let has_room = readings.limit == Limit::Unlimited || fullness(readings).is_some();
    let cannot_evict = readings
        .policy
        .as_deref()
        .is_some_and(|policy| policy == "noeviction" || !readings.evicts_any_key() && now.expiring() == Some(0.0));
    let rates = readings.rate(|it| it.refused).zip(readings.rate(|it| it.commands));
    let lately =
        tally(readings, |it| it.refused).filter(|tally| tally.is_some() && (is_full || readings.readings.len() > 1));
    (has_room || now.refused.is_some()).then(|| Refusals {
        tally: lately.or(now.refused.filter(|_| is_full).map(Tally::SinceStart)),
        is_stuck: is_full && cannot_evict,
        share_of_requests: rates.map_or(0.0, |(refused, served)| refused / (refused + served).max(f64::MIN_POSITIVE)),
        family: prefix_with_most(seen, Stock::bytes),
    })
}
