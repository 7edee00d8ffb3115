//! Figures within a sentence.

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

/// Such as "keys of `logins`".
pub(super) fn keys_of(family: Option<&str>) -> String {
    family.map_or("keys".to_owned(), |name| format!("keys of `{name}`"))
}
