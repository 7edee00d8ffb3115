//! What a cursor means: its place from 0 to 1 in SCAN's order, such that equal stretches hold equally many keys.

use redis::Value;

use super::link::Link;
use super::query::{Filter, Query, Window, optional};
use crate::metrics::doubt::Stop;
use crate::units::Nanos;

const SLOT_BITS: u32 = 14;
const SLOTS: u64 = 1 << SLOT_BITS;
/// Finer than any table, and leaves room for the slot.
const PLACE_BITS: u32 = 40;
/// Few enough for the server to read a pipeline in one piece.
const QUERIES_A_CALL: usize = 256;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Layout {
    /// A place in one table, with its bits reversed.
    OneTable,
    /// A slot in the low bits, and a place in that slot's table above them. With the share of the keys before each slot, and then 1.
    Slots(Vec<f64>),
    /// A proxy's or another product's cursors, which can only be followed from the start.
    Opaque,
}

impl Layout {
    pub(super) fn even_slots() -> Self {
        Self::of_weights(&[1.0; SLOTS as usize])
    }

    /// One hash tag can put most keys of a kind in one slot, so each slot counts by its keys. A user who may not ask
    /// for those can still learn which slots have none.
    pub(super) fn of_slots(link: &mut Link, until: Nanos) -> Result<Self, Stop> {
        let weights = match optional(keys_in_slots(link, until))?.flatten() {
            Some(keys) => keys,
            None => slots_in_use(link)?,
        };
        Ok(if weights.iter().any(|&weight| weight > 0.0) { Self::of_weights(&weights) } else { Self::even_slots() })
    }

    fn of_weights(weights: &[f64]) -> Self {
        let (all, mut sum): (f64, _) = (weights.iter().sum(), 0.0);
        let up_to = |weight: &f64| {
            sum += weight;
            sum / all
        };
        Self::Slots([0.0].iter().chain(weights).map(up_to).collect())
    }

    pub(super) fn cursor(&self, place: f64) -> u64 {
        let in_table = |place: f64| ((place * (1u64 << PLACE_BITS) as f64) as u64).reverse_bits() >> (64 - PLACE_BITS);
        let Self::Slots(before) = self else { return in_table(place) };
        let slot = (before.partition_point(|&start| start <= place) - 1).min(SLOTS as usize - 1);
        in_table((place - before[slot]) / (before[slot + 1] - before[slot])) << SLOT_BITS | slot as u64
    }

    /// The reverse of [`Self::cursor`].
    pub(super) fn place(&self, cursor: u64) -> f64 {
        let in_table = |cursor: u64| cursor.reverse_bits() as f64 / u64::MAX as f64;
        match self {
            Self::OneTable => in_table(cursor),
            Self::Slots(before) => {
                let slot = (cursor % SLOTS) as usize;
                before[slot] + (before[slot + 1] - before[slot]) * in_table(cursor >> SLOT_BITS)
            }
            Self::Opaque => 0.0,
        }
    }

    /// The place at which a SCAN stopped.
    pub(super) fn end(&self, next_cursor: u64) -> f64 {
        if next_cursor == 0 { 1.0 } else { self.place(next_cursor) }
    }

    /// How many buckets there must be for SCAN to have returned `cursor`. The tables of slots shrink at once, and are never sparse.
    pub(super) fn least_buckets(&self, cursor: u64) -> f64 {
        if *self == Self::OneTable { (cursor.min(1 << PLACE_BITS) + 1).next_power_of_two() as f64 } else { 0.0 }
    }
}

/// `None` if there is no time.
fn keys_in_slots(link: &mut Link, until: Nanos) -> Result<Option<Vec<f64>>, Stop> {
    // A refusal goes into the server's log of them, so one query goes first.
    link.ask::<u64>(Query::KeysInSlot(0))?;
    let mut keys = Vec::new();
    for queries in (0..SLOTS).map(Query::KeysInSlot).collect::<Vec<_>>().chunks(QUERIES_A_CALL) {
        if !link.is_ready_by(until)? {
            return Ok(None);
        }
        for reply in link.send(queries)? {
            keys.push(queries[0].read::<u64>(reply)? as f64);
        }
    }
    Ok(Some(keys))
}

/// By SCAN alone, which passes over empty slots.
fn slots_in_use(link: &mut Link) -> Result<Vec<f64>, Stop> {
    const STRIDE: u64 = SLOTS / QUERIES_A_CALL as u64;
    let starts = (0..SLOTS).step_by(STRIDE as usize);
    let scans: Vec<Query> =
        starts.clone().map(|cursor| Query::Scan(Window { cursor, count: 1 }, Filter::NOTHING)).collect();
    let mut weights = vec![0.0; SLOTS as usize];
    for (start, reply) in starts.zip(link.send(&scans)?) {
        let (cursor, _): (u64, Value) = scans[0].read(reply)?;
        let reached = cursor % SLOTS;
        if cursor != 0 && (start..start + STRIDE).contains(&reached) {
            let follows = start > 0 && weights[start as usize - 1] > 0.0;
            weights[if follows { start } else { reached } as usize..(start + STRIDE) as usize].fill(1.0);
        }
    }
    Ok(weights)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_gets_as_many_places_as_it_has_keys() {
        let mut keys = vec![0.0; SLOTS as usize];
        keys[5461..5561].fill(3.0);
        keys[9000] = 700.0;
        let (layout, places) = (Layout::of_weights(&keys), (0..100).map(|index| (f64::from(index) + 0.5) / 100.0));
        assert_eq!(places.clone().filter(|&place| layout.cursor(place) % SLOTS == 9000).count(), 70);
        for layout in [Layout::OneTable, layout] {
            assert!(places.clone().all(|place| (layout.place(layout.cursor(place)) - place).abs() < 1e-9));
        }
    }
}
