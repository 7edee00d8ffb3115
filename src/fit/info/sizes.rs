//! Shares the memory of the keys among their classes.

use super::classes::Class;
use crate::fit::{Block, Draft, mix};
use crate::import::{Observed, Reading};
use crate::model::{Model, SmallIntegers, Value, longest_in_class};
use crate::units::Bytes;

const KEY_SIZE: u32 = 24;
const SHORTEST_VALUE: u32 = 4;

/// What a key of this class takes with a value of `len` bytes, tables aside.
fn bytes_with(len: u32, class: &Class, model: &Model) -> f64 {
    let footprint = model.footprint(KEY_SIZE, Value::Text(len), SmallIntegers::Own);
    (if class.ttl_secs.is_some() { footprint.with_deadline } else { footprint.without_deadline }).0 as f64
}

pub(super) fn least_bytes(class: &Class, model: &Model) -> f64 {
    bytes_with(SHORTEST_VALUE, class, model)
}

fn tables(reading: &Reading, model: &Model) -> Bytes {
    let counts = reading.databases.iter().flat_map(|database| [database.keys, database.expiring]);
    Bytes(counts.map(|keys| model.table.layout.settled_bytes(keys as u64)).fold(0, u64::saturating_add))
}

/// The keys' own memory, tables aside.
pub(super) fn own_bytes(reading: &Reading, model: &Model) -> Option<f64> {
    Some(reading.memory?.keys.0.saturating_sub(tables(reading, model).0) as f64)
}

/// The most that the keys that expire can take on average, given all that clients sent and the `least` that a key takes.
pub(super) fn most_by_input(observed: &Observed, least: f64) -> Option<f64> {
    /// A value takes up to about this many times its bytes on the wire.
    const MOST_TIMES_THE_INPUT: f64 = 2.0;
    // Keys that expire faster than they are written were sent earlier.
    let written = observed.rate(|it| it.expired)?.min(super::birth_rate(observed)?);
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
        let (keys, expiring) = (observed.change(|it| Some(it.keys()))?, observed.change(|it| Some(it.expiring()))?);
        let bytes_each = observed.change(|it| own_bytes(it, model))? / keys;
        let (are_many, share) = (keys.abs() >= (0.005 * observed.now().keys()).max(200.0), expiring / keys);
        let are_alike = share.abs() < 0.2 || (share - 1.0).abs() < 0.2;
        (are_many && are_alike && bytes_each > 0.0).then_some(Self { have_ttl: share > 0.5, bytes_each })
    }
}

/// Sets each class's `bytes_each`, and gives the bytes of the tables.
pub(super) fn share_out(
    classes: &mut [Class],
    level: &Reading,
    observed: &Observed,
    model: &Model,
    draft: &mut Draft,
) -> Bytes {
    let stored = |class: &Class| class.live + class.stale;
    let (memory, keys) = (own_bytes(level, model).unwrap_or(0.0), classes.iter().map(stored).sum::<f64>());
    let mean = memory / keys;
    classes.iter_mut().for_each(|class| class.bytes_each = mean);
    let busiest = |have_ttl: bool| {
        let alike = classes.iter().enumerate().filter(|(_, class)| class.ttl_secs.is_some() == have_ttl);
        alike.max_by(|one, other| one.1.write_rate.total_cmp(&other.1.write_rate)).map(|(index, _)| index)
    };
    let added = AddedKeys::of(observed, model).filter(|added| !(mean / 1.5..mean * 1.5).contains(&added.bytes_each));
    let by_growth = added.and_then(|it| {
        Some((busiest(it.have_ttl)?, it.bytes_each, "Each key that came or went between the dumps took about"))
    });
    let by_input = busiest(true).and_then(|index| {
        let most = most_by_input(observed, least_bytes(&classes[index], model)).filter(|&most| most < mean)?;
        Some((index, most, "By the bytes that clients sent, each key that expired took at most"))
    });
    let Some((index, bytes_each, reason)) = by_growth.or(by_input).filter(|_| classes.len() > 1) else {
        draft.assume("All keys are of about one size, since INFO cannot tell which are large.");
        return tables(level, model);
    };
    let (own, least) = (stored(&classes[index]), least_bytes(&classes[index], model));
    let bytes_each = bytes_each.min((memory - (keys - own) * least) / own).max(least);
    classes.iter_mut().for_each(|class| class.bytes_each = (memory - own * bytes_each) / (keys - own));
    classes[index].bytes_each = bytes_each;
    draft.assume(&format!(
        "{reason} {}, against a mean of {}: the busiest keys have that size.",
        Bytes(bytes_each as u64),
        Bytes(mean as u64)
    ));
    tables(level, model)
}

/// The two sizes of value either side of the class's mean, mixed to give that mean.
pub(super) fn describe(block: Block, class: &Class, model: &Model) -> Block {
    let bytes = |len| bytes_with(len, class, model);
    let next = |len: u32| longest_in_class(len + 8);
    let mut low = SHORTEST_VALUE;
    while bytes(next(low)) <= class.bytes_each && next(next(low)) < 512 << 20 {
        low = next(low);
    }
    let of_high = ((class.bytes_each - bytes(low)) / (bytes(next(low)) - bytes(low)).max(1.0)).clamp(0.0, 1.0);
    let parts = [(low, 1.0 - of_high), (next(low), of_high)].into_iter().filter(|&(_, share)| share > 0.005);
    let parts: Vec<_> = parts.map(|(len, share)| (len.to_string(), share)).collect();
    block.with("key-size", KEY_SIZE).with("value-size", mix("size", &parts))
}
