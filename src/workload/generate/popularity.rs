//! Which of a population's names a request touches.

use std::ops::Range;

use crate::random::{Stream, WeightedRanges, scaled_below};
use crate::workload::schema::{Family, Popularity};

/// A segment is this many times as far from the top as it is wide, so Zipf's weights differ little within it.
const RANK_PER_WIDTH: u64 = 64;

pub(super) enum Names {
    Uniform(u64),
    Zipf(WeightedRanges),
}

impl Names {
    pub(super) fn new(population: u64, popularity: Popularity) -> Self {
        if popularity.zipf_exponent == 0.0 {
            Self::Uniform(population)
        } else {
            Self::Zipf(WeightedRanges::new(&segments(population, popularity)))
        }
    }

    /// Draws a name for each item, in a loop that asks nothing else.
    #[inline(always)]
    pub(super) fn draw_for<T, const COUNT: usize>(
        &self,
        items: &mut [T; COUNT],
        stream: &mut Stream,
        name: impl Fn(&mut T, u64),
    ) {
        let words = items.iter_mut().zip(stream.words::<COUNT>());
        match self {
            &Self::Uniform(population) => words.for_each(|(item, word)| name(item, scaled_below(word, population))),
            Self::Zipf(ranks) => words.for_each(|(item, word)| name(item, ranks.of_word(word))),
        }
    }
}

/// Ranges of names that are taken as equally popular, each with its share of the requests.
pub(super) fn segments(population: u64, popularity: Popularity) -> Vec<(f64, Range<u64>)> {
    let Popularity { zipf_exponent: exponent, ranks_per_name } = popularity;
    let mut segments = Vec::new();
    let mut start = 0;
    while start < population {
        let width = if exponent == 0.0 { population } else { (start / RANK_PER_WIDTH).clamp(1, population - start) };
        let ranks = start * ranks_per_name..(start + width) * ranks_per_name;
        let weight = if ranks_per_name == 1 { even_weight(ranks, exponent) } else { summed_weight(ranks, exponent) };
        segments.push((weight, start..start + width));
        start += width;
    }
    let total: f64 = segments.iter().map(|(weight, _)| weight).sum();
    segments.iter_mut().for_each(|(weight, _)| *weight /= total);
    segments
}

/// Of ranks that are taken as equally popular.
fn even_weight(ranks: Range<u64>, exponent: f64) -> f64 {
    let width = ranks.end - ranks.start;
    width as f64 * libm::pow(ranks.start as f64 + (width + 1) as f64 / 2.0, -exponent)
}

/// Of any ranks. A miniature's name gets the whole weight of those that it stands for, so the law keeps its head and its tail.
fn summed_weight(ranks: Range<u64>, exponent: f64) -> f64 {
    let (mut start, mut weight) = (ranks.start, 0.0);
    while start < ranks.end {
        let width = (start / RANK_PER_WIDTH).clamp(1, ranks.end - start);
        weight += even_weight(start..start + width, exponent);
        start += width;
    }
    weight
}

/// How many different names this many writes touch.
pub(in crate::workload) fn distinct_names(family: &Family, writes: f64) -> f64 {
    let touched = |(share, names): (f64, Range<u64>)| {
        let names = (names.end - names.start) as f64;
        -names * libm::expm1(-writes * share / names)
    };
    family
        .population
        .map_or(writes, |population| segments(population, family.popularity).into_iter().map(touched).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zipf_segments_have_the_mass_of_their_ranks() {
        let weight = |rank: u64| libm::pow(rank as f64 + 1.0, -1.2);
        let total: f64 = (0..100_000).map(weight).sum();
        for ranks_per_name in [1, 100] {
            for (share, names) in segments(100_000 / ranks_per_name, Popularity { zipf_exponent: 1.2, ranks_per_name })
            {
                let ranks = names.start * ranks_per_name..names.end * ranks_per_name;
                assert!((share / (ranks.map(weight).sum::<f64>() / total) - 1.0).abs() < 1e-4);
            }
        }
    }
}
