//! Server versions as data: their rules, settings, memory layouts and costs.
//!
//! Nothing outside this folder asks which version it is.

mod allocation;
mod clock;
mod collections;
mod costs;
mod field_rules;
mod field_sizes;
mod memory;
mod release;
mod rules;
mod settings;
mod size_classes;
mod table_bytes;
mod versions;

pub(crate) use allocation::{AllocatorRules, DefragRules, DefragSettings, Quantum, ThreadCacheRules};
pub(crate) use clock::Clock;
pub(crate) use collections::{Collection, CollectionKind, Encoding, Packs, STREAM_NODE_BYTES, packed_entry};
pub(crate) use costs::{ColdStart, Cost, Costs, WorkingSet};
pub(crate) use field_rules::{FieldRules, Reclaim, StaleAccess};
pub(crate) use field_sizes::{FieldSizes, HashForm, HashOutline};
pub(crate) use memory::{Allocations, Footprint, KeyAllocations, Value};
pub(crate) use release::{Release, Since};
pub(crate) use rules::*;
pub use rules::{CycleRules, Repeat};
pub use settings::CycleLimits;
pub(crate) use settings::{Policy, Ranking, Settings};
pub(crate) use size_classes::longest_in_class;
pub(crate) use versions::{MODELS, Model};
