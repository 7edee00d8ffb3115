//! What a dump says before anything is simulated: is expiry the problem, and what will its storms cost?

use super::causes::stale_remedy;
use super::stale::WORTH_TUNING;
use super::{Cause, CauseKind, Group, Harm, causes};
use crate::import::{Storm, Survey};
use crate::metrics::{Doubt, Measurements, Metric, Unit, human};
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

fn share(survey: &Survey, bytes: Bytes) -> f64 {
    bytes.0 as f64 / memory(survey).0.max(1) as f64
}

/// The prefix with the most stale bytes and how many, if stale keys held enough to matter.
fn culprit(survey: &Survey) -> Option<(&str, Bytes)> {
    let first = survey.prefixes.first().filter(|_| share(survey, survey.total().stale.bytes) >= WORTH_TUNING);
    first.map(|(prefix, holdings)| (prefix.as_str(), holdings.stale.bytes))
}

/// If hash fields that were past their deadline held enough to matter.
pub(super) fn stale_fields(survey: &Survey) -> Option<Cause> {
    let (stale, prefix) = survey.stale_fields.as_ref()?;
    let share = Some(share(survey, stale.bytes)).filter(|&share| share >= WORTH_TUNING)?;
    Some(Cause {
        kind: CauseKind::StaleFields,
        family: Some(prefix.clone()),
        text: format!(
            "{} hash fields, above all under `{prefix}`, were past their deadline at the dump. They held about {} ({} of memory).",
            human(Unit::Count, stale.keys as f64),
            stale.bytes,
            human(Unit::Share, share)
        ),
        remedy: "Store the fields as keys with a TTL; or describe them with `field-ttl`, and `ttlsim tune` finds what helps on this version."
            .to_owned(),
        harm: Harm::wasted_memory(share),
    })
}

/// `forecast` are the runs that started from the dump, and carry any doubt about it.
pub(crate) fn answer(survey: &Survey, forecast: Group) -> String {
    let total = survey.total();
    let [stale, endless] = [total.stale, total.endless].map(|amount| human(Unit::Share, share(survey, amount.bytes)));
    let stale = format!("stale keys held {} ({stale} of memory)", total.stale.bytes);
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
pub(crate) fn causes_without_traffic(survey: &Survey, forecast: Group) -> Vec<Cause> {
    let mut found = causes(forecast);
    let has_storms = !survey.storms.is_empty();
    found.retain(|cause| cause.kind == CauseKind::BigKeys || cause.kind == CauseKind::Storm && has_storms);
    if found.iter().all(|cause| cause.kind != CauseKind::Storm) {
        found.extend(unplayed_storm(survey, forecast));
    }
    found.extend(culprit(survey).map(|(prefix, bytes)| Cause {
        kind: CauseKind::StaleKeys,
        family: Some(prefix.to_owned()),
        text: format!("Keys of `{prefix}` that were past their deadline held {bytes}."),
        remedy: stale_remedy(forecast, Some(prefix)).unwrap_or_default(),
        harm: Harm::wasted_memory(share(survey, survey.total().stale.bytes)),
    }));
    found.extend(stale_fields(survey));
    let why = "a dump has no traffic, so it shows neither growth, nor eviction, nor where stale keys are heading";
    let traffic = Doubt::new(why, "add a log with `--trace`, or let `ttlsim fit` guess the traffic");
    found.extend(forecast.first().doubts.iter().chain([&traffic]).map(Cause::from));
    Cause::rank(&mut found);
    found
}

/// The largest storm that is due after the forecast's end.
fn unplayed_storm(survey: &Survey, forecast: Group) -> Option<Cause> {
    /// About what one cycle frees within its time limit.
    const FEW_KEYS: u64 = 10_000;
    let end = forecast.mean(Metric::SimulatedSeconds)?;
    let storm = survey
        .storms
        .iter()
        .filter(|storm| storm.at.as_secs_f64() >= end && storm.due.keys > FEW_KEYS)
        .max_by_key(|storm| storm.due.keys)?;
    Some(Cause {
        kind: CauseKind::Storm,
        family: None,
        text: format!(
            "{} keys come due within {}, {} after the dump, which is past the end of this forecast.",
            human(Unit::Count, storm.due.keys as f64),
            storm.lasts,
            human(Unit::Seconds, storm.at.as_secs_f64())
        ),
        remedy: "Add jitter to their TTLs. A longer `--duration` shows what the storm costs.".to_owned(),
        harm: Harm::wasted_memory(share(survey, storm.due.bytes)),
    })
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
