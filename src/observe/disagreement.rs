//! Where two sources give different figures for the same thing, as they do if they are of other times or servers.

use super::dump::Dump;
use super::inventory::Inventory;
use crate::import::Observed;
use crate::units::Db;

/// Sources that were taken minutes apart differ by less.
const TOLERANCE: f64 = 0.2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Witness {
    Server,
    SavedInfo,
    Dump,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compared {
    Keys,
    MemoryOfKeys,
    StaleMemory,
}

impl Compared {
    /// A smaller difference is lost in what the sources cannot see of each other, however large in proportion.
    fn noise(self) -> f64 {
        match self {
            Self::Keys => 100.0,
            Self::MemoryOfKeys => 2e6,
            Self::StaleMemory => 1e6,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Disagreement {
    Figure {
        what: Compared,
        used: (Witness, f64),
        other: (Witness, f64),
    },
    Version {
        used: (Witness, String),
        other: (Witness, String),
    },
    /// Between the server and its config file.
    Setting {
        name: String,
        running: String,
        written: String,
    },
    /// A log's traffic would keep other keys alive than a prefix has, and is left out for it.
    LogAndPrefix {
        prefix: Option<String>,
        by_log: f64,
        held: f64,
    },
    /// It would keep more keys with a TTL than INFO counts.
    LogAndDatabase {
        db: Db,
        by_log: f64,
        held: f64,
    },
}

pub(super) fn among(
    live: Option<&Observed>,
    saved: Option<&Observed>,
    sampled: Option<&Inventory>,
    dump: Option<&Dump>,
) -> Vec<Disagreement> {
    let dumped = dump.map(|dump| &dump.inventory);
    let keys = |observed: Option<&Observed>| observed.and_then(|it| it.now().keys());
    let memory = |observed: Option<&Observed>| Some(observed?.now().memory?.keys.0 as f64);
    let stale = |inventory: Option<&Inventory>| Some(inventory?.stale?.bytes.value);
    let figures = [
        (Compared::Keys, [keys(live), keys(saved), dumped.map(|it| it.total().keys())]),
        (Compared::MemoryOfKeys, [memory(live), memory(saved), dumped.map(Inventory::bytes)]),
        (Compared::StaleMemory, [stale(sampled), None, stale(dumped)]),
    ];
    let mut found = Vec::new();
    for (what, values) in figures {
        let differ = |one: &f64, other: &f64| (one - other).abs() > (TOLERANCE * one.max(*other)).max(what.noise());
        found.extend(pairs(values, differ).map(|(used, other)| Disagreement::Figure { what, used, other }));
    }
    let version = |observed: Option<&Observed>| observed?.version.clone();
    let versions = [version(live), version(saved), dump.and_then(|dump| dump.about.server.clone())];
    found.extend(pairs(versions, String::ne).map(|(used, other)| Disagreement::Version { used, other }));
    found
}

/// The first value that is known, which is the one that is used, beside each other that differs from it.
fn pairs<T: Clone>(
    values: [Option<T>; 3],
    differ: impl Fn(&T, &T) -> bool,
) -> impl Iterator<Item = ((Witness, T), (Witness, T))> {
    let witnesses = [Witness::Server, Witness::SavedInfo, Witness::Dump];
    let mut known = witnesses.into_iter().zip(values).filter_map(|(witness, value)| Some((witness, value?)));
    let used = known.next();
    known.filter_map(move |other| Some((used.clone().filter(|used| differ(&used.1, &other.1))?, other)))
}
