//! Deadlines that lie together: the storms to come.

use std::ops::{Range, RangeInclusive};

use foldhash::HashMap;

use crate::model::Cost;
use crate::observe::figure::Amount;
use crate::observe::lifetimes::Lifetimes;
use crate::units::{Db, Millis, Nanos};
use crate::workload::Workload;

/// Between two cycles at the default `hz`.
const TICK_MILLIS: u64 = 100;
const TICKS_A_SECOND: u64 = 1000 / TICK_MILLIS;
const HORIZON_TICKS: u64 = 31 * 86_400 * TICKS_A_SECOND;
/// Past this many, the emptier half of the ticks is forgotten. A bunch's ticks are far fuller than those.
const MOST_TICKS: usize = 1 << 15;
/// Fewer sampled keys lie together by chance.
const FEWEST_SEEN: u32 = 20;
/// Fewer under one prefix make no storm, even if dozens of prefixes have as many.
const FEWEST_A_SECOND: f64 = 100.0;
/// Waves of steady traffic are lower.
const LEAST_TIMES_THE_USUAL: f64 = 5.0;
/// A storm that holds clients up for less than this at a time is no trouble.
const LEAST_STALL: Nanos = Nanos::from_millis(5);

/// A database, and the number of a prefix.
pub(super) type Place = (Db, u32);

/// Keys that are due together, under one prefix or several.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Bunch {
    /// In seconds from the inventory's moment.
    pub due: Range<f64>,
    /// The most that fall due between two cycles at the default `hz`.
    pub keys_a_tick: f64,
    /// The most keys first, and never empty.
    pub shares: Vec<Share>,
}

/// One prefix's part of a bunch.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Share {
    pub db: Db,
    pub prefix: String,
    pub amount: Amount,
    /// What its keys had left when they were seen, in milliseconds.
    pub left: RangeInclusive<u64>,
}

impl Bunch {
    /// The one that most of its keys have.
    pub(crate) fn prefix(&self) -> &str {
        &self.shares[0].prefix
    }

    /// The whole second in which it opens, and the whole seconds that it lasts.
    pub(crate) fn at(&self) -> Nanos {
        Nanos::from_secs(self.due.start as u64)
    }

    pub(crate) fn lasts(&self) -> Nanos {
        Nanos::from_secs(self.due.end.ceil() as u64) - self.at()
    }

    pub(crate) fn amount(&self) -> Amount {
        self.shares.iter().map(|share| share.amount).sum()
    }

    /// How long one cycle of this server would hold clients up, if that matters.
    pub(crate) fn stall(&self, server: &Workload) -> Option<Nanos> {
        let (model, settings) = (server.server().model, &server.server().settings);
        let work = Nanos::from_secs_f64(self.keys_a_tick * model.costs[Cost::FreeKey].as_secs_f64());
        let limit = settings.cycle_limits(model, settings.effective_hz(server.clients.connections)).slow_budget;
        Some(work.min(limit)).filter(|_| work >= LEAST_STALL)
    }
}

/// The keys that are due in each tick.
#[derive(Default)]
pub(super) struct Deadlines {
    ticks: HashMap<(Place, u32), (Amount, u32)>,
    longest_ago: Millis,
}

#[derive(Clone, Copy)]
struct Tick {
    place: Place,
    at: u64,
    amount: Amount,
    seen: u32,
}

impl Deadlines {
    pub(super) fn add(&mut self, place: Place, left: Millis, ago: Millis, amount: Amount) {
        let Some(tick) = left.0.checked_sub(ago.0).map(|due| due / TICK_MILLIS).filter(|&at| at < HORIZON_TICKS) else {
            return;
        };
        self.longest_ago = self.longest_ago.max(ago);
        let (all, seen) = self.ticks.entry((place, tick as u32)).or_default();
        (*all, *seen) = (*all + amount, seen.saturating_add(1));
        if self.ticks.len() >= MOST_TICKS {
            let mut seen: Vec<u32> = self.ticks.values().map(|&(_, seen)| seen).collect();
            let median = *seen.select_nth_unstable(MOST_TICKS / 2).1;
            self.ticks.retain(|_, &mut (_, seen)| seen > median);
        }
    }

    /// The densest first.
    pub(super) fn bunches<'a>(&self, prefixes: &[String], remaining: impl Fn(Place) -> &'a Lifetimes) -> Vec<Bunch> {
        let ticks =
            self.ticks.iter().map(|(&(place, at), &(amount, seen))| Tick { place, at: at.into(), amount, seen });
        let mut ticks: Vec<Tick> = ticks.collect();
        ticks.sort_by_key(|tick| (tick.place, tick.at));
        let places = ticks.chunk_by(|one, next| one.place == next.place);
        let mut parts: Vec<&[Tick]> = places.flat_map(|ticks| among(ticks, remaining(ticks[0].place))).collect();
        parts.sort_by_key(|part| part[0].at);
        let span = |part: &[Tick]| part[0].at * TICK_MILLIS..(part[part.len() - 1].at + 1) * TICK_MILLIS;
        let mut together: Vec<(Range<u64>, Vec<&[Tick]>)> = Vec::new();
        for part in parts {
            match together.last_mut().filter(|(all, _)| span(part).start <= all.end) {
                Some((all, parts)) => {
                    all.end = all.end.max(span(part).end);
                    parts.push(part);
                }
                None => together.push((span(part), vec![part])),
            }
        }
        let share = |part: &&[Tick]| {
            let ((db, prefix), left) = (part[0].place, span(part).start..=span(part).end + self.longest_ago.0);
            Share { db, prefix: prefixes[prefix as usize].clone(), amount: amount(part), left }
        };
        let bunch = |(span, parts): (Range<u64>, Vec<&[Tick]>)| {
            let (mut shares, mut ticks) = (parts.iter().map(share).collect::<Vec<_>>(), parts.concat());
            shares.sort_by(|one, other| other.amount.keys.total_cmp(&one.amount.keys));
            ticks.sort_by_key(|tick| tick.at);
            Bunch { due: span.start as f64 / 1e3..span.end as f64 / 1e3, keys_a_tick: densest(&ticks), shares }
        };
        let mut found: Vec<Bunch> = together.into_iter().map(bunch).collect();
        found.sort_by(|one, other| other.keys_a_tick.total_cmp(&one.keys_a_tick));
        found
    }
}

fn amount(ticks: &[Tick]) -> Amount {
    ticks.iter().map(|tick| tick.amount).sum()
}

fn seen(ticks: &[Tick]) -> u32 {
    ticks.iter().fold(0, |sum, tick| sum.saturating_add(tick.seen))
}

/// Steady writes leave no fewer keys with any shorter time to run. So a bunch opens with a second in which far more
/// keys are due than at half to all of that distance, and lasts while half as many are.
fn among<'a>(ticks: &'a [Tick], remaining: &Lifetimes) -> Vec<&'a [Tick]> {
    let second = |first: usize| &ticks[first..ticks.partition_point(|it| it.at < ticks[first].at + TICKS_A_SECOND)];
    let (mut bunches, mut first) = (Vec::<&[Tick]>::new(), ticks.partition_point(|tick| tick.at < TICKS_A_SECOND));
    while first < ticks.len() {
        let (opening, at) = (second(first), ticks[first].at);
        let least = || {
            let (keys, span) = remaining.within(at * TICK_MILLIS / 2, at * TICK_MILLIS);
            let earlier = bunches.iter().filter(|it| span.contains(&(it[0].at * TICK_MILLIS)));
            let usual = keys - earlier.map(|it| amount(it).keys).sum::<f64>();
            (LEAST_TIMES_THE_USUAL * usual * 1e3 / (span.end - span.start) as f64).max(FEWEST_A_SECOND)
        };
        let is_many = seen(opening) >= FEWEST_SEEN && amount(opening).keys >= FEWEST_A_SECOND;
        let Some(least) = is_many.then(least).filter(|&least| amount(opening).keys >= least) else {
            first += 1;
            continue;
        };
        let mut end = first + opening.len();
        while end < ticks.len()
            && ticks[end].at <= ticks[end - 1].at + TICKS_A_SECOND
            && amount(second(end)).keys >= least / 2.0
        {
            end += second(end).len();
        }
        // Its first and last seconds may open and end with ticks of the usual traffic.
        let is_full = |tick: &Tick| tick.amount.keys >= least / 2.0 / TICKS_A_SECOND as f64;
        let all = &ticks[first..end];
        bunches.push(&all[all.iter().position(is_full).unwrap_or(0)..=all.iter().rposition(is_full).unwrap_or(0)]);
        first = end;
    }
    bunches
}

/// Keys a tick, in the densest stretch of enough keys: a few of great weight would make any tick look full.
fn densest(bunch: &[Tick]) -> f64 {
    let rate = |part: &[Tick]| amount(part).keys / (part[part.len() - 1].at + 1 - part[0].at) as f64;
    let (enough, mut so_far) = ((seen(bunch) / 4).max(FEWEST_SEEN), 0u32);
    let ends_stretch = |tick: &Tick| {
        so_far = so_far.saturating_add(tick.seen);
        so_far >= enough && std::mem::take(&mut so_far) > 0
    };
    bunch.split_inclusive(ends_stretch).filter(|part| seen(part) >= enough).map(rate).fold(rate(bunch), f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    /// Of so many `keys`, each of this weight, that are due evenly for `steady` ms, and a tenth more due at 600 s.
    fn bunches(keys: u64, weight: f64, steady: u64, longest_ago: u64, has_storm: bool) -> Vec<Bunch> {
        let (mut stream, mut deadlines, mut remaining) =
            (Stream::new(1, &["bunches"]), Deadlines::default(), Lifetimes::default());
        for index in 0..keys + keys / 10 {
            let ago = stream.below(longest_ago + 1);
            let left = Millis(if has_storm && index % 11 == 0 { 600_000 + ago } else { stream.below(steady) });
            remaining.add(left, weight);
            deadlines.add((Db(0), 0), left, Millis(ago), Amount { keys: weight, bytes: 0.0 });
        }
        assert!(deadlines.ticks.len() < MOST_TICKS);
        deadlines.bunches(&["k:*".to_owned()], |_| &remaining)
    }

    #[test]
    fn a_shared_deadline_is_a_bunch_and_steady_expiry_is_not_in_a_sample_or_a_dump() {
        let month = 30 * 86_400_000;
        for (keys, weight, steady, ago) in [
            (4000, 500.0, 60_000, 15_000),
            (200_000, 1.0, 2000, 0),
            (200_000, 1.0, 700_000, 0),
            (200_000, 1.0, month, 0),
        ] {
            assert_eq!(bunches(keys, weight, steady, ago, false), []);
            let [bunch] = &bunches(keys, weight, steady, ago, true)[..] else { panic!("one bunch") };
            let off = |found: f64| (found / (keys as f64 * weight / 10.0) - 1.0).abs();
            assert!(
                bunch.due.start == 600.0 && off(bunch.amount().keys) < 0.02 && off(bunch.keys_a_tick) < 0.02,
                "{bunch:?}"
            );
        }
    }
}
