//! Writes that fail for lack of memory.

use super::stale_keys::free_sooner;
use crate::analysis::Evicts;
use crate::diagnosis::fact::Fact;
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule, Strain};
use crate::diagnosis::severity::Severity;
use crate::diagnosis::signs::Signs;

pub(super) const RULE: Rule = Rule {
    name: "writes-refused",
    trouble: "refused writes",
    explanation: "Writes fail with OOM, because the server is at maxmemory and its policy has nothing to evict.",
    comes_of: Some(Strain::FullMemory),
    sees: |signs| signs.refusals.is_some(),
    find,
};

fn find(signs: &Signs) -> Option<Finding> {
    let (refusals, evicts) = (signs.refusals.as_ref()?, signs.setup.evicts);
    let tally = refusals.tally.filter(|tally| tally.is_some());
    if tally.is_none() && !refusals.is_stuck {
        return None;
    }
    let policy = match evicts {
        Evicts::Nothing => Some(Remedy::EvictSomething),
        Evicts::NearestDeadline | Evicts::KeysWithTtl => Some(Remedy::EvictAnyKey),
        Evicts::AnyKey => None,
    };
    let finding = Finding::new(refusals.family.as_ref(), Harm::failed_requests(refusals.share_of_requests));
    let finding =
        finding.stating(Fact::Refuses { tally, limit: signs.whole_limit(), evicts }).at_least(Some(Severity::Urgent));
    Some(finding.or_try(signs.raise_maxmemory()).or_try(policy).or_try(free_sooner(signs)).or_try(Remedy::StoreLess))
}
