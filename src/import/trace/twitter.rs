//! A row exactly as Twitter wrote it. Billions pass here, so it is read eight bytes at a time, straight from the stream's
//! buffer, with no branch on the lengths of its short cells. Any other row is left to the general reader.

use super::cells::digits;
use super::row::Row;
use crate::request::Expiry;
use crate::units::{Db, Millis};

const EVERY_BYTE: u64 = 0x0101_0101_0101_0101;
const HIGH_BITS: u64 = 0x80 * EVERY_BYTE;
/// What may be looked at after a key: five cells of a word each, and a line's end.
pub(super) const TAIL: usize = 64;

/// A cell of one to seven bytes, as the low bytes of a word.
#[derive(Clone, Copy)]
struct Cell {
    word: u64,
    len: usize,
}

/// A row's time, which is mostly that of the row before.
#[derive(Clone, Copy)]
pub(super) struct TimeCell {
    pub time: u64,
    /// With the separator after it.
    len: usize,
    text: u128,
    mask: u128,
}

impl TimeCell {
    /// The one that `text` opens with.
    pub(super) fn read(text: &[u8], separator: u8) -> Option<Self> {
        let start = text.first_chunk::<16>()?;
        let len = start.iter().position(|&byte| byte == separator)? + 1;
        let mask = u128::MAX >> (128 - 8 * len);
        Some(Self { time: digits(&start[..len - 1])?, len, text: u128::from_le_bytes(*start) & mask, mask })
    }

    #[inline(always)]
    pub(super) fn opens(&self, text: &[u8]) -> bool {
        text.first_chunk().is_some_and(|&start| u128::from_le_bytes(start) & self.mask == self.text)
    }
}

/// A row whose numbers have been checked, and not yet read: most rows are reads, which need none.
pub(super) struct CleanRow<'a> {
    pub key: &'a [u8],
    /// Up to and with the line feed.
    pub len: usize,
    key_size: Cell,
    size: Cell,
    /// `None` in a `get` with no TTL.
    other: Option<(&'a [u8], Cell)>,
}

impl<'a> CleanRow<'a> {
    /// The row that `text` opens with, if [`TAIL`] bytes follow its key.
    #[inline(always)]
    pub(super) fn read(text: &'a [u8], time: &TimeCell, separator: u8) -> Option<Self> {
        let mut end = time.len;
        // Keys may hold the separator, so each one is tried as the key's end.
        loop {
            let len = loop {
                let stops = stops(u64::from_le_bytes(*text.get(end..)?.first_chunk()?), separator);
                if stops != 0 {
                    break stops.trailing_zeros() as usize / 8;
                }
                end += 8;
            };
            end += len + 1;
            if text[end - 1] != separator {
                return None;
            }
            let key = &text[time.len..end - 1];
            if let Some(row) = Self::after_key(key, text[end..].first_chunk()?, separator) {
                let is_bare = key.first().is_some_and(|&first| first > b'"') && key[key.len() - 1] > b' ';
                return is_bare.then_some(Self { len: end + row.len, ..row });
            }
        }
    }

    #[inline(always)]
    fn after_key(key: &'a [u8], tail: &'a [u8; TAIL], separator: u8) -> Option<Self> {
        let word_at = |at: usize| u64::from_le_bytes(*tail[at..].first_chunk().expect("the tail holds five cells"));
        let inner_number = |at: usize| number_in(word_at(at)).filter(|cell| tail[at + cell.len] == separator);
        let key_size = inner_number(0)?;
        let size = inner_number(key_size.len + 1)?;
        let at = key_size.len + size.len + 2;
        let at = at + inner_number(at)?.len + 1;
        if word_at(at) << 16 == u64::from_le_bytes([0, 0, b'g', b'e', b't', separator, b'0', b'\n']) {
            return Some(Self { key, len: at + "get,0\n".len(), key_size, size, other: None });
        }
        let op = &tail[at..at + (stops(word_at(at), separator).trailing_zeros() as usize / 8) % 8];
        let is_bare = op.first()?.is_ascii_alphabetic() && op[op.len() - 1] > b' ' && tail[at + op.len()] == separator;
        let ttl = number_in(word_at(at + op.len() + 1)).filter(|_| is_bare)?;
        let end = at + op.len() + 1 + ttl.len;
        let end = end + usize::from(tail[end] == b'\r');
        (tail[end] == b'\n').then_some(Self { key, len: end + 1, key_size, size, other: Some((op, ttl)) })
    }

    #[inline(always)]
    pub(super) fn is_plain_get(&self) -> bool {
        self.other.is_none()
    }

    #[inline(always)]
    pub(super) fn whole(&self) -> Row<'a> {
        let (op, ttl) = self.other.map_or((&b"get"[..], 0), |(op, ttl)| (op, ttl.number()));
        let ttl = if ttl == 0 { Expiry::Never } else { Expiry::After(Millis(ttl * 1000)) };
        Row {
            key: self.key,
            op,
            db: Db(0),
            key_size: self.key_size.number(),
            size: self.size.number(),
            ttl,
            repeats: 1,
        }
    }
}

/// The lowest bit that is set lies in the first byte that is the separator, or a control byte up to a carriage return.
#[inline(always)]
fn stops(word: u64, separator: u8) -> u64 {
    let differences = word ^ (u64::from(separator) * EVERY_BYTE);
    let controls = word.wrapping_sub(u64::from(b'\r' + 1) * EVERY_BYTE);
    (differences.wrapping_sub(EVERY_BYTE) | controls) & !word & HIGH_BITS
}

/// The digits that a word opens with.
#[inline(always)]
fn number_in(word: u64) -> Option<Cell> {
    let values = word ^ (u64::from(b'0') * EVERY_BYTE);
    let others = (values | values.wrapping_add(0x76 * EVERY_BYTE)) & HIGH_BITS;
    let len = (others.trailing_zeros() as usize / 8) % 8;
    (len > 0).then_some(Cell { word: values, len })
}

impl Cell {
    #[inline(always)]
    fn number(self) -> u64 {
        let values = self.word << (64 - 8 * self.len);
        let pairs = (values.wrapping_mul(10).wrapping_add(values >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100).wrapping_add(pairs >> 16)) & 0x0000_ffff_0000_ffff;
        fours.wrapping_mul(10_000).wrapping_add(fours >> 32) & 0xffff_ffff
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time, key, op, sizes and TTL, and the row's length.
    type Read = (u64, Vec<u8>, Vec<u8>, [u64; 2], Expiry, usize);

    fn read(line: &[u8]) -> Option<Read> {
        let text = [line, b"\n5,next,1,1,1,get,0\n", &[0; TAIL]].concat();
        let time = TimeCell::read(&text, b',')?;
        let clean = CleanRow::read(&text, &time, b',')?;
        let row = clean.whole();
        Some((time.time, row.key.to_vec(), row.op.to_vec(), [row.key_size, row.size], row.ttl, clean.len))
    }

    #[test]
    fn cells_of_every_length_give_their_numbers() {
        for number in [0, 7, 42, 905, 1000, 86_400, 604_800, 9_876_543] {
            for (key, op, end) in [("k", "prepend", ""), ("a,1,2,3,get,0,é", "get", ""), ("exactly8", "get", "\r")] {
                let line = format!("{number},{key},{number},{number},{number},{op},{number}{end}");
                let ttl = if number == 0 { Expiry::Never } else { Expiry::After(Millis(number * 1000)) };
                let expected = (number, key.into(), op.into(), [number; 2], ttl, line.len() + 1);
                assert_eq!(read(line.as_bytes()), Some(expected));
            }
        }
    }

    #[test]
    fn any_other_row_is_left_alone() {
        for byte in (0..=255).filter(|&byte: &u8| !byte.is_ascii_digit() && byte != b'\n' && byte != b',') {
            for (before, after) in [("5,key,3,9,1,set,1", "0"), ("5,key,3,9", "0,1,get,0")] {
                assert_eq!(read(&[before.as_bytes(), &[byte], after.as_bytes()].concat()), None, "{byte}");
            }
        }
        let others = ["5,k,1,1,1,set,12345678", "5,k,1,,1,set,0", "5,\"k\",1,1,1,set,0", "5,k\r,1,1,1,get,0", "5,k"];
        for line in others.into_iter().chain(["1,1,set,0", ""]) {
            assert_eq!(read(line.as_bytes()), None, "{line}");
        }
    }
}
