//! Values that take long to free, or a few keys that hold much of memory.

use crate::diagnosis::fact::{Fact, Holder};
use crate::diagnosis::harm::Harm;
use crate::diagnosis::libraries::Pile;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule, Strain};
use crate::diagnosis::signs::{Signs, SlowFree};

pub(super) const RULE: Rule = Rule {
    name: "big-keys",
    trouble: "big keys",
    explanation: "Keys of 1 MiB or more hold a quarter of memory. Or freeing one value holds up the server for 1 ms, or for \
                  30 µs in a storm, where hundreds are freed between two looks at the clock.",
    comes_of: None,
    sees: |signs| signs.slowest_free.is_some(),
    find,
};

/// A stall that clients notice, in microseconds.
pub(in crate::diagnosis) const STALL: f64 = 1000.0;
/// A cycle frees hundreds of keys between two looks at the clock, so values this slow take it far past its limit.
const SLOW_IN_LONG_CYCLES: f64 = 30.0;

/// A server with one large index or catalogue is under this share, and a small one under these bytes.
const LEAST_SHARE: f64 = 0.25;
const LEAST_BYTES: f64 = (4 << 20) as f64;

fn find(signs: &Signs) -> Option<Finding> {
    // A run knows what clients waited, which matters more than what the keys hold.
    let is_timed = signs.slowest_free.as_ref().is_some_and(|slow| slow.waits.is_some());
    let (slow, holding) = (slow_to_free(signs), holding_much(signs));
    let finding = if is_timed { slow.or(holding) } else { holding.or(slow) }?;
    // Keys that are large because they keep growing belong to that cause.
    let mut growths = [&signs.no_ttl_growth, &signs.growth].into_iter().flatten();
    let is_of_growth =
        growths.any(|it| it.is_in_elements && it.family == finding.family && it.in_a_day() > LEAST_SHARE * it.memory);
    (!is_of_growth || signs.is_crowded()).then_some(finding)
}

fn holding_much(signs: &Signs) -> Option<Finding> {
    let large =
        signs.large_keys.as_ref().filter(|it| it.held.bytes >= LEAST_BYTES.max(LEAST_SHARE * it.held.memory))?;
    let slow = signs.slowest_free.as_ref().filter(|slow| slow.micros >= STALL && slow.family == large.family);
    let finding = Finding::new(large.family.as_ref(), Harm::wasted_memory(large.held.share()))
        .stating(Fact::Holds(Holder::LargeKeys { keys: large.keys, each: large.held.bytes / large.keys }, large.held))
        .stating(slow.map(|slow| Fact::SlowToFree(slow.micros)))
        .or_try(slow.and_then(|slow| free_lazily(slow, signs)));
    Some(finding.or_cure(Pile::Elements(None), Remedy::Unlink).or_try(Remedy::SplitKeys).filling(large.held, signs))
}

fn slow_to_free(signs: &Signs) -> Option<Finding> {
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
