//! The virtual clock, which every step of the server advances by its cost.

use super::{Cost, Costs};
use crate::units::Nanos;

const PACE_BITS: u32 = 10;

#[derive(Debug, Clone)]
pub(crate) struct Clock {
    pub now: Nanos,
    pub costs: Costs,
    /// Scales every cost, in fixed point.
    pace: u64,
}

impl Clock {
    pub(crate) fn new(costs: Costs) -> Self {
        Self { now: Nanos::ZERO, costs, pace: 1 << PACE_BITS }
    }

    /// 1 is the costs as they stand, and 0 makes every step free.
    pub(crate) fn set_pace(&mut self, pace: f64) {
        self.pace = (pace * f64::from(1 << PACE_BITS)) as u64;
    }

    #[inline]
    pub(crate) fn charge(&mut self, cost: Cost, steps: u64) {
        self.spend(Nanos(self.costs[cost].0.saturating_mul(steps)));
    }

    #[inline]
    pub(crate) fn spend(&mut self, time: Nanos) {
        self.now += Nanos(time.0.saturating_mul(self.pace) >> PACE_BITS);
    }
}
