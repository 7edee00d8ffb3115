//! The signs that were measured on a real server, with no simulation.

mod bursts;
mod doubts;
mod limit;

use super::signs::{BufferKind, Buffers, Held, Resident, Signs, SlowFree, StaleFields, StaleKeys};
use crate::analysis::Setup;
use crate::import::Observed;
use crate::model::Cost;
use crate::observe::{Basis, Inventory, Observation};
use crate::units::{Bytes, Nanos};

/// A collection's memory is known, and its elements are taken to be about this large with their entries.
const BYTES_AN_ELEMENT: f64 = 80.0;
/// Code, stacks and the allocator's own books: what any server keeps resident beside its `used_memory`.
const PROCESS_BYTES: f64 = (20 << 20) as f64;

impl Signs {
    pub(crate) fn of_observation(seen: &Observation) -> Self {
        let (readings, inventory) = (seen.readings.as_ref(), seen.inventory.as_ref());
        Self {
            setup: setup(seen),
            needed: None,
            stale_keys: stale_keys(seen),
            stale_fields: inventory.filter(|_| seen.dump.is_some()).map(|inventory| stale_fields(seen, inventory)),
            bursts: bursts::of(seen),
            slowest_free: inventory.map(|inventory| slowest_free(seen, inventory)),
            tables: None,
            evictions: readings.and_then(|readings| limit::evictions(seen, readings)),
            refusals: readings.and_then(|readings| limit::refusals(seen, readings)),
            no_ttl_growth: readings.and_then(|readings| limit::no_ttl_growth(seen, readings)),
            resident: readings.and_then(resident),
            buffers: readings.and_then(buffers),
            load: None,
            doubts: doubts::stated(seen),
            lesser_doubts: doubts::blind_spots(seen),
        }
    }
}

fn setup(seen: &Observation) -> Setup {
    let mut setup = Setup::of(&seen.server, seen.server.server().model.name, Nanos::ZERO);
    let allocator = seen.readings.as_ref().and_then(|readings| readings.allocator.as_deref());
    setup.defrag_ignores.take_if(|_| allocator.is_some_and(|name| !name.starts_with("jemalloc")));
    setup
}

fn stale_keys(seen: &Observation) -> Option<StaleKeys> {
    let stale = seen.stale?;
    let holder = seen.inventory.as_ref().and_then(|inventory| inventory.largest(|stock| stock.stale.bytes.value));
    Some(StaleKeys {
        levels: vec![Held::now(stale.bytes.likely, seen.memory())],
        guess: (stale.basis == Basis::Assumed).then_some((stale.bytes.low, stale.bytes.high)),
        holder: holder.map(|(prefix, stock)| (prefix, (stock.stale.bytes.value / stale.bytes.likely).min(1.0))),
        ..StaleKeys::default()
    })
}

fn stale_fields(seen: &Observation, inventory: &Inventory) -> StaleFields {
    let stale = inventory.total().stale_fields;
    StaleFields {
        family: inventory.largest(|stock| stock.stale_fields.bytes).map(|(prefix, _)| prefix),
        levels: vec![(Held::now(stale.bytes, seen.memory()), stale.keys, None)],
    }
}

fn slowest_free(seen: &Observation, inventory: &Inventory) -> SlowFree {
    let server = seen.server.server();
    let largest =
        inventory.largest(|stock| stock.largest_expiring_collection).filter(|_| !server.settings.lazyfree_expire);
    let Some((prefix, stock)) = largest else { return SlowFree::default() };
    let micros =
        stock.largest_expiring_collection / BYTES_AN_ELEMENT * server.model.costs[Cost::FreeElement].as_micros_f64();
    SlowFree { family: Some(prefix), micros, expires: true, ..SlowFree::default() }
}

fn float(bytes: Bytes) -> f64 {
    bytes.0 as f64
}

fn resident(readings: &Observed) -> Option<Resident> {
    let memory = readings.now().memory?;
    Some(Resident {
        bytes: float(memory.resident?),
        used: float(memory.used),
        baseline: PROCESS_BYTES,
        holes: memory.holes.map(float),
        unreturned: memory.unreturned.map(float),
        is_defragmenting: readings.is_defragmenting,
        family: None,
    })
}

fn buffers(readings: &Observed) -> Option<Buffers> {
    let memory = readings.now().memory?;
    let parts = [
        (BufferKind::Clients, memory.clients.unwrap_or_default()),
        (
            BufferKind::Replication,
            [memory.replicas, memory.backlog, memory.aof, memory.cluster_links]
                .into_iter()
                .flatten()
                .sum::<crate::units::Bytes>(),
        ),
        (BufferKind::Unnamed, memory.unnamed.unwrap_or_default()),
    ];
    Some(Buffers { parts: parts.map(|(kind, bytes)| (kind, float(bytes))).into(), memory: float(memory.used) })
}
