//! Keys in an array sorted by position, with gaps: ordered linear probing.
//!
//! A key lies at its home, which is its position scaled to the array, or in the unbroken run after it.

mod indexes;
mod probe;
mod stretch;

use std::mem::take;

pub(super) use indexes::Indexes;
pub(super) use probe::Probe;

use super::Position;
use super::hardware::{prefetch, with_huge_pages};
use crate::request::ShapeId;
use crate::units::Deadline;
use probe::seek_from;

/// Slots that a probe compares at once, with no branch. As many empty ones always end the array.
const WINDOW: usize = 4;
/// Room for a run that passes the last home.
const SPARE: usize = 128;
/// A cursor leaves keys unevenly spread, so a long run calls for growth even at a low load.
const LONGEST_SHIFT: usize = 512;
/// Below this many keys speed matters more than memory, and the array is kept emptier.
const FEW_KEYS: usize = 1 << 19;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot {
    pub position: Position,
    /// The deadline above the shape.
    word: i64,
}

impl Slot {
    /// Never stale, so a scan need not tell it from a live key.
    pub(super) const EMPTY: Self = Self { position: Position::NONE, word: i64::MAX };

    #[inline]
    pub(super) fn new(position: Position, shape: ShapeId, deadline: Option<Deadline>) -> Self {
        Self { position, word: deadline.unwrap_or(Deadline::LATEST).millis() << ShapeId::BITS | i64::from(shape.0) }
    }

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.position == Position::NONE
    }

    #[inline]
    pub(super) fn deadline(self) -> Deadline {
        Deadline::from_millis(self.word >> ShapeId::BITS)
    }

    #[inline]
    pub(super) fn is_due_before(self, deadline: Deadline) -> bool {
        self.word < deadline.millis() << ShapeId::BITS
    }

    #[inline]
    pub(super) fn shape(self) -> ShapeId {
        ShapeId(self.word as u32 & ((1 << ShapeId::BITS) - 1))
    }
}

#[derive(Debug, Clone)]
pub(super) struct Slots {
    slots: Vec<Slot>,
    /// A word for each slot, which moves with it. Empty unless eviction needs it.
    usage: Vec<u32>,
    homes: usize,
    len: usize,
    grow_at: usize,
    shrink_at: usize,
}

impl Default for Slots {
    fn default() -> Self {
        Self { slots: vec![Slot::EMPTY; WINDOW], usage: Vec::new(), homes: 0, len: 0, grow_at: 0, shrink_at: 0 }
    }
}

impl Slots {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Every slot, the empty ones too.
    #[inline]
    pub(super) fn all(&self) -> &[Slot] {
        &self.slots
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = Slot> {
        self.slots.iter().copied().filter(|slot| !slot.is_empty())
    }

    #[inline]
    pub(super) fn home(&self, position: Position) -> usize {
        home_among(position, self.homes)
    }

    #[inline(always)]
    pub(super) fn probe(&mut self) -> Probe<'_> {
        Probe { slots: &self.slots, usage: &mut self.usage, homes: self.homes }
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, position: Position) {
        let home = self.home(position);
        prefetch(&self.slots, home);
        prefetch(&self.slots, home + WINDOW);
        if !self.usage.is_empty() {
            prefetch(&self.usage, home + 1);
        }
    }

    /// Where `position` is, or would go.
    #[inline(always)]
    pub(super) fn seek(&self, position: Position) -> usize {
        seek_from(&self.slots, self.home(position), position)
    }

    #[inline(always)]
    pub(super) fn find(&self, position: Position) -> Option<(usize, Slot)> {
        let index = self.seek(position);
        Some((index, self.slots[index])).filter(|(_, slot)| slot.position == position)
    }

    /// The keys from `first` to `last`, in order.
    #[inline]
    pub(super) fn between(&self, first: Position, last: Position) -> impl Iterator<Item = Slot> {
        let (start, last_home) = (self.seek(first), self.home(last));
        let within = self.slots[start..]
            .iter()
            .zip(start..)
            .take_while(move |&(slot, index)| slot.position <= last || index < last_home);
        within.map(|(&slot, _)| slot).filter(|slot| !slot.is_empty())
    }

    /// How many keys lie in a short range, counted a window at a time with no branch.
    #[inline]
    pub(super) fn count_between(&self, first: Position, last: Position) -> usize {
        let (mut index, last_home, mut count) = (self.home(first), self.home(last), 0);
        loop {
            let window = &self.slots[index..index + WINDOW];
            count += window.iter().filter(|slot| (first <= slot.position) & (slot.position <= last)).count();
            index += WINDOW;
            if (window[WINDOW - 1].position > last) & (index > last_home) {
                return count;
            }
        }
    }

    /// The same keys, for a short range: each slot's index is written to `indexes`, and only those in the range are kept.
    #[inline(always)]
    pub(super) fn gather(&self, first: Position, last: Position, indexes: &mut Indexes) {
        let (mut index, last_home) = (self.home(first), self.home(last));
        loop {
            let window: &[Slot; WINDOW] = self.slots[index..index + WINDOW].try_into().expect("it is that long");
            indexes.push_where(index, window.map(|slot| slot.position.0.wrapping_sub(first.0) <= last.0 - first.0));
            index += WINDOW;
            if (window[WINDOW - 1].position > last) & (index > last_home) {
                return;
            }
        }
    }

    /// A slot with its word for LRU or LFU, which is 0 unless use is tracked.
    #[inline]
    pub(super) fn with_usage(&self, index: usize) -> (Slot, u32) {
        (self.slots[index], self.usage.get(index).copied().unwrap_or(0))
    }

    #[inline]
    pub(super) fn overwrite(&mut self, index: usize, slot: Slot) {
        self.slots[index] = slot;
    }

    /// The position is not yet present.
    #[inline(always)]
    pub(super) fn insert(&mut self, slot: Slot, usage: u32) {
        if self.len >= self.grow_at {
            self.rebuild(self.homes_for(self.len + 1));
        }
        let (index, slots) = (self.seek(slot.position), &mut self.slots[..]);
        let (mut gap, mut carried) = (index, slot);
        loop {
            std::mem::swap(&mut carried, &mut slots[gap]);
            if carried.is_empty() {
                break;
            }
            gap += 1;
        }
        self.len += 1;
        if !self.usage.is_empty() {
            if gap > index {
                self.usage.copy_within(index..gap, index + 1);
            }
            self.usage[index] = usage;
        }
        if gap - index > LONGEST_SHIFT {
            self.rebuild(self.homes + self.homes / 3);
        } else if gap + WINDOW >= self.slots.len() {
            self.extend_to(self.slots.len() + WINDOW, !self.usage.is_empty());
        }
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, index: usize) {
        let (mut gap, slots, words) = (index, &mut self.slots[..], &mut self.usage[..]);
        loop {
            let next = slots[gap + 1];
            // An empty slot's home is the last, so it ends the run too, unless the run has passed that.
            if home_among(next.position, self.homes) > gap || next.is_empty() {
                break;
            }
            slots[gap] = next;
            if let Some(&word) = words.get(gap + 1) {
                words[gap] = word;
            }
            gap += 1;
        }
        slots[gap] = Slot::EMPTY;
        self.len -= 1;
        if self.len < self.shrink_at {
            self.shrink();
        }
    }

    pub(super) fn reserve(&mut self, more: usize) {
        let keys = self.len + more;
        if keys > self.grow_at {
            self.rebuild(if self.is_roomy(keys) { self.homes_for(keys) } else { keys * 100 / 58 });
        }
    }

    /// An array that was reserved while empty could otherwise never shrink.
    pub(super) fn allow_shrinking(&mut self) {
        self.shrink_at = if self.homes > 64 { self.len.max(1).min(self.homes / 16) } else { 0 };
    }

    pub(super) fn track_use(&mut self, initial: u32) {
        self.usage = vec![initial; self.slots.len()];
    }

    /// `None` unless use is tracked.
    #[inline]
    pub(super) fn usage(&mut self, index: usize) -> Option<&mut u32> {
        self.usage.get_mut(index)
    }

    /// Sizes for the densest part, since the keys left by a cursor may all lie in one corner.
    #[cold]
    fn shrink(&mut self) {
        const PARTS: usize = 256;
        let parts = (self.len / 16).clamp(1, PARTS).max(if self.len > LONGEST_SHIFT { PARTS } else { 1 });
        let mut counts = [0; PARTS];
        self.iter().for_each(|slot| counts[home_among(slot.position, parts)] += 1);
        let homes = self.homes_for(counts.into_iter().max().unwrap_or(0) * parts);
        if homes < self.homes / 2 {
            self.rebuild(homes);
        }
        self.shrink_at = self.shrink_at.min(self.len / 4);
    }

    /// Gives the old array back piece by piece as the new one fills, so that growth never holds both.
    #[cold]
    fn rebuild(&mut self, homes: usize) {
        const PIECE: usize = 1 << 19;
        let (mut old, mut old_usage) = (take(&mut self.slots), take(&mut self.usage));
        let tracks_use = !old_usage.is_empty();
        old.reverse();
        old_usage.reverse();
        self.slots = with_huge_pages(homes + SPARE);
        self.usage = with_huge_pages(if tracks_use { homes + SPARE } else { 0 });
        let mut next = 0;
        while !old.is_empty() {
            let kept = old.len().saturating_sub(PIECE);
            for (index, &slot) in old.iter().enumerate().skip(kept).rev().filter(|(_, slot)| !slot.is_empty()) {
                let place = home_among(slot.position, homes).max(next);
                if place >= self.slots.len() {
                    self.extend_to(place + SPARE / 2, tracks_use);
                }
                self.slots[place] = slot;
                if tracks_use {
                    self.usage[place] = old_usage[index];
                }
                next = place + 1;
            }
            old.truncate(kept);
            old.shrink_to_fit();
        }
        self.extend_to(self.slots.len().max(homes.max(next) + 2 * WINDOW), tracks_use);
        self.homes = homes;
        self.grow_at = if self.is_roomy(self.len) && homes < 3 * FEW_KEYS { homes / 2 } else { homes * 72 / 100 };
        self.shrink_at = if homes > 64 { self.len.min(homes / 16) } else { 0 };
    }

    /// Eviction reads stretches of the array, so there empty slots cost more than they save.
    fn is_roomy(&self, keys: usize) -> bool {
        keys < FEW_KEYS && self.usage.is_empty()
    }

    /// At 16 bytes a slot, a large array takes 22 to 31 bytes a key.
    fn homes_for(&self, keys: usize) -> usize {
        if self.is_roomy(keys) { 4 * keys.max(1) } else { (keys * 100 / 52).max(WINDOW) }
    }

    fn extend_to(&mut self, length: usize, tracks_use: bool) {
        self.slots.resize(length, Slot::EMPTY);
        self.usage.resize(if tracks_use { length } else { 0 }, 0);
    }
}

#[inline]
fn home_among(position: Position, homes: usize) -> usize {
    ((u128::from(position.0) * homes as u128) >> 64) as usize
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::random::Stream;

    fn slot(position: u64, shape: u32) -> Slot {
        Slot::new(Position(position), ShapeId(shape), Some(Deadline::from_millis(-i64::from(shape))))
    }

    /// Grows, shrinks, and crowds into either end of the array.
    #[test]
    fn it_agrees_with_an_ordered_map() {
        let mut stream = Stream::new(7, &["slots"]);
        let (mut slots, mut map) = (Slots::default(), BTreeMap::new());
        slots.track_use(0);
        for (keys, from, width) in
            [(3000, 0, u64::MAX), (5, 0, u64::MAX), (2500, u64::MAX - (1 << 60), 1 << 60), (0, 0, 1), (900, 0, 1 << 58)]
        {
            while map.len() != keys {
                let position = from + stream.below(width);
                if map.len() < keys {
                    let shape = stream.u32() >> 8;
                    map.insert(position, shape);
                    slots.insert(slot(position, shape), shape);
                } else {
                    let gone = *map.range(position..).next().or(map.first_key_value()).unwrap().0;
                    map.remove(&gone);
                    slots.remove(slots.find(Position(gone)).unwrap().0);
                    assert_eq!(slots.find(Position(gone)), None);
                }
            }
            for (&position, &shape) in &map {
                let (index, found) = slots.find(Position(position)).unwrap();
                assert_eq!(
                    (found.shape().0, found.deadline().millis(), *slots.usage(index).unwrap()),
                    (shape, -i64::from(shape), shape)
                );
            }
            for _ in 0..50 {
                let first = from + stream.below(width);
                let last = first.saturating_add(stream.below(width)).min(Position::LAST.0);
                assert_eq!(slots.count_between(Position(first), Position(last)), map.range(first..=last).count());
                assert!(
                    slots
                        .between(Position(first), Position(last))
                        .eq(map.range(first..=last).map(|(&at, &shape)| slot(at, shape)))
                );
            }
            assert_eq!(slots.len(), map.len());
        }
    }
}
