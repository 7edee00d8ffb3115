//! Leaves empty what a miniature cannot resolve, and says why.

use super::bursts::Burst;
use super::dump::Dump;
use super::miniatures::Miniatures;
use super::window::{MOST_WINDOWS, Window};
use super::worst_window::{self, WorstP99};
use crate::analysis::scaled::{JUDGED, UNRESOLVED, UNRESOLVED_P99, UNRESOLVED_PEAK};
use crate::keyspace::Price;
use crate::metrics::doubt::RunDoubt;
use crate::metrics::{BurstKind, Doubt, Measurements, Metric, Sample, ScaleLimit};
use crate::model::{Cost, SmallIntegers};
use crate::request::Shape;
use crate::units::{FamilyId, Nanos, Scale};
use crate::workload::{Family, Purpose, Rate, Shrink, Workload};

pub(super) const OF_STALE_KEYS: &[Metric] = &[
    Metric::StaleKeysMean,
    Metric::StaleBytesMean,
    Metric::StaleKeysEnd,
    Metric::StaleShare,
    Metric::TrueStalePercMean,
    Metric::ReplicaStaleKeysMean,
    Metric::ReplicaStaleBytesMean,
    Metric::LagP50,
    Metric::LagP99,
    Metric::LagMax,
    Metric::EventLagP50,
    Metric::EventLagP99,
];
const OF_WORST_MOMENT: &[Metric] = &[Metric::CycleMax, Metric::RequestMax, Metric::RequestP99Worst];
const OF_TIME_LIMIT: &[Metric] =
    &[Metric::TimeLimitHits, Metric::TimeLimitHitRate, Metric::TimeAtLimit, Metric::ExpiredAtLimit];
const OF_WAITS: &[Metric] = &[Metric::RequestP50, Metric::RequestP99];

/// A stall that clients would notice.
const STALL: Nanos = Nanos::from_millis(1);

/// `windows` are the first of the `bursts`, played.
pub(super) fn leave_out_unresolved(
    miniatures: &Miniatures,
    bursts: &[Burst],
    windows: &[Window],
    run: &mut Measurements,
) {
    let workload = &miniatures.workload;
    let worst = worst_window::judge(miniatures, windows, run);
    extremes(windows, run);
    rehashes(workload, run);
    unplayed_bursts(bursts, windows, run);
    pauses(workload, bursts, run);
    queues(workload, run);
    // The keys of a spike may all be alive at once, and yet be stale by the miniature's next tick.
    if bursts.iter().any(|burst| matches!(burst.kind, BurstKind::Spike(_))) {
        run.summary.unset(Metric::MaxmemoryForStale);
    }
    large_values(workload, miniatures.shrink, run);
    miniatures.dump.iter().for_each(|dump| large_dumped_values(workload, dump, run));
    nearly_full(workload, run);
    if workload.purpose == Purpose::Answer && !workload.keeps_rough_p99 {
        worst_p99(worst, run);
    }
    large_errors(run);
    if run.summary.get(Metric::RequestP99Worst).is_none() {
        run.samples.iter_mut().for_each(|sample| sample.request_p99_us = None);
    }
}

/// Drops the figures, and rules out an all-clear.
fn cannot_tell(run: &mut Measurements, metrics: &[&[Metric]], family: Option<&str>, why: ScaleLimit) {
    metrics.concat().into_iter().for_each(|metric| run.summary.unset(metric));
    let doubt = Doubt::from(RunDoubt::Miniature(why));
    run.doubts.push(Doubt { family: family.map(str::to_owned), only_of: metrics.concat(), ..doubt });
}

/// The longest of a miniature's few cycles is shorter than the longest of the server's many, unless the time limit ends both.
fn extremes(windows: &[Window], run: &mut Measurements) {
    for index in 1..run.samples.len() {
        let (previous, sample) = (run.samples[index - 1], &mut run.samples[index]);
        let is_known = sample.time_limit_hits > previous.time_limit_hits
            || windows.iter().any(|it| it.overlaps(&previous, sample));
        sample.max_cycle_ms = sample.max_cycle_ms.filter(|&longest| is_known || longest == 0.0);
    }
    let is_positive = |metric| run.summary.get(metric) > Some(0.0);
    let mut unknown = Vec::new();
    if !is_positive(Metric::TimeLimitHits) {
        unknown.extend(is_positive(Metric::CycleMax).then_some(Metric::CycleMax));
        unknown.extend((!windows.iter().any(|window| window.burst.holds_clients)).then_some(Metric::RequestMax));
    }
    unknown.extend((windows.is_empty() && is_positive(Metric::LazyfreeBytesPeak)).then_some(Metric::LazyfreeBytesPeak));
    unknown.iter().for_each(|&metric| run.summary.unset(metric));
    run.scale_limits.extend((!unknown.is_empty()).then_some(ScaleLimit::FewCycles));
    for Window { burst, measured, .. } in windows {
        let scale = Scale::new(measured.summary.get(Metric::Scale).unwrap_or(1.0) as u64);
        run.scale_limits.push(ScaleLimit::PlayedAlone { burst: burst.kind.clone(), at: burst.at, scale });
    }
}

/// Cron's share of a rehash holds clients for up to 2 ms in each tick, for long enough to fill a latency window if the table is large.
fn rehashes(workload: &Workload, run: &mut Measurements) {
    const SMALLEST_TABLES: u64 = 6 << 20;
    const LONGEST_STALL_MICROS: f64 = 2000.0;
    let resizes = |pair: &&[Sample]| {
        let (low, high) = (pair[0].table_bytes.min(pair[1].table_bytes), pair[0].table_bytes.max(pair[1].table_bytes));
        pair[1].at > workload.warm_up && high >= SMALLEST_TABLES && high > low + low / 5
    };
    let Some(pair) = run.samples.windows(2).find(resizes) else { return };
    if run.summary.get(Metric::RequestP99Worst).is_some_and(|worst| worst < LONGEST_STALL_MICROS) {
        run.summary.unset(Metric::RequestP99Worst);
        run.scale_limits.push(ScaleLimit::Rehash { at: pair[1].at });
    }
}

/// A thinner burst of keys or requests does no worse than several denser ones, or than one that held the cycle at its time limit.
fn unplayed_bursts(bursts: &[Burst], windows: &[Window], run: &mut Measurements) {
    let reached_limit = windows.iter().any(|window| window.measured.summary.get(Metric::TimeLimitHits) > Some(0.0));
    let is_outdone = |burst: &Burst| match burst.kind {
        BurstKind::Event(_) => reached_limit && !burst.holds_clients,
        _ => {
            reached_limit
                || windows.len() == MOST_WINDOWS && !matches!(windows[MOST_WINDOWS - 1].burst.kind, BurstKind::Event(_))
        }
    };
    if let Some(burst) = bursts[windows.len()..].iter().find(|burst| !is_outdone(burst)) {
        let why = ScaleLimit::Unplayed(burst.kind.clone());
        cannot_tell(run, &[OF_WORST_MOMENT, OF_TIME_LIMIT], burst.family.as_deref(), why);
    }
}

/// A miniature holds the right share of the requests, but for too short a time.
fn pauses(workload: &Workload, bursts: &[Burst], run: &mut Measurements) {
    const NOTICED_SHARE: f64 = 0.005;
    let held: f64 =
        bursts.iter().filter(|it| it.holds_clients).map(|it| it.lasts.as_secs_f64() * it.times as f64).sum();
    let span = run.summary.get(Metric::SimulatedSeconds).unwrap_or(0.0) - workload.warm_up.as_secs_f64();
    if held > NOTICED_SHARE * span {
        cannot_tell(run, &[OF_WAITS], None, ScaleLimit::Pauses);
    }
}

/// A queue grows for as long as requests outrun the server, which is not long in a miniature.
fn queues(workload: &Workload, run: &mut Measurements) {
    const FULL_LOAD: f64 = 0.75;
    let peak: f64 = workload.families.iter().flat_map(Family::rates).map(Rate::peak).sum();
    let load = peak * workload.server().costs[Cost::Command].as_secs_f64();
    if load > FULL_LOAD || run.summary.flag(Metric::Overloaded) {
        let unknown: &[Metric] = if run.summary.flag(Metric::Overloaded) { &[] } else { &[Metric::Overloaded] };
        cannot_tell(run, &[OF_WAITS, OF_WORST_MOMENT, unknown], None, ScaleLimit::Queues);
    }
}

/// Values that stall the server as they are freed, of which a miniature frees too few to show how they bunch.
fn large_values(workload: &Workload, shrink: Shrink, run: &mut Measurements) {
    const FEWEST_FREED: f64 = 100.0;
    let (setup, span) = (workload.server(), run.summary.get(Metric::SimulatedSeconds).unwrap_or(0.0));
    for (family, holding) in workload.families.iter().zip(workload.holdings()) {
        let stalls = family.shapes.iter().filter_map(|&(share, key_size, value)| {
            let price = Price::of(
                Shape { family: FamilyId::default(), key_size, value },
                setup.model,
                SmallIntegers::Own,
                &setup.costs,
            );
            let is_lazy = price.can_free_lazily && setup.settings.lazyfree_expire && family.writes.peak() == 0.0;
            (price.free_time >= STALL && !is_lazy).then_some((share, price.free_time))
        });
        let (share, longest) =
            stalls.fold((0.0, Nanos::ZERO), |(all, most), (share, time)| (all + share, most.max(time)));
        let freed = share * (holding.expiries * span).max(holding.keys) / shrink.run.as_f64();
        let is_ever_freed = family.ttl.longest().is_some() || family.is_written() || setup.settings.maxmemory.is_some();
        if freed > 0.0 && freed < FEWEST_FREED && is_ever_freed {
            too_few_large_values(&family.name, longest, run);
        }
    }
}

fn large_dumped_values(workload: &Workload, dump: &Dump, run: &mut Measurements) {
    let is_lazy = |price: &Price| price.can_free_lazily && workload.server().settings.lazyfree_expire;
    if let Some(price) = dump.slowest_to_free.filter(|price| price.free_time >= STALL && !is_lazy(price)) {
        too_few_large_values(dump.family_name(price), price.free_time, run);
    }
}

fn too_few_large_values(family: &str, longest: Nanos, run: &mut Measurements) {
    let why = ScaleLimit::FewLargeValues { family: family.to_owned(), free_time: longest };
    cannot_tell(run, &[OF_WORST_MOMENT, OF_TIME_LIMIT, &[Metric::RequestP99, Metric::CycleP99]], Some(family), why);
    if run.summary.get(Metric::FreeMax) < Some(longest.as_micros_f64() / 2.0) {
        run.summary.unset(Metric::FreeMax);
    }
}

/// Within the error of its memory, the full server may reach a limit that the miniature just misses.
fn nearly_full(workload: &Workload, run: &mut Measurements) {
    let Some(limit) = workload.server().settings.maxmemory else { return };
    let figure = |metric| run.summary.get(metric).unwrap_or(0.0);
    let most = figure(Metric::UsedMemoryPeak) * (1.0 + run.scale_errors.get(Metric::UsedMemoryMean).unwrap_or(0.0));
    if most >= limit.0 as f64 && figure(Metric::EvictedKeys) + figure(Metric::WritesRefused) == 0.0 {
        let why = ScaleLimit::NearlyFull;
        cannot_tell(run, &[&[Metric::EvictedKeys, Metric::EvictedLive, Metric::WritesRefused]], None, why);
    }
}

fn worst_p99(judged: WorstP99, run: &mut Measurements) {
    let is_too_rough = run.scale_errors.get(Metric::RequestP99Worst) > Some(UNRESOLVED_P99);
    match judged {
        _ if run.summary.get(Metric::RequestP99Worst).is_none() => {}
        WorstP99::Known if !is_too_rough => {}
        WorstP99::Unknown => cannot_tell(run, &[&[Metric::RequestP99Worst]], None, ScaleLimit::WorstWindow),
        WorstP99::Known if run.summary.get(Metric::RequestP99Worst) >= Some(STALL.as_micros_f64()) => {
            cannot_tell(run, &[&[Metric::RequestP99Worst]], None, ScaleLimit::WorstWindow);
        }
        WorstP99::Known | WorstP99::Slight => {
            run.summary.unset(Metric::RequestP99Worst);
            run.scale_limits.push(ScaleLimit::WorstWindow);
        }
    }
}

fn large_errors(run: &mut Measurements) {
    /// Stale keys that hold less of the memory than this, however wrong the figure, change no verdict.
    const NEGLIGIBLE_SHARE: f64 = 0.005;
    let memory = run.summary.get(Metric::UsedMemoryMean).unwrap_or(0.0);
    for &(metric, _) in JUDGED {
        let is_peak = matches!(metric, Metric::StaleBytesPeak | Metric::UsedMemoryPeak | Metric::RssPeak);
        let most = if is_peak { UNRESOLVED_PEAK } else { UNRESOLVED };
        let Some(value) = run.summary.get(metric).filter(|_| run.scale_errors.get(metric) > Some(most)) else {
            continue;
        };
        // A miniature errs towards too many stale keys. No cause rests on their peak, and that of holes has a doubt of its own.
        let (metrics, is_negligible) = match metric {
            Metric::StaleBytesMean => (OF_STALE_KEYS, value < NEGLIGIBLE_SHARE * memory),
            Metric::StaleBytesPeak => (&[metric, Metric::MaxmemoryForStale][..], true),
            Metric::UsedMemoryPeak => (&[metric, Metric::MaxmemoryNeeded, Metric::RssPeak][..], false),
            Metric::RssMean | Metric::RssPeak => (&[metric, Metric::RssPeak][..], true),
            _ => (&[metric][..], false),
        };
        let why = ScaleLimit::LargeError(metric);
        if is_negligible {
            metrics.iter().for_each(|&metric| run.summary.unset(metric));
            run.scale_limits.push(why);
        } else {
            cannot_tell(run, &[metrics], None, why);
        }
    }
    if run.summary.get(Metric::StaleBytesPeak).is_none() {
        run.families.iter_mut().for_each(|family| family.figures.unset(Metric::StaleBytesPeak));
    }
}
