//! How many bytes the allocator hands out for a string or a table's entry.

pub(super) const DICT_ENTRY: u64 = 24;

/// The size classes of the jemalloc that comes with the server: multiples of 8 up to 64, then four classes to each doubling.
pub(super) fn size_class(bytes: u64) -> u64 {
    let step = if bytes <= 64 { 8 } else { 1 << ((bytes - 1).ilog2() - 2) };
    bytes.next_multiple_of(step)
}

/// A string with its header and terminator.
pub(super) fn string_size(len: u64) -> u64 {
    len + match len {
        1..=31 => 2,
        0 | 32..=255 => 4,
        256..=65_535 => 6,
        _ => 10,
    }
}

/// The longest string that takes as much as one of `len` bytes. Short ones stay exact.
#[inline]
pub(crate) fn longest_in_class(len: u32) -> u32 {
    if len <= 128 {
        return len;
    }
    let header = string_size(len.into()) - u64::from(len);
    let longest = size_class(string_size(len.into())) - header;
    let same_header = string_size(longest) - longest == header;
    if same_header { u32::try_from(longest).unwrap_or(len) } else { len }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_classes_are_jemallocs() {
        assert_eq!([1, 24, 57, 65, 129, 257, 4097].map(size_class), [8, 24, 64, 80, 160, 320, 5120]);
    }
}
