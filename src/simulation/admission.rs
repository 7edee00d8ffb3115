//! Refusing a run that would not fit in memory, before it starts.

mod free_memory;

pub(crate) use free_memory::free_memory;

use super::Run;
use super::scaling::{MOST_WINDOW_KEYS, scale_of, shrink_of};
use crate::error::{Problem, Result};
use crate::import::estimate_input_keys;
use crate::metrics::Role;
use crate::model::{Pick, Reclaim};
use crate::units::{Bytes, Scale};
use crate::workload::Family;

const PER_KEY: f64 = 32.0;

/// The run's estimated memory, if that much is `free`.
pub(crate) fn admit(run: Run, free: Bytes) -> Result<Bytes> {
    if run.workload.families.iter().flat_map(|family| &family.fields).any(|fields| fields.ttl.expiring_share() > 0.0) {
        run.setup.model.require_field_ttls().map_err(|problem| problem.at(&run.workload.name))?;
    }
    /// No one server holds more, so a workload that does has a slip in it.
    const MOST_KEYS: f64 = 1e10;
    let keys = run.workload.preloaded_keys();
    if keys > MOST_KEYS && !scale_of(run.workload).is_exact() {
        let what = format!(
            "it starts with {keys:.1e} keys, over the limit of {MOST_KEYS:.0e} for one server, and needs about {} of memory",
            host_bytes(run)
        );
        return Err(Problem::new(what, "lower `preload`, or set `shards` to simulate one primary of a cluster")
            .at(&run.workload.name));
    }
    let bytes = match scale_of(run.workload) {
        Scale::EXACT => host_bytes(run),
        scale => {
            let small = run.workload.miniature(shrink_of(run.workload, scale));
            let window = run.workload.peak_keys(Some(1.0)) + estimate_input_keys(&run.workload.input);
            host_bytes(run.of(&small)) + Bytes((window.min(MOST_WINDOW_KEYS as f64) * PER_KEY) as u64)
        }
    };
    if bytes <= free {
        return Ok(bytes);
    }
    let what = format!("the `{}` run needs about {bytes} of memory, and {free} is free", run.strategy.name);
    let fix = "simulate a miniature with --scale, such as --scale 64; if the keys are a whole cluster's, set `shards`";
    Err(Problem::new(what, fix).at(&run.workload.name))
}

/// About how much of this machine's memory a run takes at its peak.
fn host_bytes(run: Run) -> Bytes {
    const PER_KEY_IN_INDEX: f64 = 48.0;
    const PER_KEY_FOR_EVICTION: f64 = 24.0;
    const PER_CHANGE_IN_FLIGHT: f64 = 96.0;
    const PER_SAMPLE: f64 = 400.0;
    const PER_FAMILY: f64 = 2.5e5;
    const BASE: f64 = 8e6;
    /// No key takes less of the simulated server's memory.
    const SMALLEST_KEY: f64 = 48.0;

    let Run { workload, setup, strategy, .. } = run;
    let input_keys = estimate_input_keys(&workload.input) / workload.shrunk_by.as_f64();
    let instance = strategy.make();
    // Under heavy churn, random sampling leaves over half of the keys stale, and a cursor up to a third.
    let stored_per_live = if setup.model.cycle.pick == Pick::Random { 2.5 } else { 1.5 };
    let mut keys = workload.peak_keys((strategy.role != Role::LazyOnly).then_some(stored_per_live)) + input_keys;
    let mut per_key = PER_KEY + if instance.index().is_some() { PER_KEY_IN_INDEX } else { 0.0 };
    if let Some(limit) = setup.settings.maxmemory {
        keys = keys.min(limit.0 as f64 / SMALLEST_KEY + workload.preloaded_keys() + input_keys);
        per_key += PER_KEY_FOR_EVICTION;
    }
    let duration = workload.duration.unwrap_or_default();
    let in_flight = workload.replication.map_or(0.0, |replication| {
        per_key += PER_KEY;
        workload.expected_requests() * (replication.delay.0 as f64 / duration.0.max(1) as f64).min(1.0)
    });
    let samples = workload.sample_every.map_or(0, |every| duration.0 / every.0) as f64;
    let families = workload.families.len() as f64;
    Bytes(
        (BASE
            + field_bytes(run)
            + keys * per_key
            + in_flight * PER_CHANGE_IN_FLIGHT
            + samples * PER_SAMPLE
            + families * PER_FAMILY) as u64,
    )
}

/// What hash fields add to that.
fn field_bytes(Run { workload, setup, strategy, .. }: Run) -> f64 {
    const PER_FIELD: f64 = 110.0;
    /// A hash with one field takes most for it.
    const PER_HASH: f64 = 350.0;
    const REMOVED_PER_DATABASE_SECOND: f64 = 10_000.0;

    let removed = match setup.model.fields.reclaim {
        _ if strategy.role == Role::LazyOnly => None,
        Reclaim::InOrderBySlot if setup.settings.cluster_enabled => None,
        Reclaim::Sampled => Some(f64::INFINITY),
        _ => Some(REMOVED_PER_DATABASE_SECOND * f64::from(setup.settings.databases)),
    };
    let mut fields = workload.peak_fields(removed);
    if let Some(limit) = setup.settings.maxmemory {
        const SMALLEST_FIELD: f64 = 16.0;
        let preloaded: f64 = workload.families.iter().map(Family::preloaded_fields).sum();
        fields = fields.min(limit.0 as f64 / SMALLEST_FIELD + preloaded);
    }
    let with_fields = workload.families.iter().filter(|family| family.fields.is_some());
    let hashes: f64 = with_fields.map(|family| family.population.map_or(f64::INFINITY, |names| names as f64)).sum();
    fields * PER_FIELD + hashes.min(fields) * PER_HASH
}
