//! How each version reclaims hash fields that have TTLs.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FieldRules {
    pub reclaim: Reclaim,
    pub stale_access: StaleAccess,
    /// What a small hash gains with its first deadline. `None`: it becomes a table.
    pub packed_header: Option<u32>,
    /// A table's header, with the root of its index of deadlines.
    pub table_header: u64,
    /// What a deadline adds to a field's own allocation.
    pub deadline_bytes: u64,
    /// INFO's names for the count of expired fields, and for a database's hashes that have field deadlines.
    pub info_expired: &'static str,
    pub info_hashes: &'static str,
}

impl FieldRules {
    /// Older models take these too, for a log or a dump that has field TTLs and names no version.
    pub(super) const REDIS_7_4: Self = Self {
        reclaim: Reclaim::InOrder,
        stale_access: StaleAccess::Deletes,
        packed_header: Some(32),
        table_header: 96,
        deadline_bytes: 18,
        info_expired: "expired_subkeys",
        info_hashes: "subexpiry",
    };
    pub(super) const REDIS_8_8: Self =
        Self { reclaim: Reclaim::InOrderBySlot, packed_header: Some(24), deadline_bytes: 16, ..Self::REDIS_7_4 };
    pub(super) const VALKEY_9_1: Self = Self {
        reclaim: Reclaim::Sampled,
        stale_access: StaleAccess::Hides,
        packed_header: None,
        table_header: 88,
        deadline_bytes: 8,
        info_expired: "expired_fields",
        info_hashes: "keys_with_volatile_items",
    };
}

/// How the cycle finds stale fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reclaim {
    /// A database keeps its hashes in order of their earliest deadline, and each call takes a quota of fields.
    InOrder,
    /// The same, but each slot of a cluster has its own order, and a call serves one slot.
    InOrderBySlot,
    /// A second job of the cycle samples the hashes, as the first samples keys.
    Sampled,
}

/// What a command does with a stale field that it names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StaleAccess {
    /// A read expires it. HSET, HDEL and HEXPIRE do not check, and treat it as alive.
    Deletes,
    /// Every command takes it for absent. Only a write in its place frees it.
    Hides,
}
