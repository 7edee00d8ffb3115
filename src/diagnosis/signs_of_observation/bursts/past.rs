//! Storms that a history shows.

use std::sync::Arc;

use crate::diagnosis::signs::{Burst, BurstTime, DAY};
use crate::import::is_storm;
use crate::observe::{Expiries, Record};

/// Long enough for a weekly storm to come twice.
const LOOKED_BACK: f64 = 15.0 * DAY;
/// Busy minutes that are nearer than this are one storm.
const ONE_STORM_SECS: f64 = 180.0;
/// A storm that has not come for so many of its periods has been cured.
const PERIODS_TO_A_CURE: f64 = 2.5;

/// The last of them, while it is recent or is to be expected again.
pub(super) fn of(past: &[Arc<Record>]) -> Option<Burst> {
    let now = past.last()?.at;
    let past = &past[past.partition_point(|record| record.at < now - LOOKED_BACK)..];
    let usual = median(past.iter().filter_map(|record| record.expired).map(Expiries::rate).collect())?;
    // Each with the index of its first record.
    let mut storms: Vec<(usize, Expiries)> = Vec::new();
    for (index, record) in past.iter().enumerate().skip(1) {
        let is_one = |it: &Expiries| is_storm(it.keys, it.seconds, usual, past[index - 1].keys_with_ttl);
        let Some(minute) = record.busiest.filter(is_one) else { continue };
        match storms.last_mut() {
            Some((_, storm)) if minute.until - storm.until < ONE_STORM_SECS => *storm = storm.then(minute),
            _ => storms.push((index, minute)),
        }
    }
    let &(index, last) = storms.last()?;
    let (ago, limit_hits) = ((now - last.until).max(0.0), last.time_limit_hits);
    let time = match median(storms.windows(2).map(|it| it[1].1.until - it[0].1.until).collect()) {
        Some(every) if ago < PERIODS_TO_A_CURE * every => {
            BurstTime::Repeats { times: storms.len(), every, ago, limit_hits }
        }
        None if ago < DAY => BurstTime::Past { lasted: last.seconds, ago, limit_hits },
        _ => return None,
    };
    let share = last.keys / (last.keys + past[index].keys_with_ttl + past[index].keys_with_no_ttl) / 2.0;
    Some(Burst { family: prefix_that_fell(past, index), keys: Some(last.keys), time, waits: None, share })
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// From the last look before the record at `index` to the first after it.
fn prefix_that_fell(past: &[Arc<Record>], index: usize) -> Option<String> {
    let before = past[..index].iter().rev().find_map(|record| record.sample.as_ref())?;
    let after = past[index + 1..].iter().find_map(|record| record.sample.as_ref())?;
    let left = |prefix: &String| after.prefixes.get(prefix).map_or(0.0, |held| held.live.keys);
    let falls = before.prefixes.iter().map(|(prefix, held)| (prefix, held.live.keys - left(prefix), held.live.keys));
    // A sample's noise is far less than half of a prefix.
    falls
        .filter(|&(_, fall, was)| fall > was / 2.0)
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(prefix, ..)| prefix.clone())
}
