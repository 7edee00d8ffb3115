//! Hash tables that are the wrong size.

use crate::diagnosis::fact::{Fact, Holder};
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule, Strain};
use crate::diagnosis::signs::Signs;

pub(super) const RULE: Rule = Rule {
    name: "rehash",
    trouble: "a stuck rehash",
    explanation: "Hash tables that wait to be resized hold a tenth of memory and 256 KiB; the cycle skips a table that is \
                  under 1% full. Or a table grows at maxmemory, and 100 live keys are evicted for it.",
    comes_of: None,
    sees: |signs| signs.tables.is_some(),
    find,
};

/// Every rehash holds two arrays for a while. Less than this passes by itself.
const LEAST_SHARE: f64 = 0.1;
const LEAST_BYTES: f64 = 262_144.0;
/// As many are evicted for any large value.
const FEW_KEYS: f64 = 100.0;

fn find(signs: &Signs) -> Option<Finding> {
    let (tables, setup) = (signs.tables.as_ref()?, &signs.setup);
    if tables.evicted >= FEW_KEYS {
        let victims = signs.evictions.as_ref().and_then(|evictions| evictions.family.as_ref());
        // It happens once, so it ranks below a steady loss of keys.
        let finding = Finding::new(victims, Harm::wasted_memory(tables.share_of_keys.min(0.5)));
        let finding = finding.stating(Fact::TableGrew(tables.evicted)).or_try(signs.raise_maxmemory());
        return Some(finding.or_try(Remedy::MoreShards).bringing(Strain::FullMemory, tables.share_of_evictions >= 0.5));
    }
    let spare = *tables.spare.iter().find(|spare| spare.bytes >= (spare.memory * LEAST_SHARE).max(LEAST_BYTES))?;
    let stranded = signs.stale_keys.as_ref().and_then(|stale| stale.holder.as_ref()).map(|(family, _)| family);
    let finding = Finding::new(stranded, Harm::wasted_memory(spare.bytes / spare.memory.max(tables.usual_memory)))
        .stating(Fact::Holds(Holder::SpareTables, spare))
        .or_try((!setup.active_rehashing).then_some(Remedy::RehashActively))
        .or_try(setup.has_fork.then_some(Remedy::MoveSave));
    Some(finding.or_try(signs.raise_hz()).or_try(Remedy::MoreShards))
}
