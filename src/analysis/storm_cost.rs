//! What a storm that a dump holds costs in a run that starts from it.

use crate::metrics::Measurements;
use crate::observe::Bunch;
use crate::units::{Bytes, Nanos};

pub(crate) struct StormCost {
    pub cycle_ms: f64,
    pub longest_cycle_ms: f64,
    pub time_limit_hits: u64,
    pub stale_after: Bytes,
}

/// From the last sample before the storm to the first calm one after it, or to the `next` storm.
pub(crate) fn storm_cost(storm: &Bunch, next: Nanos, run: &Measurements) -> Option<StormCost> {
    let samples = &run.samples[run.samples.partition_point(|sample| sample.at <= storm.at()).checked_sub(1)?..];
    let over = storm.at() + storm.lasts() + Nanos::from_secs(1);
    let first_after = samples.iter().position(|sample| sample.at >= over)?;
    let is_calm = |&index: &usize| {
        samples.get(index + 1).is_none_or(|it| it.time_limit_hits == samples[index].time_limit_hits || it.at > next)
    };
    let last = (first_after..).find(is_calm)?;
    let (before, after) = (samples[0], samples[last]);
    let longest = samples[1..=last].iter().filter_map(|sample| sample.max_cycle_ms).fold(0.0, f64::max);
    Some(StormCost {
        cycle_ms: after.cycle_cpu_ms? - before.cycle_cpu_ms?,
        longest_cycle_ms: longest,
        time_limit_hits: after.time_limit_hits - before.time_limit_hits,
        stale_after: Bytes(after.stale_bytes),
    })
}
