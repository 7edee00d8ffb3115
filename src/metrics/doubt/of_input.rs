//! What a file that was read cannot show.

use crate::units::Nanos;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum InputDoubt {
    /// Most of the keys that a trace writes outlast it.
    TraceShorterThanTtls {
        length: Nanos,
        ttl: Nanos,
    },
    TraceShorterThanRun {
        length: Nanos,
    },
    /// A trace has `commands`, each so many times, that its replay could not follow.
    Unreplayed {
        distortion: Distortion,
        commands: Vec<(String, u64)>,
    },
    /// The dumps of a primary and its replica count these numbers of keys.
    ReplicaApart {
        replica: f64,
        primary: f64,
    },
    InfoOfSentinel,
    InfoOfServerless,
    /// One of two dumps lacks sections that the other has.
    InfoCutShort,
}

/// Why a replay may hold other keys than the server did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Distortion {
    /// No Redis or Valkey has it, so it is a module's, or new.
    UnknownCommand,
    UnmodelledWrite,
    /// What it stores depends on values that the log does not show.
    UnseenValues,
}
