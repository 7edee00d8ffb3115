//! Reads an RDB file key by key, for names, sizes and deadlines. Values are skipped, never built.

mod aof;
mod bytes;
mod field_deadlines;
mod keys;
mod values;
mod writer;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

pub(crate) use keys::scan_snapshot;
pub(super) use keys::{Census, Claim, SnapshotKeys};
pub(crate) use writer::{mode_of, server_of};

use super::input_file;
use crate::error::{Problem, Result};
use crate::model::Value;
use crate::units::Bytes;
use bytes::RdbBytes;
use field_deadlines::Field;

const NEWEST_REDIS: u32 = 15;
const NEWEST_VALKEY: u32 = 80;
const FIRST_WITH_CHECKSUM: u32 = 5;
const LONGEST_NAME: usize = 16 << 20;

const HASH_TEMPLATE: u8 = 242;
const KEY_METADATA_OR_SLOT_IMPORT: u8 = 243;
const SLOT_INFO: u8 = 244;
const FUNCTION: u8 = 245;
const MODULE_DATA: u8 = 247;
const IDLE_TIME: u8 = 248;
const FREQUENCY: u8 = 249;
const FIELD: u8 = 250;
const TABLE_SIZES: u8 = 251;
const DEADLINE_MILLIS: u8 = 252;
const DEADLINE_SECONDS: u8 = 253;
const SELECT: u8 = 254;
const END: u8 = 255;

/// What a dump says of itself.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct About {
    /// Such as `redis-7.2.11`. Development builds have none.
    pub server: Option<String>,
    /// In Unix milliseconds.
    pub written_at: Option<i64>,
    pub used_memory: Option<Bytes>,
    /// Keys of module types, whose memory only the module knows.
    pub module_keys: u64,
    /// Hashes whose fields have deadlines of their own.
    pub hashes_with_deadlines: u64,
    /// The number of the RDB format.
    format: u32,
    /// How many slots of a cluster it lists.
    pub slots: u64,
    /// Whether it is the base of an append-only folder, whose commands are in other files.
    is_aof_base: bool,
    /// The commands that follow the keys in an append-only file.
    commands_after: u64,
}

/// One key. Its name is [`Rdb::name`].
#[derive(Debug, Clone, Copy, PartialEq)]
struct Entry {
    db: u64,
    value: Value,
    /// In Unix milliseconds.
    deadline: Option<i64>,
}

struct Rdb<'a> {
    bytes: RdbBytes<'a>,
    file: String,
    is_valkey: bool,
    about: About,
    db: u64,
    name: Vec<u8>,
    /// The start of the latest string.
    head: Vec<u8>,
    /// Every field of the latest key, if it is a hash with deadlines on its fields.
    fields: Vec<Field>,
    /// The number of fields that each of Redis 8.10's hash templates names, by its id.
    templates: BTreeMap<u64, u64>,
    has_ended: bool,
}

impl<'a> Rdb<'a> {
    fn open(path: &Path) -> Result<Self> {
        if input_file::is_pipe(path) {
            let problem = Problem::new("a snapshot is read more than once, and this is a pipe", "save it to a file");
            return Err(problem.at(input_file::shown(path)));
        }
        Self::new(input_file::open(path)?, input_file::shown(path))
    }

    fn new(source: Box<dyn Read + Send + 'a>, file: String) -> Result<Self> {
        let mut bytes = RdbBytes::new(source);
        let (version, is_valkey) =
            read_version(&mut bytes).map_err(|problem| problem.at(format!("{file}, offset 0")))?;
        let (name, head, fields, templates) = Default::default();
        let about = About { format: version, ..About::default() };
        Ok(Self { bytes, file, is_valkey, about, db: 0, name, head, fields, templates, has_ended: false })
    }

    fn next(&mut self) -> Result<Option<Entry>> {
        self.read_entry().map_err(|problem| self.blame(problem))
    }

    fn blame(&self, problem: Problem) -> crate::error::Error {
        problem.at(format!("{}, offset {}", self.file, self.bytes.offset()))
    }

    fn read_entry(&mut self) -> Result<Option<Entry>, Problem> {
        let mut deadline = None;
        while !self.has_ended {
            match self.bytes.byte()? {
                DEADLINE_MILLIS => deadline = Some(i64::from_le_bytes(self.bytes.array()?)),
                DEADLINE_SECONDS => deadline = Some(i64::from(i32::from_le_bytes(self.bytes.array()?)) * 1000),
                SELECT => self.db = self.bytes.length()?,
                FIELD => self.read_field()?,
                FREQUENCY => self.bytes.skip(1)?,
                IDLE_TIME => self.bytes.skip_lengths(1)?,
                TABLE_SIZES => self.bytes.skip_lengths(2)?,
                SLOT_INFO => {
                    self.about.slots += 1;
                    self.bytes.skip_lengths(3)?;
                }
                HASH_TEMPLATE if !self.is_valkey => {
                    let (id, fields) = (self.bytes.length()?, self.bytes.length()?);
                    (0..fields).try_for_each(|_| self.bytes.skip_string().map(drop))?;
                    self.templates.insert(id, fields);
                }
                FUNCTION => drop(self.bytes.skip_string()?),
                MODULE_DATA => {
                    self.bytes.skip_lengths(3)?;
                    self.skip_module_value()?;
                }
                KEY_METADATA_OR_SLOT_IMPORT if self.is_valkey => {
                    self.bytes.skip_string()?;
                    let ranges = self.bytes.length()?;
                    self.bytes.skip_lengths(ranges.saturating_mul(2))?;
                }
                KEY_METADATA_OR_SLOT_IMPORT => {
                    for _ in 0..self.bytes.length()? {
                        self.bytes.skip(4)?;
                        self.skip_module_value()?;
                    }
                }
                END => {
                    self.has_ended = true;
                    if self.about.format >= FIRST_WITH_CHECKSUM {
                        self.bytes.check_sum()?;
                    }
                    let commands = aof::count_commands(self.bytes.rest());
                    self.about.commands_after = commands.map_err(|error| input_file::unreadable(&error))?;
                }
                kind => {
                    self.check_known(kind)?;
                    if self.bytes.string(&mut self.name, LONGEST_NAME)? > LONGEST_NAME as u64 {
                        return Err(bytes::damaged("a key's name is over the limit of 16 MiB"));
                    }
                    return Ok(Some(Entry { db: self.db, value: self.read_value(kind)?, deadline }));
                }
            }
        }
        Ok(None)
    }

    fn read_field(&mut self) -> Result<(), Problem> {
        const LONGEST: usize = 32;
        self.bytes.string(&mut self.name, LONGEST)?;
        self.bytes.string(&mut self.head, LONGEST)?;
        let text = String::from_utf8_lossy(&self.head);
        let is_release = text.split('.').all(|part| part.parse::<u8>().is_ok_and(|part| part < 255));
        match &self.name[..] {
            b"redis-ver" if is_release && self.about.server.is_none() => {
                self.about.server = Some(format!("redis-{text}"))
            }
            b"valkey-ver" if is_release => self.about.server = Some(format!("valkey-{text}")),
            b"ctime" => self.about.written_at = text.parse::<u32>().ok().map(|seconds| i64::from(seconds) * 1000),
            b"used-mem" => self.about.used_memory = text.parse().ok().map(Bytes),
            b"slot-info" => self.about.slots += 1,
            b"aof-base" => self.about.is_aof_base = text == "1",
            _ => {}
        }
        Ok(())
    }
}

/// The format's number, and whether it is one of Valkey's own.
fn read_version(bytes: &mut RdbBytes) -> Result<(u32, bool), Problem> {
    let foreign = || {
        Problem::new(
            "this is not an RDB file",
            "give a dump.rdb, as SAVE or `redis-cli --rdb` writes; a log goes with --trace",
        )
    };
    let magic: [u8; 9] = bytes.array().map_err(|_| foreign())?;
    let (digits, is_valkey) = match &magic {
        [b'R', b'E', b'D', b'I', b'S', digits @ ..] => (&digits[..], false),
        [b'V', b'A', b'L', b'K', b'E', b'Y', digits @ ..] => (&digits[..], true),
        [b'*', b'1'..=b'9', b'\r', ..] | [b'#', b'T', b'S', b':', ..] | [b'f', b'i', b'l', b'e', b' ', ..] => {
            let what = "this is an append-only file of commands, or the manifest of some, which ttlsim does not replay";
            return Err(Problem::new(what, "give a dump.rdb, as SAVE or `redis-cli --rdb` writes"));
        }
        _ => return Err(foreign()),
    };
    let version = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()).ok_or_else(foreign)?;
    if !(1..=if is_valkey { NEWEST_VALKEY } else { NEWEST_REDIS }).contains(&version) {
        return Err(Problem::new(
            format!(
                "RDB format {version} is not supported: the newest are Redis 8.10's {NEWEST_REDIS} and Valkey 9.1's {NEWEST_VALKEY}"
            ),
            "upgrade ttlsim, or use `ttlsim fit --info`",
        ));
    }
    Ok((version, is_valkey))
}

/// The value that a payload of DUMP holds: a type, the value, a format's number in two bytes, and a checksum in eight.
pub(super) fn dumped_value(payload: &[u8]) -> Option<Value> {
    let (&kind, rest) = payload.split_first()?;
    let (value, &[low, high, ..]) = rest.split_last_chunk::<10>()?;
    let version = u32::from(u16::from_le_bytes([low, high]));
    let header = if version > NEWEST_REDIS { format!("VALKEY{version:03}") } else { format!("REDIS{version:04}") };
    let mut rdb = Rdb::new(Box::new(header.as_bytes().chain(value)), String::new()).ok()?;
    rdb.check_known(kind).and_then(|()| rdb.read_value(kind)).ok()
}

/// About how many keys a dump holds, judged by how much of the file its first keys take.
pub(super) fn estimate_keys(path: &Path) -> Option<f64> {
    const SAMPLE: u32 = 50_000;
    let file = std::fs::File::open(path).ok().filter(|_| !input_file::is_pipe(path))?;
    let mut rdb = Rdb::new(input_file::unpacked(&file, path).ok()?, String::new()).ok()?;
    let keys = (0..SAMPLE).take_while(|_| matches!(rdb.next(), Ok(Some(_)))).count() as f64;
    let read = std::io::Seek::stream_position(&mut &file).ok()?;
    Some(keys * file.metadata().ok()?.len() as f64 / read.max(1) as f64)
}

#[cfg(test)]
mod tests;
