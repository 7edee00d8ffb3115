//! What a run that is too short would have come to, by the miniature that looked ahead.

use super::runs::Runs;
use crate::diagnosis::causes::is_worth_freeing;
use crate::diagnosis::signs::{Held, Signs, Tally, When};
use crate::metrics::doubt::{DiagnosisDoubt, Reason, RunDoubt};
use crate::metrics::{Metric, Unsettled};

/// That miniature is a coarse one, so a level that is this much higher must be harmless too.
const MARGIN: f64 = 1.25;

/// Adds the settled figures to the signs, and withdraws the doubt that the run is too short if they answer it.
pub(super) fn add_to(signs: &mut Signs, runs: &Runs) {
    // It plays the real cycle, and says nothing of another.
    let unsettled = runs.group.0.iter().find_map(|row| row.unsettled.as_ref()).filter(|_| runs.group.is_real());
    let Some(unsettled @ Unsettled { settled: Some(settled), .. }) = unsettled else { return };
    let figure = |metric| settled.get(metric).unwrap_or(0.0);
    let with_most = |metric| {
        let amounts =
            unsettled.families.iter().filter_map(|(name, figures)| Some((name.clone(), figures.get(metric)?)));
        amounts.max_by(|a, b| a.1.total_cmp(&b.1))
    };
    // The second half of its time is measured.
    let a_second = |metric| 2.0 * figure(metric) / figure(Metric::SimulatedSeconds);
    let (bytes, memory) = (figure(Metric::StaleBytesMean), figure(Metric::UsedMemoryMean));

    if let Some(stale) = signs.stale_keys.as_mut().filter(|_| is_worth_freeing(bytes, memory)) {
        stale.levels.insert(0, Held { bytes, memory, when: When::Settled });
        stale.holder = with_most(Metric::StaleBytesMean).map(|(family, own)| (family, own / bytes));
    }
    if let Some(evictions) =
        signs.evictions.as_mut().filter(|it| !it.tally.is_some() && figure(Metric::EvictedLive) > 0.0)
    {
        evictions.tally = Tally::OnceSettled(a_second(Metric::EvictedLive));
        evictions.family = with_most(Metric::EvictedLive).map(|(family, _)| family);
        evictions.share = figure(Metric::EvictedLive) / (figure(Metric::EvictedLive) + figure(Metric::ExpiredEvents));
        evictions.lifespan = None;
    }
    if let Some(refusals) = signs
        .refusals
        .as_mut()
        .filter(|_| !runs.group.has(Metric::WritesRefused) && figure(Metric::WritesRefused) > 0.0)
    {
        refusals.tally = Some(Tally::OnceSettled(a_second(Metric::WritesRefused)));
        refusals.share_of_requests = figure(Metric::WritesRefused) / figure(Metric::Requests);
    }

    let has_cause =
        is_worth_freeing(bytes, memory) || figure(Metric::EvictedLive) + figure(Metric::WritesRefused) > 0.0;
    let is_harmless = !is_worth_freeing(MARGIN * (bytes + figure(Metric::StaleFieldBytesMean)), memory)
        && figure(Metric::TimeLimitHitRate) == 0.0
        && runs.group.has(Metric::ExpiredEvents);
    if has_cause || is_harmless {
        signs.doubts.retain(|doubt| !matches!(doubt.reason, Reason::Run(RunDoubt::Unsettled(_))));
        signs
            .lesser_doubts
            .retain(|it| !matches!(it.reason, Reason::Diagnosis(DiagnosisDoubt::NoDeadlineReached { .. })));
    }
}
