//! The fields of a hash that has deadlines on them.

use super::Rdb;
use super::bytes::damaged;
use crate::error::Problem;
use crate::request::FieldId;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Field {
    pub id: FieldId,
    pub name_size: u32,
    pub value_size: u32,
    /// In Unix milliseconds.
    pub deadline: Option<i64>,
}

/// An entry of a listpack.
#[derive(Clone, Copy)]
enum Packed<'a> {
    Text(&'a [u8]),
    Integer(i64),
}

impl Rdb<'_> {
    /// Lists the fields of the listpack in `head`, which has three entries for each: its name, value and deadline.
    pub(super) fn list_packed_fields(&mut self) -> Result<(), Problem> {
        const HEADER: usize = 6;
        const END: u8 = 0xff;
        let broken = || damaged("a packed hash does not unpack");
        let mut rest = self.head.get(HEADER..).ok_or_else(broken)?;
        while rest.first() != Some(&END) {
            let [name, value, deadline] = [(); 3].map(|()| take_entry(&mut rest));
            let (Some(name), Some(value), Some(Packed::Integer(deadline))) = (name, value, deadline) else {
                return Err(broken());
            };
            let [(id, name_size), (_, value_size)] = [name, value].map(|entry| match entry {
                Packed::Text(text) => (FieldId::of_name(text), text.len() as u32),
                Packed::Integer(number) => {
                    let text = number.to_string();
                    (FieldId::of_name(text.as_bytes()), text.len() as u32)
                }
            });
            self.fields.push(Field { id, name_size, value_size, deadline: Some(deadline).filter(|&at| at > 0) });
        }
        Ok(())
    }
}

fn take_entry<'a>(rest: &mut &'a [u8]) -> Option<Packed<'a>> {
    let bytes = *rest;
    let byte = |index: usize| bytes.get(index).map(|&byte| usize::from(byte));
    let text = |from: usize, len: usize| Some((Packed::Text(bytes.get(from..from + len)?), from + len));
    let integer = |len: usize| {
        let unsigned = bytes.get(1..=len)?.iter().rev().fold(0, |sum, &byte| sum << 8 | i64::from(byte));
        let unused = 64 - 8 * len;
        Some((Packed::Integer(unsigned << unused >> unused), 1 + len))
    };
    let (entry, len) = match byte(0)? {
        small @ ..0x80 => (Packed::Integer(small as i64), 1),
        short @ 0x80..0xc0 => text(1, short & 0x3f)?,
        high @ 0xc0..0xe0 => (Packed::Integer((((high & 0x1f) << 8 | byte(1)?) as i64) << 51 >> 51), 2),
        high @ 0xe0..0xf0 => text(2, (high & 0xf) << 8 | byte(1)?)?,
        0xf0 => text(5, u32::from_le_bytes(*bytes[1..].first_chunk()?) as usize)?,
        kind @ 0xf1..=0xf3 => integer(kind - 0xef)?,
        0xf4 => integer(8)?,
        _ => return None,
    };
    // Each entry ends with its own length, for reading backwards.
    let trailer = 1 + [128, 16_383, 2_097_151, 268_435_455].iter().filter(|&&from| len >= from).count();
    *rest = bytes.get(len + trailer..)?;
    Some(entry)
}
