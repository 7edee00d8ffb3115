//! What a dump shows of the server that wrote it, and what it cannot show.

use std::path::Path;

use super::{About, Census, Rdb};
use crate::error::Result;
use crate::metrics::doubt::{Doubt, FitDoubt, Shortfall};
use crate::model::{Model, Quantum};
use crate::units::Bytes;
use crate::workload::Override;

const SLOTS: u64 = 16_384;
const EMPTY_SERVER: Bytes = Bytes(1_000_000);
/// Less than this is lost among the empty server, its modules and its clients.
const LEAST_TELLING: Bytes = Bytes(6 << 20);

fn change(path: &str, value: impl ToString) -> Override {
    Override::text(path, &value.to_string(), "--snapshot")
}

fn opening(path: &Path) -> Result<About> {
    let mut rdb = Rdb::open(path)?;
    rdb.next()?;
    Ok(rdb.about)
}

/// Cluster mode, if the dump shows it: from Redis 7.4 and Valkey 8.0 on, it does.
pub(crate) fn mode_of(path: &Path) -> Result<Option<Override>> {
    Ok((opening(path)?.slots > 0).then(|| change("server.cluster-enabled", "yes")))
}

/// The version and build of the server that wrote a dump, and its share of a cluster, as changes to a workload.
pub(crate) fn server_of(path: &Path) -> Result<Vec<Override>> {
    let about = opening(path)?;
    let version = about.server.as_ref().filter(|server| Model::nearest(server).is_ok());
    let mut changes = Vec::from_iter(version.map(|version| change("server.model", version)));
    if about.slots > 0 || about.used_memory >= Some(LEAST_TELLING) {
        let census = Census::take(path, None, u16::MAX, &[])?;
        changes.extend(census.shows_system_jemalloc().then(|| change("server.allocator-quantum", 16)));
        // A slot with no key is not listed, so they show only where keys are plenty.
        let (slots, keys) = (census.about.slots, census.keys.values().map(|keys| keys.total()).sum::<u64>());
        let shards = (slots >= 64 && keys >= 3 * slots).then(|| (SLOTS + slots / 2) / slots);
        changes.extend(shards.filter(|&shards| shards > 1).map(|shards| change("shards", shards)));
    }
    Ok(changes)
}

impl About {
    /// The nearest model to the server that wrote it.
    pub(super) fn model(&self) -> &'static Model {
        let nearest = |name: &str| Model::nearest(name).ok().map(|(model, _)| model);
        self.server.as_deref().and_then(nearest).or(nearest(Model::DEFAULT_NAME)).expect("the default is a model")
    }

    /// Up to 4.0.9, a server did not save the keys that were past their deadline.
    pub(crate) fn omits_overdue_keys(&self) -> bool {
        const FIRST_FORMAT_OF_5_0: u32 = 9;
        let numbers = self.server.as_deref().and_then(|server| server.strip_prefix("redis-"));
        let numbers = numbers.map(|numbers| numbers.split('.').map_while(|it| it.parse::<u8>().ok()));
        numbers.map_or(self.format < FIRST_FORMAT_OF_5_0, |numbers| numbers.le([4, 0, 9]))
    }
}

impl Census {
    /// What the keys and their tables took on the server that wrote them.
    fn memory(&self, quantum: Quantum) -> Bytes {
        Bytes(
            self.own_bytes[usize::from(quantum == Quantum::Sixteen)]
                .0
                .saturating_add(self.table_bytes(self.about.model()).0),
        )
    }

    /// Whether `used-mem` is what the keys take with a quantum of 16 bytes, and clearly more than with one of 8.
    pub(crate) fn shows_system_jemalloc(&self) -> bool {
        let Some(used) = self.about.used_memory.filter(|&used| used >= LEAST_TELLING) else { return false };
        let [eight, sixteen] = [Quantum::Eight, Quantum::Sixteen].map(|quantum| self.memory(quantum).0 as f64);
        let is_near = ((used - EMPTY_SERVER).0 as f64 / sixteen - 1.0).abs() <= 0.025;
        self.about.slots == 0 && is_near && sixteen >= 1.06 * eight
    }

    /// If `used-mem` is far above what the keys take.
    fn shortfall(&self) -> Option<Shortfall> {
        let (used, keys) = (self.about.used_memory?, self.memory(Quantum::Eight));
        let rest = used.0.saturating_sub(keys.0);
        (rest >= LEAST_TELLING.0 && rest > used.0 / 3).then_some(Shortfall { used, keys })
    }

    /// Why these may not be all the keys that the server held.
    pub(crate) fn missing_keys(&self) -> Vec<Doubt> {
        let doubts = [
            (self.about.omits_overdue_keys(), FitDoubt::DumpOmitsOverdueKeys(self.shortfall())),
            (self.about.commands_after > 0, FitDoubt::DumpHasCommands(self.about.commands_after)),
            (self.has_increments, FitDoubt::DumpIsAofBase),
            (self.is_zero_assumed, FitDoubt::UntimedDump),
        ];
        doubts.into_iter().filter(|&(applies, _)| applies).map(|(_, doubt)| doubt.into()).collect()
    }

    /// Memory that the server held beside these keys, if that is much.
    pub(crate) fn unexplained_memory(&self) -> Option<Doubt> {
        self.shortfall().filter(|_| !self.about.omits_overdue_keys()).map(|it| FitDoubt::DumpFallsShort(it).into())
    }
}
