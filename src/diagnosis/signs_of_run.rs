//! The signs that a group of runs shows.

mod delays;
mod doubts;
mod limit;
mod runs;
mod settled;
mod stale;

pub(crate) use stale::{cycle_state, largest_holder, stale_share};

use super::signs::{Held, LargeKeys, Resident, Signs, StaleFields, Tables, When};
use crate::analysis::{Group, Need, Row};
use crate::metrics::Metric;
use runs::Runs;

/// A server that has emptied keeps up to this share of its peak in the allocator's records and cache, which is no harm to it.
const KEPT_OF_PEAK: f64 = 0.1;

impl Signs {
    pub(crate) fn of_runs(group: Group) -> Self {
        let doubts = doubts::stated(group);
        let are_stale_keys_belied = group.first().withheld.as_ref().is_some_and(|it| it.are_stale_keys_belied);
        let Some(rows) = group.0.iter().map(Row::for_causes).collect::<Option<Vec<Row>>>() else {
            return Self { doubts, ..Self::default() };
        };
        // A remedy names no figure that was withheld.
        let (needed, group) = (Need::of(group), Group(&rows));
        let Some(runs) = &Runs::of(group) else { return Self { doubts, ..Self::default() } };
        let storm = delays::storm(runs);
        let mut signs = Self {
            setup: runs.setup.clone(),
            needed,
            stale_keys: Some(stale::stale_keys(runs, storm.as_ref())),
            stale_fields: Some(stale_fields(runs)),
            bursts: Some(Vec::from_iter(storm)),
            slowest_free: Some(delays::slowest_free(runs)),
            large_keys: Some(large_keys(runs)),
            tables: Some(tables(runs)),
            evictions: Some(limit::evictions(runs)),
            refusals: Some(limit::refusals(runs)),
            no_ttl_growth: Some(limit::no_ttl_growth(runs)),
            resident: resident(runs),
            load: Some(delays::load(runs)),
            doubts,
            lesser_doubts: doubts::blind_spots(runs),
            ..Self::default()
        };
        settled::add_to(&mut signs, runs);
        signs.stale_keys.take_if(|_| are_stale_keys_belied);
        signs.doubts.extend(doubts::near_misses(&signs, runs));
        signs
    }
}

fn stale_fields(runs: &Runs) -> StaleFields {
    let (mean, memory) = (runs.figure(Metric::StaleFieldsMean), runs.figure(Metric::UsedMemoryMean));
    let each = if mean > 0.0 { runs.figure(Metric::StaleFieldBytesMean) / mean } else { 0.0 };
    let level = |fields: f64, all, when| (Held { bytes: fields * each, memory, when }, fields, Some(all));
    let late = level(runs.trend(|it| it.late_stale_fields), runs.trend(|it| it.late_fields), When::Late);
    StaleFields {
        family: runs.family_with_most(Metric::StaleFieldsMean).map(String::from),
        levels: vec![level(mean, runs.trend(|it| it.fields), When::OnAverage), late],
    }
}

fn large_keys(runs: &Runs) -> LargeKeys {
    LargeKeys {
        family: runs.group.0.iter().find_map(|row| row.evidence.as_ref()?.trends.large_family.clone()),
        keys: runs.trend(|it| it.large_keys),
        held: Held {
            bytes: runs.trend(|it| it.large_bytes),
            memory: runs.trend(|it| it.memory_end),
            when: When::AtEnd,
        },
    }
}

fn tables(runs: &Runs) -> Tables {
    let evicted = if runs.group.has(Metric::EvictedLive) { runs.trend(|it| it.evicted_for_tables) } else { 0.0 };
    Tables {
        spare: vec![runs.late(|it| it.late_spare_table_bytes), runs.on_average(runs.trend(|it| it.spare_table_bytes))],
        usual_memory: runs.figure(Metric::UsedMemoryMean),
        evicted,
        share_of_keys: evicted / runs.figure(Metric::KeysMean).max(1.0),
        share_of_evictions: evicted / runs.figure(Metric::EvictedKeys).max(1.0),
    }
}

fn resident(runs: &Runs) -> Option<Resident> {
    let mut removed = [Metric::ExpiredEvents, Metric::EvictedKeys].into_iter();
    let fall = runs.figure(Metric::UsedMemoryPeak) - runs.trend(|it| it.memory_end);
    let mut families = runs.group.first().families.iter();
    let deleted = families.find(|it| it.figures.get(Metric::NoTtlBytesGrowth).is_some_and(|bytes| -bytes > fall / 2.0));
    let deleted = deleted.map(|family| family.name.as_str());
    Some(Resident {
        bytes: Some(runs.trend(|it| it.rss_end.unwrap_or(0.0))).filter(|&bytes| bytes > 0.0)?,
        used: runs.trend(|it| it.memory_end),
        baseline: KEPT_OF_PEAK * runs.figure(Metric::UsedMemoryPeak),
        family: deleted.or_else(|| removed.find_map(|removed| runs.family_with_most(removed))).map(String::from),
        ..Resident::default()
    })
}
