//! What a run shows of memory that runs out, or that will.

use super::runs::Runs;
use crate::analysis::Deadlines;
use crate::diagnosis::signs::{Evictions, Growth, Held, Lifespan, Refusals, Tally, When};
use crate::metrics::Metric;

/// Less growth than this may be a few counters being made.
const FEW_KEYS: f64 = 20.0;
const FEW_BYTES: f64 = 16_384.0;
/// Stale fields that pile up end at twice their mean, and keep their hashes and tables with them.
const HELD_BY_STALE_FIELDS: f64 = 4.0;

pub(super) fn evictions(runs: &Runs) -> Evictions {
    let (evicted, family) = (runs.figure(Metric::EvictedLive), runs.family_with_most(Metric::EvictedLive));
    let (left, setup) = (runs.of_family(family, Metric::EvictedTtlLeft), runs.setup.family(family));
    let seconds = runs.trend(|it| it.measured_seconds);
    // Where the run is too short to show it: keys evicted a second, times the life that they had left (Little's law).
    let lacking = left.filter(|&left| left > seconds).and_then(|left| {
        Some(runs.of_family(family, Metric::EvictedLive)? / seconds * left * setup?.bytes_of_a_new_key?)
    });
    Evictions {
        tally: Tally::InRun(evicted),
        family: family.map(String::from),
        lifespan: Some(match (left, setup.and_then(|family| family.ttl).map(|ttl| ttl.as_secs_f64())) {
            (Some(left), Some(ttl)) => Lifespan::Cut { life: (ttl - left).max(0.0), ttl },
            (Some(left), None) => Lifespan::Left(left),
            (None, _) => Lifespan::NoTtl,
        }),
        share: evicted / (evicted + runs.figure(Metric::ExpiredLazy) + runs.figure(Metric::ExpiredActive)).max(1.0),
        lacking,
        is_past: false,
        has_room: false,
        hit_ratio: runs.group.mean(Metric::HitRatio),
        are_refilled: setup.is_some_and(|family| family.is_filled_on_miss),
    }
}

pub(super) fn refusals(runs: &Runs) -> Refusals {
    let (refused, mut fillers) =
        (runs.figure(Metric::WritesRefused), [Metric::NoTtlBytesGrowth, Metric::StaleBytesMean].into_iter());
    Refusals {
        tally: Some(Tally::InRun(refused)),
        is_stuck: false,
        share_of_requests: refused / runs.figure(Metric::Requests).max(1.0),
        family: fillers.find_map(|metric| runs.family_with_most(metric)).map(String::from),
    }
}

pub(super) fn no_ttl_growth(runs: &Runs) -> Growth {
    let memory = runs.trend(|it| it.memory_end);
    let unending = runs.setup.families.iter().find(|family| family.deadlines == Deadlines::Missing);
    let expected = runs.group.first().evidence.as_ref().and_then(|it| it.trends.expected_leak.as_ref());
    let Some(family) = expected
        .map(|(family, _)| family.as_str())
        .or(fastest_growing(runs))
        .or(unending.map(|family| family.name.as_str()))
    else {
        return Growth { bytes_a_second: Some(0.0), memory, ..Growth::default() };
    };
    let figure = |metric| runs.of_family(Some(family), metric).unwrap_or(0.0);
    let seconds = runs.trend(|it| it.measured_seconds);
    let keys = expected.map_or(runs.figure(Metric::NoTtlKeysGrowth) / seconds, |&(_, keys)| keys);
    let [added_keys, added_bytes] = match expected {
        Some(_) => [keys, runs.trend(|it| it.no_ttl_bytes_a_second)].map(|pace| pace * seconds),
        None => [Metric::NoTtlKeysGrowth, Metric::NoTtlBytesGrowth].map(figure),
    };
    let is_slight = added_keys < FEW_KEYS && added_bytes < FEW_BYTES;
    Growth {
        family: Some(family.to_owned()),
        bytes_a_second: Some(if is_slight { 0.0 } else { runs.trend(|it| it.no_ttl_bytes_a_second) }),
        keys: (keys > 0.0).then_some(Tally::ASecond(keys)),
        added: runs.trend(|it| it.no_ttl_bytes_added),
        held: Some(Held { bytes: runs.trend(|it| it.no_ttl_bytes_end), memory, when: When::AtEnd }),
        memory,
        is_filled_on_miss: runs.setup.family(Some(family)).is_some_and(|family| family.is_filled_on_miss),
        ..Growth::default()
    }
}

/// Of the families with no TTL. A hash needs none if its fields expire, since it goes with the last of them.
fn fastest_growing<'a>(runs: &Runs<'a>) -> Option<&'a str> {
    let growing = runs.group.first().families.iter().filter_map(|family| {
        let growth = family.figures.get(Metric::NoTtlBytesGrowth)?;
        let by_fields = family.figures.get(Metric::StaleFieldBytesMean).unwrap_or(0.0) * HELD_BY_STALE_FIELDS;
        let fields_expire = runs.setup.family(Some(&family.name)).is_some_and(|it| it.all_fields_expire);
        (growth > by_fields && !fields_expire).then_some((growth, family.name.as_str()))
    });
    growing.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
