//! The exact stale keys and bytes at each sample, with no scan: a key is entered under the first sample that will find it stale.

use crate::units::{Bytes, Deadline, Nanos};

const MILLISECOND: i64 = Nanos::from_millis(1).0 as i64;

/// Wraps, since a ledger's entry may be a debt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stock {
    pub keys: u64,
    pub bytes: u64,
}

impl Stock {
    #[inline]
    pub(super) fn add(&mut self, other: Self) {
        self.keys = self.keys.wrapping_add(other.keys);
        self.bytes = self.bytes.wrapping_add(other.bytes);
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Ledger {
    /// Added to a deadline's own instant, it gives a time whose quotient by `every` is the first sample to find the key stale.
    offset: i64,
    /// In nanoseconds: a miniature's samples lie no whole number of milliseconds apart.
    every: u64,
    /// 2^64 ÷ `every`. Every write needs a quotient, and a division takes as long as the rest of an entry.
    inverse: u64,
    /// The change from each sample to the next. The last entry takes all that lies beyond.
    changes: Vec<Stock>,
    next: usize,
    stale: Stock,
}

impl Default for Ledger {
    fn default() -> Self {
        Self::new(Nanos::ZERO, Nanos::from_millis(1), 0)
    }
}

impl Ledger {
    pub(crate) fn new(first: Nanos, every: Nanos, count: usize) -> Self {
        Self {
            offset: MILLISECOND + every.0 as i64 - 1 - first.0 as i64,
            every: every.0,
            inverse: u64::MAX / every.0,
            changes: vec![Stock::default(); count + 1],
            next: 0,
            stale: Stock::default(),
        }
    }

    /// A key that earlier samples found stale is corrected at the next one.
    #[inline]
    fn entry(&mut self, deadline: Deadline) -> &mut Stock {
        let alive_for = (deadline.millis() * MILLISECOND + self.offset).max(0) as u64;
        let at_least = ((u128::from(alive_for) * u128::from(self.inverse)) >> 64) as u64;
        let quotient = at_least + u64::from(alive_for - at_least * self.every >= self.every);
        debug_assert_eq!(quotient, alive_for / self.every);
        let sample = (quotient as usize).max(self.next).min(self.changes.len() - 1);
        &mut self.changes[sample]
    }

    #[inline]
    pub(crate) fn add(&mut self, deadline: Deadline, bytes: Bytes) {
        self.entry(deadline).add(Stock { keys: 1, bytes: bytes.0 });
    }

    #[inline]
    pub(crate) fn subtract(&mut self, deadline: Deadline, bytes: Bytes) {
        self.entry(deadline).add(Stock { keys: u64::MAX, bytes: bytes.0.wrapping_neg() });
    }

    pub(crate) fn take_sample(&mut self) -> Stock {
        assert!(self.next + 1 < self.changes.len(), "this sample was not planned");
        self.stale.add(self.changes[self.next]);
        self.next += 1;
        self.stale
    }
}
