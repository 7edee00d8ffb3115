//! The model's cycle with no check on access. No server works this way: it shows what the check is for.

use crate::expiry::StrategyKind;
use crate::expiry::cycle::Cycle;

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new("active", Cycle::alone)
        .described("The model's slow and fast cycles alone: reads are served expired values")
}
