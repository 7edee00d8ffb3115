//! The check on access (`expireIfNeeded`) and the model's cycle together, as on a real server.

use crate::expiry::StrategyKind;
use crate::expiry::cycle::Cycle;
use crate::metrics::Role;

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new(StrategyKind::REAL, Cycle::with_check_on_access)
        .in_role(Role::Real)
        .described("Lazy and active together: what a real server does")
}
