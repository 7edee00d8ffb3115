//! Values that take long to free.

use crate::diagnosis::fact::Fact;
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule, Strain};
use crate::diagnosis::signs::{Signs, SlowFree};

pub(super) const RULE: Rule = Rule {
    name: "big-keys",
    trouble: "big keys",
    explanation: "Freeing one value holds up the server for 1 ms, or for 30 µs in a storm, where hundreds are freed between \
                  two looks at the clock.",
    comes_of: None,
    sees: |signs| signs.slowest_free.is_some(),
    find,
};

/// A stall that clients notice, in microseconds.
pub(in crate::diagnosis) const STALL: f64 = 1000.0;
/// A cycle frees hundreds of keys between two looks at the clock, so values this slow take it far past its limit.
const SLOW_IN_LONG_CYCLES: f64 = 30.0;

fn find(signs: &Signs) -> Option<Finding> {
    let slow = signs.slowest_free.as_ref()?;
    if slow.micros < if slow.in_long_cycles { SLOW_IN_LONG_CYCLES } else { STALL } {
        return None;
    }
    let waits = slow.waits.filter(|waits| slow.expires && waits.longest_cycle >= slow.micros);
    let harm = Harm::delay(waits.map_or(slow.micros, |waits| waits.met().max(slow.micros)));
    let finding = Finding::new(slow.family.as_ref(), harm).stating(Fact::SlowToFree(slow.micros));
    let finding = finding.stating(waits.map(Fact::Waits)).or_try(free_lazily(slow, signs)).or_try(Remedy::SplitKeys);
    Some(finding.bringing(Strain::LongCycles, slow.in_long_cycles))
}

fn free_lazily(slow: &SlowFree, signs: &Signs) -> Option<Remedy> {
    let those_off = |ways: [(&'static str, bool); 2]| {
        let off = ways.into_iter().filter(|&(name, applies)| applies && signs.setup.frees_at_once(name));
        Some(off.map(|(name, _)| name).collect::<Vec<_>>()).filter(|names| !names.is_empty())
    };
    let by_server = those_off([("lazyfree-lazy-expire", slow.expires), ("lazyfree-lazy-eviction", slow.is_evicted)]);
    let by_clients = || those_off([("lazyfree-lazy-server-del", true), ("lazyfree-lazy-user-del", true)]);
    by_server.or_else(by_clients).map(Remedy::FreeLazily)
}
