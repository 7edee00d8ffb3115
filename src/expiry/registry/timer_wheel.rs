//! A hierarchical timer wheel (Varghese and Lauck, 1987) with the spans of Caffeine's. A key is filed in the finest wheel
//! that reaches its deadline; when time passes a bucket, its keys expire or are filed again in a finer wheel.
//!
//! Unlike Caffeine's it works under the real cycle's budgets and gates, so that it is compared on equal terms. The last
//! wheel's single bucket is visited only for the keys that have come within reach.

use crate::expiry::cycle::Pacing;
use crate::expiry::deadlines::Deadlines;
use crate::expiry::{Context, IndexCost, Outcome, Step, Strategy, StrategyKind, Turn};
use crate::units::{Bytes, Deadline, Key, Nanos};

/// The logarithm of each wheel's tick in nanoseconds: 1.07 s, 1.14 min, 1.22 h, 1.63 d and 6.5 d. Each tick is the span of the wheel before.
const TICK_BITS: [u32; 5] = [30, 36, 42, 47, 49];
/// Two pointers, and the two neighbours that they lead to.
const COST: IndexCost = IndexCost::new(Bytes(16), 2);

pub(super) fn kind() -> StrategyKind {
    StrategyKind::new("timer-wheel", TimerWheel::default)
        .described("Five wheels of buckets with ticks from 1.07 s up, as in Caffeine")
}

#[derive(Default)]
struct TimerWheel {
    wheels: Wheels,
    pacing: Pacing,
}

/// A bucket is a range of deadlines, so each wheel is kept in their order.
#[derive(Default)]
struct Wheels {
    levels: [Deadlines; TICK_BITS.len()],
    now: Nanos,
}

impl Wheels {
    fn file(&mut self, key: Key, deadline: Deadline) {
        let wait = deadline.stale_from().saturating_sub(self.now);
        let level = TICK_BITS[1..].iter().take_while(|&&span_bits| wait.0 >> span_bits > 0).count();
        self.levels[level].change(key, None, Some(deadline));
    }

    /// Takes one key from a bucket that is due: a finest one once its tick has passed, a coarser one as its tick begins.
    fn advance(&mut self, server: &mut Context<'_>) -> bool {
        self.now = server.now();
        let tick_start = |bits: u32| self.now.0 >> bits << bits;
        if let Some(key) = self.levels[0].pop_stale(Nanos(tick_start(TICK_BITS[0]))) {
            server.charge(Step::Index, 1);
            server.expire(key);
            return true;
        }
        let due = (1..TICK_BITS.len()).find_map(|level| {
            let tick_end = Nanos(tick_start(TICK_BITS[level]) + (1 << TICK_BITS[level]) - 1);
            self.levels[level].earliest().zip(self.levels[level].pop_stale(tick_end))
        });
        let Some((deadline, key)) = due else { return false };
        server.charge(Step::Index, 1 + COST.steps_per_change);
        self.file(key, deadline);
        true
    }
}

impl Strategy for TimerWheel {
    fn take_turn(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome {
        self.pacing.drain(turn, server, |server| self.wheels.advance(server))
    }

    fn wants_before_sleep(&self, _: &Context<'_>) -> bool {
        self.pacing.timed_out
    }

    fn index(&self) -> Option<IndexCost> {
        Some(COST)
    }

    fn deadline_changed(&mut self, key: Key, old: Option<Deadline>, new: Option<Deadline>) {
        self.wheels.levels.iter_mut().for_each(|wheel| wheel.change(key, old, None));
        if let Some(deadline) = new {
            self.wheels.file(key, deadline);
        }
    }
}
