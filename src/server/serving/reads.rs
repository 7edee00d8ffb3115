//! Runs of reads that change no key. They are most of a cache's traffic, so they have a loop with nothing else in it.
//!
//! It gives the results of the general path, which serves the first request that it cannot.

use std::hint::select_unpredictable;

use crate::keyspace::Position;
use crate::model::Cost;
use crate::request::{Expiry, Op, Request};
use crate::server::Server;
use crate::server::store::Store;
use crate::units::{Deadline, Millis, Nanos};

/// Whether it only looks, provided that it finds its key.
#[inline(always)]
pub(super) fn only_looks(request: &Request) -> bool {
    matches!(request, Request { op: Op::Get, expiry: Expiry::Keep, .. } | Request { op: Op::GetOrFill, .. })
}

impl Server {
    /// Serves the reads of one database from `batch[first]` on that end before `until`, and says how many.
    #[inline(always)]
    pub(super) fn serve_reads(
        &mut self,
        batch: &[Request],
        positions: &[Position],
        first: usize,
        until: Nanos,
    ) -> usize {
        if self.store.clock.now >= until || self.needs_room() {
            return 0;
        }
        let (store, end) = (self.store.change(), batch.len());
        let read = match (store.usage.is_some(), store.keyspace.database(batch[first].db).has_endless_keys()) {
            (false, false) => read::<false, false>,
            (false, true) => read::<false, true>,
            (true, false) => read::<true, false>,
            (true, true) => read::<true, true>,
        };
        read(
            store,
            &batch[first..],
            &positions[first..end],
            &mut self.turn_ends[first..end],
            &mut self.ready_until,
            until,
        )
    }
}

#[inline(never)]
fn read<const TRACKS_USE: bool, const ENDLESS: bool>(
    store: &mut Store,
    reads: &[Request],
    positions: &[Position],
    turn_ends: &mut [Nanos],
    ready_until: &mut Nanos,
    until: Nanos,
) -> usize {
    let Store { keyspace, clock, usage, settings, tally, .. } = store;
    let (db, command) = (reads[0].db, clock.costs[Cost::Command]);
    let Some(mut lookups) = keyspace.database_mut(db).lookups() else { return 0 };
    // A key that may go stale during the run is left to the general path.
    let (safe_from, first_of_turn) = (Deadline::after(until, Millis(0)), clock.costs[Cost::Turn] + command);
    let (mut now, mut ready, mut busy, mut found, mut served) = (clock.now, *ready_until, Nanos::ZERO, 0, 0);
    for ((request, &position), turn_end) in reads.iter().zip(positions).zip(turn_ends) {
        let (start, opens_turn) = (now.max(request.at), request.at > ready);
        let takes = select_unpredictable(opens_turn, first_of_turn, command);
        let end = start + takes;
        if !only_looks(request) || request.db != db || end >= until {
            break;
        }
        *turn_end = select_unpredictable(opens_turn, now, Nanos::NEVER);
        let next_ready = select_unpredictable(opens_turn, start, ready);
        let tracker = usage.as_deref_mut().filter(|_| TRACKS_USE);
        let note_use = tracker.map(|tracker| |word: &mut u32| *word = tracker.after_use(*word, end, settings));
        let Some(is_hit) = lookups.contains::<ENDLESS>(position, safe_from, note_use) else { break };
        if matches!(request.op, Op::GetOrFill) && !is_hit {
            break;
        }
        (now, ready, busy, found, served) = (end, next_ready, busy + takes, found + u64::from(is_hit), served + 1);
    }
    tally.asleep += now - clock.now - busy;
    tally.reads += served as u64;
    tally.found += found;
    (clock.now, *ready_until) = (now, ready);
    served
}
