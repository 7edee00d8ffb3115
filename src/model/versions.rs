//! One row of parameters for each line of server versions.

use std::sync::LazyLock;

use super::costs::VersionCosts;
use super::{
    AllocatorRules, ClusterLayout, CollectionLayout, CommandRules, Cost, Costs, CronRehash, CycleRules, DefragRules,
    FieldRules, Fill, ForkRules, KeyLayout, Mode, PastDeadline, Pick, Quantum, Release, Repeat, ResizeRules,
    SettingRules, SlotHeaders, TableLayout, TableRules, ThreadCacheRules,
};
use crate::error::Problem;
use crate::units::{Bytes, Nanos};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Model {
    pub name: &'static str,
    /// The versions that behave this way, and what sets them apart.
    pub summary: &'static str,
    pub cycle: CycleRules,
    pub table: TableRules,
    pub keys: KeyLayout,
    /// Applies only in that mode.
    pub cluster: ClusterLayout,
    pub mode: Mode,
    pub collections: CollectionLayout,
    pub fields: FieldRules,
    pub commands: CommandRules,
    pub settings: SettingRules,
    pub allocator: AllocatorRules,
    /// The default `repl-backlog-size`.
    pub backlog: Bytes,
    pub costs: Costs,
}

pub(crate) static MODELS: [Model; 8] =
    [REDIS_5_0, REDIS_6_2, REDIS_7_2, REDIS_7_4, REDIS_8_8, REDIS_8_10, VALKEY_8_0, VALKEY_9_1];

/// Each row on either allocator, alone and in a cluster.
static DEPLOYED: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let ways =
        [Quantum::Eight, Quantum::Sixteen].map(|quantum| [Mode::Standalone, Mode::Cluster].map(|mode| (quantum, mode)));
    let deployed = |model: &'static Model| {
        let in_way =
            |(quantum, mode)| Model { allocator: AllocatorRules { quantum, ..model.allocator }, mode, ..model.clone() };
        ways.into_iter().flatten().map(in_way)
    };
    MODELS.iter().flat_map(deployed).collect()
});

/// The first version of a product that each model is the nearest to, newest first.
const NEAREST_FROM: [(&str, (u32, u32), &str); 10] = [
    ("redis", (8, 10), "redis-8.10"),
    ("redis", (8, 2), "redis-8.8"),
    ("redis", (7, 3), "redis-7.4"),
    ("redis", (7, 1), "redis-7.2"),
    ("redis", (6, 0), "redis-6.2"),
    ("redis", (0, 0), "redis-5.0"),
    ("valkey", (8, 1), "valkey-9.1"),
    ("valkey", (8, 0), "valkey-8.0"),
    ("valkey", (7, 0), "redis-7.2"),
    ("valkey", (0, 0), "valkey-9.1"),
];

impl Model {
    pub(crate) const DEFAULT_NAME: &str = REDIS_7_2.name;

    /// The same version, built on a jemalloc with this quantum.
    pub(crate) fn with_quantum(&self, quantum: Quantum) -> &'static Self {
        self.deployed(quantum, self.mode)
    }

    /// The same build, started in this mode.
    pub(crate) fn in_mode(&self, mode: Mode) -> &'static Self {
        self.deployed(self.allocator.quantum, mode)
    }

    fn deployed(&self, quantum: Quantum, mode: Mode) -> &'static Self {
        let is_it = |model: &&Self| (model.name, model.allocator.quantum, model.mode) == (self.name, quantum, mode);
        DEPLOYED.iter().find(is_it).expect("every model is one of the rows")
    }

    /// The model for a name such as `redis-7.2`, `Valkey 8.1.3` or `7.0.15`, and a note if it is only the nearest.
    pub(crate) fn nearest(name: &str) -> Result<(&'static Self, Option<String>), Problem> {
        let unknown = || Problem::unknown("model", name, MODELS.iter().map(|model| model.name));
        let plain = name.trim().to_lowercase();
        let (product, version) = plain.split_at(plain.find(|c: char| c.is_ascii_digit()).ok_or_else(unknown)?);
        let product = match product.trim_end_matches(['-', '_', ' ', ':', 'v']) {
            "" => "redis",
            product => product,
        };
        let mut numbers = version.split('.').map(|number| number.parse::<u32>().map_err(|_| unknown()));
        let version = (numbers.next().unwrap_or(Ok(0))?, numbers.next().unwrap_or(Ok(0))?);
        let (.., nearest) =
            NEAREST_FROM.iter().find(|&&(of, from, _)| of == product && version >= from).ok_or_else(unknown)?;
        let model = MODELS.iter().find(|model| model.name == *nearest).ok_or_else(unknown)?;
        let exact = model.name == format!("{product}-{}.{}", version.0, version.1);
        Ok((model, (!exact).then(|| format!("{} has no model of its own; the nearest is {}", name.trim(), model.name))))
    }
}

const REDIS_5_0: Model = Model {
    backlog: Bytes(1 << 20),
    name: "redis-5.0",
    summary: "Redis 3.2 to 5.0: random sampling, repeated while over a quarter is stale",
    cycle: CycleRules {
        pick: Pick::Random,
        steps_per_key: 20,
        repeat: Repeat::OnCount,
        wrap_ends_visit: false,
        quota_counts_empty: true,
        skips_unused: false,
        takes_at_deadline: false,
        spacing_gate_first: false,
    },
    table: TableRules {
        layout: TableLayout::Entries,
        resize: ResizeRules {
            keys_per_bucket: 1,
            fewest_buckets: 4,
            buckets_per_32_keys: 32,
            grows_to_twice_the_keys: true,
            cron_grows: false,
            growth_steps_by_bucket: false,
            shrinks_at: Fill::Below(1, 10),
            deletes_shrink: false,
            with_fork: ForkRules {
                grows_at_multiple: 6,
                shrinks_at: None,
                rehashes_from: (1, 1),
                lookups_rehash: true,
            },
        },
        growth_heeds_maxmemory: false,
        moves_own_bucket: false,
        lookup_starts_in_expires: true,
        samples_chain_heads: true,
        cron_rehash: CronRehash::OneTable,
    },
    keys: KeyLayout::Separate,
    cluster: ClusterLayout::RadixTree,
    mode: Mode::Standalone,
    collections: CollectionLayout::Ziplists,
    fields: FieldRules::REDIS_7_4,
    commands: CommandRules {
        release: Release::Redis(5, 0),
        watch_sees_stale: false,
        replicates_relative_ttl: true,
        getex_checks_time_first: false,
        past_deadline: PastDeadline::SetStores,
    },
    settings: SettingRules {
        has_effort: false,
        has_dynamic_hz: true,
        has_eviction_tenacity: false,
        lazyfree_by_default: false,
        fast_trigger_works: false,
        has_lrm: false,
        cluster_has_one_database: false,
    },
    allocator: AllocatorRules::BUNDLED,
    costs: Costs::measured(VersionCosts {
        sample_key: 800,
        free_key: 2370,
        free_key_after_sleep: 420,
        rehash_key: 600,
    })
    .with(Cost::EmptyBucket, 100),
};

const REDIS_6_2: Model = Model {
    name: "redis-6.2",
    summary: "Redis 6.0 to 7.0: a cursor over buckets, and active-expire-effort",
    cycle: CycleRules { pick: Pick::LinearCursor, repeat: Repeat::OnShare, ..REDIS_5_0.cycle },
    table: TableRules {
        resize: ResizeRules {
            grows_to_twice_the_keys: false,
            with_fork: ForkRules { rehashes_from: (5, 5), ..REDIS_5_0.table.resize.with_fork },
            ..REDIS_5_0.table.resize
        },
        growth_heeds_maxmemory: true,
        ..REDIS_5_0.table
    },
    commands: CommandRules { release: Release::Redis(6, 2), watch_sees_stale: true, ..REDIS_5_0.commands },
    settings: SettingRules { has_effort: true, has_eviction_tenacity: true, ..REDIS_5_0.settings },
    costs: Costs::measured(VersionCosts {
        sample_key: 320,
        free_key: 1880,
        free_key_after_sleep: 820,
        rehash_key: 600,
    })
    .with(Cost::EmptyBucket, 10),
    ..REDIS_5_0
};

const REDIS_7_2: Model = Model {
    name: "redis-7.2",
    summary: "Redis and Valkey 7.2: the cursor follows the order of SCAN",
    cycle: CycleRules { pick: Pick::ScanCursor, ..REDIS_6_2.cycle },
    table: TableRules { lookup_starts_in_expires: false, samples_chain_heads: false, ..REDIS_6_2.table },
    cluster: ClusterLayout::EntryLinks,
    collections: CollectionLayout::Listpacks,
    settings: SettingRules { cluster_has_one_database: true, ..REDIS_6_2.settings },
    commands: CommandRules { release: Release::Redis(7, 2), replicates_relative_ttl: false, ..REDIS_6_2.commands },
    costs: Costs::measured(VersionCosts {
        sample_key: 800,
        free_key: 1490,
        free_key_after_sleep: 440,
        rehash_key: 600,
    }),
    ..REDIS_6_2
};

const REDIS_7_4: Model = Model {
    name: "redis-7.4",
    summary: "Redis 7.4 and 8.0: empty databases cost no quota, and deletes shrink tables",
    cycle: CycleRules { wrap_ends_visit: true, quota_counts_empty: false, ..REDIS_7_2.cycle },
    table: TableRules {
        resize: ResizeRules {
            cron_grows: true,
            shrinks_at: Fill::AtMost(1, 8),
            deletes_shrink: true,
            with_fork: ForkRules {
                grows_at_multiple: 4,
                shrinks_at: Some(Fill::AtMost(1, 32)),
                rehashes_from: (4, 32),
                lookups_rehash: true,
            },
            ..REDIS_7_2.table.resize
        },
        moves_own_bucket: true,
        cron_rehash: CronRehash::Shared(Nanos::from_micros(1000)),
        ..REDIS_7_2.table
    },
    cluster: ClusterLayout::TablesPerSlot(SlotHeaders { main: Bytes(64), expires: Bytes(64) }),
    commands: CommandRules { release: Release::Redis(7, 4), ..REDIS_7_2.commands },
    costs: Costs::measured(VersionCosts {
        sample_key: 860,
        free_key: 1930,
        free_key_after_sleep: 160,
        rehash_key: 300,
    }),
    ..REDIS_7_2
};

const REDIS_8_8: Model = Model {
    name: "redis-8.8",
    summary: "Redis 8.2 to 8.8: key, value and deadline share one allocation",
    cycle: CycleRules { takes_at_deadline: true, ..REDIS_7_4.cycle },
    table: TableRules { layout: TableLayout::SparseEntries, ..REDIS_7_4.table },
    keys: KeyLayout::Embedded,
    cluster: ClusterLayout::TablesPerSlot(SlotHeaders { main: Bytes(96), expires: Bytes(64) }),
    settings: SettingRules { has_lrm: true, ..REDIS_7_4.settings },
    collections: CollectionLayout::Inline,
    fields: FieldRules::REDIS_8_8,
    commands: CommandRules {
        release: Release::Redis(8, 8),
        past_deadline: PastDeadline::SetCounts,
        ..REDIS_7_4.commands
    },
    allocator: AllocatorRules {
        thread_cache: ThreadCacheRules { slabs: 8, most_regions: 1000 },
        defrag: DefragRules { slice: Some(Nanos::from_micros(500)), empties_sparse_slabs: false },
        ..AllocatorRules::BUNDLED
    },
    costs: Costs::measured(VersionCosts {
        sample_key: 780,
        free_key: 1030,
        free_key_after_sleep: 860,
        rehash_key: 300,
    })
    .with(Cost::ScanKey, 500),
    ..REDIS_7_4
};

const REDIS_8_10: Model = Model {
    name: "redis-8.10",
    summary: "Redis 8.10: taken to be 8.8, but a high estimate of the stale share sets off fast cycles",
    settings: SettingRules { fast_trigger_works: true, ..REDIS_8_8.settings },
    ..REDIS_8_8
};

const VALKEY_8_0: Model = Model {
    backlog: Bytes(10 << 20),
    name: "valkey-8.0",
    summary: "Valkey 8.0: as Redis 7.4, with the key in its entry, and lazy freeing by default",
    keys: KeyLayout::InEntry,
    settings: SettingRules { lazyfree_by_default: true, ..REDIS_7_4.settings },
    ..REDIS_7_4
};

const VALKEY_9_1: Model = Model {
    backlog: VALKEY_8_0.backlog,
    name: "valkey-9.1",
    summary: "Valkey 8.1 to 9.1: buckets of seven slots, and lazy freeing by default",
    cycle: CycleRules { steps_per_key: 10, skips_unused: true, spacing_gate_first: true, ..REDIS_7_4.cycle },
    table: TableRules {
        layout: TableLayout::CacheLines,
        resize: ResizeRules {
            keys_per_bucket: 7,
            fewest_buckets: 1,
            buckets_per_32_keys: 5,
            cron_grows: false,
            growth_steps_by_bucket: true,
            shrinks_at: Fill::AtMost(13, 100),
            with_fork: ForkRules {
                grows_at_multiple: 5,
                shrinks_at: Some(Fill::AtMost(3, 100)),
                rehashes_from: (1, 1),
                lookups_rehash: false,
            },
            ..REDIS_7_4.table.resize
        },
        moves_own_bucket: false,
        cron_rehash: CronRehash::SharedPercent(1),
        ..REDIS_7_4.table
    },
    keys: KeyLayout::Packed,
    mode: Mode::Standalone,
    cluster: ClusterLayout::TablesPerSlot(SlotHeaders { main: Bytes(96), expires: Bytes(96) }),
    collections: CollectionLayout::Inline,
    fields: FieldRules::VALKEY_9_1,
    commands: CommandRules {
        release: Release::Valkey(9, 1),
        getex_checks_time_first: true,
        past_deadline: PastDeadline::Expires,
        ..REDIS_7_4.commands
    },
    settings: SettingRules { has_dynamic_hz: false, lazyfree_by_default: true, ..REDIS_7_4.settings },
    allocator: AllocatorRules {
        defrag: DefragRules { slice: Some(Nanos::from_micros(500)), empties_sparse_slabs: true },
        ..AllocatorRules::BUNDLED
    },
    costs: Costs::measured(VersionCosts { sample_key: 320, free_key: 1160, free_key_after_sleep: 0, rehash_key: 150 })
        .with(Cost::FreeElement, 100)
        .with(Cost::ScanKey, 200)
        .with(Cost::DefragKey, 450),
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_version_gets_the_nearest_model_and_a_note_if_it_is_not_its_own() {
        for (name, model, noted) in [
            ("redis-7.2", "redis-7.2", false),
            ("Redis 7.4.7", "redis-7.4", false),
            ("redis-3.2", "redis-5.0", true),
            ("7.0.15", "redis-6.2", true),
            ("redis-8.10", "redis-8.10", false),
            ("redis-8.6", "redis-8.8", true),
            ("valkey-8.0", "valkey-8.0", false),
            ("valkey-9", "valkey-9.1", true),
        ] {
            let (found, note) = Model::nearest(name).unwrap();
            assert_eq!((found.name, note.is_some()), (model, noted), "{name}");
        }
        assert_eq!(Model::nearest("reddis-7.2").unwrap_err().fix, "did you mean `redis-7.2`?");
    }
}
