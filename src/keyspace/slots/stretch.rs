//! A random stretch of the array, which every key has the same chance to lie in.

use super::{Slots, WINDOW, home_among};
use crate::keyspace::Position;
use crate::keyspace::hardware::prefetch;

/// The processor finds the rest of a longer stretch by itself.
const MOST_PREFETCHED_WINDOWS: usize = 8;

impl Slots {
    /// The start that `word` picks, and `share` of the slots, rounded up or down by the word's lowest byte.
    #[inline(always)]
    fn stretch(&self, word: u64, share: f32) -> (usize, usize) {
        let length = share * self.slots.len() as i64 as f32 + (f32::from(word as u8) + 0.5) / 256.0;
        (home_among(Position(word), self.slots.len()), (length as u32 as usize).min(self.slots.len()))
    }

    /// The indexes of the keys in that stretch, which goes round the end.
    #[inline(always)]
    pub(in crate::keyspace) fn keys_in_stretch<'a>(
        &self,
        word: u64,
        share: f32,
        room: &'a mut Vec<usize>,
    ) -> &'a [usize] {
        let (start, length) = self.stretch(word, share);
        if room.len() < length {
            room.resize(length, 0);
        }
        let (room, mut count) = (&mut room[..], 0);
        let mut take = |from: usize, to: usize| {
            for (index, slot) in (from..to).zip(&self.slots[from..to]) {
                // Empty slots are written over rather than skipped: a branch on them would be a coin toss.
                room[count] = index;
                count += usize::from(!slot.is_empty());
            }
        };
        take(start, (start + length).min(self.slots.len()));
        if start + length > self.slots.len() {
            take(0, start + length - self.slots.len());
        }
        &room[..count]
    }

    #[inline(always)]
    pub(in crate::keyspace) fn prefetch_stretch(&self, word: u64, share: f32) {
        let ((start, _), (_, longest)) = (self.stretch(word, share), self.stretch(u64::MAX, share));
        let windows = (longest / WINDOW + 2).min(MOST_PREFETCHED_WINDOWS);
        (0..windows).for_each(|window| prefetch(&self.slots, start + window * WINDOW));
        prefetch(&self.usage, start);
        prefetch(&self.usage, start + longest);
    }
}
