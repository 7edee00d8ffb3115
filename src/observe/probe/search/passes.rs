//! Which passes to make. On Redis 7.2 a key costs 0.5 µs to pass over, 1.5 µs to list or test for its type, and 3 µs to measure.

use std::collections::BTreeMap;

use crate::import::Reading;
use crate::model::CollectionKind;
use crate::observe::probe::keys::{Keys, Known};
use crate::observe::probe::query::{Filter, escaped};

/// A table of so few keys is measured key by key at once, and one of so many soon after.
const FEW_KEYS: f64 = 10_000.0;
const AFFORDABLE_KEYS: f64 = 60_000.0;
/// The places in a name to try, counted from 0. The first two letters are the most alike from word to word.
const PLACES: [usize; 4] = [2, 3, 1, 0];
/// So few bytes at one place must cover this share of the names.
const MOST_USUAL_BYTES: usize = 3;
const MOST_NAMES: f64 = 0.9;
const WRITES: [(CollectionKind, &[&str]); 5] = [
    (CollectionKind::List, &["lpush", "rpush", "lmove", "rpoplpush", "blmove", "brpoplpush"]),
    (CollectionKind::Stream, &["xadd"]),
    (CollectionKind::Set, &["sadd", "sunionstore"]),
    (CollectionKind::SortedSet, &["zadd", "zincrby", "geoadd", "zunionstore"]),
    (CollectionKind::Hash, &["hset", "hmset", "hsetnx", "hincrby", "hsetex"]),
];
/// A type that so many of the keys have is hardly cheaper to measure than all are.
const COMMON_KIND: f64 = 0.2;

#[derive(Debug, Clone, PartialEq)]
pub(in crate::observe::probe) enum Pass {
    /// Names that lack the bytes that most have at one place. The server passes over the others without looking them up.
    UnusualNames {
        place: usize,
        usual: Vec<u8>,
        pattern: Vec<u8>,
    },
    Kind(CollectionKind),
    /// Lists every name, and asks only about those of rare forms.
    RareNames,
    EveryKey,
}

impl Pass {
    pub(in crate::observe::probe) fn for_anything(keys: &Keys, reading: &Reading) -> Vec<Self> {
        let all = reading.keys().unwrap_or(0.0);
        let mut passes = Vec::new();
        if all > FEW_KEYS {
            passes.extend(PLACES.into_iter().find_map(|place| unusual_names(keys, place)));
            passes.extend(likely_kinds(keys, reading).into_iter().map(Self::Kind));
        }
        passes.extend((all > AFFORDABLE_KEYS).then_some(Self::RareNames));
        passes.push(Self::EveryKey);
        passes
    }

    /// For collections of these types. In a large table the cheaper passes go first, in case time runs out.
    pub(in crate::observe::probe) fn for_kinds(keys: &Keys, reading: &Reading, kinds: &[CollectionKind]) -> Vec<Self> {
        let is_large = reading.keys() > Some(AFFORDABLE_KEYS);
        let unusual = PLACES.into_iter().find_map(|place| unusual_names(keys, place));
        let mut passes = Vec::from_iter(unusual.filter(|_| is_large && kinds.len() > 1));
        passes.extend(kinds.iter().map(|&kind| Self::of_kind(keys, kind)));
        passes
    }

    /// The pass after which the rare keys of a type are known.
    pub(in crate::observe::probe) fn of_kind(keys: &Keys, kind: CollectionKind) -> Self {
        if is_common(keys, kind) { Self::RareNames } else { Self::Kind(kind) }
    }

    pub(super) fn filter(&self) -> Filter<'_> {
        match self {
            Self::UnusualNames { pattern, .. } => Filter::Match(pattern),
            Self::Kind(kind) => Filter::Kind(*kind),
            Self::RareNames | Self::EveryKey => Filter::None,
        }
    }

    pub(super) fn is_unfiltered(&self) -> bool {
        matches!(self.filter(), Filter::None)
    }

    pub(super) fn lists(&self, known: &Known) -> bool {
        match self {
            Self::UnusualNames { place, usual, .. } => known.name.get(*place).is_some_and(|byte| !usual.contains(byte)),
            Self::Kind(kind) => known.key.kind == Some(*kind),
            Self::RareNames | Self::EveryKey => true,
        }
    }
}

/// The share of the sample that each value of `of` has.
fn shares<T: Ord>(keys: &Keys, of: impl Fn(&Known) -> T) -> BTreeMap<T, f64> {
    let all: f64 = keys.known.iter().map(|known| known.key.weight).sum();
    let mut shares = BTreeMap::new();
    keys.known.iter().for_each(|known| *shares.entry(of(known)).or_default() += known.key.weight / all);
    shares
}

fn unusual_names(keys: &Keys, place: usize) -> Option<Pass> {
    let shares = shares(keys, |known| known.name.get(place).copied());
    let mut shares: Vec<(u8, f64)> = shares.into_iter().filter_map(|(byte, share)| Some((byte?, share))).collect();
    shares.sort_by(|one, other| other.1.total_cmp(&one.1));
    let covers = |bytes: &usize| shares.iter().take(*bytes).map(|it| it.1).sum::<f64>() >= MOST_NAMES;
    let usual: Vec<u8> = shares.iter().take((1..=MOST_USUAL_BYTES).find(covers)?).map(|it| it.0).collect();
    let pattern = [&b"?".repeat(place)[..], b"[^", &escaped(&usual), b"]*"].concat();
    Some(Pass::UnusualNames { place, usual, pattern })
}

fn is_common(keys: &Keys, kind: CollectionKind) -> bool {
    shares(keys, |known| known.key.kind).get(&Some(kind)).is_some_and(|&share| share > COMMON_KIND)
}

/// The types that elements were added to `from` a reading, or else since the server started, by INFO commandstats.
pub(in crate::observe::probe) fn kinds_added_to(from: Option<&Reading>, to: &Reading) -> Vec<CollectionKind> {
    let before = |writes: &[&str]| from.map_or(Some(0.0), |from| from.calls_of(writes));
    let was_added_to = |writes: &[&str]| to.calls_of(writes).zip(before(writes)).is_some_and(|(to, from)| to > from);
    WRITES.iter().filter(|(_, writes)| was_added_to(writes)).map(|&(kind, _)| kind).collect()
}

/// By the longest collection of each type where the server lists them, and else by how often each was written to.
fn likely_kinds(keys: &Keys, reading: &Reading) -> Vec<CollectionKind> {
    let likelihood = |&(kind, writes): &(CollectionKind, &[&str])| {
        let bins = reading.key_sizes.iter().flatten().filter(|bin| bin.kind == Some(kind));
        let longest = bins.map(|bin| bin.at_least).reduce(f64::max);
        (kind, longest.or(reading.calls_of(writes)).filter(|_| !is_common(keys, kind)).unwrap_or(0.0))
    };
    let mut kinds: Vec<_> = WRITES.iter().map(likelihood).filter(|&(_, likelihood)| likelihood > 0.0).collect();
    kinds.sort_by(|one, other| other.1.total_cmp(&one.1));
    kinds.into_iter().map(|(kind, _)| kind).collect()
}
