//! The keys of one class in a trace, and the families that behave as they did.

use super::history::{Acts, History, Times};
use super::lifetimes::Lifetimes;
use super::popularity::{self, Reuse};
use super::sizes::Sizes;
use super::{Block, Draft, rough};
use crate::units::{Millis, Nanos};

/// Opens a block of this name and comment, with the group's database and sizes.
type BlockMaker<'a> = dyn Fn(&'static str, &str) -> Block + 'a;

/// The keys of one class.
#[derive(Default)]
pub(super) struct Group {
    acts: Acts,
    pub sizes: Sizes,
    ttls: Lifetimes,
    pub times: Times,
    /// Keys with one write, and keys with one request that is no part of a fill.
    single_writes: f64,
    single_requests: f64,
    /// From birth to the last deadline, for keys that were not deleted first.
    lives: Lifetimes,
    expired: f64,
    /// The time that the others were alive, in all.
    deleted_secs: f64,
}

impl Group {
    pub(super) fn add(&mut self, history: &History, ttl: Option<Millis>, end: Nanos) {
        let (acts, weight) = (history.acts, history.weight());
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

    /// Of the keys that are left to expire, but for the odd one.
    pub(super) fn longest_ttl_secs(&self) -> Option<f64> {
        let common = self.ttls.bins().filter(|part| part.keys >= 0.02 * self.ttls.keys());
        common.last().filter(|_| self.lives.keys() > 0.0).map(|part| part.mean_secs())
    }

    /// How many keys are left to expire, and the seconds that they live, in all.
    pub(super) fn lives(&self) -> (f64, f64) {
        (self.lives.keys(), self.lives.keys() * self.lives.mean_secs())
    }

    /// Adds its families to the draft, and gives the number of requests that they send.
    pub(super) fn describe(&self, draft: &mut Draft, block: &BlockMaker) -> f64 {
        if self.ttls.keys() > 0.0 && self.acts.births < 1.05 * self.sizes.keys() {
            self.as_one_life_each(draft, block)
        } else {
            self.as_population(draft, block)
        }
    }

    /// Names that are never used again: all that matters is how long each lives, and how soon a read finds it stale.
    fn as_one_life_each(&self, draft: &mut Draft, block: &BlockMaker) -> f64 {
        let (acts, end, all_births) = (self.acts, draft.duration, self.lives.keys());
        let lag = (acts.discovery_secs / acts.discoveries).max(1e-3);
        let are_found_soon = acts.discoveries > 0.02 * self.expired && lag < end.as_secs_f64() / 10.0;
        let found = if are_found_soon { all_births * (acts.discoveries / self.expired).min(1.0) } else { 0.0 };
        let (mut sent, mut standing_secs, births) = (0.0, self.deleted_secs, all_births - found);
        match self.found_soon(found, lag, end, block) {
            Some((family, requests)) => {
                draft.blocks.push(family);
                sent += requests;
            }
            None if found > 0.0 => standing_secs += found * self.lives.mean_secs().min(end.as_secs_f64() / 2.0),
            None => {}
        }
        let standing = (standing_secs / end.as_secs_f64()).round();
        if standing >= (0.01 * all_births).max(1.0) || all_births == 0.0 {
            let comment = "Keys that go before they can linger, as a standing number: they dilute the cycle's samples.";
            draft.blocks.push(block("removed-early", comment).with("ttl", "\"365d\"").with("preload", standing));
        }
        if acts.rewrites + acts.renewals > 0.05 * all_births {
            draft.assume("Where a name is used for one life only, its TTL here is that whole life, renewals included.");
        }
        if births >= 1.0 {
            let reads = if are_found_soon || acts.discoveries == 0.0 { 0.0 } else { self.reads_at_random() };
            let family = block("family", "Each write is a new name.").with("ttl", self.lives.to_toml());
            let family = family.with("write-rate", self.times.writes.to_toml(births, end));
            draft.blocks.push(if reads > 0.0 {
                family.with("read-rate", self.times.others.to_toml(reads, end))
            } else {
                family
            });
            sent += births + reads;
        }
        sent
    }

    /// Reads that favour new keys find them `lag` seconds after they expire. Even reads of few names do the same.
    /// Gives the family and its requests, unless they would be far more than the trace had.
    fn found_soon(&self, births: f64, lag: f64, end: Nanos, block: &BlockMaker) -> Option<(Block, f64)> {
        /// Few enough of the names are in use that a write seldom meets a live one.
        const IN_USE: f64 = 0.15;
        let (life, seconds) = (self.lives.mean_secs(), end.as_secs_f64());
        let writes = births * libm::exp(IN_USE * life / (life + lag));
        let names = writes / seconds * (life + lag) / IN_USE;
        let reads = names * seconds / lag - writes;
        (births >= 1.0 && reads <= 3.0 * (self.acts.reads + births)).then(|| {
            let family = block("family", "Keys that a read finds soon after they expire.")
                .with("ttl", self.lives.to_toml())
                .with("population", rough(names).ceil())
                .with("write-rate", self.times.writes.to_toml(writes, end))
                .with("read-rate", rough(reads / seconds));
            (family, writes + reads)
        })
    }

    /// How many reads among all names so far would find as many stale keys as the trace's did.
    fn reads_at_random(&self) -> f64 {
        // A name that went stale at share `u` of the run escapes `ratio` reads a write with chance `u` to that power.
        let (births, first) = (self.lives.keys(), 1.0 - self.expired / self.lives.keys());
        let found = |ratio: f64| 1.0 - (1.0 - libm::pow(first, ratio + 1.0)) / (ratio + 1.0) / (1.0 - first);
        births
            * popularity::solve(0.0, self.acts.reads / births, |ratio| {
                found(ratio) * self.expired >= self.acts.discoveries
            })
    }

    /// Names that come back.
    fn as_population(&self, draft: &mut Draft, block: &BlockMaker) -> f64 {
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
        // Requests on names that were never written went uncounted, and the fit sends some there too.
        let counted = if fills_on_miss { 1.0 } else { reuse.share_on_written(names, exponent) };
        let (reads, deletes) = (acts.reads / counted, acts.deletes / counted);
        let (mut all, others) = (self.times.writes.clone(), &self.times.others);
        all.merge(others);
        let rates = [
            ("write-rate", sets, if fills_on_miss || updates > sets { &all } else { &self.times.writes }),
            ("incr-rate", updates, &all),
            ("read-rate", reads, others),
            ("delete-rate", deletes, others),
        ];
        for (key, requests, timeline) in rates.into_iter().filter(|&(_, requests, _)| requests >= 1.0) {
            family = family.with(key, timeline.to_toml(requests, end));
        }
        let switches = [("fill-on-miss", fills_on_miss), ("renew-on-read", renews_on_read)];
        draft.blocks.push(
            switches.into_iter().filter(|&(_, is_on)| is_on).fold(family, |family, (key, _)| family.with(key, true)),
        );
        sets + updates + reads + deletes
    }
}
