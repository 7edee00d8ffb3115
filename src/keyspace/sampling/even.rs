//! A sample for LRU that gives every key the same chance. It is one stretch of the array, so it takes a few lines of the
//! processor's cache, where the server's adjacent buckets take twenty.
//!
//! The server's sample has a fixed size and favours keys that follow empty buckets. Under LRU a key that it passes over
//! only grows older, and is taken soon after, so neither matters. Under the other rankings they move results by a few percent.

use super::candidates::Candidate;
use super::{Among, Picks};
use crate::keyspace::Database;

/// The server gives up on a sparse table after this many buckets for each key that it wants.
const BUCKETS_PER_KEY: u64 = 10;

impl Database {
    /// Offers `keys` of them on average, and says how many.
    #[inline(always)]
    pub(crate) fn sample_evenly(
        &self,
        among: Among,
        keys: u64,
        picks: &mut Picks,
        room: &mut Vec<usize>,
        mut offer: impl FnMut(Candidate),
    ) -> u64 {
        let table = self.table_of(among);
        let share = keys as i64 as f32 / table.keys().max(table.buckets() / BUCKETS_PER_KEY).max(keys) as i64 as f32;
        let (word, arrays, mut offered) = (picks.word(), [&self.with_deadline, &self.without], 0);
        for slots in &arrays[..1 + usize::from(among == Among::AllKeys && self.without.len() > 0)] {
            slots.prefetch_stretch(picks.coming, share);
            for &index in slots.keys_in_stretch(word, share, room) {
                let (slot, usage) = slots.with_usage(index);
                offer(Candidate { position: slot.position, deadline: slot.deadline(), usage });
                offered += 1;
            }
        }
        offered
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::keyspace::Position;
    use crate::keyspace::table::{Resizing, Table};
    use crate::model::Model;
    use crate::random::Stream;
    use crate::request::ShapeId;
    use crate::units::{Deadline, Scale};

    #[test]
    fn every_key_has_the_same_chance_however_they_lie() {
        let (mut database, mut stream) = (Database::default(), Stream::new(1, &["positions"]));
        // Those with a deadline lie in one corner, as a cursor leaves them.
        (0..150).for_each(|_| database.insert(Position(stream.u64() / 4), ShapeId(0), Some(Deadline::LATEST), 0));
        (0..50).for_each(|_| database.insert(Position(stream.u64()), ShapeId(0), None, 0));
        let rules = Model::nearest("7.2").unwrap().0.table;
        database.main = Table::holding(200, &Resizing { rules, forked: false, headroom: None, scale: Scale::EXACT });
        let (mut picks, mut room, mut counts) = (Picks::new(stream), Vec::new(), BTreeMap::new());
        for _ in 0..100_000 {
            let count = |key: Candidate| *counts.entry(key.position).or_insert(0) += 1;
            database.sample_evenly(Among::AllKeys, 5, &mut picks, &mut room, count);
        }
        // 2,500 each, give or take 50.
        assert_eq!(counts.len(), 200);
        assert!(counts.values().all(|count| (2300..2700).contains(count)), "{counts:?}");
    }
}
