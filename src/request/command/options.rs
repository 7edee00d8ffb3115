//! The options of SET and its kin, of the EXPIRE family, and of the flushes.

use super::call::{Call, TimeUnit, When};
use super::words::{Refusal, Word, is_option};
use crate::model::Since;
use crate::request::{Condition, FlushMode};

const SET_GET_WITH_NX: Since = Since::redis(7, 0);
const FLUSH_SYNC: Since = Since::redis(6, 2);

/// What must hold for a write to take place.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Guard<'a> {
    #[default]
    None,
    /// NX.
    Absent,
    /// XX.
    Present,
    /// IFEQ.
    Equal(&'a [u8]),
    /// IFNE.
    Unequal(&'a [u8]),
    /// IFDEQ, with the value's XXH3 in hex.
    EqualDigest(&'a [u8]),
    /// IFDNE.
    UnequalDigest(&'a [u8]),
}

/// The options that SET, GETEX, MSETEX and DELEX share.
#[derive(Debug, Default)]
pub(crate) struct WriteOptions<'a> {
    pub guard: Guard<'a>,
    /// GET.
    pub returns_old: bool,
    /// The option that says what becomes of the deadline, and its time, which is empty if it takes none.
    expiry: Option<(&'static str, &'a [u8])>,
}

/// Each option, the commands that take it, and since when.
const WRITE_OPTIONS: [(&str, &[&str], Since); 13] = [
    ("ex", &["set", "getex", "msetex"], Since::ALWAYS),
    ("px", &["set", "getex", "msetex"], Since::ALWAYS),
    ("nx", &["set", "msetex"], Since::ALWAYS),
    ("xx", &["set", "msetex"], Since::ALWAYS),
    ("exat", &["set", "getex", "msetex"], Since::redis(6, 2)),
    ("pxat", &["set", "getex", "msetex"], Since::redis(6, 2)),
    ("keepttl", &["set", "msetex"], Since::redis(6, 0)),
    ("persist", &["getex"], Since::ALWAYS),
    ("get", &["set"], Since::redis(6, 2)),
    ("ifeq", &["set", "delex"], Since::redis(8, 4).and_valkey(8, 1)),
    ("ifne", &["set", "delex"], Since::redis(8, 4)),
    ("ifdeq", &["set", "delex"], Since::redis(8, 4)),
    ("ifdne", &["set", "delex"], Since::redis(8, 4)),
];

impl<'a> WriteOptions<'a> {
    /// The arguments from number `first` on. An option may be repeated, but not joined by a rival.
    pub(crate) fn parse(call: &Call<'a>, first: usize) -> Result<Self, Refusal> {
        let (mut options, mut words) = (Self::default(), call.args[first..].iter());
        while let Some(word) = words.next() {
            let &(option, ..) = WRITE_OPTIONS
                .iter()
                .find(|(option, takers, since)| {
                    is_option(word, option) && takers.contains(&call.name) && call.release.has(*since)
                })
                .ok_or_else(Refusal::syntax)?;
            let mut operand = || words.next().map(Word::as_slice).ok_or_else(Refusal::syntax);
            match option {
                "get" => options.returns_old = true,
                "nx" => options.set_guard(Guard::Absent)?,
                "xx" => options.set_guard(Guard::Present)?,
                "ifeq" => options.set_guard(Guard::Equal(operand()?))?,
                "ifne" => options.set_guard(Guard::Unequal(operand()?))?,
                "ifdeq" => options.set_guard(Guard::EqualDigest(operand()?))?,
                "ifdne" => options.set_guard(Guard::UnequalDigest(operand()?))?,
                _ if options.expiry.is_some_and(|(earlier, _)| earlier != option) => return Err(Refusal::syntax()),
                "keepttl" | "persist" => options.expiry = Some((option, &[])),
                _ => options.expiry = Some((option, operand()?)),
            }
        }
        if options.returns_old && options.guard == Guard::Absent && !call.release.has(SET_GET_WITH_NX) {
            return Err(Refusal::syntax());
        }
        Ok(options)
    }

    fn set_guard(&mut self, guard: Guard<'a>) -> Result<(), Refusal> {
        let earlier = std::mem::replace(&mut self.guard, guard);
        let fits = earlier == Guard::None || std::mem::discriminant(&earlier) == std::mem::discriminant(&guard);
        if fits { Ok(()) } else { Err(Refusal::syntax()) }
    }

    /// What becomes of the deadline, if an option says. It is read apart, since GETEX may look for its key first.
    pub(crate) fn when(&self, call: &Call) -> Result<Option<When>, Refusal> {
        let when = |(option, time)| match option {
            "persist" => Ok(When::NEVER),
            "keepttl" => Ok(When::KEEP),
            _ => call.positive_time(time, TimeUnit::of_name(option)),
        };
        self.expiry.map(when).transpose()
    }
}

impl Guard<'_> {
    /// `digest` is the [`Guard::digest`] of the key's value, or `None` if there is no key.
    pub(crate) fn allows(self, digest: Option<u64>) -> bool {
        let from_hex = |hex: &[u8]| u64::from_str_radix(str::from_utf8(hex).ok()?, 16).ok();
        match self {
            Self::None => true,
            Self::Absent => digest.is_none(),
            Self::Present => digest.is_some(),
            Self::Equal(value) => digest == Some(Self::digest(value)),
            Self::Unequal(value) => digest != Some(Self::digest(value)),
            Self::EqualDigest(hex) => digest.is_some() && digest == from_hex(hex),
            Self::UnequalDigest(hex) => digest.is_none() || digest != from_hex(hex),
        }
    }

    /// As DIGEST gives it.
    pub(crate) fn digest(value: &[u8]) -> u64 {
        xxhash_rust::xxh3::xxh3_64(value)
    }
}

/// NX, XX, GT and LT.
pub(crate) fn expire_condition(words: &[Word]) -> Result<Condition, Refusal> {
    const FLAGS: [&str; 4] = ["nx", "xx", "gt", "lt"];
    if let Some(word) = words.iter().find(|word| !FLAGS.iter().any(|flag| is_option(word, flag))) {
        return Err(Refusal(format!("Unsupported option {}", String::from_utf8_lossy(word))));
    }
    match FLAGS.map(|flag| words.iter().any(|word| is_option(word, flag))) {
        [false, false, false, false] => Ok(Condition::Always),
        [true, false, false, false] => Ok(Condition::IfNone),
        [true, ..] => Err(Refusal::new("NX and XX, GT or LT options at the same time are not compatible")),
        [_, _, true, true] => Err(Refusal::new("GT and LT options at the same time are not compatible")),
        [_, _, true, _] => Ok(Condition::IfLater),
        [_, true, _, true] => Ok(Condition::IfSomeAndSooner),
        [_, _, _, true] => Ok(Condition::IfSooner),
        _ => Ok(Condition::IfSome),
    }
}

/// ASYNC or SYNC.
pub(crate) fn flush_mode(call: &Call) -> Result<FlushMode, Refusal> {
    match call.args {
        [] => Ok(FlushMode::Default),
        [mode] if is_option(mode, "async") => Ok(FlushMode::Async),
        [mode] if is_option(mode, "sync") && call.release.has(FLUSH_SYNC) => Ok(FlushMode::Sync),
        _ => Err(Refusal::syntax()),
    }
}
