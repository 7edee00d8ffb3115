//! Hash fields that outstay their own deadline.

use super::stale_keys::is_worth_freeing;
use crate::analysis::FieldPace;
use crate::diagnosis::fact::{Fact, Holder};
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule};
use crate::diagnosis::signs::Signs;

pub(super) const RULE: Rule = Rule {
    name: "stale-fields",
    trouble: "stale hash fields",
    explanation: "Hash fields past their own TTL hold as much as for stale-keys, or number 1,000 and a tenth of the fields \
                  that have a TTL. Each version frees only so many a second.",
    comes_of: None,
    sees: |signs| signs.stale_fields.is_some(),
    find,
};

/// A server that keeps up still holds the fields of the last tick or two.
const FEW: f64 = 1000.0;
const LEAST_SHARE: f64 = 0.1;

fn find(signs: &Signs) -> Option<Finding> {
    let stale = signs.stale_fields.as_ref()?;
    let &(held, fields, all) = stale.levels.iter().find(|&&(held, fields, all)| {
        fields >= FEW && all.is_some_and(|all| fields >= all * LEAST_SHARE) || is_worth_freeing(held.bytes, held.memory)
    })?;
    let finding = Finding::new(stale.family.as_ref(), Harm::wasted_memory(held.share()))
        .stating(Fact::StaleFields(fields, all.map(|all| (fields / all).min(1.0))))
        .stating(Fact::Holds(Holder::TheSame, held));
    Some(match signs.setup.field_pace {
        FieldPace::Quota => finding.or_try(Remedy::MoreShards).or_try(Remedy::FieldsAsKeys),
        FieldPace::SlotATick => finding.or_try(Remedy::FewSlots).or_try(Remedy::FieldsAsKeys).or_try(signs.raise_hz()),
        FieldPace::Sampled => finding.or_try(signs.raise_hz()).or_try(Remedy::SmallHashes).or_try(Remedy::FieldsAsKeys),
    })
}
