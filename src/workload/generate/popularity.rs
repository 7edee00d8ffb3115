//! Which of a population's names a request touches.

use std::ops::Range;

use crate::random::{Stream, WeightedRanges};
use crate::workload::schema::Family;

/// A segment is this many times as far from the top as it is wide, so Zipf's weights differ little within it.
const RANK_PER_WIDTH: u64 = 64;

pub(super) enum Names {
    Uniform(u64),
    Zipf(WeightedRanges),
}

impl Names {
    pub(super) fn new(population: u64, exponent: f64) -> Self {
        if exponent == 0.0 {
            Self::Uniform(population)
        } else {
            Self::Zipf(WeightedRanges::new(&segments(population, exponent)))
        }
    }

    #[inline]
    pub(super) fn draw(&self, stream: &mut Stream) -> u64 {
        match self {
            Self::Uniform(population) => stream.below(*population),
            Self::Zipf(ranks) => ranks.draw(stream),
        }
    }
}

/// Ranges of names that are taken as equally popular, each with its share of the requests.
pub(super) fn segments(population: u64, exponent: f64) -> Vec<(f64, Range<u64>)> {
    let mut segments = Vec::new();
    let mut start = 0;
    while start < population {
        let width = if exponent == 0.0 { population } else { (start / RANK_PER_WIDTH).clamp(1, population - start) };
        let middle_rank = start as f64 + (width + 1) as f64 / 2.0;
        segments.push((width as f64 * libm::pow(middle_rank, -exponent), start..start + width));
        start += width;
    }
    let total: f64 = segments.iter().map(|(weight, _)| weight).sum();
    segments.iter_mut().for_each(|(weight, _)| *weight /= total);
    segments
}

/// How many different names this many writes touch.
pub(in crate::workload) fn distinct_names(family: &Family, writes: f64) -> f64 {
    let touched = |(share, names): (f64, Range<u64>)| {
        let names = (names.end - names.start) as f64;
        -names * libm::expm1(-writes * share / names)
    };
    family
        .population
        .map_or(writes, |population| segments(population, family.zipf_exponent).into_iter().map(touched).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zipf_segments_have_the_mass_of_their_ranks() {
        let weight = |rank: u64| libm::pow(rank as f64 + 1.0, -1.2);
        let total: f64 = (0..100_000).map(weight).sum();
        for (share, ranks) in segments(100_000, 1.2) {
            assert!((share / (ranks.map(weight).sum::<f64>() / total) - 1.0).abs() < 1e-4);
        }
    }
}
