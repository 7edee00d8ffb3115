//! Where a key falls in every hash table: a seeded bijection of its id, so that nothing is indexed by name.

use crate::units::KeyId;

/// A key's hash with its bits reversed. Its top bits are then its bucket at any table size, in the order of SCAN.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position(pub(super) u64);

impl Position {
    /// Marks an empty slot, and sorts after every key.
    pub(super) const NONE: Self = Self(u64::MAX);
    pub(super) const LAST: Self = Self(u64::MAX - 1);

    /// Where the bucket with this index, or SCAN with this cursor, begins.
    pub(crate) fn of_cursor(cursor: u64) -> Self {
        Self(cursor.reverse_bits())
    }

    pub(crate) fn cursor(self) -> u64 {
        self.0.reverse_bits()
    }

    /// The start of its bucket in a table of 2^`bits`.
    #[inline]
    pub(super) fn bucket_start(self, bits: u32) -> Self {
        Self(self.0 & !(u64::MAX >> bits))
    }

    /// The last position of its bucket.
    #[inline]
    pub(super) fn bucket_end(self, bits: u32) -> Self {
        Self(self.0 | u64::MAX >> bits).min(Self::LAST)
    }

    /// How many buckets come before its own.
    #[inline]
    pub(super) fn buckets_before(self, bits: u32) -> u64 {
        self.0 >> 1 >> (63 - bits)
    }

    /// The start of the bucket with this many before it. One past the last wraps to the first.
    #[inline]
    pub(super) fn after_buckets(buckets: u64, bits: u32) -> Self {
        Self(buckets << 1 << (63 - bits))
    }
}

const MULTIPLIERS: [u64; 2] = [0x9e37_79b9_7f4a_7c15, 0xd6e8_feb8_6659_fd93];
const INVERSES: [u64; 2] = [inverse(MULTIPLIERS[0]), inverse(MULTIPLIERS[1])];

/// Modulo 2^64, by Newton's iteration.
const fn inverse(odd: u64) -> u64 {
    let mut inverse = odd;
    while odd.wrapping_mul(inverse) != 1 {
        inverse = inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse)));
    }
    inverse
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Hasher {
    seed: u64,
}

impl Hasher {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed }
    }

    #[inline]
    pub(super) fn position(self, id: KeyId) -> Position {
        let mixed =
            MULTIPLIERS.iter().fold(id.0 ^ self.seed, |word, &multiplier| fold_halves(word).wrapping_mul(multiplier));
        Position(mixed).min(Position::LAST)
    }

    #[inline]
    pub(super) fn id(self, position: Position) -> KeyId {
        KeyId(INVERSES.iter().rfold(position.0, |word, &inverse| fold_halves(word.wrapping_mul(inverse))) ^ self.seed)
    }
}

/// Its own inverse.
#[inline]
fn fold_halves(word: u64) -> u64 {
    word ^ word >> 32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn consecutive_ids_fill_buckets_as_random_ones_would_and_map_back() {
        const BITS: u32 = 16;
        let hasher = Hasher::new(0x1234_5678_9abc_def0);
        let mut filled = vec![false; 1 << BITS];
        for id in (0..1 << BITS).map(KeyId) {
            assert_eq!(hasher.id(hasher.position(id)), id);
            filled[hasher.position(id).buckets_before(BITS) as usize] = true;
        }
        let share = filled.iter().filter(|&&filled| filled).count() as f64 / filled.len() as f64;
        assert!((share - 0.632).abs() < 0.006, "{share}");
    }
}
