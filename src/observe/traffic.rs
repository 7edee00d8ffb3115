//! What a log shows of the keys that it touches: a group for each prefix and cluster of TTLs.

mod history;
mod timeline;

use std::collections::BTreeMap;

pub(crate) use timeline::Timeline;

use super::lifetimes::{Lifetimes, bin_of};
use super::sizes::Sizes;
use crate::error::Result;
use crate::import::source_of;
use crate::metrics::Doubt;
use crate::request::{Catalog, Shape};
use crate::units::{Db, FamilyId, Millis, Nanos};
use crate::workload::Workload;
use history::{Acts, Gaps, Histories, History, Times};

/// More would make a model hard to read, and say little more.
pub(crate) const MOST_GROUPS: usize = 24;
/// If this share of a prefix's keys get TTLs of several clusters, those are a mix and not separate groups.
const MIXED_TTLS: f64 = 0.05;
/// Stands for the prefix, and the cluster, of classes too small for a group of their own.
const MERGED: (FamilyId, u32) = (FamilyId(u16::MAX), u32::MAX);

/// A database, a prefix, and the last bin of a cluster of TTLs or `None` for keys that have none.
type Class = (Db, FamilyId, Option<u32>);

pub(crate) struct Traffic {
    pub length: Nanos,
    pub requests: Timeline,
    /// Of the keys that it writes.
    pub groups: Vec<LoggedKeys>,
    /// The busiest keys were followed, and of the others one in so many.
    pub one_in: f64,
    /// Of all keys.
    pub acts: Acts,
    pub has_flushes: bool,
    pub sets_field_ttls: bool,
    /// What the reader had to say of it.
    pub notes: Vec<String>,
    pub(super) doubts: Vec<Doubt>,
}

#[derive(Default)]
pub(crate) struct LoggedKeys {
    pub db: Db,
    /// `None` for several small ones together.
    pub prefix: Option<String>,
    pub acts: Acts,
    pub sizes: Sizes,
    /// As written. Empty for keys that have none.
    pub ttls: Lifetimes,
    pub times: Times,
    /// Keys with one write, and keys with one request that is no part of a fill.
    pub single_writes: f64,
    pub single_requests: f64,
    /// From birth to the last deadline, for keys that were not deleted first, and how many of them reached it.
    pub lives: Lifetimes,
    pub expired: f64,
    /// The time that the others were alive, in all.
    pub deleted_secs: f64,
    /// Of its whole prefix, if it is the largest group of that.
    pub unwritten: Unwritten,
    pub reads_of_prefix: Timeline,
}

/// Names that were only read, their reads, and those of them with just one.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Unwritten {
    pub keys: f64,
    pub reads: f64,
    pub singles: f64,
    pub gaps: Gaps,
}

impl Traffic {
    /// Of the log that a workload names. `None` if it has none.
    pub(super) fn read(workload: &Workload) -> Result<Option<Self>> {
        if workload.input.trace.is_none() {
            return Ok(None);
        }
        let mut workload = workload.clone();
        workload.input.labels_reads = true;
        let mut source = source_of(&workload, workload.seeds[0])?;
        let (mut histories, mut batch) = (Histories::default(), Vec::new());
        loop {
            source.next_requests(&mut batch)?;
            if batch.is_empty() {
                break;
            }
            batch.iter().for_each(|request| histories.follow(request, source.catalog()));
        }
        let mut acts = Acts::default();
        histories.followed().for_each(|(_, history)| acts += history.acts * history.weight());
        Ok(Some(Self {
            acts,
            length: source.end(),
            groups: groups(&histories, source.catalog(), source.end()),
            one_in: histories.weight(),
            has_flushes: histories.flushes > 0,
            sets_field_ttls: histories.field_requests > 0,
            requests: histories.requests,
            notes: source.notes(),
            doubts: source.doubts(),
        }))
    }
}

impl LoggedKeys {
    fn add(&mut self, history: &History, shape: Shape, ttl: Option<Millis>, end: Nanos) {
        let (acts, weight) = (history.acts, history.weight());
        let writes = acts.births + acts.rewrites + acts.updates;
        self.acts += acts * weight;
        self.sizes.add(shape.key_size, shape.value, weight);
        ttl.into_iter().for_each(|ttl| self.ttls.add(ttl, weight));
        self.single_writes += if writes == 1.0 { weight } else { 0.0 };
        self.single_requests += if writes - acts.fills + acts.reads == 1.0 { weight } else { 0.0 };
        match (history.deleted, history.deadline) {
            (Some(at), _) => self.deleted_secs += weight * (at - history.born).as_secs_f64(),
            (None, Some(deadline)) => {
                let life = deadline.millis() - history.born.whole_millis().0 as i64;
                self.lives.add(Millis(life.max(1) as u64), weight);
                self.expired += if deadline.has_passed(end) { weight } else { 0.0 };
            }
            (None, None) => {}
        }
    }
}

fn groups(histories: &Histories, catalog: &Catalog, end: Nanos) -> Vec<LoggedKeys> {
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
    let ends = |(ttls, acts): &(Lifetimes, Acts)| {
        if acts.ttl_changes > MIXED_TTLS * ttls.keys() { Vec::new() } else { ttls.cluster_ends() }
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
    largest.truncate(MOST_GROUPS);
    let kept =
        |class: Class| if largest.contains(&class) { class } else { (class.0, MERGED.0, class.2.and(Some(MERGED.1))) };
    let mut groups = BTreeMap::<Class, LoggedKeys>::new();
    for (db, family, ttl, history) in written() {
        let shape = catalog.shapes()[history.shape.unwrap_or_default().index()];
        groups.entry(kept(class(db, family, ttl.map(bin_of)))).or_default().add(history, shape, ttl, end);
    }
    for (&(db, family, bin), times) in &histories.times {
        if let Some(group) =
            groups.get_mut(&kept(class(db, family, bin))).filter(|_| counts.contains_key(&class(db, family, bin)))
        {
            group.times.writes.merge(&times.writes);
            group.times.others.merge(&times.others);
        }
    }
    let mut largest_of = BTreeMap::new();
    for &class in largest.iter().rev() {
        largest_of.insert((class.0, class.1), class);
        groups.entry(class).or_default().reads_of_prefix =
            histories.reads.get(&(class.0, class.1)).cloned().unwrap_or_default();
    }
    for (db, history) in histories.followed().filter(|(_, history)| history.shape.is_none() && history.acts.reads > 0.0)
    {
        let Some(group) = largest_of.get(&(db, history.family)).and_then(|class| groups.get_mut(class)) else {
            continue;
        };
        let (Unwritten { keys, reads, singles, gaps }, weight) = (&mut group.unwritten, history.weight());
        (*keys, *reads) = (*keys + weight, *reads + weight * history.acts.reads);
        *gaps += history.acts.gaps * weight;
        *singles += if history.acts.reads == 1.0 { weight } else { 0.0 };
    }
    let named = |((db, family, _), keys): (Class, LoggedKeys)| LoggedKeys {
        db,
        prefix: catalog.families().get(family.index()).cloned(),
        ..keys
    };
    groups.into_iter().map(named).collect()
}
