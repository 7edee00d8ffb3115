//! The families that behave as a log's keys did.

use super::Fit;
use super::assumption::Assumption;
use super::family::{Family, Role};
use super::popularity::{Names, Reuse, solve};
use super::rate::Rate;
use super::ttl::Ttl;
use super::values::Values;
use crate::model::Model;
use crate::observe::{LoggedKeys, Traffic, Unwritten};
use crate::units::Nanos;

/// A smaller share of a group's keys or acts is the odd one, and shapes no family.
const ODD: f64 = 0.02;
/// With fewer lives than this for each name, names are not used again.
const ONE_LIFE: f64 = 1.05;
/// Reads find stale keys soon if that takes less than this share of the log.
const SOON: f64 = 0.1;
/// Misses fill keys if this share of them is followed by a write, and that makes this share of the new keys.
const FILLS: (f64, f64) = (0.7, 0.2);

impl Fit {
    pub(super) fn add_log(&mut self, traffic: &Traffic, model: &Model) {
        let longest_ttl = |keys: &LoggedKeys| {
            let common = keys.ttls.bins().filter(|part| part.keys >= ODD * keys.ttls.keys());
            common
                .last()
                .filter(|_| keys.lives.keys() > 0.0)
                .map(|part| Nanos::from_secs(part.mean_secs().ceil() as u64))
        };
        let longest_ttl = traffic.groups.iter().filter_map(longest_ttl).max().filter(|&ttl| ttl > traffic.length);
        self.assume(Assumption::KeptUp { longest_ttl });
        self.assumptions.extend((traffic.one_in > 1.0).then_some(Assumption::OneKeyIn(traffic.one_in)));
        self.assumptions.extend(traffic.has_flushes.then_some(Assumption::NoFlushes));
        for keys in &traffic.groups {
            let family = Family::new(Role::Steady, keys.db, keys.prefix.as_deref(), Values::of(&keys.sizes, model));
            // A TTL that stands for a whole life of renewals says nothing of another TTL.
            let has_single_lives =
                keys.ttls.keys() > 0.0 && keys.acts.births < ONE_LIFE * keys.sizes.keys() && !fills_on_miss(keys);
            let family = Family { is_seen: !has_single_lives || !is_renewed(keys), ..family };
            if has_single_lives {
                self.add_single_lives(keys, family, traffic.length);
            } else {
                self.families.push(reused(keys, family, traffic.length));
            }
        }
    }

    /// Names that are never used again: all that matters is how long each lives, and how soon a read finds it stale.
    fn add_single_lives(&mut self, keys: &LoggedKeys, family: Family, end: Nanos) {
        let (acts, all_births, seconds) = (keys.acts, keys.lives.keys(), end.as_secs_f64());
        let lag = (acts.discovery_secs / acts.discoveries).max(1e-3);
        let are_found_soon = acts.discoveries > ODD * keys.expired && lag < SOON * seconds;
        let found = if are_found_soon { all_births * (acts.discoveries / keys.expired).min(1.0) } else { 0.0 };
        let (mut standing_secs, births) = (keys.deleted_secs, all_births - found);
        match found_soon(keys, &family, found, lag, end) {
            Some(family) => self.families.push(family),
            None => standing_secs += found * keys.lives.mean_secs().min(seconds / 2.0),
        }
        if standing_secs / seconds >= ODD / 2.0 * all_births {
            self.add_standing(Role::Standing, &family, (standing_secs / seconds).max(f64::from(all_births == 0.0)));
        }
        if is_renewed(keys) {
            self.assume(Assumption::WholeLife);
        }
        if births >= 1.0 {
            let reads = if are_found_soon || acts.discoveries == 0.0 { 0.0 } else { reads_at_random(keys) };
            let family = family.written(Rate::shaped(&keys.times.writes, births, end), Ttl::of(&keys.lives));
            self.families.push(Family { reads: Rate::shaped(&keys.times.others, reads, end), ..family });
        }
    }
}

fn is_renewed(keys: &LoggedKeys) -> bool {
    keys.acts.rewrites + keys.acts.renewals > (ONE_LIFE - 1.0) * keys.lives.keys()
}

/// A log that opens on a running server cannot show whether its first reads missed. There nearly every new key must
/// follow a read, since any first write of a busy key does by chance.
fn fills_on_miss(keys: &LoggedKeys) -> bool {
    let acts = keys.acts;
    let fills =
        |misses: f64, share_of_births: f64| acts.fills > FILLS.0 * misses && acts.fills > share_of_births * acts.births;
    fills(acts.misses, FILLS.1) || fills(acts.misses - acts.unproven, FILLS.0)
}

/// Reads that favour new keys find them `lag` seconds after they expire. Even reads of few names do the same.
fn found_soon(keys: &LoggedKeys, like: &Family, births: f64, lag: f64, end: Nanos) -> Option<Family> {
    /// Few enough of the names are in use that a write seldom meets a live one.
    const IN_USE: f64 = 0.15;
    /// It is not worth more than so many times the log's own requests.
    const MOST_READS: f64 = 3.0;
    let (life, seconds) = (keys.lives.mean_secs(), end.as_secs_f64());
    let writes = births * libm::exp(IN_USE * life / (life + lag));
    let names = writes / seconds * (life + lag) / IN_USE;
    let reads = names * seconds / lag - writes;
    (births >= 1.0 && reads <= MOST_READS * (keys.acts.reads + births)).then(|| Family {
        role: Role::FoundSoon,
        names: Some(Names { count: names, exponent: 0.0 }),
        reads: Rate::Constant(reads / seconds),
        ..like.clone().written(Rate::shaped(&keys.times.writes, writes, end), Ttl::of(&keys.lives))
    })
}

/// How many reads among all names so far would find as many stale keys as the log's did.
fn reads_at_random(keys: &LoggedKeys) -> f64 {
    // A name that went stale at share `u` of the run escapes `ratio` reads a write with chance `u` to that power.
    let (births, first) = (keys.lives.keys(), 1.0 - keys.expired / keys.lives.keys());
    let found = |ratio: f64| 1.0 - (1.0 - libm::pow(first, ratio + 1.0)) / (ratio + 1.0) / (1.0 - first);
    births * solve(0.0, keys.acts.reads / births, |ratio| found(ratio) * keys.expired >= keys.acts.discoveries)
}

/// Names that come back.
fn reused(keys: &LoggedKeys, family: Family, end: Nanos) -> Family {
    let acts = keys.acts;
    let fills_on_miss = fills_on_miss(keys);
    // Where every miss writes, a name that was only read was there all along.
    let unwritten = if fills_on_miss { keys.unwritten } else { Unwritten::default() };
    let (reads, renews_on_read) = (acts.reads + unwritten.reads, acts.renewals > (acts.reads - acts.misses) / 2.0);
    // A write that finds no key looks the same whichever kind it is.
    let births = acts.births - if fills_on_miss { acts.fills } else { 0.0 };
    let updates = acts.updates * (1.0 + births / (acts.rewrites + acts.updates).max(1.0));
    let sets = births + acts.rewrites + acts.updates - updates;
    let (requests, singles, lapses) = if fills_on_miss {
        (sets + updates + reads, keys.single_requests + unwritten.singles, acts.lapses)
    } else {
        (sets + updates, keys.single_writes, acts.write_lapses)
    };
    let ttl = Ttl::of(&keys.ttls);
    let reuse = Reuse {
        requests,
        seconds: end.as_secs_f64(),
        keys: keys.sizes.keys() + unwritten.keys,
        singles,
        lapses,
        ttl: &ttl,
    };
    let names = reuse.names();
    let mut gaps = acts.gaps;
    gaps += unwritten.gaps;
    let family =
        Family { is_seen: family.is_seen && (!fills_on_miss || reuse.bears_out(names, gaps.counts())), ..family };
    // Requests on names that were never written went uncounted, and the fit sends some there too.
    let counted = if fills_on_miss { 1.0 } else { reuse.share_on_written(names) };
    let (mut all, others) = (keys.times.writes.clone(), &keys.times.others);
    all.merge(others);
    let rate = |requests: f64, timeline| Rate::shaped(timeline, if requests >= 1.0 { requests } else { 0.0 }, end);
    Family {
        role: match (fills_on_miss, renews_on_read) {
            (true, false) => Role::CacheAside,
            (true, true) => Role::Renewed,
            _ => Role::Reused,
        },
        names: Some(names),
        increments: rate(updates, &all),
        reads: rate(reads / counted, if fills_on_miss { &keys.reads_of_prefix } else { others }),
        deletes: rate(acts.deletes / counted, others),
        fills_on_miss,
        renews_on_read,
        ..family.written(rate(sets, if fills_on_miss || updates > sets { &all } else { &keys.times.writes }), ttl)
    }
}
