//! Which keys stay stale in a run, and why.

use super::delays::{LongCycles, long_cycles, stale_beside_storm, waits};
use super::runs::Runs;
use crate::analysis::Group;
use crate::diagnosis::causes::NEGLIGIBLE_SHARE;
use crate::diagnosis::signs::{Burst, CycleState, StaleKeys};
use crate::metrics::Metric;

/// Half of what one loop wants at the lowest effort.
const FEW_KEYS_A_CYCLE: f64 = 10.0;
/// With this share of its samples stale, sampling is not what holds the cycle back.
const MOSTLY_STALE: f64 = 0.75;

/// The share of the server's memory that stale keys hold.
pub(crate) fn stale_share(group: Group) -> f64 {
    let share = group.mean(Metric::StaleBytesMean).zip(group.mean(Metric::UsedMemoryMean));
    share.filter(|&(_, used)| used > 0.0).map_or(0.0, |(stale, used)| (stale / used).min(1.0))
}

/// The family with the most stale bytes, and its share of them.
pub(crate) fn largest_holder(group: Group<'_>) -> Option<(&str, f64)> {
    holder_beside(group, None, 0.0)
}

/// The same, once so many `bytes` of the family of a `storm` are set aside.
fn holder_beside<'a>(group: Group<'a>, storm: Option<&str>, bytes: f64) -> Option<(&'a str, f64)> {
    let own = |name: &str, stale: Option<f64>| stale.unwrap_or(0.0) - if storm == Some(name) { bytes } else { 0.0 };
    let families =
        group.first().families.iter().map(|it| (&it.name, own(&it.name, it.figures.get(Metric::StaleBytesMean))));
    let (name, _) = families.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let mean = own(name, group.means(Some(name)).get(Metric::StaleBytesMean));
    let share = mean / (group.mean(Metric::StaleBytesMean)? - bytes);
    (share > 0.0).then_some((name, share.min(1.0)))
}

/// What a storm holds while it drains belongs to the storm.
pub(super) fn stale_keys(runs: &Runs, storm: Option<&Burst>) -> StaleKeys {
    let (group, all) = (runs.group, runs.figure(Metric::StaleBytesMean));
    let mean = if storm.is_some() { stale_beside_storm(runs) } else { all };
    let holder = holder_beside(group, storm.and_then(|storm| storm.family.as_deref()), all - mean);
    let why = long_cycles(runs);
    StaleKeys {
        levels: vec![runs.on_average(mean), runs.late(|it| it.late_stale_bytes)],
        guess: None,
        holder: holder.map(|(name, share)| (name.to_owned(), share)),
        is_beside_storm: storm.is_some(),
        cycle: cycle_state(group).filter(|&state| storm.is_none() || state == CycleState::Paused),
        waits: matches!(why, Some(LongCycles::Backlog | LongCycles::AlwaysBehind)).then(|| waits(runs)),
        is_always_behind: why == Some(LongCycles::AlwaysBehind),
        served: runs.figure(Metric::StaleReads),
        lacks_a_way: !group.is_real() && (group.has(Metric::StaleReads) || !group.has(Metric::SlowCycles)),
    }
}

/// The first that applies.
pub(crate) fn cycle_state(group: Group) -> Option<CycleState> {
    let figure = |metric| group.mean(metric).unwrap_or(0.0);
    let cycles = group.mean(Metric::SlowCycles).filter(|&cycles| cycles > 0.0)?;
    let sampled = figure(Metric::SampledKeys);
    Some(if group.mean_of(|row| row.stale_share_in_pause) >= 0.5 {
        CycleState::Paused
    } else if group.mean_of(|row| row.stale_share_at_limit) >= 0.5 {
        CycleState::AtLimit { hits: figure(Metric::TimeLimitHits), longest: figure(Metric::CycleMax) }
    } else if stale_share(group) < NEGLIGIBLE_SHARE {
        (!group.has_doubts()).then_some(CycleState::KeepsUp)?
    } else if sampled == 0.0 {
        return None;
    } else if figure(Metric::ExpiredActive) > sampled * MOSTLY_STALE {
        CycleState::WaitsForTick
    } else if sampled / cycles < FEW_KEYS_A_CYCLE {
        CycleState::FindsNothing { keys_a_cycle: sampled / cycles }
    } else {
        CycleState::LooksClean { stale_share: figure(Metric::TrueStalePercMean) / 100.0 }
    })
}
