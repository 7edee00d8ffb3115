//! Lines of `redis-cli monitor`: `seconds.micros [db client] "command" "argument" ...`.

use std::ops::Range;

use super::Output;
use super::commands::Command;
use super::fields::{digits, scaled};
use super::shadow::Shadow;
use crate::error::{Problem, excerpt};
use crate::import::prefixes::Prefixes;
use crate::request::{Catalog, StoredKey};

#[derive(Default)]
pub(super) struct Monitor {
    words: Words,
    shadow: Shadow,
}

/// A command and its arguments, unescaped, in buffers that are kept.
#[derive(Default)]
pub(super) struct Words {
    text: Vec<u8>,
    bounds: Vec<Range<usize>>,
}

impl Monitor {
    pub(super) fn meet(&mut self, keys: &[StoredKey], catalog: &Catalog) {
        keys.iter().for_each(|stored| self.shadow.meet(stored, catalog.shapes()[stored.shape.index()].value));
    }

    pub(super) fn read(&mut self, line: &[u8], prefixes: &mut Prefixes, out: &mut Output) -> Result<(), Problem> {
        let fault = |what: &str| {
            let what = format!("`{}` {what}", excerpt(&String::from_utf8_lossy(line)));
            Problem::new(what, "a line reads: 1700000000.123456 [0 127.0.0.1:5000] \"get\" \"key\"")
        };
        let Some((time, db, words)) = split_entry(line) else {
            // redis-cli mixes in `OK`, warnings and errors, none of which opens with a digit.
            if without_marker(line).first().is_some_and(u8::is_ascii_digit) {
                return Err(fault("is not a MONITOR line"));
            }
            out.passed_over += 1;
            return Ok(());
        };
        self.words.split(words).ok_or_else(|| fault("has an argument that is not in closed quotes"))?;
        out.pacer.take_times_as_exact();
        out.pacer.advance(time)?;
        self.shadow.forget_expired(out.pacer.now());
        Command { words: &self.words, db: out.db(db)?, shadow: &mut self.shadow, prefixes, out }.send()
    }
}

pub(super) fn is_entry(line: &[u8]) -> bool {
    split_entry(line).is_some()
}

/// A raw socket shows the `+` of the protocol.
fn without_marker(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii();
    line.strip_prefix(b"+").unwrap_or(line)
}

/// The time in nanoseconds, the database, and the quoted words.
fn split_entry(line: &[u8]) -> Option<(u64, u64, &[u8])> {
    let line = without_marker(line);
    let (time, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
    let (client, words) = rest.split_at(memchr::memchr(b'"', rest)?);
    let client = client.trim_ascii().strip_prefix(b"[")?.strip_suffix(b"]")?;
    let db = digits(client.split(u8::is_ascii_whitespace).next()?)?;
    Some((scaled(time, 1_000_000_000)?, db, words))
}

impl Words {
    fn split(&mut self, mut rest: &[u8]) -> Option<()> {
        self.text.clear();
        self.bounds.clear();
        while !rest.is_empty() {
            let start = self.text.len();
            rest = rest.strip_prefix(b"\"")?;
            loop {
                let (plain, special) = rest.split_at(memchr::memchr2(b'"', b'\\', rest)?);
                self.text.extend_from_slice(plain);
                let (byte, len) = match *special {
                    [b'\\', b'x', high, low, ..] => {
                        ((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8, 4)
                    }
                    [b'\\', letter, ..] => {
                        let known = b"nrtab".iter().position(|&known| known == letter);
                        (known.map_or(letter, |index| b"\n\r\t\x07\x08"[index]), 2)
                    }
                    _ => {
                        rest = special.strip_prefix(b"\"")?.trim_ascii_start();
                        break;
                    }
                };
                self.text.push(byte);
                rest = &special[len..];
            }
            self.bounds.push(start..self.text.len());
        }
        self.text[self.bounds.first()?.clone()].make_ascii_lowercase();
        Some(())
    }

    pub(super) fn len(&self) -> usize {
        self.bounds.len()
    }

    /// The command, in lower case, is word 0. A word past the end is empty.
    pub(super) fn get(&self, index: usize) -> &[u8] {
        self.bounds.get(index).map_or(&[], |word| &self.text[word.clone()])
    }

    pub(super) fn integer(&self, index: usize) -> Option<i64> {
        str::from_utf8(self.get(index)).ok()?.parse().ok()
    }

    /// Where an option stands, at or after `from`.
    pub(super) fn find(&self, option: &str, from: usize) -> Option<usize> {
        (from..self.len()).find(|&index| self.get(index).eq_ignore_ascii_case(option.as_bytes()))
    }
}
