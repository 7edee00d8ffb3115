//! The TTLs that a trace writes, to tell whether it is long enough to show what they lead to.

use crate::metrics::doubt::{Doubt, InputDoubt};
use crate::request::{Expiry, Op, Request};
use crate::units::{Millis, Nanos};

/// After this many batches, only one in this many is looked at.
const EVERY: u64 = 64;

pub(super) struct Lifetimes {
    batches: u64,
    /// For each power of two, how many TTLs were written and their sum in milliseconds.
    by_size: [(f64, f64); 64],
}

impl Default for Lifetimes {
    fn default() -> Self {
        Self { batches: 0, by_size: [(0.0, 0.0); 64] }
    }
}

impl Lifetimes {
    #[inline]
    pub(super) fn sample(&mut self, batch: &[Request]) {
        self.batches += 1;
        if self.batches <= EVERY || self.batches.is_multiple_of(EVERY) {
            self.count(batch, if self.batches <= EVERY { 1.0 } else { EVERY as f64 });
        }
    }

    fn count(&mut self, batch: &[Request], weight: f64) {
        for request in batch {
            let ttl = match request.field().map_or(request.expiry, |field| field.expiry) {
                Expiry::After(ttl) => ttl.0.min(Nanos::LONGEST.whole_millis().0),
                // A change in place only repeats the deadline that its key has.
                Expiry::At(deadline) if request.op != Op::Update => {
                    deadline.stale_from().saturating_sub(request.at).whole_millis().0
                }
                _ => continue,
            };
            let (count, sum) = &mut self.by_size[ttl.max(1).ilog2() as usize];
            (*count, *sum) = (*count + weight, *sum + weight * ttl as f64);
        }
    }

    /// A server holds keys in proportion to their TTLs. If most of those would outlast the trace, it shows too little.
    pub(super) fn doubt(&self, length: Nanos) -> Option<Doubt> {
        let longer = self.by_size.iter().filter(|(count, sum)| *sum > count * length.as_millis_f64());
        let (count, sum) = longer.clone().max_by(|one, other| one.1.total_cmp(&other.1))?;
        let [outlasting, all] = [longer.map(|it| it.1).sum::<f64>(), self.by_size.iter().map(|it| it.1).sum()];
        let in_seconds =
            |time: Nanos| if time.0 < 1_000_000_000 { time } else { Nanos::from_secs(time.0 / 1_000_000_000) };
        let (length, ttl) = (in_seconds(length), in_seconds(Millis((sum / count).round() as u64).into()));
        (outlasting > all / 2.0).then(|| InputDoubt::TraceShorterThanTtls { length, ttl }.into())
    }
}
