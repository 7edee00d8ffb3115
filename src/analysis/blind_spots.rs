//! What a run did not get to see.

use crate::metrics::doubt::RunDoubt;
use crate::metrics::{Doubt, Measurements, Metric, Sample};
use crate::units::Nanos;
use crate::workload::{Lifetime, Workload};

/// Notes. `measured` are the samples after the warm-up.
pub(super) fn blind_spots(workload: &Workload, run: &Measurements, measured: &[Sample]) -> Vec<String> {
    const FEW_SAMPLES: usize = 10;
    let (Some(first), Some(last)) = (measured.first(), measured.last()) else { return Vec::new() };
    let has_deadlines = run.samples.iter().any(|sample| sample.keys_with_deadline > 0);
    let met_no_deadline = run.summary.get(Metric::LagMax).is_none() && last.expired_keys == first.expired_keys;
    let late_events = workload.events.iter().filter(|event| event.at >= last.at);
    let notes = [
        (
            has_deadlines && met_no_deadline && last.evicted_keys == 0,
            "no key goes stale in the time that was measured; try a longer duration, or a shorter warm-up",
        ),
        (
            first.time_limit_hits > 0 && last.time_limit_hits == first.time_limit_hits,
            "every time-limit hit falls in the warm-up, which summaries leave out",
        ),
        (
            measured.len() < FEW_SAMPLES,
            "peaks, and shares of memory and of keys, rest on under ten samples; shorten `sample-every`",
        ),
    ];
    let notes = notes.into_iter().filter(|&(applies, _)| applies).map(|(_, note)| note.to_owned());
    notes
        .chain(
            late_events.map(|event| format!("the event `{}` comes at {}, after the run's end", event.name, event.at)),
        )
        .collect()
}

/// A deadline that keys share, and that falls after the `end` of the run, is a storm that nothing has measured.
pub(super) fn unmet_deadlines(workload: &Workload, end: Nanos) -> impl Iterator<Item = Doubt> {
    workload.families.iter().filter_map(move |family| {
        let at = family.ttl.parts.iter().find_map(|&(_, lifetime)| match lifetime {
            Lifetime::Shared { at, .. } => Some(Nanos::from(at)).filter(|&at| at >= end),
            _ => None,
        })?;
        Some(Doubt::from(RunDoubt::UnmetDeadline { family: family.name.clone(), at }).about(&family.name))
    })
}
