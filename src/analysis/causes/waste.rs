//! Causes of memory that holds nothing of use.

use super::delays::{self, LongCycles};
use super::facts::{Facts, HIGH_HZ, any_of, step};
use super::limit;
use crate::analysis::stale::is_worth_freeing;
use crate::analysis::{Cause, CauseKind, Harm, capitalized, diagnose};
use crate::metrics::{Metric, Unit, human};

const MIB: f64 = 1_048_576.0;

fn amount(bytes: f64, memory: f64) -> String {
    format!("{} ({} of memory)", human(Unit::Bytes, bytes), human(Unit::Share, (bytes / memory).min(1.0)))
}

pub(super) fn stale_keys(facts: &Facts) -> Option<Cause> {
    let storm = delays::storm(facts);
    // What a storm holds while it drains belongs to the storm.
    let mean = if storm.is_some() { delays::stale_beside_storm(facts) } else { facts.figure(Metric::StaleBytesMean) };
    let mean = (mean, facts.figure(Metric::UsedMemoryMean), "on average");
    let late = (facts.trend(|it| it.late_stale_bytes), facts.trend(|it| it.late_memory), "towards the end");
    let is_behind = matches!(delays::long_cycles(facts), Some(LongCycles::Backlog | LongCycles::AlwaysBehind));
    let are_served = facts.group.has(Metric::StaleReads);
    let matters = [mean, late].into_iter().find(|&(stale, memory, _)| is_worth_freeing(stale, memory));
    let (stale, memory, when) = matters.or((is_behind || are_served).then_some(mean))?;
    let size = format!("stale keys hold {} {when}", amount(stale, memory));
    let (family, text) = if let Some(storm) = storm {
        let family = holder_beside(facts, storm.family.as_deref());
        let most = family
            .map(|name| format!("; `{name}` has the largest share of the stale bytes that remain"))
            .unwrap_or_default();
        (family, format!("Apart from the storm, {size}{most}."))
    } else {
        let sentences = [Some(capitalized(&size) + "."), diagnose(facts.group), step(is_behind, delays::waits(facts))];
        (facts.family_with_most(Metric::StaleBytesMean), sentences.into_iter().flatten().collect::<Vec<_>>().join(" "))
    };
    let served = step(are_served, format!(" {} reads get an expired value.", facts.shown(Metric::StaleReads)));
    let harm = Harm::wasted_memory(stale / memory.max(mean.1));
    Some(Cause {
        kind: CauseKind::StaleKeys,
        family: family.map(String::from),
        text: text + &served.unwrap_or_default(),
        remedy: stale_remedy(facts, family),
        harm: if is_behind { harm.max(delays::harm(facts)) } else { harm },
    })
}

/// The family with the most stale bytes, once those that `storm`'s own held at the time limit are set aside.
fn holder_beside<'a>(facts: &Facts<'a>, storm: Option<&str>) -> Option<&'a str> {
    let at_limit = facts.figure(Metric::StaleBytesMean) - delays::stale_beside_storm(facts);
    let families = facts.group.first().families.iter().map(|family| {
        let bytes = family.figures.get(Metric::StaleBytesMean).unwrap_or(0.0);
        (family.name.as_str(), if storm == Some(&family.name) { bytes - at_limit } else { bytes })
    });
    families.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(name, _)| name)
}

pub(super) fn stale_remedy(facts: &Facts, family: Option<&str>) -> String {
    let setup = facts.setup;
    if !facts.group.is_real() && (facts.group.has(Metric::StaleReads) || !facts.group.has(Metric::SlowCycles)) {
        return "Expire keys both on access and in the background, as a real server does.".to_owned();
    }
    if facts.group.mean_of(|row| row.stale_share_in_pause) >= 0.5 {
        return "Shorten the pause: nothing expires while it lasts.".to_owned();
    }
    let effort = setup.effort.filter(|&effort| effort < 10);
    let effort = effort.map(|effort| format!("raise `active-expire-effort` from {effort}"));
    let shards = Some("spread the keys over more shards".to_owned());
    if delays::long_cycles(facts) == Some(LongCycles::AlwaysBehind) {
        return any_of([effort, shards]);
    }
    let diluted_by = setup.family(family).and_then(|it| it.diluted_by.as_ref()).filter(|_| !setup.cluster);
    any_of([
        family.zip(diluted_by).map(|(own, other)| format!("give `{own}` a database of its own, away from `{other}`")),
        step(setup.hz < HIGH_HZ, format!("raise `hz` from {}", setup.hz)),
        effort,
        step(!setup.has_scan, "have a client run a paced SCAN, which deletes the stale keys that it meets"),
        shards,
    ]) + " `ttlsim tune` measures what each saves and costs."
}

pub(super) fn rehash(facts: &Facts) -> Option<Cause> {
    const LEAST_SHARE: f64 = 0.1;
    const FEW_KEYS: f64 = 100.0;
    let setup = facts.setup;
    let evicted = facts.trend(|it| it.evicted_for_tables);
    if evicted >= FEW_KEYS && facts.group.has(Metric::EvictedLive) {
        let is_most = evicted >= facts.figure(Metric::EvictedKeys) / 2.0;
        let harm = Harm::wasted_memory((evicted / facts.figure(Metric::KeysMean)).min(0.5));
        return Some(Cause {
            kind: CauseKind::Rehash,
            family: facts.family_with_most(Metric::EvictedLive).map(String::from),
            text: format!(
                "A hash table grew at `maxmemory`, and {} keys were evicted at once to make room for its new array.",
                human(Unit::Count, evicted)
            ),
            remedy: any_of([limit::raise_maxmemory(facts), step(true, "spread the keys over more shards")]),
            harm: if is_most { harm.leading_to(limit::harm(facts)) } else { harm },
        });
    }
    let late = (facts.trend(|it| it.late_spare_table_bytes), facts.trend(|it| it.late_memory), "towards the end");
    let mean = (facts.trend(|it| it.spare_table_bytes), facts.figure(Metric::UsedMemoryMean), "on average");
    let matters = |&(spare, memory, _): &(f64, f64, &str)| spare >= (memory * LEAST_SHARE).max(MIB / 4.0);
    let (spare, memory, when) = [late, mean].into_iter().find(matters)?;
    Some(Cause {
        kind: CauseKind::Rehash,
        family: facts.family_with_most(Metric::StaleBytesMean).map(String::from),
        text: format!(
            "Hash tables that wait to be resized hold {} {when}. The cycle skips a table that is under 1% full.",
            amount(spare, memory)
        ),
        remedy: any_of([
            step(!setup.active_rehashing, "set `activerehashing yes`"),
            step(setup.has_fork, "move the background save away from mass expiries, since a fork holds resizing back"),
            step(setup.hz < HIGH_HZ, format!("raise `hz` from {}, since cron rehashes for 1 ms a tick", setup.hz)),
            step(true, "spread the keys over more shards"),
        ]),
        // The memory that is left once a server has emptied is no measure of what matters to it.
        harm: Harm::wasted_memory(spare / memory.max(facts.figure(Metric::UsedMemoryMean))),
    })
}

/// Whether `resident` memory is so far above `used` that it is worth acting on.
pub(super) fn is_fragmented(resident: f64, used: f64) -> bool {
    const LEAST_RATIO: f64 = 1.4;
    resident >= (used * LEAST_RATIO).max(used + 4.0 * MIB)
}

fn defragment(facts: &Facts, holes: f64) -> Option<String> {
    let ignored = facts.setup.defrag_ignores? as f64;
    let lower = format!("lower `active-defrag-ignore-bytes` from {}", human(Unit::Bytes, ignored));
    Some(match (facts.setup.active_defrag, ignored > holes / 2.0) {
        (false, false) => "set `activedefrag yes`".to_owned(),
        (false, true) => format!("set `activedefrag yes`, and {lower}"),
        (true, true) => lower,
        (true, false) => "raise `active-defrag-cycle-min`, so that defragmentation gets more time".to_owned(),
    })
}

pub(super) fn fragmentation(facts: &Facts) -> Option<Cause> {
    let (resident, used) = (facts.trend(|it| it.rss_end.unwrap_or(0.0)), facts.trend(|it| it.memory_end));
    is_fragmented(resident, used).then(|| Cause {
        kind: CauseKind::Fragmentation,
        family: [Metric::ExpiredEvents, Metric::EvictedKeys]
            .into_iter()
            .find_map(|removed| facts.family_with_most(removed))
            .map(String::from),
        text: format!(
            "At the end {} is resident for {} in use: the keys that went left holes among those that stay.",
            human(Unit::Bytes, resident),
            human(Unit::Bytes, used)
        ),
        remedy: any_of([
            defragment(facts, resident - used),
            step(true, "fail over to a replica that has synchronised afresh"),
        ]),
        harm: Harm::wasted_memory(1.0 - used / resident),
    })
}
