//! The signs of keys that stay too long, and of clients that wait.

use super::amounts::{Held, Tally};

/// What cycles do to clients.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Waits {
    pub longest_cycle: f64,
    /// In the worst window. `None` where no client was there to wait.
    pub worst_p99: Option<f64>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct StaleKeys {
    /// The first that matters is reported.
    pub levels: Vec<Held>,
    /// The least and the most, where sizes are a guess.
    pub guess: Option<(f64, f64)>,
    /// The family with the most stale bytes, and its share of them.
    pub holder: Option<(String, f64)>,
    /// Whether what a storm holds while it drains was left out.
    pub is_beside_storm: bool,
    pub cycle: Option<CycleState>,
    /// Of long cycles, if it is a backlog that makes them so.
    pub waits: Option<Waits>,
    /// Keys come due faster than the cycle frees them.
    pub is_always_behind: bool,
    /// Reads that got an expired value.
    pub served: f64,
    /// The strategy does not expire keys both on access and in the background.
    pub lacks_a_way: bool,
}

/// Why the cycle leaves stale keys.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CycleState {
    Paused,
    AtLimit {
        hits: f64,
        longest: f64,
    },
    KeepsUp,
    WaitsForTick,
    FindsNothing {
        keys_a_cycle: f64,
    },
    /// This share of the keys with a TTL is stale.
    LooksClean {
        stale_share: f64,
    },
}

#[derive(Debug, Clone, Default)]
pub(crate) struct StaleFields {
    pub family: Option<String>,
    /// Their bytes, their number, and the number of all fields with a deadline if that is known.
    pub levels: Vec<(Held, f64, Option<f64>)>,
}

/// Those that tell of keys that expired.
#[derive(Debug, Clone)]
pub(crate) struct Events {
    pub is_heard: bool,
    pub family: Option<String>,
    pub lag: f64,
    /// Stale keys, whose events are yet to be sent.
    pub waiting: f64,
}

/// Many keys that come due together.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Burst {
    pub family: Option<String>,
    pub keys: Option<f64>,
    pub time: BurstTime,
    /// `None` where no source times the cycle.
    pub waits: Option<Waits>,
    /// The share of memory that the keys hold meanwhile.
    pub share: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum BurstTime {
    InRun {
        at_limit: f64,
    },
    Draining {
        expiries: Tally,
        left: f64,
        limit_hits: f64,
    },
    Past {
        lasted: f64,
        ago: f64,
        limit_hits: f64,
    },
    /// It has come so many times in a history, the last of them so long `ago`.
    Repeats {
        times: usize,
        every: f64,
        ago: f64,
        limit_hits: f64,
    },
    /// `work` is the time that freeing them takes, in all.
    Due {
        after: f64,
        within: f64,
        work: f64,
    },
}

/// The value that takes longest to free.
#[derive(Debug, Clone, Default)]
pub(crate) struct SlowFree {
    pub family: Option<String>,
    pub micros: f64,
    pub expires: bool,
    pub is_evicted: bool,
    /// Of the cycles that free such values.
    pub waits: Option<Waits>,
    /// Whether those cycles are long.
    pub in_long_cycles: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Load {
    /// When the run was given up, if it was.
    pub given_up: Option<f64>,
    /// In the worst window, unless cycles or big keys explain it.
    pub unexplained_p99: f64,
    pub is_paused: bool,
}

impl Waits {
    /// A client p99 that needs a cause.
    pub(in crate::diagnosis) const SLOW_P99: f64 = 2000.0;
    /// Cycles can follow each other, so a client may wait for up to this many times the longest.
    pub(in crate::diagnosis) const MOST_CYCLES: f64 = 4.0;

    /// The worst p99, if it is slow and cycles are long enough to be why.
    pub(crate) fn felt_p99(self) -> Option<f64> {
        self.worst_p99.filter(|worst| (Self::SLOW_P99..=Self::MOST_CYCLES * self.longest_cycle).contains(worst))
    }

    /// Where no client was there to wait, the longest cycle is what one would have met.
    pub(in crate::diagnosis) fn met(self) -> f64 {
        self.worst_p99.map_or(self.longest_cycle, |worst| worst.min(2.0 * self.longest_cycle))
    }
}
