//! Every cause. Each is a file with a `RULE`, and a line of the list below.

mod big_keys;
mod cannot_tell;
mod client_buffers;
mod eviction;
mod fragmentation;
mod growth;
mod late_events;
mod no_ttl_growth;
mod overload;
mod rehash;
mod scripts;
mod stale_fields;
mod stale_keys;
mod storm;
mod writes_refused;

pub(super) use big_keys::STALL;
pub(super) use fragmentation::is_fragmented;
pub(crate) use late_events::NOTICED_LAG;
pub(crate) use stale_keys::{NEGLIGIBLE_SHARE, is_worth_freeing};

use super::rule::Rule;

macro_rules! causes {
    ($($kind:ident: $file:ident,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum CauseKind { $($kind,)* }

        impl CauseKind {
            pub(crate) const ALL: &[Self] = &[$(Self::$kind,)*];

            pub(super) fn rule(self) -> &'static Rule {
                match self { $(Self::$kind => &$file::RULE,)* }
            }
        }
    };
}

causes! {
    StaleKeys: stale_keys,
    StaleFields: stale_fields,
    LateEvents: late_events,
    Storm: storm,
    BigKeys: big_keys,
    Rehash: rehash,
    Eviction: eviction,
    WritesRefused: writes_refused,
    NoTtlGrowth: no_ttl_growth,
    Growth: growth,
    Fragmentation: fragmentation,
    ClientBuffers: client_buffers,
    Scripts: scripts,
    Overload: overload,
    CannotTell: cannot_tell,
}

impl CauseKind {
    /// As in JSON.
    pub(crate) fn name(self) -> &'static str {
        self.rule().name
    }

    /// What an all-clear calls it.
    pub(crate) fn trouble(self) -> &'static str {
        self.rule().trouble
    }

    pub(crate) fn explanation(self) -> &'static str {
        self.rule().explanation
    }
}
