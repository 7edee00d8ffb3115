//! Resident memory that holds nothing.

use crate::diagnosis::fact::Fact;
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule, Strain};
use crate::diagnosis::signs::{Resident, Signs};

pub(super) const RULE: Rule = Rule {
    name: "fragmentation",
    trouble: "fragmentation",
    explanation: "Resident memory is 1.4 times what is in use, and 4 MiB more than that and the process's own code. Keys \
                  that went have left holes among those that stay.",
    comes_of: Some(Strain::Holes),
    sees: |signs| signs.resident.is_some(),
    find,
};

/// The server's own MEMORY DOCTOR complains from this ratio on.
const LEAST_RATIO: f64 = 1.4;
/// The allocator keeps about this much in any case.
const LEAST_BYTES: f64 = (4 << 20) as f64;

/// Whether `resident` memory is so far above `used` that it is worth acting on.
pub(in crate::diagnosis) fn is_fragmented(resident: f64, used: f64) -> bool {
    resident >= (used * LEAST_RATIO).max(used + LEAST_BYTES)
}

impl Resident {
    pub(in crate::diagnosis) fn is_a_cause(&self) -> bool {
        is_fragmented(self.bytes, self.used) && self.bytes >= self.used + self.baseline + LEAST_BYTES
    }
}

fn find(signs: &Signs) -> Option<Finding> {
    let resident @ &Resident { bytes, used, .. } = signs.resident.as_ref()?;
    if !resident.is_a_cause() {
        return None;
    }
    let most = |part: Option<f64>| part.filter(|&part| 2.0 * part >= bytes - used);
    let finding = Finding::new(resident.family.as_ref(), Harm::wasted_memory(1.0 - used / bytes))
        .stating(Fact::Resident { bytes, used })
        .stating(most(resident.holes).map(Fact::Holes));
    let first = if most(resident.unreturned).is_some() { Some(Remedy::Purge) } else { defragment(resident, signs) };
    Some(finding.or_try(first).or_try(Remedy::FailOver))
}

fn defragment(resident: &Resident, signs: &Signs) -> Option<Remedy> {
    let holes = resident.holes.unwrap_or(resident.bytes - resident.used);
    let ignored = Some(signs.setup.defrag_ignores? as f64).filter(|&ignored| ignored > holes / 2.0);
    let turn_on = !signs.setup.active_defrag;
    let is_under_way = resident.is_defragmenting || !turn_on && ignored.is_none();
    Some(if is_under_way { Remedy::DefragmentFaster } else { Remedy::Defragment { turn_on, ignored } })
}
