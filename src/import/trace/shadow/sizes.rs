//! Sizes that every kind of collection needs.

use crate::model::{Value, packed_entry};

/// What a listpack takes with no entry.
pub(super) const PACK_HEADER: u64 = 7;
/// A collection with a longer string than this is a table, by default.
pub(super) const LONGEST_PACKED: usize = 64;

/// What a word takes in a listpack, which keeps an integer in binary.
pub(super) fn packed_word(word: &[u8]) -> u64 {
    Value::canonical_integer(word).map_or_else(|| packed_entry(word.len() as u64), packed_integer)
}

pub(super) fn packed_integer(number: i64) -> u64 {
    match number {
        0..128 => 2,
        -4096..4096 => 3,
        -0x8000..0x8000 => 4,
        -0x80_0000..0x80_0000 => 5,
        -0x8000_0000..0x8000_0000 => 6,
        _ => 10,
    }
}

pub(super) fn narrow(number: impl TryInto<u32>) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

pub(super) fn mean(sum: u64, count: usize) -> u32 {
    narrow((sum + count as u64 / 2) / count.max(1) as u64)
}

/// The positions from one rank to another among `len`. A negative rank counts from the end.
pub(super) fn ranks(first: i64, last: i64, len: usize) -> std::ops::Range<usize> {
    let from_start = |rank: i64| if rank < 0 { rank + len as i64 } else { rank };
    let start = from_start(first).clamp(0, len as i64);
    start as usize..from_start(last).saturating_add(1).clamp(start, len as i64) as usize
}
