//! A histogram of TTLs, and the few fixed TTLs and ranges that stand for it.

use std::collections::BTreeMap;

use super::{mix, quoted, rough_time};
use crate::units::{Millis, Nanos};

const BINS_PER_OCTAVE: u32 = 8;
const MOST_PARTS: usize = 8;

#[derive(Default, Clone)]
pub(super) struct Lifetimes(BTreeMap<u32, Part>);

/// So many keys, with lifetimes from `low` to `high` milliseconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Part {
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

    pub(super) fn mean_secs(self) -> f64 {
        self.sum / self.keys / 1e3
    }

    /// The widest range within it that has its mean.
    fn to_toml(self) -> String {
        let (low, high, mean) = (self.low as f64 / 1e3, self.high as f64 / 1e3, self.mean_secs());
        match (mean - low).min(high - mean) {
            _ if self.low == self.high => quoted(Nanos::from(Millis(self.low))),
            reach if reach < mean / 200.0 => rough_time(mean),
            reach => format!("{{ uniform = [{}, {}] }}", rough_time(mean - reach), rough_time(mean + reach)),
        }
    }
}

impl Lifetimes {
    pub(super) fn add(&mut self, lifetime: Millis, keys: f64) {
        let millis = lifetime.0.clamp(1, Nanos::LONGEST.whole_millis().0);
        self.add_part(Part { keys, low: millis, high: millis, sum: keys * millis as f64 });
    }

    fn add_part(&mut self, part: Part) {
        self.0.entry(bin_of(Millis(part.low))).and_modify(|known| *known = known.joined(part)).or_insert(part);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.bins().for_each(|part| self.add_part(part));
    }

    /// The shortest first.
    pub(super) fn bins(&self) -> impl Iterator<Item = Part> {
        self.0.values().copied()
    }

    pub(super) fn keys(&self) -> f64 {
        self.bins().map(|part| part.keys).sum()
    }

    pub(super) fn mean_secs(&self) -> f64 {
        self.bins().reduce(Part::joined).map_or(0.0, Part::mean_secs)
    }

    /// Runs of bins with no gap wider than half an octave: for each, its last bin.
    pub(super) fn cluster_ends(&self) -> Vec<u32> {
        let bins: Vec<u32> = self.0.keys().copied().collect();
        bins.chunk_by(|one, next| next - one <= BINS_PER_OCTAVE / 2).map(|run| run[run.len() - 1]).collect()
    }

    /// Joins neighbours, those that matter least first, until few are left.
    pub(super) fn parts(&self) -> Vec<Part> {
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

    pub(super) fn to_toml(&self) -> String {
        mix("ttl", &self.parts().into_iter().map(|part| (part.to_toml(), part.keys)).collect::<Vec<_>>())
    }
}
