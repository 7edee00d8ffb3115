//! Every key goes at its deadline, for free, even while the server is busy or paused. No algorithm can do better.

use crate::expiry::deadlines::Deadlines;
use crate::expiry::{Context, IndexCost, Outcome, Strategy, StrategyKind, Turn};
use crate::metrics::Role;
use crate::units::{Bytes, Deadline, Key, Nanos};

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new("ideal", Ideal::default)
        .in_role(Role::Oracle)
        .described("Gone at the deadline, at no cost: the bound on any strategy")
}

#[derive(Default)]
struct Ideal(Deadlines);

impl Strategy for Ideal {
    fn take_turn(&mut self, _: Turn, server: &mut Context<'_>) -> Outcome {
        while let Some(key) = self.0.pop_stale(server.now()) {
            server.expire(key);
        }
        Outcome::Skipped
    }

    fn index(&self) -> Option<IndexCost> {
        Some(IndexCost::new(Bytes(0), 0))
    }

    fn deadline_changed(&mut self, key: Key, old: Option<Deadline>, new: Option<Deadline>) {
        self.0.change(key, old, new);
    }

    fn next_wake(&self) -> Option<Nanos> {
        self.0.earliest().map(Deadline::stale_from)
    }
}
