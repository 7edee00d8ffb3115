//! The lengths and strings that an RDB file is made of, and its checksum.
//!
//! No length decides an allocation: a buffer grows only by bytes that were really there.

use std::io::{BufRead, BufReader, Read, Write};

use crc::{CRC_64_REDIS, Crc, Digest, Table};

use crate::error::Problem;
use crate::import::input_file;

const CHUNK: usize = 1 << 16;
/// Far above the server's default limit of 512 MiB, which can be raised.
const LONGEST_STRING: u64 = u32::MAX as u64;

static CRC: Crc<u64, Table<16>> = Crc::<u64, Table<16>>::new(&CRC_64_REDIS);

pub(super) struct RdbBytes<'a> {
    source: Box<dyn Read + Send + 'a>,
    buffer: Vec<u8>,
    position: usize,
    /// How many bytes came before the buffer, all of them in `sum`.
    passed: u64,
    sum: Digest<'static, u64, Table<16>>,
}

enum Prefix {
    Length(u64),
    /// A string that is stored as an integer of 1, 2 or 4 bytes, or compressed.
    Special(u8),
}

pub(super) fn damaged(what: impl std::fmt::Display) -> Problem {
    Problem::new(format!("the file is damaged: {what}"), "copy it again, or check it with redis-check-rdb")
}

impl<'a> RdbBytes<'a> {
    pub(super) fn new(source: Box<dyn Read + Send + 'a>) -> Self {
        Self { source, buffer: Vec::with_capacity(CHUNK), position: 0, passed: 0, sum: CRC.digest() }
    }

    pub(super) fn offset(&self) -> u64 {
        self.passed + self.position as u64
    }

    #[cold]
    fn refill(&mut self) -> Result<(), Problem> {
        self.sum.update(&self.buffer);
        self.passed += self.buffer.len() as u64;
        self.position = 0;
        self.buffer.clear();
        match self.source.by_ref().take(CHUNK as u64).read_to_end(&mut self.buffer) {
            Ok(0) => Err(Problem::new("the file is cut off here", "copy it again once the server has finished it")),
            Ok(_) => Ok(()),
            Err(error) => Err(input_file::unreadable(&error)),
        }
    }

    /// Hands the next `len` bytes to `each`, in pieces.
    #[inline]
    fn pass(&mut self, mut len: u64, mut each: impl FnMut(&[u8])) -> Result<(), Problem> {
        while len > 0 {
            if self.position == self.buffer.len() {
                self.refill()?;
            }
            let piece = len.min((self.buffer.len() - self.position) as u64);
            each(&self.buffer[self.position..][..piece as usize]);
            self.position += piece as usize;
            len -= piece;
        }
        Ok(())
    }

    pub(super) fn skip(&mut self, len: u64) -> Result<(), Problem> {
        self.pass(len, |_| {})
    }

    #[inline]
    pub(super) fn byte(&mut self) -> Result<u8, Problem> {
        if self.position == self.buffer.len() {
            self.refill()?;
        }
        self.position += 1;
        Ok(self.buffer[self.position - 1])
    }

    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N], Problem> {
        let mut array = [0; N];
        array.iter_mut().try_for_each(|byte| self.byte().map(|read| *byte = read))?;
        Ok(array)
    }

    fn prefix(&mut self) -> Result<Prefix, Problem> {
        Ok(match self.byte()? {
            short @ ..0x40 => Prefix::Length(short.into()),
            high @ 0x40..0x80 => Prefix::Length(u16::from_be_bytes([high & 0x3f, self.byte()?]).into()),
            0x80 => Prefix::Length(u32::from_be_bytes(self.array()?).into()),
            0x81 => Prefix::Length(u64::from_be_bytes(self.array()?)),
            special @ 0xc0..=0xc3 => Prefix::Special(special & 3),
            other => return Err(damaged(format_args!("byte {other} opens no length"))),
        })
    }

    pub(super) fn length(&mut self) -> Result<u64, Problem> {
        match self.prefix()? {
            Prefix::Length(length) => Ok(length),
            Prefix::Special(_) => Err(damaged("a string stands where a length belongs")),
        }
    }

    pub(super) fn skip_lengths(&mut self, count: u64) -> Result<(), Problem> {
        (0..count).try_for_each(|_| self.length().map(drop))
    }

    /// Its length.
    pub(super) fn skip_string(&mut self) -> Result<u64, Problem> {
        self.string(&mut Vec::new(), 0)
    }

    /// Its whole length; up to `most` of its first bytes replace `head`.
    pub(super) fn string(&mut self, head: &mut Vec<u8>, most: usize) -> Result<u64, Problem> {
        head.clear();
        let integer = match self.prefix()? {
            Prefix::Length(len) => {
                let kept = len.min(most as u64);
                self.pass(kept, |piece| head.extend_from_slice(piece))?;
                self.skip(len - kept)?;
                return checked(len);
            }
            Prefix::Special(0) => i32::from(self.byte()? as i8),
            Prefix::Special(1) => i16::from_le_bytes(self.array()?).into(),
            Prefix::Special(2) => i32::from_le_bytes(self.array()?),
            Prefix::Special(_) => return self.compressed(head, most),
        };
        if most > 0 {
            let _ = write!(head, "{integer}");
        }
        Ok(u64::from(integer.unsigned_abs().max(1).ilog10() + 1) + u64::from(integer < 0))
    }

    /// LZF, unpacked only as far as `most`: runs of literal bytes, and copies of earlier ones.
    fn compressed(&mut self, head: &mut Vec<u8>, most: usize) -> Result<u64, Problem> {
        /// A copy of 264 bytes takes three.
        const BEST_RATIO: u64 = 88;
        let (packed, len) = (checked(self.length()?)?, checked(self.length()?)?);
        let end = self.offset() + packed;
        let broken = || damaged("a compressed string does not unpack");
        if len > packed * BEST_RATIO {
            return Err(broken());
        }
        let wanted = len.min(most as u64) as usize;
        while head.len() < wanted && self.offset() < end {
            let control = usize::from(self.byte()?);
            if control < 32 {
                self.pass(control as u64 + 1, |piece| head.extend_from_slice(piece))?;
                continue;
            }
            let count = 2 + (control >> 5) + if control >> 5 == 7 { usize::from(self.byte()?) } else { 0 };
            let back = ((control & 31) << 8) + usize::from(self.byte()?) + 1;
            let from = head.len().checked_sub(back).ok_or_else(broken)?;
            // A copy may overlap its own output, which then repeats.
            let full = wanted.min(head.len() + count);
            while head.len() < full {
                head.extend_from_within(from..head.len().min(from + full - head.len()));
            }
        }
        let rest = end.checked_sub(self.offset()).filter(|_| head.len() >= wanted).ok_or_else(broken)?;
        head.truncate(wanted);
        self.skip(rest).map(|()| len)
    }

    /// Reads the checksum of all that came before. A server with `rdbchecksum no` writes zero.
    pub(super) fn check_sum(&mut self) -> Result<(), Problem> {
        let mut sum = self.sum.clone();
        sum.update(&self.buffer[..self.position]);
        match u64::from_le_bytes(self.array()?) {
            stored if stored == 0 || stored == sum.finalize() => Ok(()),
            _ => Err(damaged("its checksum does not match its content")),
        }
    }

    /// All that has not been read.
    pub(super) fn rest(&mut self) -> impl BufRead {
        self.buffer[self.position..].chain(BufReader::new(&mut self.source))
    }
}

fn checked(len: u64) -> Result<u64, Problem> {
    if len > LONGEST_STRING { Err(damaged(format_args!("a string claims {len} bytes"))) } else { Ok(len) }
}
