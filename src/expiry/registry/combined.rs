//! The check on access (`expireIfNeeded`) and the model's cycle together, as on a real server.

use crate::expiry::StrategyKind;
use crate::expiry::cycle::Cycle;

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new(StrategyKind::REAL, || Cycle::new(true)).described("Lazy and active together: what a real server does")
}
