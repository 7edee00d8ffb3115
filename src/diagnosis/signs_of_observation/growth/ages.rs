//! Growth that is too slow for a watch. Keys that are written once and never used again are as old as they are idle, so
//! a steady leak leaves idle times that are spread evenly over the server's uptime. Keys in use have more short ones
//! than long, and a load or a restore leaves them all alike.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use super::Server;
use crate::diagnosis::signs::{Growth, Held, Settling, Tally};
use crate::observe::{SampledKey, Use};
use crate::units::float;

/// Over less time, the watch itself sees whatever matters and comes steadily.
const SHORTEST_SPAN_SECS: f64 = 3600.0;
/// Enough for each quarter of the span to be told from empty, and from half of all.
const FEWEST_KEYS: usize = 40;
const SHARE_OF_A_QUARTER: std::ops::Range<f64> = 0.12..0.42;
/// Keys that a job rewrites in turn are spread evenly too, but only over the job's period.
const LEAST_SHARE_OF_UPTIME: f64 = 0.5;
/// A watch that should have seen so many new keys, and saw no growth, overrules the ages.
const TELLING_ARRIVALS: f64 = 20.0;

pub(super) fn of(server: &Server) -> Vec<Growth> {
    let mut groups = BTreeMap::<(&str, bool), Vec<(f64, &SampledKey)>>::new();
    for key in &server.seen.sampled {
        if let Some(Use::Idle(idle)) = key.last_use {
            let age = (idle + key.seen_ago).as_secs_f64();
            groups.entry((&key.prefix, key.remaining.is_some())).or_default().push((age, key));
        }
    }
    groups.into_iter().filter_map(|((prefix, _), keys)| of_prefix(server, prefix, &keys)).collect()
}

fn of_prefix(server: &Server, prefix: &str, keys: &[(f64, &SampledKey)]) -> Option<Growth> {
    let sum =
        |of: &dyn Fn(f64, &SampledKey) -> f64| keys.iter().map(|&(idle, key)| key.weight * of(idle, key)).sum::<f64>();
    let (uptime, all) = (server.readings.now().uptime?, sum(&|_, _| 1.0));
    // What is older than the process came with a restore.
    let span = keys.iter().map(|&(idle, _)| idle).fold(0.0, f64::max).min(uptime);
    let quarters = [0.0, 1.0, 2.0, 3.0]
        .map(|quarter| sum(&|idle, _| f64::from((quarter..quarter + 1.0).contains(&(4.0 * idle / span)))));
    // A restore with no idle times lies in the oldest quarter, so that one may be fuller.
    let recent = quarters[..3].iter().sum::<f64>() * 4.0 / 3.0;
    let is_even = quarters[..3].iter().all(|keys| SHARE_OF_A_QUARTER.contains(&(keys / recent)))
        && quarters[3] > SHARE_OF_A_QUARTER.start * recent;
    let (keys_a_second, watch) = (recent / span, server.readings.change(|it| Some(it.at))?);
    let is_long = span >= LEAST_SHARE_OF_UPTIME * uptime;
    let is_too_slow_to_see = span >= SHORTEST_SPAN_SECS && keys_a_second * watch < TELLING_ARRIVALS;
    if !is_even || !is_long || keys.len() < FEWEST_KEYS || recent < all / 2.0 {
        return None;
    }
    if !is_too_slow_to_see && !is_between_batches(keys.iter().map(|&(idle, _)| idle).collect(), watch) {
        return None;
    }
    let held = sum(&|_, key| key.usage.map_or(0.0, float));
    let rate = keys_a_second * held / all;
    // Nothing expires until the first deadline, and from then on as much as is written.
    let first_deadline = keys.iter().filter_map(|(_, key)| key.remaining).min().map(|left| left.0 as f64 / 1e3);
    Some(Growth {
        keys: Some(Tally::ASecond(keys_a_second)),
        held: Some(Held::now(held, server.books.memory())),
        settles: first_deadline.map(|left| Settling { rise: rate * left, ttl: Some(left + span) }),
        by_ages_over: Some(span),
        ..server.growth(Some(prefix), rate)
    })
}

/// Whether keys of these ages came by a clock, in batches that are too far apart for the `watch` to see two, and the next
/// is not overdue. Cron's periods are whole minutes, so its batches keep step with a clock of one.
fn is_between_batches(mut ages: Vec<f64>, watch: f64) -> bool {
    const PERIODS_SECS: std::ops::RangeInclusive<u32> = 10..=120;
    const FEWEST_PERIODS: f64 = 2.5;
    /// The length of the mean of the ages as hands on a clock. By chance, forty reach it once in a million tries.
    const IN_STEP: f64 = 0.6;
    ages.sort_by(f64::total_cmp);
    let longest_rest = ages.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
    let is_in_step = |period: f64| {
        let mean = |of: fn(f64) -> f64| ages.iter().map(|age| of(TAU * age / period)).sum::<f64>() / ages.len() as f64;
        ages[ages.len() - 1] - ages[0] >= FEWEST_PERIODS * period
            && libm::hypot(mean(libm::sin), mean(libm::cos)) >= IN_STEP
    };
    longest_rest >= watch / 2.0 && ages[0] <= longest_rest + watch && PERIODS_SECS.map(f64::from).any(is_in_step)
}
