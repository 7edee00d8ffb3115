//! A draw from weighted ranges of integers in constant time, by the alias method (Vose, 1991).

use std::ops::Range;

use super::Stream;

/// Picks a range by its weight and a uniform value within it, from one random word.
#[derive(Debug, Clone)]
pub(crate) struct WeightedRanges {
    columns: Vec<Column>,
}

/// An equal share of the probability, split between two ranges at `threshold`.
#[derive(Debug, Clone, Copy)]
struct Column {
    threshold: f64,
    parts: [Part; 2],
}

/// Stretches its part of a column over a range.
#[derive(Debug, Clone, Copy)]
struct Part {
    from: f64,
    stretch: f64,
    first: u64,
    last: u64,
}

impl WeightedRanges {
    /// The ranges are not empty, and some weight is above zero.
    pub(crate) fn new(ranges: &[(f64, Range<u64>)]) -> Self {
        let total: f64 = ranges.iter().map(|(weight, _)| weight).sum();
        let mut heights: Vec<f64> = ranges.iter().map(|(weight, _)| weight / total * ranges.len() as f64).collect();
        let (mut short, mut tall): (Vec<usize>, Vec<usize>) =
            (0..ranges.len()).partition(|&index| heights[index] < 1.0);
        let part = |index: usize, from: f64, to: f64| {
            let range = &ranges[index].1;
            Part {
                from,
                stretch: (range.end - range.start) as f64 / (to - from),
                first: range.start,
                last: range.end - 1,
            }
        };
        let mut columns = Vec::with_capacity(ranges.len());
        while let (Some(&own), Some(&donor)) = (short.last(), tall.last()) {
            short.pop();
            let threshold = heights[own];
            columns.push(Column { threshold, parts: [part(own, 0.0, threshold), part(donor, threshold, 1.0)] });
            heights[donor] -= 1.0 - threshold;
            if heights[donor] < 1.0 {
                short.extend(tall.pop());
            }
        }
        columns
            .extend(short.iter().chain(&tall).map(|&own| Column { threshold: 1.0, parts: [part(own, 0.0, 1.0); 2] }));
        Self { columns }
    }

    #[inline]
    pub(crate) fn draw(&self, stream: &mut Stream) -> u64 {
        self.of_word(stream.u64())
    }

    #[inline(always)]
    pub(crate) fn of_word(&self, word: u64) -> u64 {
        let scaled = u128::from(word) * self.columns.len() as u128;
        let column = &self.columns[(scaled >> 64) as usize];
        let height = (scaled as u64 >> 11) as i64 as f64 / (1u64 << 53) as f64;
        let part = &column.parts[usize::from(height >= column.threshold)];
        (part.first + ((height - part.from) * part.stretch) as i64 as u64).min(part.last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_up_by_their_ranges_weight() {
        let ranges = WeightedRanges::new(&[(6.0, 0..1), (0.0, 1..2), (3.0, 2..5), (1.0, 5..7)]);
        let mut stream = Stream::new(1, &["test"]);
        let mut counts = [0.0; 7];
        (0..200_000).for_each(|_| counts[ranges.draw(&mut stream) as usize] += 1.0 / 200_000.0);
        for (found, expected) in counts.into_iter().zip([0.6, 0.0, 0.1, 0.1, 0.1, 0.05, 0.05]) {
            assert!(f64::abs(found - expected) <= expected * 0.03, "{counts:?}");
        }
    }
}
