//! The ways in which the server walks its tables: the cycle's cursors, random picks and SCAN.

mod candidates;
mod even;

use super::hardware::prefetch;
use super::slots::{Slot, Slots};
use super::table::Table;
use super::{Database, Position};

use crate::random::{Stream, scaled_below};
use crate::units::Deadline;
pub(crate) use candidates::Candidates;

/// What a walk met.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Visit {
    pub keys: u64,
    /// Buckets visited.
    pub steps: u64,
    /// The cursor came back to the start.
    pub wrapped: bool,
}

/// Which table eviction draws from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Among {
    AllKeys,
    WithDeadline,
}

/// Random slots, drawn ahead so that each is on its way from memory before it is needed.
pub(crate) struct Picks {
    stream: Stream,
    /// The stream's next word.
    coming: u64,
    ahead: [u64; 16],
    next: usize,
}

impl Picks {
    const FRACTION_BITS: u32 = 16;

    pub(crate) fn new(mut stream: Stream) -> Self {
        Self { ahead: std::array::from_fn(|_| stream.u64()), coming: stream.u64(), stream, next: 0 }
    }

    #[inline]
    fn word(&mut self) -> u64 {
        std::mem::replace(&mut self.coming, self.stream.u64())
    }

    #[inline]
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        scaled_below(self.word(), bound as u64) as usize
    }

    /// An index into `slots` and `more` after them, and a random fraction of [`Self::FRACTION_BITS`].
    #[inline]
    fn draw(&mut self, slots: &[Slot], more: usize) -> (usize, u64) {
        let index = |word: u64| ((u128::from(word) * (slots.len() + more) as u128) >> 64) as usize;
        let later = self.word();
        prefetch(slots, index(later).wrapping_sub(1));
        prefetch(slots, index(later) + 3);
        self.next = (self.next + 1) % self.ahead.len();
        let word = std::mem::replace(&mut self.ahead[self.next], later);
        (index(word), word % (1 << Self::FRACTION_BITS))
    }
}

impl Database {
    /// Moves the cycle's cursor on in the order of SCAN: by whole buckets, until it has met `keys`, made `most_steps`
    /// or wrapped. Adds to `due` those whose deadline is before `before`.
    #[inline]
    pub(crate) fn advance_scan_cursor(
        &mut self,
        keys: u64,
        most_steps: u64,
        before: Deadline,
        due: &mut Vec<Position>,
    ) -> Visit {
        if self.hash_slots.is_some() {
            return self.advance_through_slots(keys, most_steps, before, due);
        }
        let bits = self.expires.scan_bits();
        let first = Position::of_cursor(self.cursor).bucket_start(bits);
        let mut last = furthest(first, most_steps, bits);
        let slots = self.with_deadline.all();
        let (start, last_home) = (self.with_deadline.seek(first), self.with_deadline.home(last));
        let (mut index, mut met) = (start, 0);
        // Empty slots are counted out rather than skipped: a branch on them would be a coin toss.
        for window in slots[index..last_home.max(index)].as_chunks::<4>().0 {
            let in_window = window.iter().filter(|slot| !slot.is_empty()).count() as u64;
            if met + in_window >= keys {
                break;
            }
            (met, index) = (met + in_window, index + window.len());
        }
        while met < keys && (slots[index].position <= last) | (index < last_home) {
            (met, index) = (met + u64::from(!slots[index].is_empty()), index + 1);
        }
        if met == keys {
            last = slots[index - 1].position.bucket_end(bits);
            let last_home = self.with_deadline.home(last);
            while (slots[index].position <= last) | (index < last_home) {
                (met, index) = (met + u64::from(!slots[index].is_empty()), index + 1);
            }
        }
        add_due(&slots[start..index], before, due);
        let (visit, next) = finish_walk(first, last, bits, met);
        self.cursor = next.cursor();
        visit
    }

    #[inline(never)]
    fn advance_through_slots(
        &mut self,
        keys: u64,
        most_steps: u64,
        before: Deadline,
        due: &mut Vec<Position>,
    ) -> Visit {
        let mut visit = Visit::default();
        while let Some(slots) =
            self.hash_slots.as_mut().filter(|_| visit.keys < keys && visit.steps < most_steps && !visit.wrapped)
        {
            let (bucket, wrapped) = slots.step_cursor();
            (visit.steps, visit.wrapped) = (visit.steps + 1, wrapped);
            for slot in bucket.into_iter().flat_map(|(first, last)| self.with_deadline.between(first, last)) {
                visit.keys += 1;
                due.extend((slot.deadline() < before).then_some(slot.position));
            }
        }
        visit
    }

    pub(crate) fn restart_cursor(&mut self) {
        self.cursor = 0;
        self.hash_slots.iter_mut().for_each(|slots| slots.restart_cursor());
    }

    /// Moves the cycle's cursor on by one bucket in the order of their indexes, and by one of each array during a rehash.
    #[inline]
    pub(crate) fn advance_linear_cursor(&mut self, before: Deadline, due: &mut Vec<Position>) -> Visit {
        const PREFETCH_AHEAD: u64 = 12;
        let ahead = Position::of_cursor(self.cursor.wrapping_add(PREFETCH_AHEAD));
        self.with_deadline.prefetch(ahead.bucket_start(self.expires.bits()));
        let mut keys = 0;
        for_each_in_bucket(&self.with_deadline, &self.expires, self.cursor, |slot| {
            keys += 1;
            if slot.deadline() < before {
                due.push(slot.position);
            }
        });
        self.cursor = self.cursor.wrapping_add(1);
        Visit { keys, steps: 1 + u64::from(self.expires.is_rehashing()), wrapped: false }
    }

    #[inline]
    fn table_of(&self, among: Among) -> &Table {
        if among == Among::AllKeys { &self.main } else { &self.expires }
    }

    fn arrays_of(&self, among: Among) -> impl Iterator<Item = &Slots> + Clone {
        [&self.with_deadline, &self.without].into_iter().take(if among == Among::AllKeys { 2 } else { 1 })
    }

    /// A key from a random bucket that is not empty, and its deadline: the latest there is, if it has none.
    ///
    /// A uniform key, kept with a chance of one in its chain's length, has the same law, and needs no walk over empty buckets.
    #[inline]
    pub(crate) fn random_key(&self, among: Among, picks: &mut Picks) -> Option<(Position, Deadline)> {
        let table = self.table_of(among);
        let others = if among == Among::AllKeys { self.without.all() } else { &[] };
        let slots = self.with_deadline.all();
        while table.keys() > 0 {
            let (index, fraction) = picks.draw(slots, others.len());
            let slot = slots.get(index).unwrap_or_else(|| &others[index - slots.len()]);
            if slot.is_empty() {
                continue;
            }
            let bits = bits_holding(table, slot.position);
            let (first, last) = (slot.position.bucket_start(bits), slot.position.bucket_end(bits));
            let chain: usize = self.arrays_of(among).map(|slots| slots.count_between(first, last)).sum();
            if (fraction * chain as u64) >> Picks::FRACTION_BITS == 0 {
                return Some((slot.position, slot.deadline()));
            }
        }
        None
    }

    /// One SCAN over the main table: whole buckets, until `count` keys or ten times as many steps. Returns the next cursor.
    pub(crate) fn scan(&self, cursor: u64, count: u64, found: &mut Vec<Position>) -> u64 {
        let bits = self.main.scan_bits();
        let first = Position::of_cursor(cursor).bucket_start(bits);
        let mut last = furthest(first, count.saturating_mul(10), bits);
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        found.clear();
        for slots in self.arrays_of(Among::AllKeys) {
            found.extend(slots.between(first, last).take(count).map(|slot| slot.position));
        }
        found.sort_unstable();
        if let Some(&enough) = found.get(count.wrapping_sub(1)) {
            last = enough.bucket_end(bits);
            found.truncate(count - 1);
            for slots in self.arrays_of(Among::AllKeys) {
                found.extend(slots.between(enough, last).map(|slot| slot.position));
            }
            found[count - 1..].sort_unstable();
        }
        if self.main.keys() == 0 { 0 } else { finish_walk(first, last, bits, 0).1.cursor() }
    }
}

/// Marks the slots that are due in a word and then takes those, so that nothing branches on each slot.
#[inline]
fn add_due(slots: &[Slot], before: Deadline, due: &mut Vec<Position>) {
    for part in slots.chunks(u64::BITS as usize) {
        let mut marks = part.iter().rfold(0, |marks: u64, slot| 2 * marks + u64::from(slot.is_due_before(before)));
        while marks != 0 {
            due.push(part[marks.trailing_zeros() as usize].position);
            marks &= marks - 1;
        }
    }
}

/// The last position within `steps` buckets of `first`, or else the table's last.
#[inline]
fn furthest(first: Position, steps: u64, bits: u32) -> Position {
    let last_bucket = first.buckets_before(bits).saturating_add(steps - 1).min((1 << bits) - 1);
    Position::after_buckets(last_bucket, bits).bucket_end(bits)
}

#[inline]
fn finish_walk(first: Position, last: Position, bits: u32, keys: u64) -> (Visit, Position) {
    let passed = last.buckets_before(bits) + 1;
    (
        Visit { keys, steps: passed - first.buckets_before(bits), wrapped: passed == 1 << bits },
        Position::after_buckets(passed, bits),
    )
}

/// The logarithm of the size of the array that holds this key just now.
#[inline]
fn bits_holding(table: &Table, position: Position) -> u32 {
    match table.moving() {
        Some((old_bits, moved)) if position.bucket_start(old_bits).cursor() >= moved => old_bits,
        _ => table.bits(),
    }
}

/// The keys in the bucket that `cursor` indexes, in each of the table's arrays.
#[inline]
fn for_each_in_bucket(slots: &Slots, table: &Table, cursor: u64, mut visit: impl FnMut(Slot)) {
    let within = Position::of_cursor(cursor);
    let bucket = |bits| slots.between(within.bucket_start(bits), within.bucket_end(bits));
    match table.moving() {
        None => bucket(table.bits()).for_each(visit),
        Some((old_bits, _)) => {
            for bits in [old_bits, table.bits()] {
                bucket(bits).filter(|slot| bits_holding(table, slot.position) == bits).for_each(&mut visit);
            }
        }
    }
}
