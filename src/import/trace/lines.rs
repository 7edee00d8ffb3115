//! The lines of a stream, without copying them.

use std::io::{ErrorKind, Read};

use crate::error::{Error, Problem, Result};
use crate::import::input_file;
use crate::text_file;

const CHUNK: usize = 1 << 17;
/// A MONITOR line holds a whole value, at up to four characters a byte.
const LONGEST_LINE: usize = 256 << 20;
const PREVIEWED_LINES: usize = 2048;
const PREVIEWED_BYTES: usize = 8 << 20;

pub(super) struct Lines {
    source: Box<dyn Read + Send>,
    name: String,
    buffer: Vec<u8>,
    /// The unread part of the buffer is `start..filled`.
    start: usize,
    filled: usize,
    /// Where the latest line began.
    latest: usize,
    /// Line feeds passed, and carriage returns that stood alone.
    number: u64,
    /// The byte that ended the line before the unread part; zero if the stream ended it.
    ending: u8,
}

pub(super) struct Preview<'a> {
    pub lines: Vec<&'a [u8]>,
    pub extent: Extent,
}

/// How much of the stream a preview holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Start,
    Whole,
}

impl Lines {
    pub(super) fn new(source: Box<dyn Read + Send>, name: String) -> Self {
        let source = Box::new(text_file::decoded(source));
        Self { source, name, buffer: vec![0; CHUNK], start: 0, filled: 0, latest: 0, number: 0, ending: b'\n' }
    }

    /// The next line that is not blank.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Result<Option<&[u8]>> {
        let mut searched = 0;
        loop {
            let unread = &self.buffer[self.start..self.filled];
            let (len, ending) = match memchr::memchr2(b'\n', b'\r', &unread[searched..]) {
                Some(found) => (searched + found, unread[searched + found]),
                None => {
                    searched = unread.len();
                    match self.refill()? {
                        true => continue,
                        false if searched == 0 => return Ok(None),
                        false => (searched, 0),
                    }
                }
            };
            self.number += u64::from(!(len == 0 && ending == b'\n' && self.ending == b'\r'));
            (self.latest, self.ending, searched) = (self.start, ending, 0);
            self.start = (self.start + len + 1).min(self.filled);
            if !self.buffer[self.latest..][..len].trim_ascii_start().is_empty() {
                return Ok(Some(&self.buffer[self.latest..][..len]));
            }
        }
    }

    /// What the buffer holds from the start of the next line, which may end anywhere.
    pub(super) fn unread(&self) -> &[u8] {
        let unread = &self.buffer[self.start..self.filled];
        unread.strip_prefix(b"\n").filter(|_| self.ending == b'\r').unwrap_or(unread)
    }

    /// Moves past `count` lines, which take `bytes` of [`Self::unread`] and end in line feeds.
    pub(super) fn pass(&mut self, bytes: usize, count: u64) {
        if count > 0 {
            self.start = self.filled - self.unread().len() + bytes;
            (self.number, self.ending) = (self.number + count, b'\n');
        }
    }

    /// The next lines, which stay unread: [`PREVIEWED_LINES`] of them, unless they are very long.
    pub(super) fn preview(&mut self) -> Result<Preview<'_>> {
        let count = |bytes: &[u8]| memchr::memchr2_iter(b'\n', b'\r', bytes).count();
        let mut endings = count(&self.buffer[self.start..self.filled]);
        while let unread = self.filled - self.start
            && endings < 2 * PREVIEWED_LINES
            && unread < PREVIEWED_BYTES
            && self.refill()?
        {
            endings += count(&self.buffer[unread..self.filled]);
        }
        let unread = &self.buffer[self.start..self.filled.min(self.start + PREVIEWED_BYTES)];
        let lines = unread.split(|byte| matches!(byte, b'\n' | b'\r')).take(2 * PREVIEWED_LINES);
        let lines: Vec<_> = lines.filter(|line| !line.trim_ascii_start().is_empty()).take(PREVIEWED_LINES).collect();
        let is_whole = lines.len() < PREVIEWED_LINES && endings < 2 * PREVIEWED_LINES && unread.len() < PREVIEWED_BYTES;
        Ok(Preview { lines, extent: if is_whole { Extent::Whole } else { Extent::Start } })
    }

    /// Makes the latest line the next one again.
    pub(super) fn put_back(&mut self) {
        self.start = self.latest;
        self.number -= 1;
    }

    /// Whether there was more to read.
    #[cold]
    fn refill(&mut self) -> Result<bool> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.filled, 0);
            (self.start, self.filled) = (0, self.filled - self.start);
        }
        let place = |lines: &Self| format!("{}:{}", lines.name, lines.number + 1);
        if self.filled >= LONGEST_LINE {
            return Err(
                Problem::new("the line is over the limit of 256 MiB", "check that this is a trace").at(place(self))
            );
        }
        if self.filled == self.buffer.len() {
            self.buffer.resize(self.filled * 2, 0);
        }
        loop {
            match self.source.read(&mut self.buffer[self.filled..]) {
                Ok(count) => {
                    self.filled += count;
                    return Ok(count > 0);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(input_file::unreadable(&error).at(place(self))),
            }
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The file and the latest line's number.
    pub(super) fn place(&self) -> String {
        format!("{}:{}", self.name, self.number)
    }

    pub(super) fn number(&self) -> u64 {
        self.number
    }

    /// Whether the stream ended within the latest line.
    pub(super) fn is_unfinished(&self) -> bool {
        self.ending == 0
    }

    /// Lays a problem at the latest line.
    pub(super) fn blame(&self, mut problem: Problem) -> Error {
        if self.is_unfinished() {
            problem.fix += "; the file ends within this line, so if it was cut off, delete the line";
        }
        problem.at(self.place())
    }
}
