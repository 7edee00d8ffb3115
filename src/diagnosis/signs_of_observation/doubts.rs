//! Whatever would make an all-clear for a real server unsafe.

use crate::diagnosis::causes::is_worth_freeing;
use crate::metrics::doubt::{DiagnosisDoubt, Doubt};
use crate::observe::Observation;

/// Sizes that MEMORY USAGE gives are rough, so a sample may fall this far short of INFO before a large key is suspected.
const MOST_UNSAMPLED: f64 = 0.3;
const LEAST_UNSAMPLED_BYTES: f64 = 4e6;
/// Fewer keys with no TTL, in number or in share, are settings and counters.
const FEW_ENDLESS: (f64, f64) = (100.0, 0.05);

pub(super) fn stated(seen: &Observation) -> Vec<Doubt> {
    let is_blind = seen.readings.is_none() && seen.inventory.is_none() && seen.visit.is_none();
    let own = [unsampled(seen).or_else(|| stale_may_matter(seen)), is_blind.then_some(DiagnosisDoubt::NoKeysShown)];
    seen.doubts.iter().cloned().chain(own.into_iter().flatten().map(Doubt::from)).collect()
}

pub(super) fn blind_spots(seen: &Observation) -> Vec<Doubt> {
    let has_trend = seen.readings.as_ref().is_some_and(|readings| readings.readings.len() > 1);
    let doubt = match &seen.inventory {
        Some(_) if !has_trend => Some(DiagnosisDoubt::NoTrend),
        _ if seen.stale.is_none() => Some(DiagnosisDoubt::StaleNotCounted),
        None if !has_trend && may_leak(seen) => Some(DiagnosisDoubt::NoTrend),
        None => still_filling(seen),
        Some(_) => None,
    };
    Vec::from_iter(doubt.map(Doubt::from))
}

fn unsampled(seen: &Observation) -> Option<DiagnosisDoubt> {
    let (missing, sampled) = (seen.unsampled_bytes()?, seen.inventory.as_ref()?.bytes());
    (missing > (MOST_UNSAMPLED * (missing + sampled)).max(LEAST_UNSAMPLED_BYTES))
        .then_some(DiagnosisDoubt::Unsampled { missing })
}

/// They are likely to be no trouble, but may be twice what it takes.
fn stale_may_matter(seen: &Observation) -> Option<DiagnosisDoubt> {
    let (bytes, memory) = (seen.stale?.bytes, seen.memory());
    let doubt = DiagnosisDoubt::StaleMayMatter { high: bytes.high, is_guess: !seen.are_stale_keys_counted() };
    (!is_worth_freeing(bytes.likely, memory) && is_worth_freeing(bytes.high / 2.0, memory)).then_some(doubt)
}

fn may_leak(seen: &Observation) -> bool {
    seen.level
        .as_ref()
        .is_some_and(|now| now.endless().unwrap_or(0.0) >= FEW_ENDLESS.0.max(FEW_ENDLESS.1 * now.keys().unwrap_or(0.0)))
}

/// Stale keys are few so far only because few deadlines have come.
fn still_filling(seen: &Observation) -> Option<DiagnosisDoubt> {
    let readings = seen.readings.as_ref()?;
    let (born, expired) = (seen.birth_rate?, readings.rate(|it| it.expired)?);
    let added = readings.change(|it| it.expiring()).unwrap_or(readings.now().expiring().unwrap_or(0.0));
    let is_filling =
        added >= 100.0 && born > 2.0 * expired && born * 86_400.0 >= 0.1 * readings.now().keys().unwrap_or(0.0);
    is_filling.then_some(DiagnosisDoubt::StillFilling { born, expired })
}
