//! Shares the memory of the keys among their classes.

use super::classes::{Class, birth_rate};
use super::guess::Guess;
use crate::import::{Observed, Reading};
use crate::model::{Model, SmallIntegers, Value};

/// Where no name was seen.
pub(crate) const USUAL_NAME_LEN: u32 = 24;
/// Keys that came or went say what they take if they are this share of all, and so many.
const MANY_ADDED: (f64, f64) = (0.005, 200.0);
/// They are of one sort if no more than this share is of the other.
const MOST_OTHERS: f64 = 0.2;
/// A size within this factor of the mean is no news.
const NEAR_THE_MEAN: f64 = 1.5;

/// What a key of this class takes with a value of a few bytes, tables aside.
pub(super) fn least_bytes(class: &Class, model: &Model) -> f64 {
    let footprint = model.footprint(USUAL_NAME_LEN, Value::Text(4), SmallIntegers::Own);
    (if class.ttl_secs.is_some() { footprint.with_deadline } else { footprint.without_deadline }).0 as f64
}

/// The keys' own memory, tables aside.
pub(super) fn own_bytes(reading: &Reading, model: &Model) -> Option<f64> {
    Some((reading.memory?.keys.0 as f64 - reading.table_bytes(model)).max(0.0))
}

/// The most that the keys that expire can take on average, given all that clients sent and the `least` that a key takes.
pub(super) fn most_by_input(observed: &Observed, least: f64) -> Option<f64> {
    /// A value takes up to about this many times its bytes on the wire.
    const MOST_TIMES_THE_INPUT: f64 = 2.0;
    // Keys that expire faster than they are written were sent earlier.
    let written = observed.rate(|it| it.expired)?.min(birth_rate(observed)?);
    let sent = observed.rate(|it| it.input_bytes)?;
    (written > 0.0 && observed.draining_keys().is_none()).then(|| least + MOST_TIMES_THE_INPUT * sent / written)
}

/// What each key took of those that were added or removed, if they were many and nearly all of one sort.
pub(super) struct AddedKeys {
    pub have_ttl: bool,
    pub bytes_each: f64,
}

impl AddedKeys {
    pub(super) fn of(observed: &Observed, model: &Model) -> Option<Self> {
        let (keys, expiring) = (observed.change(|it| it.keys())?, observed.change(|it| it.expiring())?);
        let bytes_each = observed.change(|it| own_bytes(it, model))? / keys;
        let (are_many, share) =
            (keys.abs() >= (MANY_ADDED.0 * observed.now().keys().unwrap_or(0.0)).max(MANY_ADDED.1), expiring / keys);
        let are_alike = share.abs() < MOST_OTHERS || (share - 1.0).abs() < MOST_OTHERS;
        (are_many && are_alike && bytes_each > 0.0).then_some(Self { have_ttl: share > 0.5, bytes_each })
    }
}

/// Sets each class's `bytes_each`, and says how.
pub(super) fn share_out(classes: &mut [Class], level: &Reading, observed: &Observed, model: &Model) -> Guess {
    let stored = |class: &Class| class.live + class.stale;
    let (memory, keys) = (own_bytes(level, model).unwrap_or(0.0), classes.iter().map(stored).sum::<f64>());
    let mean = memory / keys;
    classes.iter_mut().for_each(|class| class.bytes_each = mean);
    let busiest = |have_ttl: bool| {
        let alike = classes.iter().enumerate().filter(|(_, class)| class.ttl_secs.is_some() == have_ttl);
        alike.max_by(|one, other| one.1.write_rate.total_cmp(&other.1.write_rate)).map(|(index, _)| index)
    };
    let added = AddedKeys::of(observed, model)
        .filter(|added| !(mean / NEAR_THE_MEAN..mean * NEAR_THE_MEAN).contains(&added.bytes_each));
    let by_growth =
        added.and_then(|it| Some((busiest(it.have_ttl)?, it.bytes_each, Guess::SizeByGrowth as fn(_, _) -> _)));
    let by_input = busiest(true).and_then(|index| {
        let most = most_by_input(observed, least_bytes(&classes[index], model)).filter(|&most| most < mean)?;
        Some((index, most, Guess::SizeByInput as fn(_, _) -> _))
    });
    let Some((index, bytes_each, guess)) = by_growth.or(by_input).filter(|_| classes.len() > 1) else {
        return Guess::OneSize;
    };
    let (own, least) = (stored(&classes[index]), least_bytes(&classes[index], model));
    let bytes_each = bytes_each.min((memory - (keys - own) * least) / own).max(least);
    classes.iter_mut().for_each(|class| class.bytes_each = (memory - own * bytes_each) / (keys - own));
    classes[index].bytes_each = bytes_each;
    guess(bytes_each, mean)
}
