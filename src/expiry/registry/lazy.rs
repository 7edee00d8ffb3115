//! Expiry on access alone: a real server after `DEBUG SET-ACTIVE-EXPIRE 0`. It costs nothing, and a key that is never
//! touched again is never freed.

use crate::expiry::{Context, Outcome, Strategy, StrategyKind, Turn};
use crate::metrics::Role;

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new(StrategyKind::LAZY, || Lazy)
        .in_role(Role::LazyOnly)
        .described("A stale key is deleted when a command touches it, and never otherwise")
}

struct Lazy;

impl Strategy for Lazy {
    fn take_turn(&mut self, _: Turn, _: &mut Context<'_>) -> Outcome {
        Outcome::Skipped
    }

    fn leaves_fields_to_server(&self) -> bool {
        false
    }
}
