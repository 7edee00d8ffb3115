//! One typed observation of a real server, merged from every source. Each gives what it knows best:
//!
//! | Source | Gives |
//! |---|---|
//! | A probe, or else a dump | The inventory: what memory holds by prefix, and the deadlines to come |
//! | INFO | Readings over time: totals, rates and buffers |
//! | A log | The traffic of each prefix: reads, renewals and the TTLs as written |
//! | A history | Records of minutes to days, for slow trends and what repeats |
//! | CONFIG GET, INFO, a config file | Settings |

mod disagreement;
mod dump;
mod figure;
mod implied;
mod inventory;
mod lifetimes;
mod observation;
mod past;
#[cfg(feature = "cli")]
mod probe;
mod record;
mod sample;
mod sampled_key;
mod settings;
#[cfg(all(test, feature = "cli"))]
mod simulated;
mod sizes;
mod traffic;
mod watched;

pub(crate) use disagreement::{Compared, Disagreement, Witness};
pub(crate) use figure::{Amount, Basis, Range, Stale, StaleKeys};
pub(crate) use implied::{Daily, Guess, Implied, Start, USUAL_NAME_LEN};
pub(crate) use inventory::{Bunch, Inventory, Origin, Stock};
pub(crate) use lifetimes::{Lifetimes, Part};
pub(crate) use observation::{Observation, Sources};
pub(crate) use past::{last_readings, since_restart};
#[cfg(all(test, feature = "cli"))]
pub(crate) use probe::RECLAIM_SHARES;
#[cfg(feature = "cli")]
pub(crate) use probe::{
    Announcement, Exchange, Learnt, Network, Primaries, ProbeOptions, Pulse, Reclaimer, Target, TlsFiles, Transport,
    probe, probe_cluster, probe_with, run_id_in,
};
pub(crate) use record::{Detail, Event, Expiries, Happening, Holding, NamedCause, Past, Record, Sample};
pub(crate) use sample::{ProbeCost, Probed};
pub(crate) use sampled_key::{SampledKey, Use};
#[cfg(all(test, feature = "cli"))]
pub(crate) use simulated::SimulatedServer;
pub(crate) use sizes::Sizes;
pub(crate) use traffic::{LoggedKeys, MOST_GROUPS, Timeline, Traffic, Unwritten};
pub(crate) use watched::Flow;
