//! A histogram of TTLs, and the few fixed TTLs and ranges that stand for it.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use crate::units::{Millis, Nanos};

const BINS_PER_OCTAVE: u32 = 8;
const MOST_PARTS: usize = 8;

#[derive(Debug, Default, Clone)]
pub(crate) struct Lifetimes(BTreeMap<u32, Part>);

/// So many keys, with lifetimes from `low` to `high` milliseconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Part {
    pub keys: f64,
    pub low: u64,
    pub high: u64,
    sum: f64,
}

/// Lifetimes within about a tenth of each other share a bin.
pub(super) fn bin_of(lifetime: Millis) -> u32 {
    let octave = lifetime.0.max(1).ilog2();
    octave * BINS_PER_OCTAVE + ((u128::from(lifetime.0.max(1)) << 3 >> octave) as u32 - BINS_PER_OCTAVE)
}

impl Part {
    fn joined(self, other: Self) -> Self {
        let (low, high) = (self.low.min(other.low), self.high.max(other.high));
        Self { keys: self.keys + other.keys, low, high, sum: self.sum + other.sum }
    }

    pub(crate) fn mean_secs(self) -> f64 {
        self.sum / self.keys / 1e3
    }
}

impl Lifetimes {
    pub(crate) fn add(&mut self, lifetime: Millis, keys: f64) {
        let millis = lifetime.0.clamp(1, Nanos::LONGEST.whole_millis().0);
        self.add_part(Part { keys, low: millis, high: millis, sum: keys * millis as f64 });
    }

    fn add_part(&mut self, part: Part) {
        self.0.entry(bin_of(Millis(part.low))).and_modify(|known| *known = known.joined(part)).or_insert(part);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.bins().for_each(|part| self.add_part(part));
    }

    /// The shortest first.
    pub(crate) fn bins(&self) -> impl Iterator<Item = Part> {
        self.0.values().copied()
    }

    pub(crate) fn keys(&self) -> f64 {
        self.bins().map(|part| part.keys).sum()
    }

    pub(crate) fn mean_secs(&self) -> f64 {
        self.bins().reduce(Part::joined).map_or(0.0, Part::mean_secs)
    }

    /// Runs of bins with no gap wider than half an octave: for each, its last bin.
    pub(crate) fn cluster_ends(&self) -> Vec<u32> {
        let bins: Vec<u32> = self.0.keys().copied().collect();
        bins.chunk_by(|one, next| next - one <= BINS_PER_OCTAVE / 2).map(|run| run[run.len() - 1]).collect()
    }

    /// Joins neighbours, those that matter least first, until few are left.
    pub(crate) fn parts(&self) -> Vec<Part> {
        let mut parts: Vec<Part> = self.bins().collect();
        while parts.len() > MOST_PARTS {
            let harm = |index: &usize| {
                let (one, next) = (parts[*index], parts[*index + 1]);
                one.keys.min(next.keys) * (next.mean_secs() / one.mean_secs() - 1.0)
            };
            let index = (0..parts.len() - 1).min_by(|one, other| harm(one).total_cmp(&harm(other))).unwrap_or(0);
            parts[index] = parts[index].joined(parts.remove(index + 1));
        }
        parts
    }

    /// The keys of the whole bins from that of `low` to before that of `high`, and the milliseconds that those span.
    pub(crate) fn within(&self, low: u64, high: u64) -> (f64, Range<u64>) {
        let start = |bin: u32| u64::from(BINS_PER_OCTAVE + bin % BINS_PER_OCTAVE) << (bin / BINS_PER_OCTAVE) >> 3;
        let bins = bin_of(Millis(low))..bin_of(Millis(high));
        (self.0.range(bins.clone()).map(|(_, part)| part.keys).sum(), start(bins.start)..start(bins.end))
    }

    /// Takes so many `keys` out of the bins that reach into a range of milliseconds, in proportion.
    pub(crate) fn remove(&mut self, range: &RangeInclusive<u64>, keys: f64) {
        let bins = bin_of(Millis(*range.start()))..=bin_of(Millis(*range.end()));
        let kept = 1.0 - keys / self.0.range(bins.clone()).map(|(_, part)| part.keys).sum::<f64>();
        self.0.range_mut(bins).for_each(|(_, part)| (part.keys, part.sum) = (part.keys * kept, part.sum * kept));
        self.0.retain(|_, part| part.keys > 1e-3);
    }
}
