//! How much of a steady state fits under `maxmemory`.

use super::{Crowding, SteadyState};
use crate::keyspace::settled_table_bytes;
use crate::workload::schema::{Family, Preload, Workload};

/// What makes the steady states of the `settled` families fit beside the others' preloads, under the first model.
pub(in crate::workload) fn crowding(workload: &Workload, settled: fn(&Family) -> bool) -> Crowding {
    const HALVINGS: u32 = 20;
    /// The natural logarithms of the rarest and the most frequent eviction of one key, in a millisecond.
    const EVICTIONS: (f64, f64) = (-35.0, 0.0);
    let setup = workload.server();
    let Some(limit) = setup.settings.maxmemory.filter(|_| workload.families.iter().any(settled)) else {
        return Crowding::Room;
    };
    let key_bytes = |family: &Family| family.mean_of_key_bytes(setup.model, |bytes| bytes);
    let families: Vec<_> = workload.families.iter().map(|family| (family, key_bytes(family))).collect();
    let fits = |crowding| {
        let mut bytes = 0.0;
        let mut databases = vec![[0.0; 2]; setup.settings.databases.into()];
        for &(family, key_bytes) in &families {
            let keys = match family.preload {
                Preload::Fresh(keys) | Preload::Aged(keys) if !settled(family) => keys as f64,
                _ => SteadyState::of(family, crowding).keys(),
            };
            bytes += keys * key_bytes;
            databases[family.db.index()][0] += keys;
            databases[family.db.index()][1] += keys * family.ttl.expiring_share();
        }
        let table = |&keys: &f64| settled_table_bytes(keys as u64, setup.model, workload.shrunk_by).0 as f64;
        bytes + databases.iter().flatten().map(table).sum::<f64>() <= limit.0 as f64
    };
    if fits(Crowding::Room) {
        return Crowding::Room;
    }
    let evicts = setup.settings.policy.ranking().is_some();
    let crowding = |pressure: f64| match evicts {
        true => Crowding::Evictions(libm::exp(EVICTIONS.0 + pressure * (EVICTIONS.1 - EVICTIONS.0))),
        false => Crowding::Refusals(libm::exp(pressure * EVICTIONS.0)),
    };
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..HALVINGS {
        let pressure = (low + high) / 2.0;
        *if fits(crowding(pressure)) { &mut high } else { &mut low } = pressure;
    }
    crowding(high)
}
