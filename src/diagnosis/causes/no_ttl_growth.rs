//! Memory that no deadline will ever free, and that grows.

use crate::analysis::Evicts;
use crate::diagnosis::fact::{Fact, Holder};
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule, Strain};
use crate::diagnosis::signs::{Signs, Tally};

pub(super) const RULE: Rule = Rule {
    name: "no-ttl-growth",
    trouble: "growth with no TTL",
    explanation: "Keys with no TTL keep growing, by 1% of memory a day or more, or they have filled the server. No expiry \
                  setting frees them.",
    comes_of: None,
    sees: |signs| signs.no_ttl_growth.is_some(),
    find,
};

const DAY: f64 = 86_400.0;
/// Slower growth takes over two months to double memory.
const LEAST_SHARE_A_DAY: f64 = 0.01;
/// On a full server growth has stopped, so it counts by what it took on the way.
const LEAST_SHARE_ADDED: f64 = 0.1;

fn find(signs: &Signs) -> Option<Finding> {
    let growth = signs.no_ttl_growth.as_ref()?;
    let victims = signs.evictions.as_ref().filter(|evictions| evictions.tally.is_some());
    // A cache that evicts its own keys with no TTL is meant to be full.
    if victims.is_some_and(|it| !it.is_past && it.family == growth.family) && signs.setup.evicts == Evicts::AnyKey {
        return None;
    }
    let in_a_day = growth.bytes_a_second.map_or(growth.added, |rate| rate * DAY);
    let is_untimed = growth.bytes_a_second.is_none() && growth.keys.is_some_and(Tally::is_some);
    let has_filled = signs.is_crowded() && growth.added >= growth.memory * LEAST_SHARE_ADDED;
    if !(has_filled || is_untimed || in_a_day > 0.0 && in_a_day >= growth.memory * LEAST_SHARE_A_DAY) {
        return None;
    }
    let share =
        growth.held.filter(|_| has_filled).map_or(in_a_day / (growth.memory + in_a_day).max(1.0), |it| it.share());
    let finding = Finding::new(growth.family.as_ref(), Harm::wasted_memory(share));
    let finding = if has_filled {
        finding.stating(Fact::Filled(Holder::KeysWithNoTtl, growth.added))
    } else {
        let room = signs.limit().map(|limit| limit - growth.memory).filter(|&room| room > 0.0);
        let (bytes_a_second, keys) = (growth.bytes_a_second, growth.keys);
        finding
            .stating(Fact::Grows { holder: Holder::KeysWithNoTtl, bytes_a_second, keys })
            .stating(room.zip(bytes_a_second).map(|(room, rate)| Fact::FullIn(room / rate)))
    };
    let finding = finding.stating(growth.held.map(|held| Fact::Holds(Holder::TheSame, held))).or_try(Remedy::GiveTtl);
    Some(finding.bringing(Strain::FullMemory, signs.is_crowded()))
}
