//! Whether a run's figures can be taken at face value.

use serde::{Deserialize, Serialize};

use super::{Row, human};
use crate::metrics::{Figures, Measurements, Metric, Sample, Unit};
use crate::units::Nanos;
use crate::workload::{Preload, Workload};

/// A run that ended before it reached its steady state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unsettled {
    why: String,
    suggested: Nanos,
}

impl Unsettled {
    /// `samples` are those after the warm-up.
    pub(super) fn find(workload: &Workload, summary: &Figures, samples: &[Sample]) -> Option<Self> {
        if summary.flag(Metric::Overloaded) {
            return None;
        }
        let duration = workload.duration.or(samples.last().map(|sample| sample.at))?;
        let thrice = |time: Nanos| (time.min(Nanos::LONGEST) * 3).rounded_up().min(Nanos::LONGEST);
        let from_empty = workload
            .families
            .iter()
            .filter(|family| family.is_written() && matches!(family.preload, Preload::Fresh(_)));
        let longest = from_empty.filter_map(|family| Some((family.ttl.longest()?, family))).max_by_key(|&(ttl, _)| ttl);
        if let Some((ttl, family)) = longest.filter(|&(ttl, _)| ttl >= duration) {
            let can_be_steady = family.ttl.parts.iter().all(|(_, lifetime)| lifetime.is_relative());
            let hint = if can_be_steady { " (`preload = \"steady\"` starts it settled)" } else { "" };
            let why = format!("it lasts {duration}, but `{}` writes TTLs of up to {ttl}{hint}", family.name);
            return Some(Self { why, suggested: thrice(ttl) });
        }
        // With nothing in the background, climbing without bound is the result.
        let reclaims = [Metric::SlowCycles, Metric::ExpiredActive].iter().any(|&work| summary.get(work) > Some(0.0));
        (reclaims && still_climbs(samples))
            .then(|| Self { why: "stale keys still climb at the end".to_owned(), suggested: thrice(duration) })
    }
}

/// Whether each of the last two quarters holds clearly more than the one before, and the end has not fallen back.
fn still_climbs(samples: &[Sample]) -> bool {
    let quarter = samples.len() / 4;
    if quarter < 2 {
        return false;
    }
    let mean = |part: &[Sample]| part.iter().map(|sample| sample.stale_keys as f64).sum::<f64>() / part.len() as f64;
    let means: Vec<f64> = samples.rchunks_exact(quarter).take(3).map(mean).collect();
    let rises = |pair: &[f64]| pair[0] > pair[1] * 1.05 + 3.0 * pair[1].sqrt() + 10.0;
    means.windows(2).all(rises) && mean(&samples[samples.len() - quarter.div_ceil(4)..]) > means[1]
}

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

#[cfg(test)]
mod tests {
    use super::*;

    fn series(stale_keys: impl Fn(u64) -> u64) -> Vec<Sample> {
        (0..100).map(|index| Sample { stale_keys: stale_keys(index), ..Sample::default() }).collect()
    }

    #[test]
    fn a_ramp_still_climbs_but_a_plateau_or_a_drained_storm_does_not() {
        assert!(still_climbs(&series(|index| index * 100)));
        assert!(!still_climbs(&series(|index| index.min(30) * 100)));
        assert!(!still_climbs(&series(|index| if (70..90).contains(&index) { 1_000_000 } else { 0 })));
    }
}
