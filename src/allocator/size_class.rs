//! jemalloc's small size classes, which live in slabs.

use crate::units::Bytes;

pub(super) const PAGE: u64 = 4096;
/// A larger allocation has pages of its own, which are free as soon as it is.
const LARGEST: u64 = 14_336;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct SizeClass(pub u8);

impl SizeClass {
    pub(super) const COUNT: usize = 39;

    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    /// Classes go up by 8 to 64, and then by four to each doubling.
    #[inline]
    pub(super) fn in_slabs(size: Bytes) -> Option<Self> {
        let index = match size.0 {
            1..=64 => (size.0 - 1) / 8,
            65..=LARGEST => {
                let power = u64::from((size.0 - 1).ilog2());
                4 * (power - 5) + ((size.0 - 1) >> (power - 2))
            }
            _ => return None,
        };
        Some(Self(index as u8))
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub(super) fn size(self) -> Bytes {
        let index = u64::from(self.0);
        Bytes(if index < 8 { 8 * (index + 1) } else { (5 + index % 4) << (index / 4 + 2) })
    }

    /// A slab is the fewest whole pages that the class divides exactly.
    pub(super) fn regions_per_slab(self) -> u16 {
        (PAGE >> self.size().0.trailing_zeros().min(PAGE.ilog2())) as u16
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_and_slabs_are_jemallocs() {
        for (asked, size, regions) in
            [(1, 8, 512), (24, 24, 512), (65, 80, 256), (200, 224, 128), (3000, 3072, 4), (14_336, 14_336, 2)]
        {
            let class = SizeClass::in_slabs(Bytes(asked)).unwrap();
            assert_eq!((class.size().0, class.regions_per_slab()), (size, regions));
        }
        assert!(SizeClass::all().all(|class| SizeClass::in_slabs(class.size()) == Some(class)));
        assert_eq!(SizeClass::all().last().map(SizeClass::size), Some(Bytes(LARGEST)));
        assert_eq!([0, LARGEST + 1].map(|size| SizeClass::in_slabs(Bytes(size))), [None, None]);
    }
}
