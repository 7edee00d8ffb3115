//! What an observation does not show, or a model fitted to it gets wrong.

use crate::units::Bytes;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum FitDoubt {
    /// A product that is neither Redis nor Valkey.
    OtherProduct(&'static str),
    InfoOfReplica,
    InfoLacks(InfoPart),
    /// It counts no key, and this much memory.
    InfoOfNoKeys(Bytes),
    /// Several dumps of INFO, and no time between them.
    UntimedInfo,
    /// So many hashes have TTLs on their fields, and only a dump shows which of those are stale.
    StaleFieldsUnseen {
        hashes: u64,
    },
    /// A dump from before Redis 4.0.10. It may hold less than its `used-mem` for that reason.
    DumpOmitsOverdueKeys(Option<Shortfall>),
    DumpFallsShort(Shortfall),
    /// So many commands follow the keys of an append-only file.
    DumpHasCommands(u64),
    DumpIsAofBase,
    UntimedDump,
    FieldTtlsLeftOut,
    Differs {
        figure: FittedFigure,
        given: f64,
        fitted: f64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum InfoPart {
    Keys,
    Memory,
    Expiries,
    Uptime,
}

/// A dump's `used-mem`, and the far less that its keys take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shortfall {
    pub used: Bytes,
    pub keys: Bytes,
}

/// A figure that both an observation and a run of its fit give.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FittedFigure {
    Keys,
    Memory,
    ExpiryRate,
    StaleMemory,
    /// `expired_stale_perc`.
    StalePercent,
    /// Of all keys, stale ones too, and their tables.
    TotalMemory,
    HitRatio,
    EvictionRate,
}
