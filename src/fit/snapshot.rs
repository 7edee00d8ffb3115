//! Fits families to a dump, as the steady state of writes that it does not show.

use std::collections::BTreeMap;
use std::path::Path;

use super::lifetimes::Lifetimes;
use super::sizes::Sizes;
use super::{Block, Draft, FIELDS_REMEDY, MOST_FAMILIES, mix, quoted, rough, rough_time};
use crate::error::{Problem, Result};
use crate::import::{Survey, scan_snapshot};
use crate::metrics::Doubt;
use crate::units::{Db, FamilyId, Millis, Nanos};
use crate::workload::Workload;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Steady,
    /// Due in the storm of this index.
    Batch(usize),
    Endless,
}

#[derive(Default)]
struct Group {
    /// `None` for several together.
    family: Option<FamilyId>,
    sizes: Sizes,
    remaining: Lifetimes,
}

/// Fits the snapshot that `base` names, which is at `path`.
pub(crate) fn fit_snapshot(base: &Workload, path: &Path) -> Result<Draft> {
    let storms = Survey::of(base)?.map(|survey| survey.storms).unwrap_or_default();
    let mut groups = BTreeMap::<(Kind, Db, FamilyId), Group>::new();
    let (census, catalog) = scan_snapshot(base, path, |stored, _, catalog| {
        let kind = stored.deadline.map_or(Kind::Endless, |deadline| {
            let due = Nanos::from_millis(deadline.millis().max(0) as u64);
            let storm = storms.iter().position(|storm| (storm.at..storm.at + storm.lasts).contains(&due));
            storm.filter(|_| deadline.millis() >= 0).map_or(Kind::Steady, Kind::Batch)
        });
        let group = groups.entry((kind, stored.key.db, catalog.shapes()[stored.shape.index()].family)).or_default();
        group.sizes.add(stored.shape, 1.0);
        if let Some(Ok(remaining)) = stored.deadline.map(|deadline| u64::try_from(deadline.millis())) {
            group.remaining.add(Millis(remaining), 1.0);
        }
    })?;
    let keys: f64 = groups.values().map(|group| group.sizes.keys()).sum();
    if keys == 0.0 {
        return Err(Problem::new("the dump has no keys to fit", "give one that has").at(path.display()));
    }
    let mut draft = Draft::new(base, format!("a snapshot of {keys} keys"), Nanos::ZERO);
    draft.assume(
        "A dump shows remaining TTLs, not written ones: TTLs and write rates are those whose steady state it would be.",
    );
    draft.assume("A dump shows no traffic: every write is a new name, and nothing is read, renewed or deleted.");
    draft.doubts = census.missing_keys();
    draft
        .notes
        .extend(census.unexplained_memory().map(|doubt| format!("{}: {}", doubt.words().why, doubt.words().remedy)));
    if census.about.hashes_with_deadlines > 0 {
        let why =
            format!("{} hashes have TTLs on their fields, which a fit leaves out", census.about.hashes_with_deadlines);
        draft.doubts.push(Doubt::new(why, FIELDS_REMEDY));
    }
    let (mut write_rate, mut steady_keys, mut last_batch) = (0.0, 0.0, Nanos::ZERO);
    for ((kind, db, _), group) in merge_small(groups) {
        let prefix = group.family.map(|family| &catalog.families()[family.index()]);
        let block = |stem, comment| {
            group.sizes.describe(Block::new(stem, comment, db).under(prefix), &catalog, base.server().model)
        };
        let (keys, live) = (group.sizes.keys(), group.remaining.keys());
        draft.blocks.push(match kind {
            Kind::Endless => block("no-ttl", "Keys with no deadline.").with("preload", keys),
            Kind::Batch(index) => {
                last_batch = last_batch.max(storms[index].at + storms[index].lasts);
                let batch = block("batch", "Keys that are due together, once.");
                batch.with("ttl", group.remaining.to_toml()).with("preload", keys)
            }
            Kind::Steady if live == 0.0 => {
                let overdue = block("overdue", "Keys that were all overdue, so their TTL is unknown.");
                overdue.with("ttl", quoted("1ms")).with("preload", keys)
            }
            Kind::Steady => {
                let written = written_ttls(&group.remaining);
                let rate: f64 = written.iter().map(|(_, rate)| rate).sum();
                (write_rate, steady_keys) = (write_rate + rate, steady_keys + live);
                let ttls: Vec<_> = written.into_iter().map(|(ttl, rate)| (rough_time(ttl), rate)).collect();
                let family = block("family", "Written steadily.").with("ttl", mix("ttl", &ttls));
                family.with("preload", quoted("steady")).with("write-rate", rough(rate))
            }
        });
    }
    draft.settle(if write_rate > 0.0 { steady_keys / write_rate } else { 0.0 }, write_rate);
    if last_batch > Nanos::ZERO {
        let reach = (last_batch + Nanos::from_secs(60)).rounded_up();
        let is_affordable = reach.as_secs_f64() * write_rate < 1e8 && reach <= Nanos::from_secs(86_400);
        (draft.duration, draft.warm_up) =
            (draft.duration.max(if is_affordable { reach } else { Nanos::ZERO }), Nanos::ZERO);
        if !is_affordable {
            draft.assume("A batch is due after the run ends: lengthen the duration to see it.");
        }
    }
    Ok(draft)
}

/// All but the largest groups lose their prefix.
fn merge_small(groups: BTreeMap<(Kind, Db, FamilyId), Group>) -> BTreeMap<(Kind, Db, FamilyId), Group> {
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by(|(_, one), (_, other)| other.sizes.keys().total_cmp(&one.sizes.keys()));
    let mut merged = BTreeMap::<_, Group>::new();
    for (rank, ((kind, db, family), group)) in groups.into_iter().enumerate() {
        let into = merged.entry((kind, db, FamilyId(rank.min(MOST_FAMILIES) as u16))).or_default();
        into.family = Some(family).filter(|_| rank < MOST_FAMILIES);
        into.sizes.merge(&group.sizes);
        into.remaining.merge(&group.remaining);
    }
    merged
}

/// Each written TTL in seconds, and its writes a second.
///
/// Steady writes with one TTL leave remaining times spread evenly below it, at a density that is their rate. So the
/// density can only fall, and each fall is a TTL. Neighbouring stretches are pooled until every fall is a clear one.
pub(super) fn written_ttls(remaining: &Lifetimes) -> Vec<(f64, f64)> {
    struct Stretch {
        from: f64,
        to: f64,
        keys: f64,
    }
    let density = |stretch: &Stretch| stretch.keys / (stretch.to - stretch.from);
    let mut stretches: Vec<Stretch> = Vec::new();
    for bin in remaining.bins() {
        let from = stretches.last().map_or(0.0, |last| last.to);
        let mut next = Stretch { from, to: bin.high as f64 / 1e3, keys: bin.keys };
        let is_unclear = |last: &Stretch, next: &Stretch| {
            let noise = 3.0 / last.keys.sqrt() + 3.0 / (density(last) * (next.to - next.from)).sqrt();
            density(next) > density(last) * (0.8 - noise)
        };
        while let Some(last) = stretches.pop_if(|last| is_unclear(last, &next)) {
            next = Stretch { from: last.from, to: next.to, keys: last.keys + next.keys };
        }
        stretches.push(next);
    }
    let after = stretches.iter().skip(1).map(density).chain([0.0]);
    let falls: Vec<_> = stretches.iter().zip(after).map(|(it, after)| (it.to, density(it) - after)).collect();
    // A TTL in the middle of a bin shows as two falls, one at each end.
    let joined = |near: &[(f64, f64)]| {
        let rate: f64 = near.iter().map(|(_, rate)| rate).sum();
        (near.iter().map(|(ttl, rate)| ttl * rate).sum::<f64>() / rate, rate)
    };
    falls.chunk_by(|one, next| next.0 < one.0 * 1.15).map(joined).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remaining_times_give_back_the_written_ttls_and_their_rates() {
        let mut remaining = Lifetimes::default();
        for (ttl_millis, gap_millis) in [(60_000, 2), (3_600_000, 100)] {
            (gap_millis..=ttl_millis).step_by(gap_millis as usize).for_each(|left| remaining.add(Millis(left), 1.0));
        }
        let written = written_ttls(&remaining);
        assert_eq!(written.len(), 2, "{written:?}");
        for ((ttl, rate), (real_ttl, real_rate)) in written.into_iter().zip([(60.0, 500.0), (3600.0, 10.0)]) {
            assert!((ttl / real_ttl - 1.0).abs() < 0.05 && (rate / real_rate - 1.0).abs() < 0.05, "{ttl} {rate}");
        }
    }
}
