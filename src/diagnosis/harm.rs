//! One scale for unlike troubles, used only to rank them.

/// Wasting all of the memory is 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) struct Harm(f64);

/// One slow cycle at its default limit. A wait of this long weighs as much as wasting half of the memory.
pub(super) const FULL_CYCLE_MICROS: f64 = 25_000.0;

impl Harm {
    /// The server no longer answers in time at all.
    pub(super) const OUTAGE: Self = Self(3.0);

    /// This share of memory holds nothing of use.
    pub(super) fn wasted_memory(share: f64) -> Self {
        Self(share.min(1.0))
    }

    pub(super) fn delay(micros: f64) -> Self {
        Self(micros / (micros + FULL_CYCLE_MICROS))
    }

    /// Timers fire so many seconds late. A minute weighs as much as wasting a quarter of the memory.
    pub(super) fn late(seconds: f64) -> Self {
        Self(seconds / (seconds + 60.0) / 2.0)
    }

    /// Live keys are lost, with this share of their TTL still to run.
    pub(super) fn lost_keys(share: f64) -> Self {
        Self(0.5 + share.min(1.0))
    }

    /// This share of requests fails.
    pub(super) fn failed_requests(share: f64) -> Self {
        Self(1.5 + share.min(1.0))
    }

    pub(super) fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    /// For what brings `effect` about: it ranks just ahead of it, and the more harmful of two such causes first.
    pub(super) fn leading_to(self, effect: Self) -> Self {
        Self(self.0.max(effect.0) + 0.01 * self.0 + f64::EPSILON * 4.0)
    }

    pub(crate) fn total_cmp(self, other: Self) -> std::cmp::Ordering {
        self.0.total_cmp(&other.0)
    }
}
