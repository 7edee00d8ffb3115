//! What causes are judged by. A sign that is `None` could not be seen, which is not the same as a sign of zero.
//!
//! Sizes are in bytes, waits in microseconds, and other times in seconds.

use crate::analysis::{Need, Setup};
use crate::metrics::Doubt;

#[derive(Debug, Clone, Default)]
pub(crate) struct Signs {
    /// What is in force, so that no remedy repeats it.
    pub setup: Setup,
    /// The least `maxmemory` that would have been enough.
    pub needed: Option<Need>,
    pub stale_keys: Option<StaleKeys>,
    pub stale_fields: Option<StaleFields>,
    pub bursts: Option<Vec<Burst>>,
    pub slowest_free: Option<SlowFree>,
    pub tables: Option<Tables>,
    pub evictions: Option<Evictions>,
    pub refusals: Option<Refusals>,
    pub no_ttl_growth: Option<Growth>,
    pub resident: Option<Resident>,
    pub buffers: Option<Buffers>,
    pub load: Option<Load>,
    /// Each rules out an all-clear.
    pub doubts: Vec<Doubt>,
    /// These do too, but beside a cause they would only distract.
    pub lesser_doubts: Vec<Doubt>,
}

/// So many bytes, out of so much memory.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Held {
    pub bytes: f64,
    pub memory: f64,
    pub when: When,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum When {
    #[default]
    Now,
    OnAverage,
    /// In the last quarter of a run.
    Late,
    AtEnd,
    /// By a model, once nothing changes any more.
    Settled,
}

/// How often something happened, as well as the source can say.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Tally {
    InRun(f64),
    ASecond(f64),
    ASecondSinceStart(f64),
    BetweenDumps(f64),
    SinceStart(f64),
}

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
    InRun { at_limit: f64 },
    Draining { expiries: Tally, left: f64, limit_hits: f64 },
    Past { lasted: f64, ago: f64, limit_hits: f64 },
    Due { after: f64, within: f64 },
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
pub(crate) struct Tables {
    /// In arrays that wait for a rehash or a shrink.
    pub spare: Vec<Held>,
    /// What a server that has since emptied used to hold.
    pub usual_memory: f64,
    /// Live keys that were evicted for a table that grew, and their share of the keys and of all evictions.
    pub evicted: f64,
    pub share_of_keys: f64,
    pub share_of_evictions: f64,
}

#[derive(Debug, Clone)]
pub(crate) struct Evictions {
    /// Of live keys.
    pub tally: Tally,
    pub family: Option<String>,
    pub lifespan: Option<Lifespan>,
    /// Of the keys that go, the share that is evicted.
    pub share: f64,
    /// How much more memory would keep each key for its whole TTL.
    pub lacking: Option<f64>,
    /// The server is well below its limit now.
    pub is_past: bool,
}

/// How long evicted keys last.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Lifespan {
    Cut { life: f64, ttl: f64 },
    Left(f64),
    NoTtl,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Refusals {
    /// `None` where they are not counted.
    pub tally: Option<Tally>,
    /// At the limit, with nothing that may be evicted.
    pub is_stuck: bool,
    pub share_of_requests: f64,
    /// The keys that fill the server.
    pub family: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Growth {
    pub family: Option<String>,
    /// Zero unless it lasts, and is more than chance. `None` where the time is unknown.
    pub bytes_a_second: Option<f64>,
    pub keys: Option<Tally>,
    /// What was added while it was looked at.
    pub added: f64,
    /// What these keys hold by now, if that is known.
    pub held: Option<Held>,
    pub memory: f64,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Resident {
    pub bytes: f64,
    pub used: f64,
    /// What any process has beside `used`, and a run leaves out.
    pub baseline: f64,
    /// Free room between keys, and freed pages that the allocator has yet to give back.
    pub holes: Option<f64>,
    pub unreturned: Option<f64>,
    pub is_defragmenting: bool,
    /// The keys whose going left the holes.
    pub family: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Buffers {
    pub parts: Vec<(BufferKind, f64)>,
    pub memory: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BufferKind {
    Clients,
    Replication,
    /// Overhead that INFO counts and does not name, as on managed services.
    Unnamed,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Load {
    /// When the run was given up, if it was.
    pub given_up: Option<f64>,
    /// In the worst window, unless cycles or big keys explain it.
    pub unexplained_p99: f64,
    pub is_paused: bool,
}

impl Held {
    pub(crate) fn now(bytes: f64, memory: f64) -> Self {
        Self { bytes, memory, when: When::Now }
    }

    pub(crate) fn share(self) -> f64 {
        (self.bytes / self.memory.max(1.0)).min(1.0)
    }
}

impl Tally {
    pub(super) fn is_some(self) -> bool {
        let (Self::InRun(number)
        | Self::ASecond(number)
        | Self::ASecondSinceStart(number)
        | Self::BetweenDumps(number)
        | Self::SinceStart(number)) = self;
        number > 0.0
    }
}

impl Waits {
    /// A client p99 that needs a cause.
    pub(super) const SLOW_P99: f64 = 2000.0;
    /// Cycles can follow each other, so a client may wait for up to this many times the longest.
    pub(super) const MOST_CYCLES: f64 = 4.0;

    /// The worst p99, if it is slow and cycles are long enough to be why.
    pub(crate) fn felt_p99(self) -> Option<f64> {
        self.worst_p99.filter(|worst| (Self::SLOW_P99..=Self::MOST_CYCLES * self.longest_cycle).contains(worst))
    }

    /// Where no client was there to wait, the longest cycle is what one would have met.
    pub(super) fn met(self) -> f64 {
        self.worst_p99.map_or(self.longest_cycle, |worst| worst.min(2.0 * self.longest_cycle))
    }
}

impl Signs {
    /// Whether the server loses keys or writes for lack of memory.
    pub(super) fn is_crowded(&self) -> bool {
        self.evictions.as_ref().is_some_and(|it| it.tally.is_some() && !it.is_past)
            || self.refusals.as_ref().is_some_and(|it| it.is_stuck || it.tally.is_some_and(Tally::is_some))
    }
}
