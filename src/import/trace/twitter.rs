//! A row exactly as Twitter wrote it. Billions pass here, so its short cells are read eight bytes at a time, with no
//! branch on their lengths. Any other row is left to the general reader.

use super::cells::digits;
use super::row::Row;
use crate::request::Expiry;
use crate::units::{Db, Millis};

const EVERY_BYTE: u64 = 0x0101_0101_0101_0101;
const HIGH_BITS: u64 = 0x80 * EVERY_BYTE;

/// The row and its time. It is read from the right, since keys may hold the separator.
#[inline]
pub(super) fn clean_row(line: &[u8], separator: u8) -> Option<(u64, Row<'_>)> {
    let mut rest = line;
    let ttl = number(pop_cell(&mut rest, separator)?)?;
    let op = pop_cell(&mut rest, separator)?.0;
    pop_cell(&mut rest, separator)?;
    let size = number(pop_cell(&mut rest, separator)?)?;
    let key_size = number(pop_cell(&mut rest, separator)?)?;
    let (time, key) = rest.split_at(rest.iter().position(|&byte| byte == separator)?);
    let key = &key[1..];
    let is_bare = |cell: &[u8]| cell.first().is_some_and(|&first| first > b'"') && cell[cell.len() - 1] > b' ';
    let ttl = if ttl == 0 { Expiry::Never } else { Expiry::After(Millis(ttl * 1000)) };
    let row = Row { key, op, db: Db(0), key_size, size, ttl, repeats: 1 };
    (is_bare(key) && is_bare(op) && op[0].is_ascii_alphabetic()).then_some((digits(time)?, row))
}

/// Takes off the last cell, if it has one to seven bytes. They come also as the high bytes of a word.
#[inline]
fn pop_cell<'a>(rest: &mut &'a [u8], separator: u8) -> Option<(&'a [u8], u64)> {
    let word = match rest.last_chunk() {
        Some(&last) => u64::from_le_bytes(last),
        None => rest.iter().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
    };
    let differences = word ^ (u64::from(separator) * EVERY_BYTE);
    let separators = !(((differences & !HIGH_BITS) + !HIGH_BITS) | differences) & HIGH_BITS;
    // Counting leading zeros would compile to an instruction that is slow on AMD processors.
    let len = separators.swap_bytes().trailing_zeros() as usize / 8;
    let (before, cell) = rest.split_at_checked(rest.len().wrapping_sub(len)).filter(|_| (1..8).contains(&len))?;
    *rest = before.split_last()?.1;
    Some((cell, word))
}

#[inline]
fn number((cell, word): (&[u8], u64)) -> Option<u64> {
    let values = (word ^ (u64::from(b'0') * EVERY_BYTE)) & (u64::MAX << (64 - 8 * cell.len()));
    let are_digits = (values | values.wrapping_add(0x76 * EVERY_BYTE)) & HIGH_BITS == 0;
    let pairs = (values.wrapping_mul(10).wrapping_add(values >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100).wrapping_add(pairs >> 16)) & 0x0000_ffff_0000_ffff;
    are_digits.then_some(fours.wrapping_mul(10_000).wrapping_add(fours >> 32) & 0xffff_ffff)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_of_every_length_give_their_numbers() {
        for number in [0, 7, 42, 905, 1000, 86_400, 604_800, 9_876_543] {
            let line = format!("5,k,{number},{number},1,prepend,{number}");
            let (time, row) = clean_row(line.as_bytes(), b',').unwrap();
            assert_eq!((time, row.key, row.op), (5, &b"k"[..], &b"prepend"[..]));
            let ttl = if number == 0 { Expiry::Never } else { Expiry::After(Millis(number * 1000)) };
            assert_eq!((row.key_size, row.size, row.ttl), (number, number, ttl));
        }
    }

    #[test]
    fn any_other_row_is_left_alone() {
        for byte in (0..=255).filter(|byte: &u8| !byte.is_ascii_digit()) {
            assert!(clean_row(&[&b"5,key,3,9,1,set,1"[..], &[byte], b"0"].concat(), b',').is_none(), "{byte}");
        }
        for line in ["5,k,1,1,1,set,12345678", "5,k,1,,1,set,0", "5,\"k\",1,1,1,set,0", "1,1,set,0", ""] {
            assert!(clean_row(line.as_bytes(), b',').is_none(), "{line}");
        }
    }
}
