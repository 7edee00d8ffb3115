//! Keys in order of deadline, drained from the front under the real cycle's budgets and gates. After Redis's ebuckets,
//! which hash fields use and redis/redis#14108 drafts for keys: a radix tree with up to 16 keys in a leaf.
//!
//! The index is charged on top of the expires table, which it might in part replace.

use crate::expiry::cycle::Pacing;
use crate::expiry::deadlines::Deadlines;
use crate::expiry::{Context, IndexCost, Outcome, Step, Strategy, StrategyKind, Turn};
use crate::units::{Bytes, Deadline, Key};

/// The usual size that the draft reports; a change descends the tree and walks part of a leaf.
const COST: IndexCost = IndexCost::new(Bytes(21), 6);

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new("ordered-index", OrderedIndex::default)
        .described("A tree ordered by deadline, drained from the front under the cycle's time limits")
}

#[derive(Default)]
struct OrderedIndex {
    deadlines: Deadlines,
    pacing: Pacing,
}

impl Strategy for OrderedIndex {
    fn take_turn(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome {
        self.pacing.drain(turn, server, |server| {
            server.charge(Step::Index, 1);
            self.deadlines.pop_stale(server.now()).map(|key| server.expire(key)).is_some()
        })
    }

    fn wants_before_sleep(&self, _: &Context<'_>) -> bool {
        self.pacing.timed_out
    }

    fn index(&self) -> Option<IndexCost> {
        Some(COST)
    }

    fn deadline_changed(&mut self, key: Key, old: Option<Deadline>, new: Option<Deadline>) {
        self.deadlines.change(key, old, new);
    }
}
