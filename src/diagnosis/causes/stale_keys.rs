//! Keys that are stored past their deadline.

use crate::diagnosis::fact::{Fact, Holder};
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule};
use crate::diagnosis::severity::Severity;
use crate::diagnosis::signs::{CycleState, Signs, StaleKeys};

pub(super) const RULE: Rule = Rule {
    name: "stale-keys",
    trouble: "a backlog of stale keys",
    explanation: "Keys past their TTL hold 5% of memory and 64 KiB, or 1% and 100 MiB. The cycle finds them by sampling, so \
                  short TTLs among long ones stay long. Also when keys come due evenly, and cycles are long all the same. \
                  Minor under 1 MiB.",
    comes_of: None,
    sees: |signs| signs.stale_keys.is_some(),
    find,
};

/// Below this share of memory, stale keys are not worth acting on.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 0.01;
/// Below this share, no setting has much to win, unless the server is so large that they hold `MANY_BYTES`.
const WORTH_TUNING: f64 = 0.05;
const MANY_BYTES: f64 = (100 << 20) as f64;
/// A few hundred keys, which any server has between two ticks.
const FEW_BYTES: f64 = 65_536.0;
/// Less than this is not worth a change on any server.
const SLIGHT_BYTES: f64 = (1 << 20) as f64;
const HIGHEST_EFFORT: u64 = 10;

/// Whether so many bytes of stale keys, out of so much memory, are a cause.
pub(crate) fn is_worth_freeing(stale: f64, memory: f64) -> bool {
    stale >= (memory * WORTH_TUNING).max(FEW_BYTES) || stale >= (memory * NEGLIGIBLE_SHARE).max(MANY_BYTES)
}

/// As a remedy for a server that is full.
pub(super) fn free_sooner(signs: &Signs) -> Option<Remedy> {
    let held = signs.stale_keys.as_ref()?.levels.first()?;
    is_worth_freeing(held.bytes, held.memory).then_some(Remedy::FreeStaleKeys(held.bytes))
}

fn find(signs: &Signs) -> Option<Finding> {
    let stale = signs.stale_keys.as_ref()?;
    let matters = stale.levels.iter().find(|held| is_worth_freeing(held.bytes, held.memory));
    let held = *matters.or(stale.levels.first().filter(|_| stale.waits.is_some() || stale.served > 0.0))?;
    let wasted = Harm::wasted_memory(held.bytes / held.memory.max(stale.levels[0].memory));
    let harm = stale.waits.map_or(wasted, |waits| wasted.max(Harm::delay(waits.met())));
    let holder = if stale.is_beside_storm { Holder::StaleKeysBesideStorm } else { Holder::StaleKeys };
    let finding = Finding::new(stale.holder.as_ref().map(|(family, _)| family), harm)
        .stating(Fact::Holds(holder, held))
        .stating(stale.guess.map(|(low, high)| Fact::MayHold(low, high)))
        .stating(stale.holder.as_ref().map(|&(_, share)| Fact::StaleShare(share, stale.cycle)))
        .stating(stale.waits.map(Fact::Waits))
        .stating((stale.served > 0.0).then_some(Fact::StaleReads(stale.served)));
    let is_slight =
        stale.guess.map_or(held.bytes, |(_, high)| high) < SLIGHT_BYTES && stale.waits.is_none() && stale.served == 0.0;
    Some(with_remedies(finding, stale, signs).at_most(is_slight.then_some(Severity::Minor)).filling(held, signs))
}

fn with_remedies(finding: Finding, stale: &StaleKeys, signs: &Signs) -> Finding {
    let setup = &signs.setup;
    let effort = setup.effort.filter(|&effort| effort < HIGHEST_EFFORT).map(|from| Remedy::RaiseEffort { from });
    if stale.lacks_a_way {
        return finding.or_try(Remedy::ExpireBothWays);
    }
    if stale.cycle == Some(CycleState::Paused) {
        return finding.or_try(Remedy::ShortenPause);
    }
    if stale.is_always_behind {
        return finding.or_try(effort).or_try(Remedy::MoreShards);
    }
    let diluted_by = setup.family(finding.family.as_deref()).and_then(|family| family.diluted_by.clone());
    finding
        .or_try(
            diluted_by.filter(|_| !setup.cluster).map(|away_from| Remedy::OwnDatabase { away_from: Some(away_from) }),
        )
        .or_try(signs.raise_hz())
        .or_try(effort)
        .or_try((!setup.has_scan).then_some(Remedy::PacedScan))
        .or_try(Remedy::MoreShards)
}
