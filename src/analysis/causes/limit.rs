//! Causes that come of memory running out, or that will run it out.

use super::facts::{Facts, any_of, keys_of, step};
use crate::analysis::Need;
use crate::analysis::evidence::{Deadlines, Evicts};
use crate::analysis::stale::is_worth_freeing;
use crate::analysis::{Cause, CauseKind, Harm};
use crate::metrics::{Metric, Unit, human};

const DAY: f64 = 86_400.0;

/// The worse of eviction and refusal.
pub(super) fn harm(facts: &Facts) -> Harm {
    [eviction(facts), writes_refused(facts)].into_iter().flatten().fold(Harm::UNKNOWN, |most, it| most.max(it.harm))
}

pub(super) fn raise_maxmemory(facts: &Facts) -> Option<String> {
    let limit = facts.setup.maxmemory.unwrap_or(0) as f64;
    let needed = facts.group.mean(Metric::MaxmemoryNeeded).filter(|&needed| needed > limit).and(Need::of(facts.group));
    Some(needed.map_or("raise `maxmemory`".to_owned(), |needed| format!("raise `maxmemory` to {needed}")))
}

fn at_limit(facts: &Facts) -> String {
    let limit = facts.setup.maxmemory.map(|limit| format!(" of {}", human(Unit::Bytes, limit as f64)));
    format!("at the `maxmemory`{}", limit.unwrap_or_default())
}

fn free_stale_keys(facts: &Facts) -> Option<String> {
    let matters = is_worth_freeing(facts.figure(Metric::StaleBytesMean), facts.figure(Metric::UsedMemoryMean));
    step(matters, format!("free the {} of stale keys sooner", facts.shown(Metric::StaleBytesMean)))
}

pub(super) fn eviction(facts: &Facts) -> Option<Cause> {
    let evicted = Some(facts.figure(Metric::EvictedLive)).filter(|&keys| keys > 0.0)?;
    let family = facts.family_with_most(Metric::EvictedLive);
    let left = facts.of_family(family, Metric::EvictedTtlLeft);
    let ttl = facts.setup.family(family).and_then(|family| family.ttl).map(|ttl| ttl.as_secs_f64());
    let time = |seconds: f64| human(Unit::Seconds, seconds.max(0.0));
    let how_early = match (left, ttl) {
        (Some(left), Some(ttl)) => format!("go {} into a TTL of {}, on average", time(ttl - left), time(ttl)),
        (Some(left), None) => format!("go with {} of their TTL left, on average", time(left)),
        (None, _) => "have no TTL".to_owned(),
    };
    let expired = facts.figure(Metric::ExpiredLazy) + facts.figure(Metric::ExpiredActive);
    let share_cut = left.zip(ttl).map_or(1.0, |(left, ttl)| left / ttl);
    let stale = free_stale_keys(facts);
    let by_deadline = stale.is_some() && facts.setup.evicts != Evicts::NearestDeadline;
    let lacking = lacking_for_whole_ttl(facts, family);
    let at_this_rate = lacking.map(|bytes| {
        format!(" At this rate, keeping each for its whole TTL would take about {} more.", human(Unit::Bytes, bytes))
    });
    // What the run itself needed may be only the start of what the server will need.
    let in_the_end = lacking.zip(facts.setup.maxmemory).map(|(bytes, limit)| limit as f64 + bytes);
    let raise = match in_the_end.filter(|&bytes| bytes > facts.figure(Metric::MaxmemoryNeeded)) {
        Some(bytes) => Some(format!("raise `maxmemory`, to about {} if none may go", human(Unit::Bytes, bytes))),
        None => raise_maxmemory(facts),
    };
    Some(Cause {
        kind: CauseKind::Eviction,
        family: family.map(String::from),
        text: format!(
            "{} live keys are evicted {}. Most are {}, which {how_early}.{}",
            human(Unit::Count, evicted),
            at_limit(facts),
            keys_of(family),
            at_this_rate.unwrap_or_default()
        ),
        remedy: any_of([
            raise,
            step(by_deadline, "set `maxmemory-policy volatile-ttl`, which takes stale keys first"),
            stale,
            step(true, "store fewer or smaller values"),
        ]),
        harm: Harm::lost_keys(share_cut * evicted / (evicted + expired)),
    })
}

/// Where the run is too short to show it: keys evicted a second, times the life that they had left (Little's law).
fn lacking_for_whole_ttl(facts: &Facts, family: Option<&str>) -> Option<f64> {
    let (left, seconds) = (facts.of_family(family, Metric::EvictedTtlLeft)?, facts.trend(|it| it.measured_seconds));
    let keys = facts.of_family(family, Metric::EvictedLive)? / seconds * left;
    (left > seconds).then_some(keys * facts.setup.family(family)?.bytes_of_a_new_key?)
}

pub(super) fn writes_refused(facts: &Facts) -> Option<Cause> {
    let refused = Some(facts.figure(Metric::WritesRefused)).filter(|&writes| writes > 0.0)?;
    let (why, policy) = match facts.setup.evicts {
        Evicts::Nothing => (", since the policy is `noeviction`", Some("set a `maxmemory-policy` that evicts")),
        Evicts::NearestDeadline | Evicts::KeysWithTtl => (
            ", since the policy evicts only keys with a TTL, and none is left",
            Some("set `maxmemory-policy allkeys-lru`, if keys with no TTL may go"),
        ),
        Evicts::AnyKey => ("", None),
    };
    let fillers = [Metric::NoTtlBytesGrowth, Metric::StaleBytesMean];
    Some(Cause {
        kind: CauseKind::WritesRefused,
        family: fillers.into_iter().find_map(|metric| facts.family_with_most(metric)).map(String::from),
        text: format!("{} writes are refused {}{why}.", human(Unit::Count, refused), at_limit(facts)),
        remedy: any_of([raise_maxmemory(facts), policy.map(String::from), free_stale_keys(facts)]),
        harm: Harm::failed_requests(refused / facts.figure(Metric::Requests)),
    })
}

pub(super) fn no_ttl_growth(facts: &Facts) -> Option<Cause> {
    /// Less growth than this, in keys and in bytes, may be a few counters being made.
    const FEW: (f64, f64) = (20.0, 16_384.0);
    /// Of memory, in a day; and of a full server's memory, in the run.
    const LEAST_SHARES: (f64, f64) = (0.01, 0.1);
    let (setup, memory) = (facts.setup, facts.trend(|it| it.memory_end));
    let unending = setup.families.iter().find(|family| family.deadlines == Deadlines::Missing);
    let family = fastest_growing(facts).or(unending.map(|family| family.name.as_str()))?;
    let figure = |metric| facts.of_family(Some(family), metric).unwrap_or(0.0);
    let (rate, added) = (facts.trend(|it| it.no_ttl_bytes_a_second), facts.trend(|it| it.no_ttl_bytes_added));
    let (keys, bytes) = (figure(Metric::NoTtlKeysGrowth), figure(Metric::NoTtlBytesGrowth));
    let still_grows = rate * DAY >= memory * LEAST_SHARES.0 && rate > 0.0 && (keys >= FEW.0 || bytes >= FEW.1);
    let victims = facts.family_with_most(Metric::EvictedLive);
    // A cache that evicts its own keys with no TTL is meant to be full.
    if victims == Some(family) && setup.evicts == Evicts::AnyKey {
        return None;
    }
    let crowds_out = victims.is_some() || facts.group.has(Metric::WritesRefused);
    let has_filled = crowds_out && added >= memory * LEAST_SHARES.1;
    if !still_grows && !has_filled {
        return None;
    }
    let held = facts.trend(|it| it.no_ttl_bytes_end);
    let (share, room) = ((held / memory).min(1.0), setup.maxmemory.map(|limit| limit as f64 - memory));
    let course = match room {
        _ if has_filled => format!("have grown by {}, and fill the server", human(Unit::Bytes, added)),
        Some(room) if room > 0.0 => {
            format!("{}, and reach `maxmemory` in {}", pace(facts, rate), human(Unit::Seconds, room / rate))
        }
        _ => pace(facts, rate),
    };
    let harm = Harm::wasted_memory(if has_filled { share } else { rate * DAY / (memory + rate * DAY) });
    Some(Cause {
        kind: CauseKind::NoTtlGrowth,
        family: Some(family.to_owned()),
        text: format!(
            "Keys with no TTL, above all in `{family}`, {course}. At the end they hold {} ({} of memory).",
            human(Unit::Bytes, held),
            human(Unit::Share, share),
        ),
        remedy: format!(
            "Give the keys of `{family}` a TTL when they are written, or delete them once they are done with."
        ),
        harm: if crowds_out { harm.leading_to(self::harm(facts)) } else { harm },
    })
}

/// Of the families with no TTL. A hash needs none if its fields expire, since it goes with the last of them.
fn fastest_growing<'a>(facts: &Facts<'a>) -> Option<&'a str> {
    /// Stale fields that pile up end at twice their mean, and keep their hashes and tables with them.
    const HELD_BY_STALE_FIELDS: f64 = 4.0;
    let growing = facts.group.first().families.iter().filter_map(|family| {
        let growth = family.figures.get(Metric::NoTtlBytesGrowth)?;
        let by_fields = family.figures.get(Metric::StaleFieldBytesMean).unwrap_or(0.0) * HELD_BY_STALE_FIELDS;
        let fields_expire = facts.setup.family(Some(&family.name)).is_some_and(|it| it.all_fields_expire);
        (growth > by_fields && !fields_expire).then_some((growth, family.name.as_str()))
    });
    growing.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

fn pace(facts: &Facts, bytes_a_second: f64) -> String {
    let keys = facts.figure(Metric::NoTtlKeysGrowth) / facts.trend(|it| it.measured_seconds);
    let keys = if keys > 0.0 { format!(" ({} keys a second)", human(Unit::MeanCount, keys)) } else { String::new() };
    format!("grow by {} a day{keys}", human(Unit::Bytes, bytes_a_second * DAY))
}
