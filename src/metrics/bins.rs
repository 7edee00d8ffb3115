//! Times counted in plain arrays, in the bins of a [`TimeHistogram`]. That is several times as fast, and can be far smaller.

use super::TimeHistogram;
use crate::units::Nanos;

const PER_DOUBLING_BITS: u32 = 10;
const PAGE: usize = 128;

/// No bin is narrower than 2^`FINEST` nanoseconds.
#[inline(always)]
pub(super) fn bin_of<const FINEST: u32>(time: Nanos) -> usize {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    if time.0 < 1 << (FINEST + PER_DOUBLING_BITS) {
        return (time.0 >> FINEST) as usize;
    }
    // A float's exponent and leading bits are the bin. Counting leading zeros is slow on AMD processors.
    let leading = |time: u64| ((time as i64 as f64).to_bits() >> (FRACTION_BITS - PER_DOUBLING_BITS)) as usize;
    // A zero far below those bits, so that rounding cannot carry into them.
    leading(time.0 & !(time.0 >> 32)) - leading(1 << (FINEST + PER_DOUBLING_BITS)) + (1 << PER_DOUBLING_BITS)
}

pub(super) fn start_of<const FINEST: u32>(bin: usize) -> Nanos {
    let doublings = (bin >> PER_DOUBLING_BITS).saturating_sub(1);
    Nanos(((bin - (doublings << PER_DOUBLING_BITS)) as u64) << (doublings as u32 + FINEST))
}

/// It takes memory only for the ranges in which times fell, so that every family can have several.
#[derive(Debug, Clone, Default)]
pub(crate) struct BinnedTimes {
    pages: Vec<Option<Box<[u64; PAGE]>>>,
    max: Nanos,
}

impl BinnedTimes {
    #[inline]
    pub(crate) fn record(&mut self, time: Nanos) {
        *self.count(bin_of::<0>(time)) += 1;
        self.max = self.max.max(time);
    }

    #[inline]
    fn count(&mut self, bin: usize) -> &mut u64 {
        if self.pages.len() <= bin / PAGE {
            self.pages.resize(bin / PAGE + 1, None);
        }
        &mut self.pages[bin / PAGE].get_or_insert_with(|| Box::new([0; PAGE]))[bin % PAGE]
    }

    fn counts(&self) -> impl Iterator<Item = (usize, u64)> {
        let pages = self.pages.iter().enumerate().filter_map(|(index, page)| Some((index, page.as_deref()?)));
        pages.flat_map(|(index, page)| (index * PAGE..).zip(page.iter().copied())).filter(|&(_, count)| count > 0)
    }

    pub(crate) fn add(&mut self, other: &Self) {
        other.counts().for_each(|(bin, count)| *self.count(bin) += count);
        self.max = self.max.max(other.max);
    }

    pub(crate) fn to_histogram(&self) -> TimeHistogram {
        let mut histogram = TimeHistogram::default();
        for (bin, count) in self.counts() {
            histogram.record_n(if bin == bin_of::<0>(self.max) { self.max } else { start_of::<0>(bin) }, count);
        }
        histogram
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binned_times_give_the_histogram_of_the_times_themselves() {
        let (mut binned, mut direct) = (BinnedTimes::default(), TimeHistogram::default());
        for time in (0..60).flat_map(|bits| [1u64 << bits, (1 << bits) + 777, (3 << bits) - 1]).map(Nanos) {
            binned.record(time);
            direct.record(time);
        }
        assert_eq!(binned.to_histogram(), direct);
    }
}
