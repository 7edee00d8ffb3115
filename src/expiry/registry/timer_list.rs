//! A timer for each key on the event loop's own list (`ae.c`), which is unsorted and walked twice on every turn:
//! to find the nearest timer, and to fire those that are due. That is why Redis gives keys no timers.
//!
//! The walks are charged, not made, so the simulator stays linear. Cancelling a timer is taken to need no walk, which
//! flatters the design.

use crate::expiry::deadlines::Deadlines;
use crate::expiry::{Context, IndexCost, Outcome, Step, Strategy, StrategyKind, Turn};
use crate::units::{Bytes, Deadline, Key, Nanos};

/// A time event's node.
const COST: IndexCost = IndexCost::new(Bytes(64), 2);

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new("timer-list", TimerList::default)
        .described("A timer for each key on the event loop's linked list, walked on every turn")
}

#[derive(Default)]
struct TimerList(Deadlines);

impl Strategy for TimerList {
    fn take_turn(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome {
        if turn == Turn::Cron || self.0.len() == 0 {
            return Outcome::Skipped;
        }
        let now = server.now();
        server.charge(Step::TimerNode, 2 * self.0.len());
        while let Some(key) = self.0.pop_stale(now) {
            server.expire(key);
        }
        Outcome::Finished
    }

    fn wants_before_sleep(&self, _: &Context<'_>) -> bool {
        true
    }

    fn index(&self) -> Option<IndexCost> {
        Some(COST)
    }

    fn deadline_changed(&mut self, key: Key, old: Option<Deadline>, new: Option<Deadline>) {
        self.0.change(key, old, new);
    }

    fn next_wake(&self) -> Option<Nanos> {
        self.0.earliest().map(Deadline::stale_from)
    }
}
