//! Figures within a sentence.

use std::time::{Duration, SystemTime};

use crate::metrics::{Unit, human};

pub(crate) fn bytes(amount: f64) -> String {
    human(Unit::Bytes, amount)
}

pub(crate) fn count(number: f64) -> String {
    human(Unit::Count, if number < 10.0 { number } else { number.round() })
}

pub(crate) fn share(share: f64) -> String {
    human(Unit::Share, share)
}

pub(crate) fn micros(time: f64) -> String {
    human(Unit::Micros, time)
}

pub(crate) fn seconds(time: f64) -> String {
    human(Unit::Seconds, time)
}

/// Such as 2026-03-01T14:30:00Z.
pub(crate) fn timestamp(unix_time: f64) -> String {
    /// The end of the year 9999, after which there is no such form.
    const LATEST: f64 = 253_402_300_799.0;
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs(unix_time.min(LATEST) as u64))
        .to_string()
}

/// Such as "keys of `logins`".
pub(super) fn keys_of(family: Option<&str>) -> String {
    family.map_or("keys".to_owned(), |name| format!("keys of `{name}`"))
}
