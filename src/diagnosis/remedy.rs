//! What can be done about a cause. `report/words/` has the words for each.

use crate::analysis::Need;

/// Those that concern keys are about the family of their cause.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Remedy {
    RaiseHz {
        from: u64,
    },
    RaiseEffort {
        from: u64,
    },
    LowerEffort {
        from: u64,
    },
    /// By the settings' names.
    FreeLazily(Vec<&'static str>),
    RehashActively,
    /// `ignored` is the `active-defrag-ignore-bytes` in force, if that must be lowered.
    Defragment {
        turn_on: bool,
        ignored: Option<f64>,
    },
    DefragmentFaster,
    RaiseMaxmemory(Option<Need>),
    /// To so many bytes, by the rate of evictions.
    RaiseForEveryKey(f64),
    EvictSomething,
    EvictAnyKey,
    EvictByDeadline,
    /// So many bytes of them.
    FreeStaleKeys(f64),
    StoreLess,
    LeaveCache,
    /// By the library's name.
    OfLibrary(&'static str, Cure),
    GiveTtl,
    ShortenTtl,
    ConsumeList,
    TrimStream,
    AcknowledgeEntries,
    RemoveElements,
    StopRenewing,
    FindGrowingKeys,
    LookAtServer,
    Unlink,
    PassArguments,
    PollDeadlines,
    AddJitter,
    WidenJitter,
    SpreadDeadlines,
    OwnDatabase {
        away_from: Option<String>,
    },
    PacedScan,
    GentlerScan,
    MoreShards,
    SmallerBursts,
    SplitKeys,
    ShortenPause,
    MoveSave,
    FieldsAsKeys,
    FewSlots,
    SmallHashes,
    Purge,
    FailOver,
    FindClients,
    CheckReplicas,
    ReadMemoryStats,
    ExpireBothWays,
}

/// What a library offers, by its own names for settings and commands.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cure {
    /// Workers are too few, or have stopped.
    KeepUp,
    /// With none of these set, the keys stay for ever.
    Bound(&'static [&'static str]),
    /// A time to keep them for, and its default in seconds.
    Lower(&'static str, u32),
    /// A switch that stores nothing.
    Skip(&'static str),
    /// A job that drops the members of tag sets whose entries have gone.
    Prune(&'static str),
    /// They hold replies for a caller that has gone.
    DeleteUnread,
}

impl Remedy {
    /// What `active-defrag-ignore-bytes` is lowered to.
    pub(crate) const LOW_IGNORE_BYTES: u64 = 10 << 20;

    /// The settings that it changes. `databases` stands for having a second one.
    pub(super) fn needs(&self) -> Vec<&'static str> {
        vec![match self {
            Self::RaiseHz { .. } => "hz",
            Self::RaiseEffort { .. } | Self::LowerEffort { .. } => "active-expire-effort",
            Self::DefragmentFaster => "active-defrag-cycle-min",
            Self::RaiseMaxmemory(_) | Self::RaiseForEveryKey(_) => "maxmemory",
            Self::EvictSomething | Self::EvictAnyKey | Self::EvictByDeadline => "maxmemory-policy",
            Self::OwnDatabase { .. } => "databases",
            _ => return self.settings().into_iter().map(|(name, _)| name).collect(),
        }]
    }

    /// Its lines for redis.conf, where it needs no search to find the values.
    pub(crate) fn settings(&self) -> Vec<(&'static str, String)> {
        let on = |name: &'static str| (name, "yes".to_owned());
        match self {
            Self::FreeLazily(names) => names.iter().copied().map(on).collect(),
            Self::RehashActively => vec![on("activerehashing")],
            Self::Defragment { turn_on, ignored } => {
                let lower =
                    ignored.map(|_| ("active-defrag-ignore-bytes", format!("{}mb", Self::LOW_IGNORE_BYTES >> 20)));
                turn_on.then(|| on("activedefrag")).into_iter().chain(lower).collect()
            }
            _ => Vec::new(),
        }
    }
}
