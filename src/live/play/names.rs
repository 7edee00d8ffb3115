//! Names for the workload's keys, which are only numbers.

use foldhash::HashMap;

use crate::units::{Db, Key};

const DIGITS: &[u8; 64] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_";
const PADDING: u8 = b':';

/// A serial number, padded to a size. A size too small for the number is exceeded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Name {
    pub serial: u32,
    size: u32,
}

impl Name {
    /// What is asked for in place of a key that nothing ever stores.
    const ABSENT: Self = Self { serial: 0, size: 24 };

    pub(super) fn new(serial: u32, size: u32) -> Self {
        Self { serial, size }
    }

    pub(super) fn text(self) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.size as usize);
        let mut rest = self.serial;
        while rest > 0 {
            text.push(DIGITS[rest as usize % DIGITS.len()]);
            rest /= DIGITS.len() as u32;
        }
        text.resize(text.len().max(self.size as usize), PADDING);
        text
    }

    pub(super) fn serial_of(text: &[u8]) -> Option<u32> {
        let digits = text.split(|&byte| byte == PADDING).next()?;
        digits.iter().rev().try_fold(0u32, |serial, byte| {
            serial.checked_mul(DIGITS.len() as u32)?.checked_add(DIGITS.iter().position(|digit| digit == byte)? as u32)
        })
    }
}

/// Filled before the run, since growing it would stall the client.
#[derive(Default)]
pub(super) struct Names(HashMap<Key, Name>);

impl Names {
    /// A real name cannot change its length, so a key keeps the size that it is first stored with.
    pub(super) fn add(&mut self, key: Key, size: u32) {
        let serial = self.0.len() as u32 + 1;
        self.0.entry(key).or_insert(Name { serial, size });
    }

    pub(super) fn get(&self, key: Key) -> Name {
        self.0.get(&key).copied().unwrap_or(Name::ABSENT)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The database of each serial number.
    pub(super) fn databases(&self) -> Vec<Db> {
        let mut databases = vec![Db(0); self.len() + 1];
        self.0.iter().for_each(|(key, name)| databases[name.serial as usize] = key.db);
        databases
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_its_size_and_gives_back_its_number() {
        for (serial, size, length) in [(1, 24, 24), (64, 2, 2), (4096, 1, 3), (u32::MAX, 300, 300)] {
            let text = Name { serial, size }.text();
            assert_eq!((text.len(), Name::serial_of(&text)), (length, Some(serial)));
        }
        assert_eq!(Name::serial_of(b"not ours"), None);
    }
}
