//! Fits families to a trace: one for each prefix and cluster of TTLs.

use std::collections::BTreeMap;

use super::group::Group;
use super::history::{Acts, Histories};
use super::lifetimes::{Lifetimes, bin_of};
use super::{Block, Draft, FIELDS_REMEDY, MOST_FAMILIES, quoted};
use crate::error::{Problem, Result};
use crate::import::source_of;
use crate::metrics::Doubt;
use crate::request::Catalog;
use crate::units::{Db, FamilyId, Nanos};
use crate::workload::Workload;

/// A database, a prefix, and the last bin of a cluster of TTLs or `None` for keys that have none.
type Class = (Db, FamilyId, Option<u32>);

/// Stands for the prefix, and the cluster, of classes too small for a family of their own.
const MERGED: (FamilyId, u32) = (FamilyId(u16::MAX), u32::MAX);

/// Fits the trace that `base` names.
pub(crate) fn fit_trace(base: &Workload) -> Result<Draft> {
    let mut source = source_of(base, base.seeds[0])?;
    let (mut histories, mut batch) = (Histories::default(), Vec::new());
    loop {
        source.next_requests(&mut batch)?;
        if batch.is_empty() {
            break;
        }
        batch.iter().for_each(|request| histories.follow(request, source.catalog()));
    }
    let (end, catalog, requests) = (source.end(), source.catalog(), histories.requests.total());
    let mut draft = Draft::new(base, format!("a trace of {requests} requests"), end);
    (draft.notes, draft.doubts) = (source.notes(), source.doubts());
    if histories.field_requests > 0 {
        draft.doubts.push(Doubt::new("the trace sets TTLs on fields of hashes, which a fit leaves out", FIELDS_REMEDY));
    }
    draft
        .assume("The server holds only the keys that this traffic writes, and each family's requests are independent.");
    if histories.weight() > 1.0 {
        let weight = histories.weight();
        draft.assume(&format!(
            "The busiest keys were followed, and of the others one in {weight}, which stands for the rest."
        ));
    }
    if histories.flushes > 0 {
        draft.assume("The trace's flushes are left out.");
    }
    let mut sent = 0.0;
    let groups = groups(&histories, catalog, end);
    for (&(db, family, _), group) in &groups {
        let (model, prefix) = (base.server().model, catalog.families().get(family.index()));
        sent += group.describe(&mut draft, &|stem, comment| {
            group.sizes.describe(Block::new(stem, comment, db).under(prefix), catalog, model)
        });
    }
    if draft.blocks.is_empty() {
        return Err(
            Problem::new("the trace writes no key, so there is nothing to fit", "record a longer one").at(&base.name)
        );
    }
    if requests - sent > 0.02 * requests {
        draft.blocks.push(Block::other_traffic(histories.requests.to_toml(requests - sent, end)));
    }
    if let Some(ttl) =
        groups.values().filter_map(Group::longest_ttl_secs).reduce(f64::max).filter(|&ttl| ttl > end.as_secs_f64())
    {
        keep_up(&mut draft, ttl);
        let (keys, seconds) =
            groups.values().map(Group::lives).fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        draft.settle((seconds / keys).max(end.as_secs_f64()), requests / end.as_secs_f64());
    }
    Ok(draft)
}

/// A trace that is shorter than its TTLs shows a server that is still filling. This makes the draft that of one which
/// has had the same traffic all along.
fn keep_up(draft: &mut Draft, longest_ttl_secs: f64) {
    draft.as_traced = Some(draft.to_toml());
    draft.assume(&format!(
        "The trace is shorter than its TTLs of up to {}, so its traffic is taken to have gone on all along.",
        Nanos::from_secs(longest_ttl_secs.ceil() as u64)
    ));
    let has =
        |block: &Block, key: &str| block.lines.iter().any(|(known, value)| *known == key && *value != quoted("none"));
    for block in draft.blocks.iter_mut().filter(|block| has(block, "ttl") && !has(block, "preload")) {
        block.lines.push(("preload", quoted("steady")));
    }
}

fn groups(histories: &Histories, catalog: &Catalog, end: Nanos) -> BTreeMap<Class, Group> {
    let written = || {
        histories.followed().filter_map(|(db, history)| {
            let ttl = history.ttl.filter(|_| history.deadline.is_some());
            Some((db, catalog.shapes()[history.shape?.index()].family, ttl, history))
        })
    };
    let mut prefixes = BTreeMap::<(Db, FamilyId), (Lifetimes, Acts)>::new();
    for (db, family, ttl, history) in written() {
        let (ttls, acts) = prefixes.entry((db, family)).or_default();
        ttl.into_iter().for_each(|ttl| ttls.add(ttl, history.weight()));
        *acts += history.acts * history.weight();
    }
    // Where one key gets TTLs of several clusters, they are a mix and not separate families.
    let ends = |(ttls, acts): &(Lifetimes, Acts)| {
        if acts.ttl_changes > 0.05 * ttls.keys() { Vec::new() } else { ttls.cluster_ends() }
    };
    let ends: BTreeMap<_, _> = prefixes.iter().map(|(&prefix, found)| (prefix, ends(found))).collect();
    let class = |db, family, bin: Option<u32>| -> Class {
        let end_of = |bin| ends.get(&(db, family))?.iter().copied().find(|&end| end >= bin);
        (db, family, bin.map(|bin| end_of(bin).unwrap_or(MERGED.1)))
    };
    let mut counts = BTreeMap::<Class, u64>::new();
    for (db, family, ttl, history) in written() {
        *counts.entry(class(db, family, ttl.map(bin_of))).or_default() += history.weight() as u64;
    }
    let mut largest: Vec<Class> = counts.keys().copied().collect();
    largest.sort_by_key(|class| std::cmp::Reverse(counts[class]));
    largest.truncate(MOST_FAMILIES);
    let kept =
        |class: Class| if largest.contains(&class) { class } else { (class.0, MERGED.0, class.2.and(Some(MERGED.1))) };
    let mut groups = BTreeMap::<Class, Group>::new();
    for (db, family, ttl, history) in written() {
        groups.entry(kept(class(db, family, ttl.map(bin_of)))).or_default().add(history, ttl, end);
    }
    for (&(db, family, bin), times) in &histories.times {
        if let Some(group) =
            groups.get_mut(&kept(class(db, family, bin))).filter(|_| counts.contains_key(&class(db, family, bin)))
        {
            group.times.writes.merge(&times.writes);
            group.times.others.merge(&times.others);
        }
    }
    groups
}
