//! Whether a miniature can give the worst window's p99.
//!
//! That figure leaps once cycles hold up one request in a hundred. A miniature's windows each span many of the server's, so they
//! smooth away the stretch in which that happens. It can be trusted only well short of that point, or well past it.

use super::miniatures::Miniatures;
use super::window::Window;
use crate::metrics::{Measurements, Metric, Sample};

/// The share of requests that p99 leaves out, less a tenth for safety.
const LEAPS_AT: f64 = 0.009;
/// By how many standard deviations the unluckiest of a few hundred windows passes the usual.
const UNLUCKY: f64 = 3.0;
/// The same where cycles are this many times as long as the worst p99 seen.
const VERY_UNLUCKY: f64 = 4.4;
const FAR_LONGER: f64 = 3.0;
/// A span of fewer of the miniature's ticks says more of chance than of the cycle.
const FEWEST_TICKS: u64 = 3;
/// A p99 of this share of a cycle's time limit follows that limit, and little else.
const SATURATED: f64 = 0.3;
/// The cycle is steady if no span passes its mean by more than this, and replies are if no window does.
const STEADY_CYCLE: f64 = 1.3;
const STEADY_REPLIES: f64 = 1.5;
/// With this share of the time in cycles of this many microseconds, the p99 may be high enough to be a cause.
const FELT: (f64, f64) = (0.015, 1000.0);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum WorstP99 {
    Known,
    /// Too low to be a cause.
    Slight,
    Unknown,
}

/// After the `windows` have corrected the `run`.
pub(super) fn judge(miniatures: &Miniatures, windows: &[Window], run: &Measurements) -> WorstP99 {
    let figure = |metric| run.summary.get(metric).unwrap_or(0.0);
    let (workload, worst, usual) = (&miniatures.workload, figure(Metric::RequestP99Worst), figure(Metric::RequestP99));
    let playing_worst = || windows.iter().filter(|it| it.measured.summary.get(Metric::RequestP99Worst) >= Some(worst));
    let is_saturated = |window: &Window| {
        let at_limit = window.measured.summary.get(Metric::TimeLimitHitRate) > Some(0.0);
        window.burst.holds_clients || at_limit && worst >= SATURATED * run.slow_cycles.limit.as_micros_f64()
    };
    if worst == 0.0 || playing_worst().any(is_saturated) {
        return WorstP99::Known;
    }
    let measured = &run.samples[run.samples.partition_point(|sample| sample.at < workload.warm_up)..];
    let span = workload.clients.latency_window.max(miniatures.shrink.run.full_time(workload.tick() * FEWEST_TICKS));
    let share_from = |first: &Sample| {
        let last = measured.get(measured.partition_point(|sample| sample.at < first.at + span))?;
        Some((last.cycle_cpu_ms? - first.cycle_cpu_ms?) / (last.at - first.at).as_millis_f64())
    };
    let busiest = measured.iter().filter_map(share_from).fold(figure(Metric::CycleCpuShare), f64::max);
    let seconds = figure(Metric::SimulatedSeconds) - workload.warm_up.as_secs_f64();
    let requests = figure(Metric::Requests) / seconds * workload.clients.latency_window.as_secs_f64();

    let meets_limit = figure(Metric::TimeLimitHitRate) > 0.0;
    let has_long_cycles = figure(Metric::CycleP99) > usual.min(4.0 * figure(Metric::RequestP50));
    let may_leap = meets_limit || has_long_cycles && busiest + UNLUCKY * (busiest / requests).sqrt() >= LEAPS_AT;
    let has_steady_replies = worst <= STEADY_REPLIES * usual;
    let is_known = match may_leap {
        true => has_steady_replies && busiest <= STEADY_CYCLE * figure(Metric::CycleCpuShare),
        // Clones come due together, so a burst that was played alone may have longer cycles than it should.
        false => has_steady_replies || !has_long_cycles && playing_worst().next().is_some(),
    };
    // One long cycle holds up several requests together, so a window with few is unlucky more often than their count says.
    let (share, has_far_longer_cycles) = (figure(Metric::CycleCpuShare), figure(Metric::CycleP99) > FAR_LONGER * worst);
    let is_known = is_known && !(has_far_longer_cycles && share + VERY_UNLUCKY * (share / requests).sqrt() >= LEAPS_AT);
    let may_be_felt = worst >= FELT.1 || busiest >= FELT.0 && (meets_limit || figure(Metric::CycleP99) >= FELT.1);
    match (is_known, may_be_felt) {
        (true, _) => WorstP99::Known,
        (false, false) => WorstP99::Slight,
        (false, true) => WorstP99::Unknown,
    }
}
