//! Fits families to a trace: one for each prefix and cluster of TTLs.

use std::collections::BTreeMap;

use super::history::{Acts, Histories, History};
use super::lifetimes::{Lifetimes, bin_of};
use super::popularity::{self, Reuse};
use super::sizes::Sizes;
use super::timeline::Timeline;
use super::{Block, Draft, MOST_FAMILIES, rough};
use crate::error::{Problem, Result};
use crate::units::{Db, FamilyId, Millis, Nanos};
use crate::workload::{Catalog, Workload};

/// A database, a prefix, and the last bin of a cluster of TTLs or `None` for keys that have none.
type Class = (Db, FamilyId, Option<u32>);

/// Stands for the prefix, and the cluster, of classes too small for a family of their own.
const MERGED: (FamilyId, u32) = (FamilyId(u16::MAX), u32::MAX);

/// The keys of one class.
#[derive(Default)]
struct Group {
    acts: Acts,
    sizes: Sizes,
    ttls: Lifetimes,
    writes: Timeline,
    /// Keys with one write, and keys with one request that is no part of a fill.
    single_writes: f64,
    single_requests: f64,
    /// From birth to the last deadline, for keys that were not deleted first.
    lives: Lifetimes,
    expired: f64,
    /// The time that the others were alive, in all.
    deleted_secs: f64,
}

impl Workload {
    /// Fits its trace.
    pub(crate) fn fit_trace(&self) -> Result<Draft> {
        let mut source = self.source(self.seeds[0])?;
        let (mut histories, mut batch) = (Histories::default(), Vec::new());
        loop {
            source.next_requests(&mut batch)?;
            if batch.is_empty() {
                break;
            }
            batch.iter().for_each(|request| histories.follow(request, source.catalog()));
        }
        let (end, catalog, requests) = (source.end(), source.catalog(), histories.requests.total());
        let mut draft = Draft::new(self, format!("a trace of {requests} requests"), end);
        draft.notes = source.notes();
        draft.assume("The server starts empty, as in a replay, and each family's requests are independent.");
        if histories.weight() > 1.0 {
            draft.assume(&format!("One key in {} was followed, and stands for the others.", histories.weight()));
        }
        if histories.flushes > 0 {
            draft.assume("The trace's flushes are left out.");
        }
        let mut sent = 0.0;
        for ((db, _, cluster), group) in groups(&histories, catalog, end) {
            let block =
                |stem, comment| group.sizes.describe(Block::new(stem, comment, db), catalog, self.servers[0].model);
            sent += if cluster.is_some() && group.acts.births < 1.05 * group.sizes.keys() {
                group.as_one_life_each(&mut draft, block, &histories.requests)
            } else {
                group.as_population(&mut draft, block, &histories.requests)
            };
        }
        if draft.blocks.is_empty() {
            return Err(Problem::new("the trace writes no key, so there is nothing to fit", "record a longer one")
                .at(&self.name));
        }
        if requests - sent > 0.02 * requests {
            draft.blocks.push(Block::other_traffic(histories.requests.to_toml(requests - sent, end)));
        }
        Ok(draft)
    }
}

fn groups(histories: &Histories, catalog: &Catalog, end: Nanos) -> BTreeMap<Class, Group> {
    let (keys, weight) = (histories.sorted(), histories.weight());
    let written = || {
        keys.iter().filter_map(|&(db, history)| {
            let ttl = history.ttl.filter(|_| history.deadline.is_some());
            Some((db, catalog.shapes()[history.shape?.index()].family, ttl, history))
        })
    };
    let mut prefixes = BTreeMap::<(Db, FamilyId), (Lifetimes, Acts)>::new();
    for (db, family, ttl, history) in written() {
        let (ttls, acts) = prefixes.entry((db, family)).or_default();
        ttl.into_iter().for_each(|ttl| ttls.add(ttl, 1.0));
        *acts += history.acts;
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
    written().for_each(|(db, family, ttl, _)| *counts.entry(class(db, family, ttl.map(bin_of))).or_default() += 1);
    let mut largest: Vec<Class> = counts.keys().copied().collect();
    largest.sort_by_key(|class| std::cmp::Reverse(counts[class]));
    largest.truncate(MOST_FAMILIES);
    let kept =
        |class: Class| if largest.contains(&class) { class } else { (class.0, MERGED.0, class.2.and(Some(MERGED.1))) };
    let mut groups = BTreeMap::<Class, Group>::new();
    for (db, family, ttl, history) in written() {
        groups.entry(kept(class(db, family, ttl.map(bin_of)))).or_default().add(history, ttl, weight, end);
    }
    for (&(db, family, bin), writes) in &histories.writes {
        if let Some(group) =
            groups.get_mut(&kept(class(db, family, bin))).filter(|_| counts.contains_key(&class(db, family, bin)))
        {
            group.writes.merge(writes);
        }
    }
    groups
}

impl Group {
    fn add(&mut self, history: &History, ttl: Option<Millis>, weight: f64, end: Nanos) {
        let acts = history.acts;
        let writes = acts.births + acts.rewrites + acts.updates;
        self.acts += acts * weight;
        self.sizes.add(history.shape.unwrap_or_default(), weight);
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

    /// Names that are never used again: all that matters is how long each lives. Gives the requests that it sends.
    fn as_one_life_each<'a>(
        &self,
        draft: &mut Draft,
        block: impl Fn(&'static str, &'a str) -> Block,
        all: &Timeline,
    ) -> f64 {
        let (end, births) = (draft.duration, self.lives.keys());
        let deleted_alive = (self.deleted_secs / end.as_secs_f64()).round();
        if deleted_alive >= (0.01 * births).max(1.0) || births == 0.0 {
            let comment = "Keys that are deleted before their deadline, as a standing number: they dilute the samples.";
            draft.blocks.push(block("deleted-early", comment).with("ttl", "\"365d\"").with("preload", deleted_alive));
        }
        if births == 0.0 {
            return 0.0;
        }
        if self.acts.rewrites + self.acts.renewals > 0.05 * births {
            draft.assume("Where a name is used for one life only, its TTL here is that whole life, renewals included.");
        }
        // Reads pick among all names so far, so one that went stale at share `u` of the run escapes `ratio` reads a
        // write with chance u to the power of `ratio`.
        let first = 1.0 - self.expired / births;
        let found = |ratio: f64| 1.0 - (1.0 - libm::pow(first, ratio + 1.0)) / (ratio + 1.0) / (1.0 - first);
        let ratio = popularity::solve(0.0, self.acts.reads / births, |ratio| {
            found(ratio) * self.expired >= self.acts.discoveries
        });
        let reads = if self.acts.discoveries > 0.0 { ratio * births } else { 0.0 };
        let family = block("family", "Each write is a new name.").with("ttl", self.lives.to_toml());
        let family = family.with("write-rate", self.writes.to_toml(births, end));
        draft.blocks.push(if reads > 0.0 { family.with("read-rate", all.to_toml(reads, end)) } else { family });
        births + reads
    }

    /// Names that come back. Gives the requests that it sends.
    fn as_population<'a>(
        &self,
        draft: &mut Draft,
        block: impl Fn(&'static str, &'a str) -> Block,
        all: &Timeline,
    ) -> f64 {
        let (acts, end, keys) = (self.acts, draft.duration, self.sizes.keys());
        let fills_on_miss = acts.fills > 0.7 * acts.misses && acts.fills > 0.2 * acts.births;
        let renews_on_read = acts.renewals > 0.5 * (acts.reads - acts.misses);
        // A write that finds no key looks the same whichever kind it is.
        let births = acts.births - if fills_on_miss { acts.fills } else { 0.0 };
        let updates = acts.updates * (1.0 + births / (acts.rewrites + acts.updates).max(1.0));
        let sets = births + acts.rewrites + acts.updates - updates;
        let (requests, singles, lapses) = if fills_on_miss {
            (sets + updates + acts.reads, self.single_requests, acts.lapses)
        } else {
            (sets + updates, self.single_writes, acts.write_lapses)
        };
        let reuse = Reuse { requests, seconds: end.as_secs_f64(), keys, singles, lapses, ttls: self.ttls.parts() };
        let (names, exponent) = popularity::fit(&reuse);
        let ttl = if reuse.ttls.is_empty() { "\"none\"".to_owned() } else { self.ttls.to_toml() };
        let mut family = block("family", "Names come back; population and skew are those that reuse them as often.")
            .with("ttl", ttl)
            .with("population", rough(names).round());
        if exponent > 0.0 {
            family = family.with("popularity", format_args!("{{ zipf = {exponent} }}"));
        }
        let of_writes = if fills_on_miss || updates > sets { all } else { &self.writes };
        let rates = [
            ("write-rate", sets, of_writes),
            ("incr-rate", updates, all),
            ("read-rate", acts.reads, all),
            ("delete-rate", acts.deletes, all),
        ];
        for (key, requests, timeline) in rates.into_iter().filter(|&(_, requests, _)| requests >= 1.0) {
            family = family.with(key, timeline.to_toml(requests, end));
        }
        let switches = [("fill-on-miss", fills_on_miss), ("renew-on-read", renews_on_read)];
        draft.blocks.push(
            switches.into_iter().filter(|&(_, is_on)| is_on).fold(family, |family, (key, _)| family.with(key, true)),
        );
        sets + updates + acts.reads + acts.deletes
    }
}
