//! What a dump says before anything is simulated: is expiry the problem, and what will its storms cost?

use super::causes::stale_remedy;
use super::stale::WORTH_TUNING;
use super::{Cause, CauseKind, Group, Harm, causes};
use crate::metrics::{Doubt, Measurements, Metric, Unit, human};
use crate::observe::{Bunch, Inventory};
use crate::units::{Bytes, Nanos};

pub(crate) struct StormCost {
    pub cycle_ms: f64,
    pub longest_cycle_ms: f64,
    pub time_limit_hits: u64,
    pub stale_after: Bytes,
}

fn bytes(amount: f64) -> Bytes {
    Bytes(amount as u64)
}

/// The prefix with the most stale bytes and how many, if stale keys held enough to matter.
fn culprit(survey: &Inventory) -> Option<(String, Bytes)> {
    let first = survey.largest(|it| it.stale.bytes.value).filter(|_| stale_share(survey) >= WORTH_TUNING);
    first.map(|(prefix, stock)| (prefix, bytes(stock.stale.bytes.value)))
}

fn stale_share(survey: &Inventory) -> f64 {
    survey.total().stale.bytes.value / survey.bytes().max(1.0)
}

/// If hash fields that were past their deadline held enough to matter.
pub(super) fn stale_fields(survey: &Inventory) -> Option<Cause> {
    let (stale, (prefix, _)) = (survey.total().stale_fields, survey.largest(|it| it.stale_fields.bytes)?);
    let share = Some(stale.bytes / survey.bytes()).filter(|&share| share >= WORTH_TUNING)?;
    Some(Cause {
        kind: CauseKind::StaleFields,
        family: Some(prefix.clone()),
        text: format!(
            "{} hash fields, above all under `{prefix}`, were past their deadline at the dump. They held about {} ({} of memory).",
            human(Unit::Count, stale.keys),
            bytes(stale.bytes),
            human(Unit::Share, share)
        ),
        remedy: "Store the fields as keys with a TTL; or describe them with `field-ttl`, and `ttlsim tune` finds what helps on this version."
            .to_owned(),
        harm: Harm::wasted_memory(share),
    })
}

/// `forecast` are the runs that started from the dump, and carry any doubt about it.
pub(crate) fn answer(survey: &Inventory, forecast: Group) -> String {
    let total = survey.total();
    let [stale, endless] =
        [total.stale.bytes.value, total.endless.bytes].map(|it| human(Unit::Share, it / survey.bytes().max(1.0)));
    let stale = format!("stale keys held {} ({stale} of memory)", bytes(total.stale.bytes.value));
    match culprit(survey) {
        Some((prefix, bytes)) => format!("At the dump, expiry was a problem: {stale}, {bytes} of it under `{prefix}`."),
        None if stale_fields(survey).is_some() => {
            format!("At the dump, expiry of hash fields was a problem, though {stale}.")
        }
        None if forecast.first().doubts.is_empty() => {
            format!("At the dump, expiry was not the problem: {stale}, and keys with no TTL {endless}.")
        }
        None => format!("As far as the dump shows, {stale}, and keys with no TTL {endless}."),
    }
}

/// The causes in a dump that came with no traffic. Its `forecast` has an idle server, which no user has, so that
/// counts only for what deadlines alone bring about.
pub(crate) fn causes_without_traffic(survey: &Inventory, forecast: Group) -> Vec<Cause> {
    let mut found = causes(forecast);
    let has_storms = !survey.bunches.is_empty();
    found.retain(|cause| cause.kind == CauseKind::BigKeys || cause.kind == CauseKind::Storm && has_storms);
    if found.iter().all(|cause| cause.kind != CauseKind::Storm) {
        found.extend(unplayed_storm(survey, forecast));
    }
    found.extend(culprit(survey).map(|(prefix, bytes)| Cause {
        kind: CauseKind::StaleKeys,
        family: Some(prefix.to_owned()),
        text: format!("Keys of `{prefix}` that were past their deadline held {bytes}."),
        remedy: stale_remedy(forecast, Some(&prefix)).unwrap_or_default(),
        harm: Harm::wasted_memory(stale_share(survey)),
    }));
    found.extend(stale_fields(survey));
    let why = "a dump has no traffic, so it shows neither growth, nor eviction, nor where stale keys are heading";
    let traffic = Doubt::new(why, "add a log with `--trace`, or let `ttlsim fit` guess the traffic");
    found.extend(forecast.first().doubts.iter().chain([&traffic]).map(Cause::from));
    Cause::rank(&mut found);
    found
}

/// The largest storm that is due after the forecast's end.
fn unplayed_storm(survey: &Inventory, forecast: Group) -> Option<Cause> {
    /// About what one cycle frees within its time limit.
    const FEW_KEYS: f64 = 10_000.0;
    let end = forecast.mean(Metric::SimulatedSeconds)?;
    let storm = survey
        .bunches
        .iter()
        .filter(|storm| storm.due.start >= end && storm.amount().keys > FEW_KEYS)
        .max_by_key(|storm| storm.amount().keys as u64)?;
    Some(Cause {
        kind: CauseKind::Storm,
        family: None,
        text: format!(
            "{} keys come due within {}, {} after the dump, which is past the end of this forecast.",
            human(Unit::Count, storm.amount().keys),
            storm.lasts(),
            human(Unit::Seconds, storm.due.start)
        ),
        remedy: "Add jitter to their TTLs. A longer `--duration` shows what the storm costs.".to_owned(),
        harm: Harm::wasted_memory(storm.amount().bytes / survey.bytes()),
    })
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
