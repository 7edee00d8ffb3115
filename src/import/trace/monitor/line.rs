//! A line of `redis-cli monitor`: `seconds.micros [db client] "command" "argument" ...`.
//!
//! Before Redis 2.6 it names no client, and has `(db 1)` for any database but the first.

use crate::import::trace::cells::{digits, scaled};
use crate::request::command::Word;

pub(super) struct Line<'a> {
    /// In Unix nanoseconds.
    pub time: u64,
    pub db: u64,
    /// An address, or `lua`. Empty if the log does not say.
    pub client: &'a [u8],
    pub quoted: &'a [u8],
}

impl<'a> Line<'a> {
    pub(super) fn split(line: &'a [u8]) -> Option<Self> {
        let line = without_marks(line);
        let (time, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
        let (origin, quoted) = rest.split_at(memchr::memchr(b'"', rest)?);
        let origin = origin.trim_ascii();
        let Some(origin) = origin.strip_prefix(b"[") else { return Self::without_client(time, origin, quoted) };
        let origin = origin.strip_suffix(b"]")?;
        let (db, client) = origin.split_at(origin.iter().position(u8::is_ascii_whitespace).unwrap_or(origin.len()));
        Some(Self { time: scaled(time, 1_000_000_000)?, db: digits(db)?, client: client.trim_ascii(), quoted })
    }

    #[cold]
    fn without_client(time: &[u8], origin: &[u8], quoted: &'a [u8]) -> Option<Self> {
        let db = if origin.is_empty() { 0 } else { digits(origin.strip_prefix(b"(db ")?.strip_suffix(b")")?)? };
        // The oldest releases leave out the zeros that open the microseconds.
        let (seconds, micros) = time.split_at(memchr::memchr(b'.', time)?);
        let micros = digits(&micros[1..]).filter(|&micros| micros < 1_000_000)?;
        let time = digits(seconds)?.checked_mul(1_000_000_000)?.checked_add(micros * 1000)?;
        Some(Self { time, db, client: b"", quoted })
    }
}

/// A raw socket shows the `+` of the protocol, and a terminal the `^C` that stopped the log.
fn without_marks(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii();
    let line = line.strip_prefix(b"+").or(line.strip_prefix(b"^C")).unwrap_or(line);
    line.strip_suffix(b"^C").unwrap_or(line)
}

/// Whether a line that is no entry comes from redis-cli or the shell: `OK`, a warning, an error or a prompt.
pub(in crate::import::trace) fn is_chatter(line: &[u8]) -> bool {
    let first_word = without_marks(line).split(u8::is_ascii_whitespace).next().unwrap_or_default();
    !first_word.first().is_some_and(u8::is_ascii_digit) || first_word.ends_with(b">")
}

/// A command and its arguments, unescaped, in buffers that are kept.
#[derive(Default)]
pub(super) struct Words(Vec<Word>);

impl Words {
    /// `None` if there is no word, or one is not in closed quotes.
    pub(super) fn split(&mut self, mut quoted: &[u8]) -> Option<(&Word, &[Word])> {
        const MOST_KEPT_BYTES: usize = 1 << 12;
        let mut count = 0;
        while !quoted.is_empty() {
            if count == self.0.len() {
                self.0.push(Word::new());
            }
            let word = &mut self.0[count];
            word.clear();
            word.shrink_to(MOST_KEPT_BYTES);
            quoted = unquote(quoted, word)?.trim_ascii_start();
            count += 1;
        }
        self.0[..count].split_first()
    }
}

/// Adds the first word to `word`, and returns what follows it.
fn unquote<'a>(quoted: &'a [u8], word: &mut Word) -> Option<&'a [u8]> {
    let mut rest = quoted.strip_prefix(b"\"")?;
    loop {
        let (plain, special) = rest.split_at(memchr::memchr2(b'"', b'\\', rest)?);
        word.extend_from_slice(plain);
        let (byte, len) = match *special {
            [b'\\', b'x', high, low, ..] => {
                ((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8, 4)
            }
            [b'\\', letter, ..] => {
                let known = b"nrtab".iter().position(|&known| known == letter);
                (known.map_or(letter, |index| b"\n\r\t\x07\x08"[index]), 2)
            }
            _ => return special.strip_prefix(b"\""),
        };
        word.push(byte);
        rest = &special[len..];
    }
}
