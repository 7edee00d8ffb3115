//! The virtual clock, which every step of the server advances by its cost.

use super::{Cost, Costs, WorkingSet};
use crate::units::Nanos;

const PACE_BITS: u32 = 10;
const TABLE_SIZES: usize = 64;

#[derive(Debug, Clone)]
pub(crate) struct Clock {
    pub now: Nanos,
    pub costs: Costs,
    /// Scales every cost, in fixed point.
    pace: u64,
    /// To sample and to free a key, by the logarithm of its table's capacity.
    key_costs: [(Nanos, Nanos); TABLE_SIZES],
    /// Of all the server's keys, which those follow from.
    working_set: WorkingSet,
}

impl Clock {
    pub(crate) fn new(costs: Costs) -> Self {
        let working_set = WorkingSet::default();
        Self { now: Nanos::ZERO, costs, pace: 1 << PACE_BITS, key_costs: key_costs(&costs, working_set), working_set }
    }

    #[inline]
    pub(crate) fn set_working_set(&mut self, set: WorkingSet) {
        if std::mem::replace(&mut self.working_set, set) != set {
            self.key_costs = key_costs(&self.costs, set);
        }
    }

    #[inline]
    pub(crate) fn sample_key_among(&self, bits: u32) -> Nanos {
        self.key_costs[bits as usize % TABLE_SIZES].0
    }

    #[inline]
    pub(crate) fn free_key_among(&self, bits: u32) -> Nanos {
        self.key_costs[bits as usize % TABLE_SIZES].1
    }

    /// One step outside a strategy's turn, where no pace applies.
    #[inline]
    pub(crate) fn step(&mut self, cost: Cost) {
        self.now += self.costs[cost];
    }

    /// 1 is the costs as they stand, and 0 makes every step free.
    pub(crate) fn set_pace(&mut self, pace: f64) {
        self.pace = (pace * f64::from(1 << PACE_BITS)) as u64;
    }

    /// Sets the pace in its own units, of which 0 makes every step free, and returns the one to put back.
    pub(crate) fn swap_pace(&mut self, pace: u64) -> u64 {
        std::mem::replace(&mut self.pace, pace)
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

#[cold]
fn key_costs(costs: &Costs, whole: WorkingSet) -> [(Nanos, Nanos); TABLE_SIZES] {
    std::array::from_fn(|bits| {
        let set = whole.of_table_within(bits as u32);
        (costs.sample_key_among(set), costs.free_key_among(set))
    })
}
