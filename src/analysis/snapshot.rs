//! What a dump says before anything is simulated: is expiry the problem, and what will its storms cost?

use super::stale::WORTH_TUNING;
use crate::import::{Storm, Survey};
use crate::metrics::{Measurements, Unit, human};
use crate::units::{Bytes, Nanos};

pub(crate) struct StormCost {
    pub cycle_ms: f64,
    pub longest_cycle_ms: f64,
    pub time_limit_hits: u64,
    pub stale_after: Bytes,
}

/// The keys with their tables.
pub(crate) fn memory(survey: &Survey) -> Bytes {
    survey.total().all().bytes + survey.tables
}

pub(crate) fn answer(survey: &Survey) -> String {
    let (total, memory) = (survey.total(), memory(survey));
    let share = |bytes: Bytes| bytes.0 as f64 / memory.0.max(1) as f64;
    let stale =
        format!("stale keys held {} ({} of memory)", total.stale.bytes, human(Unit::Share, share(total.stale.bytes)));
    match survey.prefixes.first() {
        Some((prefix, holdings)) if share(total.stale.bytes) >= WORTH_TUNING => {
            format!("At the dump, expiry was a problem: {stale}, {} of it under `{prefix}`.", holdings.stale.bytes)
        }
        _ => format!(
            "At the dump, expiry was not the problem: {stale}, and keys with no TTL {}.",
            human(Unit::Share, share(total.endless.bytes))
        ),
    }
}

/// From the last sample before the storm to the first calm one after it, or to the `next` storm.
pub(crate) fn storm_cost(storm: &Storm, next: Nanos, run: &Measurements) -> Option<StormCost> {
    let samples = &run.samples[run.samples.partition_point(|sample| sample.at <= storm.at).checked_sub(1)?..];
    let over = storm.at + storm.lasts + Nanos::from_secs(1);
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
