//! Why a group of runs cannot have an all-clear, even if it shows no cause.

use super::facts::Facts;
use super::waste::is_fragmented;
use crate::analysis::{Cause, Group, label};
use crate::metrics::Unsettled;
use crate::metrics::{Doubt, Metric, Unit, human};

/// `found` are the causes that the runs do show.
pub(super) fn of(group: Group, facts: Option<&Facts>, found: &[Cause]) -> Vec<Doubt> {
    // Seeds word one doubt with different figures, so those of one seed stand for all.
    let most = group.0.iter().map(|row| &row.doubts).rev().max_by_key(|doubts| doubts.len());
    let mut doubts = most.cloned().unwrap_or_default();
    doubts.extend(group.0.iter().find_map(|row| row.unsettled.as_ref()).map(Unsettled::doubt));
    match facts {
        None => {
            doubts.push(Doubt::new("an earlier release made these runs, and looked for no causes", "run them again"))
        }
        Some(facts) if found.is_empty() && doubts.is_empty() => {
            doubts.extend([no_expiry(facts), unresolved(facts), unseen_fragmentation(facts)].into_iter().flatten());
        }
        Some(_) => {}
    }
    doubts
}

fn no_expiry(facts: &Facts) -> Option<Doubt> {
    if !facts.group.has(Metric::KeysMean) && !facts.group.has(Metric::ExpiredEvents) {
        return Some(Doubt::new("the server holds no keys", "give the workload keys, or a log that writes some"));
    }
    let saw_none = facts.trend(|it| it.keys_with_deadline_end) > 0.0
        && !facts.group.has(Metric::ExpiredEvents)
        && facts.group.mean(Metric::LagMax).is_none();
    let why = "no key reaches its deadline in the time that was measured";
    let remedy = match facts.setup.has_trace {
        true => "record a longer log; or `ttlsim fit --trace` keeps the same traffic up",
        false => "give a `--duration` that is longer than the TTLs",
    };
    saw_none.then(|| Doubt::new(why, remedy))
}

/// A figure that a scaled run left empty shows no cause, whatever the truth.
fn unresolved(facts: &Facts) -> Option<Doubt> {
    let latency = facts.group.has(Metric::Requests).then_some(Metric::RequestP99Worst);
    let mut needed = [Metric::StaleBytesMean, Metric::UsedMemoryMean].into_iter().chain(latency);
    let missing = needed.find(|&metric| facts.group.mean(metric).is_none())?;
    Some(Doubt::new(format!("the run gives no figure for {}", label(missing)), "use a smaller `--scale`"))
}

/// Only memory that was freed and not used again can leave holes.
fn unseen_fragmentation(facts: &Facts) -> Option<Doubt> {
    let (peak, end) = (facts.figure(Metric::UsedMemoryPeak), facts.trend(|it| it.memory_end));
    (facts.group.mean(Metric::RssMean).is_none() && is_fragmented(peak, end)).then(|| {
        let [peak, end] = [peak, end].map(|bytes| human(Unit::Bytes, bytes));
        let why =
            format!("memory falls from {peak} to {end}, and whether the process shrinks with it was not simulated");
        Doubt::new(why, "add `--set run.rss=yes`")
    })
}
