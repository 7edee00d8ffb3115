//! Keys filed in windows of time, which are emptied once they have ended. After Valkey's `vset.c`, which hash fields
//! use and valkey-io/valkey#2621 considers for keys: a window is 8,192 ms wide until it is full, and then as little as 16.
//!
//! It is drained under the real cycle's budgets and gates, and charged on top of the expires table. Left out: the exact
//! order of a set of up to 127 keys, a set for each database, and the larger size of a window that has become a table.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use indexmap::IndexMap;

use crate::expiry::cycle::Pacing;
use crate::expiry::{Context, IndexCost, Outcome, Step, Strategy, StrategyKind, Turn};
use crate::fields::windows::{MOST_IN_VECTOR, Room, WindowGrid, narrowest_end, widest_end};
use crate::units::{Bytes, Deadline, Key, Nanos, Scale};

/// One pointer in a window. A change descends a shallow radix tree, and then touches the window.
const COST: IndexCost = IndexCost::new(Bytes(8), 4);

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new("window-index", || WindowIndex { windows: Windows::new(Scale::EXACT), pacing: Pacing::default() })
        .described("Windows of 16 ms to 8 s, emptied once they end, as Valkey has for hash fields")
}

struct WindowIndex {
    windows: Windows,
    pacing: Pacing,
}

struct Windows {
    grid: WindowGrid,
    by_end: BTreeMap<i64, Window>,
    /// A window that has ended, and is being emptied.
    ended: Window,
}

#[derive(Default)]
struct Window {
    /// Each key's time on the grid. The order of this map does not depend on its hashes.
    times: IndexMap<Key, i64, foldhash::fast::FixedState>,
    is_table: bool,
}

impl Windows {
    fn new(scale: Scale) -> Self {
        Self { grid: WindowGrid::aligned(scale), by_end: BTreeMap::new(), ended: Window::default() }
    }

    fn window_of(&mut self, time: i64) -> Option<(i64, &mut Window)> {
        let (&end, window) = self.by_end.range_mut((Excluded(time), Unbounded)).next()?;
        (end <= widest_end(time)).then_some((end, window))
    }

    fn insert(&mut self, key: Key, time: i64) {
        loop {
            match self.window_of(time) {
                None => _ = self.by_end.insert(widest_end(time), Window::default()),
                Some((_, window)) if window.is_table || (window.times.len() as u64) < MOST_IN_VECTOR => {
                    window.times.insert(key, time);
                    return;
                }
                Some((end, _)) => self.make_room(end),
            }
        }
    }

    fn make_room(&mut self, mut end: i64) {
        let mut window = self.by_end.remove(&end).expect("it was just found");
        let mut ends: Vec<i64> = window.times.values().map(|&time| narrowest_end(time)).collect();
        ends.sort_unstable();
        match Room::in_window(end, &ends) {
            Room::Narrow(earlier) => end = earlier,
            Room::Split { end, .. } => {
                let times = window.times.extract_if(.., |_, time| *time < end).collect();
                self.by_end.insert(end, Window { times, is_table: false });
            }
            Room::Table => window.is_table = true,
        }
        self.by_end.insert(end, window);
    }

    fn remove(&mut self, key: Key, time: i64) {
        if let Some((end, window)) = self.window_of(time)
            && window.times.swap_remove(&key).is_some()
        {
            if window.times.is_empty() {
                self.by_end.remove(&end);
            }
        } else {
            self.ended.times.swap_remove(&key);
        }
    }

    fn pop_ended(&mut self, now: Nanos) -> Option<Key> {
        if self.ended.times.is_empty() {
            let now = self.grid.time(Deadline::from_millis(now.whole_millis().0 as i64));
            self.ended = self.by_end.first_entry().filter(|first| *first.key() <= now)?.remove();
        }
        self.ended.times.pop().map(|(key, _)| key)
    }
}

impl Strategy for WindowIndex {
    fn take_turn(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome {
        self.pacing.drain(turn, server, |server| {
            server.charge(Step::Index, 1);
            self.windows.pop_ended(server.now()).map(|key| server.expire(key)).is_some()
        })
    }

    fn set_scale(&mut self, factor: u64) {
        self.windows = Windows::new(Scale::new(factor));
    }

    fn wants_before_sleep(&self, _: &Context<'_>) -> bool {
        self.pacing.timed_out
    }

    fn index(&self) -> Option<IndexCost> {
        Some(COST)
    }

    fn deadline_changed(&mut self, key: Key, old: Option<Deadline>, new: Option<Deadline>) {
        let grid = self.windows.grid;
        if let Some(old) = old {
            self.windows.remove(key, grid.time(old));
        }
        if let Some(new) = new {
            self.windows.insert(key, grid.time(new));
        }
    }
}
