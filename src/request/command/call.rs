//! One use of a command, and what the times among its arguments mean.

use super::words::{Refusal, Word, integer};
use crate::model::{Release, Since};
use crate::request::Expiry;
use crate::units::{Deadline, Millis};

/// Before it, a time that overflows wraps round.
const OVERFLOW_CHECKS: Since = Since::redis(6, 2);
/// Before it, the EXPIRE family notices an overflow only by a change of sign, and messages name commands bare.
const EXACT_OVERFLOW_CHECKS: Since = Since::redis(7, 0);

/// A command whose number of arguments is right, and what reading them depends on.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    /// In lower case.
    pub name: &'static str,
    /// The words after the name.
    pub args: &'a [Word],
    pub release: Release,
    pub clock: UnixClock,
}

/// Unix times in milliseconds.
#[derive(Debug, Clone, Copy)]
pub(crate) struct UnixClock {
    /// At the run's time zero.
    pub start: i64,
    pub now: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TimeUnit {
    pub millis: i64,
    pub is_absolute: bool,
}

impl TimeUnit {
    /// Commands and options alike say it in their names: `pexpireat`, `px`, `expiretime`, `hpttl`.
    pub(crate) fn of_name(name: &str) -> Self {
        Self {
            millis: if name.trim_start_matches('h').starts_with('p') { 1 } else { 1000 },
            is_absolute: name.ends_with("at") || name.ends_with("time"),
        }
    }
}

/// A deadline as the engine takes it, and exactly.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct When {
    pub expiry: Expiry,
    pub unix_millis: Option<i64>,
}

impl When {
    pub(crate) const NEVER: Self = Self { expiry: Expiry::Never, unix_millis: None };
    pub(crate) const KEEP: Self = Self { expiry: Expiry::Keep, unix_millis: None };
}

impl Call<'_> {
    /// The time of an EXPIRE, which may have passed.
    pub(crate) fn time(&self, word: &[u8], unit: TimeUnit) -> Result<When, Refusal> {
        let (time, base) = (integer(word)?, if unit.is_absolute { 0 } else { self.clock.now });
        let unix_millis = match time.checked_mul(unit.millis).and_then(|millis| millis.checked_add(base)) {
            Some(millis) => millis,
            None => {
                let wrapped = time.wrapping_mul(unit.millis).wrapping_add(base);
                let flipped = if time < 0 { wrapped.wrapping_sub(base) > 0 } else { wrapped < 0 };
                let is_noticed = self.release.has(OVERFLOW_CHECKS) && (flipped || !self.name.contains("expire"));
                if is_noticed || self.release.has(EXACT_OVERFLOW_CHECKS) {
                    return Err(self.invalid_time());
                }
                wrapped
            }
        };
        let expiry = match u64::try_from(unix_millis.saturating_sub(base)) {
            Ok(ttl) if !unit.is_absolute => Expiry::After(Millis(ttl)),
            _ => Expiry::At(Deadline::from_millis(unix_millis.saturating_sub(self.clock.start))),
        };
        Ok(When { expiry, unix_millis: Some(unix_millis) })
    }

    /// The time of a SET, SETEX or GETEX.
    pub(crate) fn positive_time(&self, word: &[u8], unit: TimeUnit) -> Result<When, Refusal> {
        if integer(word)? > 0 { self.time(word, unit) } else { Err(self.invalid_time()) }
    }

    pub(super) fn invalid_time(&self) -> Refusal {
        let name = self.name;
        let name = if self.release.has(EXACT_OVERFLOW_CHECKS) { format!("'{name}' command") } else { name.to_owned() };
        Refusal(format!("invalid expire time in {name}"))
    }
}
