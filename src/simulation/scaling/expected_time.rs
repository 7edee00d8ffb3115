//! How long a run is expected to take.

use super::bursts;
use super::choice::{SECONDS_A_REQUEST, scale_of, work_at, work_of};
use super::window::{MOST_KEYS, MOST_WINDOWS};
use crate::units::Nanos;
use crate::workload::{Action, Purpose, Workload};

/// About how long one run takes on one core of a usual machine: its work, and what has no part in the choice of a scale.
pub(crate) fn expected_seconds(workload: &Workload) -> f64 {
    /// What each adds, as a share of the run. One that meets its limit is made again with none.
    const OF_REPLICA: f64 = 0.6;
    const OF_RSS: f64 = 0.5;
    const OF_LIMIT: f64 = 0.5;
    /// In requests.
    const OF_SCANNED_KEY: f64 = 0.3;
    const OF_CLONED_KEY: f64 = 2.0;
    let (scale, duration) = (scale_of(workload), workload.duration.unwrap_or_default());
    let extras = [
        (workload.replication.is_some(), OF_REPLICA),
        (workload.rss, OF_RSS),
        (workload.server().settings.maxmemory.is_some(), OF_LIMIT),
    ];
    let times = 1.0 + extras.iter().filter(|extra| extra.0).map(|extra| extra.1).sum::<f64>();
    let scanned = workload.events.iter().map(|event| match event.action {
        Action::Scan { count, interval, lasts, .. } => {
            let left = duration.saturating_sub(event.at);
            let keys = |span: Nanos| count as f64 * span.0 as f64 / interval.0.max(1) as f64;
            match (event.every, lasts) {
                (None, None) => keys(left).min(workload.peak_keys(Some(1.0))),
                (None, Some(lasts)) => keys(left.min(lasts)),
                (Some(_), _) => keys(left),
            }
        }
        _ => 0.0,
    });
    let polls = workload.clients.poll_every.map_or(0, |every| duration.0 / every.0) as f64;
    let settings = &workload.server().settings;
    let writes = workload.families.iter().flat_map(|family| family.creating_rates()).map(|rate| rate.total(duration));
    let candidates = settings.maxmemory.map_or(0.0, |_| writes.sum::<f64>() * settings.eviction_samples as f64);
    let beside = ((scanned.sum::<f64>() + candidates) * OF_SCANNED_KEY + polls) / scale.as_f64();
    let windows = if scale.is_exact() || workload.purpose != Purpose::Answer {
        0
    } else {
        bursts::count(workload).min(MOST_WINDOWS)
    };
    let of_window = || work_at(workload, scale) + workload.peak_keys(Some(1.0)).min(MOST_KEYS as f64) * OF_CLONED_KEY;
    (times * (work_of(workload) + (0..windows).map(|_| of_window()).sum::<f64>()) + beside) * SECONDS_A_REQUEST
}
