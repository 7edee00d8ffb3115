//! Names for the workload's keys, which are only numbers.

use foldhash::HashMap;

use super::cluster::Tag;
use crate::units::{Db, Key};

const DIGITS: &[u8; 64] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_";
const PADDING: u8 = b':';

/// A serial number, padded to a size, with any hash tag at its end. A size too small for the number is exceeded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Name {
    pub serial: u32,
    size: u32,
    tag: Option<Tag>,
}

impl Name {
    pub(super) fn new(serial: u32, size: u32) -> Self {
        Self { serial, size, tag: None }
    }

    pub(super) fn text(self) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.size as usize);
        let mut rest = self.serial;
        while rest > 0 {
            text.push(DIGITS[rest as usize % DIGITS.len()]);
            rest /= DIGITS.len() as u32;
        }
        let tag = self.tag.as_ref().map_or(&[][..], |tag| tag);
        text.resize(text.len().max((self.size as usize).saturating_sub(tag.len())), PADDING);
        text.extend(tag);
        text
    }

    pub(super) fn serial_of(text: &[u8]) -> Option<u32> {
        let digits = text.split(|&byte| byte == PADDING || byte == b'{').next()?;
        digits.iter().rev().try_fold(0u32, |serial, byte| {
            serial.checked_mul(DIGITS.len() as u32)?.checked_add(DIGITS.iter().position(|digit| digit == byte)? as u32)
        })
    }
}

/// Filled before the run, since growing it would stall the client.
#[derive(Default)]
pub(super) struct Names {
    /// Each key's serial number and size.
    numbers: HashMap<Key, (u32, u32)>,
    /// For each slot that the server owns, unless it owns all.
    pub tags: Vec<Tag>,
}

impl Names {
    /// A real name cannot change its length, so a key keeps the size that it is first stored with.
    pub(super) fn add(&mut self, key: Key, size: u32) {
        let serial = self.len() as u32 + 1;
        self.numbers.entry(key).or_insert((serial, size));
    }

    pub(super) fn get(&self, key: Key) -> Name {
        // Number 0 stands for every key that nothing ever stores.
        let (serial, size) = self.numbers.get(&key).copied().unwrap_or((0, 24));
        let slot = xxhash_rust::xxh3::xxh3_64(&serial.to_le_bytes()).checked_rem(self.tags.len() as u64);
        Name { serial, size, tag: slot.map(|slot| self.tags[slot as usize]) }
    }

    pub(super) fn len(&self) -> usize {
        self.numbers.len()
    }

    /// The database of each serial number.
    pub(super) fn databases(&self) -> Vec<Db> {
        let mut databases = vec![Db(0); self.len() + 1];
        self.numbers.iter().for_each(|(key, &(serial, _))| databases[serial as usize] = key.db);
        databases
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_its_size_and_gives_back_its_number() {
        for (serial, size, length) in [(1, 24, 24), (64, 2, 2), (4096, 1, 3), (u32::MAX, 300, 300)] {
            let text = Name::new(serial, size).text();
            assert_eq!((text.len(), Name::serial_of(&text)), (length, Some(serial)));
        }
        let tagged = Name { tag: Some(*b"{abc}"), ..Name::new(64, 7) }.text();
        assert_eq!((&tagged[..], Name::serial_of(&tagged)), (&b"01{abc}"[..], Some(64)));
        assert_eq!(Name::serial_of(b"not ours"), None);
    }
}
