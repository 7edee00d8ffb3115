//! Memory that no deadline will ever free, and that grows.

use super::growth::{rising, trim};
use crate::analysis::Evicts;
use crate::diagnosis::fact::{Fact, Holder};
use crate::diagnosis::harm::Harm;
use crate::diagnosis::libraries::Pile;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule, Strain};
use crate::diagnosis::signs::{Signs, Tally};

pub(super) const RULE: Rule = Rule {
    name: "no-ttl-growth",
    trouble: "growth with no TTL",
    explanation: "Keys with no TTL keep growing, in number or in elements, by 1% of memory a day or more; or they have filled \
                  the server. No expiry setting frees them. Urgent if maxmemory is under a day away.",
    comes_of: None,
    sees: |signs| signs.no_ttl_growth.is_some(),
    find,
};

/// Slower growth takes over two months to double memory.
const LEAST_SHARE_A_DAY: f64 = 0.01;
/// A history holds growth against the top of the daily wave, and is surer of it, so a third of that pace counts.
const DAYS_BY_A_HISTORY: f64 = 3.0;
/// On a full server growth has stopped, so it counts by what it took on the way.
const LEAST_SHARE_ADDED: f64 = 0.1;

fn find(signs: &Signs) -> Option<Finding> {
    let growth = signs.no_ttl_growth.as_ref()?;
    let victims = signs.evictions.as_ref().filter(|evictions| evictions.tally.is_some() && !evictions.is_past);
    // A cache that evicts its own keys with no TTL is meant to be full.
    if victims.is_some_and(|it| it.family == growth.family)
        && signs.setup.evicts == Evicts::AnyKey
        && !growth.is_in_elements
    {
        return None;
    }
    let is_untimed = growth.bytes_a_second.is_none() && growth.keys.is_some_and(Tally::is_some);
    let finding = if signs.is_crowded() && growth.added >= growth.memory * LEAST_SHARE_ADDED {
        Finding::new(growth.family.as_ref(), Harm::wasted_memory(growth.held.map_or(1.0, |held| held.share())))
            .stating(Fact::Filled(Holder::KeysWithNoTtl, growth.added))
            .stating(growth.held.map(|held| Fact::Holds(Holder::TheSame, held)))
    } else if is_untimed || growth.in_a_day() * growth.days_ahead(DAYS_BY_A_HISTORY) > growth.memory * LEAST_SHARE_A_DAY
    {
        rising(growth, if growth.is_in_elements { Holder::CollectionsWithNoTtl } else { Holder::KeysWithNoTtl }, signs)
    } else {
        return None;
    };
    let (pile, usual) = if growth.is_in_elements {
        (Pile::Elements(growth.kind), trim(growth))
    } else {
        (Pile::Endless, Remedy::GiveTtl)
    };
    Some(finding.or_cure(pile, usual).bringing(Strain::FullMemory, signs.is_crowded()))
}
