//! Which scale a workload runs at. It follows from the workload alone, never from this machine.

use crate::import::estimate_input_keys;
use crate::units::{Nanos, Scale};
use crate::workload::{Family, Holding, Lifetime, Preload, Purpose, Rate, Shrink, WantedScale, Workload};

/// Work is counted in requests of about this cost.
pub(crate) const SECONDS_A_REQUEST: f64 = 1e-7;
/// `auto` leaves a run exact up to the first, and otherwise aims at the second.
/// To stay under the third it goes past what is trustworthy, and the result says so.
const MOST_EXACT_WORK: f64 = 9e8;
const WANTED_WORK: f64 = 4e7;
const MOST_SCALED_WORK: f64 = 1.2e9;
const MOST_SCALED_KEYS: f64 = 2e7;

/// 1 if the run is exact.
pub(crate) fn scale_of(workload: &Workload) -> Scale {
    match workload.wanted_scale {
        Some(WantedScale::Fixed(scale)) => scale,
        Some(WantedScale::Auto) if workload.input.trace.is_none() && work(workload) > MOST_EXACT_WORK => {
            let trusted = scale_within(workload, WANTED_WORK, 1);
            let held = power_of_two_up_to(2.0 * workload.peak_keys(Some(1.0)) / MOST_SCALED_KEYS);
            trusted.max(held).max(scale_within(workload, MOST_SCALED_WORK, Scale::COARSEST.factor()))
        }
        Some(WantedScale::Auto) | None => Scale::EXACT,
    }
}

/// The finest scale at which one miniature is no more than `most_work`, but at most `past_trusted` times coarser than can
/// be trusted. Tables double, so scales do. A trace has no miniature.
pub(crate) fn scale_within(workload: &Workload, most_work: f64, past_trusted: u64) -> Scale {
    if workload.input.trace.is_some() {
        return Scale::EXACT;
    }
    let limit = Scale::new(coarsest_scale(workload).factor() * past_trusted).min(Scale::COARSEST);
    let scales = (0..limit.factor().ilog2()).map(|bits| Scale::new(1 << bits));
    scales.into_iter().find(|&scale| work_at(workload, scale) <= most_work).unwrap_or(limit)
}

/// The work of one run at the workload's own scale, in requests, with the second miniature that checks the first.
pub(crate) fn work_of(workload: &Workload) -> f64 {
    match scale_of(workload) {
        Scale::EXACT => work(workload),
        scale => work_at(workload, scale) * if workload.purpose == Purpose::Answer { 1.5 } else { 1.0 },
    }
}

pub(in crate::simulation) fn work_at(workload: &Workload, scale: Scale) -> f64 {
    work(&workload.miniature(Shrink::evenly(scale)))
}

/// The weights are this engine's measured costs, while its keys fit the processor's cache and once they do not.
fn work(workload: &Workload) -> f64 {
    const CACHED_KEYS: f64 = 1e6;
    const OF_TICK: f64 = 3.0;
    const OF_STEP: f64 = 0.5;
    const OF_EVICTING_WRITE: f64 = 2.0;
    let duration = workload.duration.unwrap_or_default();
    let input_keys = estimate_input_keys(&workload.input) / workload.shrunk_by.as_f64();
    let [of_read, of_change, of_write] =
        if workload.peak_keys(Some(1.0)) + input_keys < CACHED_KEYS { [0.3, 0.6, 1.0] } else { [0.5, 1.5, 2.0] };
    let of_write = of_write + if workload.server().settings.maxmemory.is_some() { OF_EVICTING_WRITE } else { 0.0 };
    let of_family = |family: &Family| {
        let [writes, reads, deletes, increments, fields] = family.rates().map(|rate| rate.total(duration));
        let of_read = if family.fill_on_miss || family.renew_on_read { of_change } else { of_read };
        reads * of_read + deletes * of_change + (writes + increments + 2.0 * fields) * of_write
    };
    workload.families.iter().map(of_family).sum::<f64>()
        + workload.families.iter().flat_map(Family::rates).map(|rate| rate.steps_within(duration)).sum::<f64>()
            * OF_STEP
        + workload.preloaded_keys()
        + workload.families.iter().map(Family::preloaded_fields).sum::<f64>()
        + input_keys * 2.0 * of_write
        + (duration.0 / workload.tick().0) as f64 * OF_TICK
}

/// The largest power of two at which a miniature is expected to be within a few percent.
pub(in crate::simulation) fn coarsest_scale(workload: &Workload) -> Scale {
    const FEWEST_TICKS: f64 = 200.0;
    let holdings = workload.holdings();
    let measured = workload.duration.map_or(Nanos::LONGEST, |duration| duration - workload.warm_up);
    let by_ticks = measured.as_secs_f64() / workload.tick().as_secs_f64() / FEWEST_TICKS;
    let by_keys = most_for_keys(workload, &holdings).as_f64() * most_hurry(workload, &holdings);
    power_of_two_up_to(by_keys.min(by_ticks))
}

/// Keys shrink as far as the run does, unless they would grow too few or too brief and the run can shrink without them.
pub(in crate::simulation) fn shrink_of(workload: &Workload, run: Scale) -> Shrink {
    let holdings = workload.holdings();
    let least = Scale::new((run.as_f64() / most_hurry(workload, &holdings)).ceil() as u64);
    let least = Scale::new(least.factor().next_power_of_two());
    Shrink { keys: most_for_keys(workload, &holdings).max(least).min(run), run }
}

/// By how much keys can shrink and still be many, and still wait many ticks once stale.
fn most_for_keys(workload: &Workload, holdings: &[Holding]) -> Scale {
    const FEWEST_KEYS: f64 = 20_000.0;
    /// Counted by their bytes, so that a few large ones weigh as few.
    const FEWEST_EQUAL_KEYS: f64 = 4_000.0;
    const FEWEST_HASHES: f64 = 200.0;
    const FEWEST_TICKS_A_PASS: f64 = 12.0;
    /// A dump's TTLs and sizes are not known ahead.
    const FEWEST_DUMPED_KEYS: f64 = 500_000.0;
    let sum = |term: fn(&Holding) -> f64| holdings.iter().map(term).sum::<f64>();
    let dumped = estimate_input_keys(&workload.input) / FEWEST_DUMPED_KEYS;
    let fields: f64 = workload.families.iter().map(|family| family.steady_fields()).sum();
    let hashes = workload.families.iter().zip(holdings).filter(|(family, _)| family.fields.is_some());
    let by_hashes = hashes.map(|(_, it)| it.keys / FEWEST_HASHES).fold(f64::INFINITY, f64::min);
    let by_count = (sum(|it| it.keys) + fields) / FEWEST_KEYS;
    let by_bytes =
        sum(Holding::bytes) * sum(Holding::bytes) / sum(|it| it.keys * it.key_bytes_squared) / FEWEST_EQUAL_KEYS
            + fields / FEWEST_KEYS;
    let pass = sum(|it| it.expiries * it.key_bytes * it.pass.as_secs_f64()) / sum(|it| it.expiries * it.key_bytes);
    let by_pass = pass / workload.tick().as_secs_f64() / FEWEST_TICKS_A_PASS;
    // With no keys, or none that go stale, a quotient is NaN, which `min` passes over.
    power_of_two_up_to(by_count.min(by_bytes).max(dumped).min(by_pass).min(by_hashes))
}

/// How many times faster rates may change, and the run end, with the server still settled at every moment.
fn most_hurry(workload: &Workload, holdings: &[Holding]) -> f64 {
    const SETTLINGS_A_CHANGE: f64 = 30.0;
    if workload.input.is_given() || !workload.events.is_empty() {
        return 1.0;
    }
    let settling = |(family, holding): (&Family, &Holding)| {
        let is_endless = family.ttl.parts.iter().all(|&(_, lifetime)| lifetime == Lifetime::Endless);
        let is_full = matches!(family.preload, Preload::Fresh(keys) if Some(keys) == family.population);
        match holding.stay {
            _ if family.fields.is_some() => Nanos::NEVER,
            Some(stay) if family.can_settle() && matches!(family.preload, Preload::Steady | Preload::Fresh(0)) => {
                stay + holding.pass
            }
            None if is_endless && (is_full || !family.is_written()) && family.deletes.peak() == 0.0 => Nanos::ZERO,
            _ => Nanos::NEVER,
        }
    };
    let slowest = workload.families.iter().zip(holdings).map(settling).max().unwrap_or_default().max(workload.tick());
    let changes = workload.families.iter().flat_map(Family::rates).map(Rate::time_to_change);
    let soonest = changes.fold(workload.duration.unwrap_or_default(), Nanos::min);
    (soonest.as_secs_f64() / slowest.as_secs_f64() / SETTLINGS_A_CHANGE).max(1.0)
}

fn power_of_two_up_to(most: f64) -> Scale {
    Scale::new(1 << (most as u64).clamp(1, Scale::COARSEST.factor()).ilog2())
}
