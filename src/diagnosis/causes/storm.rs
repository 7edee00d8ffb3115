//! Many keys that come due together.

use crate::diagnosis::fact::Fact;
use crate::diagnosis::harm::{FULL_CYCLE_MICROS, Harm};
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule, Strain};
use crate::diagnosis::severity::Severity;
use crate::diagnosis::signs::{Burst, BurstTime, Signs};

pub(super) const RULE: Rule = Rule {
    name: "storm",
    trouble: "a storm",
    explanation: "Many keys come due together, and clients wait while the cycle deletes them. A storm that is due within 31 \
                  days counts if the cycle would work on it for 5 ms at a time; it is minor if one cycle frees it all.",
    comes_of: Some(Strain::LongCycles),
    sees: |signs| signs.bursts.is_some(),
    find,
};

/// What is yet to come ranks below as much harm that is being done: a little if it is this near, and else far below.
const SOON_SECS: f64 = 600.0;
const DISCOUNTS: (f64, f64) = (3.0, 10.0);

fn harm(burst: &Burst) -> Harm {
    let (wait, held) = (burst.waits.map_or(0.0, |waits| waits.met()), Harm::wasted_memory(burst.share));
    match burst.time {
        BurstTime::InRun { .. } => Harm::delay(wait).max(held),
        BurstTime::Draining { limit_hits, .. }
        | BurstTime::Past { limit_hits, .. }
        | BurstTime::Repeats { limit_hits, .. } => {
            if limit_hits > 0.0 {
                Harm::delay(FULL_CYCLE_MICROS)
            } else {
                held
            }
        }
        BurstTime::Due { after, .. } => Harm::delay(wait / if after < SOON_SECS { DISCOUNTS.0 } else { DISCOUNTS.1 }),
    }
}

/// Keys that were loaded together share a deadline. If that is far off and one cycle frees them, nobody will notice.
fn is_slight(burst: &Burst) -> bool {
    match burst.time {
        BurstTime::Due { after, work, .. } => work < FULL_CYCLE_MICROS && after >= SOON_SECS,
        BurstTime::Past { limit_hits, .. } | BurstTime::Repeats { limit_hits, .. } => limit_hits == 0.0,
        BurstTime::InRun { .. } | BurstTime::Draining { .. } => false,
    }
}

fn find(signs: &Signs) -> Option<Finding> {
    let harmful = signs.bursts.iter().flatten().map(|burst| (burst, harm(burst)));
    let (burst, harm) = harmful.rev().max_by(|a, b| is_slight(b.0).cmp(&is_slight(a.0)).then(a.1.total_cmp(b.1)))?;
    let has_jitter = signs.setup.family(burst.family.as_deref()).is_some_and(|family| family.has_jitter);
    let finding = Finding::new(burst.family.as_ref(), harm)
        .stating(Fact::Burst(burst.time, burst.keys))
        .stating(burst.waits.map(Fact::Waits))
        .or_try(matches!(burst.time, BurstTime::Due { .. }).then_some(Remedy::SpreadDeadlines))
        .or_try(if has_jitter { Remedy::WidenJitter } else { Remedy::AddJitter })
        .or_try(signs.raise_hz())
        .at_most(is_slight(burst).then_some(Severity::Minor));
    Some(finding.or_try(signs.setup.effort.filter(|&effort| effort > 1).map(|from| Remedy::LowerEffort { from })))
}
