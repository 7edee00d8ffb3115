//! Whether a run's figures can be taken at face value.

use super::Row;
use super::settling::Unsettled;
use crate::metrics::{Measurements, Metric, Sample, Unit, human};
use crate::workload::Workload;

/// What the reader must know before believing these runs.
pub(crate) fn warnings(rows: &[Row]) -> Vec<String> {
    let among = |count: usize| match count {
        _ if count == rows.len() => String::new(),
        _ => format!(" ({count} of {} runs)", rows.len()),
    };
    let mut warnings = Vec::new();
    let unsettled: Vec<&Unsettled> = rows.iter().filter_map(|row| row.unsettled.as_ref()).collect();
    if let Some(Unsettled { why, suggested }) = unsettled.iter().max_by_key(|found| found.suggested) {
        let among = among(unsettled.len());
        warnings.push(format!("the run has not settled{among}: {why}. Try --duration {suggested}"));
    }
    let overloaded: Vec<&Row> = rows.iter().filter(|row| row.summary.flag(Metric::Overloaded)).collect();
    if let Some(first) = overloaded.first() {
        let why = match first.ends_in_pause {
            true => "a pause kept requests waiting too long".to_owned(),
            false => format!("with `{}` it could not keep up with its arrivals", first.strategy),
        };
        warnings.push(format!(
            "the server was overloaded{}: {why}, and the figures cover {}",
            among(overloaded.len()),
            human(Unit::Seconds, first.summary.get(Metric::SimulatedSeconds).unwrap_or(0.0)),
        ));
    }
    let refused = rows.iter().filter_map(|row| row.summary.get(Metric::WritesRefused)).filter(|&writes| writes > 0.0);
    if let Some(most) = refused.clone().reduce(f64::max) {
        warnings.push(format!(
            "the server was full{} and refused up to {} writes. Raise `maxmemory`, or set a `maxmemory-policy` that evicts",
            among(refused.count()),
            human(Unit::Count, most),
        ));
    }
    warnings
}

/// What the run did not get to see. `measured` are the samples after the warm-up.
pub(super) fn blind_spots(workload: &Workload, run: &Measurements, measured: &[Sample]) -> Vec<String> {
    const FEW_SAMPLES: usize = 10;
    let (Some(first), Some(last)) = (measured.first(), measured.last()) else { return Vec::new() };
    let has_deadlines = run.samples.iter().any(|sample| sample.keys_with_deadline > 0);
    let met_no_deadline = run.summary.get(Metric::LagMax).is_none() && last.expired_keys == first.expired_keys;
    let late_events = workload.events.iter().filter(|event| event.at >= last.at);
    let notes = [
        (
            has_deadlines && met_no_deadline,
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
