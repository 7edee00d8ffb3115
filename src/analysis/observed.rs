//! The causes that INFO shows by itself, with no simulation.

mod figures;

pub(crate) use figures::{Figure, figures};

use super::stale::WORTH_TUNING;
use super::{Cause, CauseKind, Harm};
use crate::import::{Memory, Observed, Role, Window};
use crate::metrics::{Doubt, Unit, human};
use crate::observe::Observation;
use crate::units::Bytes;

/// Any server has a few megabytes of buffers, and of code and stacks in its RSS.
const LEAST_BUFFERS: Bytes = Bytes(8 << 20);
const LEAST_FRAGMENTATION: Bytes = Bytes(24 << 20);
/// The default of `active-defrag-ignore-bytes`.
const DEFRAG_IGNORES: Bytes = Bytes(100 << 20);
const DAY_SECS: f64 = 86_400.0;

/// Every cause, the most harmful first. It is empty only for an all-clear.
pub(crate) fn causes(observed: &Observed, fit: &Observation) -> Vec<Cause> {
    let mut causes = shown_causes(observed);
    causes.extend(stale_causes(fit));
    let open = [unknown_growth(observed), still_filling(observed, fit).filter(|_| causes.is_empty())];
    causes.extend(open.iter().flatten().filter(|_| fit.stale.is_some()).map(Cause::from));
    Cause::rank(&mut causes);
    causes
}

/// Those that INFO measures: all but stale keys, and nothing that it cannot tell.
pub(crate) fn shown_causes(observed: &Observed) -> Vec<Cause> {
    let memory = observed.now().memory;
    let at_limit = eviction(observed).or_else(|| writes_refused(observed));
    let mut growth = no_ttl_growth(observed);
    if let (Some(growth), Some(effect)) = (&mut growth, &at_limit) {
        growth.harm = growth.harm.leading_to(effect.harm);
    }
    let fragmented = memory.and_then(|memory| fragmentation(memory, observed));
    [growth, at_limit, storm(observed), fragmented, memory.and_then(buffers)].into_iter().flatten().collect()
}

/// Stale keys as INFO lets them be estimated, or why it does not.
pub(crate) fn stale_causes(fit: &Observation) -> Vec<Cause> {
    let doubts = fit.doubts.iter().cloned().chain(stale_size_doubt(fit));
    stale_keys(fit).into_iter().chain(doubts.map(|doubt| Cause::from(&doubt))).collect()
}

fn cause(kind: CauseKind, text: String, remedy: impl Into<String>, harm: Harm) -> Cause {
    Cause { kind, family: None, text, remedy: remedy.into(), harm }
}

fn bytes(amount: f64) -> Bytes {
    Bytes(amount as u64)
}

fn count(number: f64) -> String {
    human(if number < 10.0 && number.fract() != 0.0 { Unit::MeanCount } else { Unit::Count }, number)
}

/// In the largest unit that it has about two of.
fn span(seconds: f64) -> String {
    let units = [(DAY_SECS, "days"), (3600.0, "hours"), (60.0, "minutes")];
    match units.into_iter().find(|(unit, _)| seconds >= 1.75 * unit) {
        Some((unit, name)) => format!("{:.0} {name}", seconds / unit),
        None => human(Unit::Seconds, seconds),
    }
}

/// A rate, or else the count that there is no time to divide by.
fn pace(rate: Option<f64>, amount: f64, what: &str, observed: &Observed) -> String {
    match (rate, observed.window) {
        (Some(rate), Window::SinceStart(_)) => format!("{} {what} a second, on average since it started", count(rate)),
        (Some(rate), _) => format!("{} {what} a second", count(rate)),
        _ if observed.readings.len() > 1 => format!("{} {what} between the dumps", count(amount)),
        _ => format!("{} {what} since it started", count(amount)),
    }
}

fn is_near_limit(observed: &Observed, share: f64) -> bool {
    let counted = observed.now().memory.map(|memory| memory.used - memory.not_counted);
    observed.maxmemory.zip(counted).is_some_and(|(limit, used)| used.0 as f64 >= share * limit.0 as f64)
}

/// If stale keys are likely to be no trouble, but may be.
pub(crate) fn stale_size_doubt(observation: &Observation) -> Option<Doubt> {
    let (stale, used) =
        (observation.stale.filter(|_| !observation.are_stale_keys_counted())?.bytes, observation.used_memory?.0 as f64);
    let why = format!(
        "INFO cannot show which keys are large, so stale keys may hold from {} to {}",
        bytes(stale.low),
        bytes(stale.high)
    );
    (stale.likely < WORTH_TUNING * used && stale.high >= 2.0 * WORTH_TUNING * used)
        .then(|| Doubt::new(why, "measure them with `ttlsim diagnose --url`, or give a dump with `--snapshot`"))
}

fn stale_keys(observation: &Observation) -> Option<Cause> {
    let stale = observation.stale?;
    let share = stale.bytes.likely / observation.used_memory?.0.max(1) as f64;
    let [low, likely, high] = [stale.bytes.low, stale.bytes.likely, stale.bytes.high].map(bytes);
    let text = format!(
        "Stale keys hold about {likely} ({} of memory), and may hold from {low} to {high}: INFO cannot show which keys are large.",
        human(Unit::Share, share)
    );
    let remedy = "`ttlsim tune` finds the settings that free them. A dump, or `ttlsim diagnose --url`, measures them.";
    let harm = Harm::wasted_memory(share);
    (share >= WORTH_TUNING).then(|| cause(CauseKind::StaleKeys, text, remedy, harm))
}

fn eviction(observed: &Observed) -> Option<Cause> {
    let now = observed.now();
    let evicted = observed.change(|it| it.evicted).or(now.evicted).filter(|&keys| keys > 0.0)?;
    let rate = observed.rate(|it| it.evicted);
    let limit = observed.maxmemory.map_or(String::new(), |limit| format!(" of {limit}"));
    let mut text = format!("At its `maxmemory`{limit}, the server evicts {}.", pace(rate, evicted, "keys", observed));
    let evictable = if observed.evicts_any_key() { now.keys() } else { now.expiring() };
    let life = observed.rate(|it| Some(it.evicted? + it.expired?)).map(|gone| evictable / gone);
    let left = now.databases.iter().max_by(|a, b| a.expiring.total_cmp(&b.expiring)).and_then(|it| it.mean_ttl_secs);
    let cut_short = life.zip(left).filter(|(life, left)| life < left);
    if let Some((life, left)) = cut_short {
        text += &format!(" A key lasts about {}, of a TTL of about {}.", span(life), span(left + life / 2.0));
    }
    // With one dump, the evictions may be long past.
    let is_past = observed.readings.len() == 1 && observed.maxmemory.is_some() && !is_near_limit(observed, 0.9);
    if is_past {
        text += " It is below the limit now.";
    }
    let lost = Harm::lost_keys(cut_short.map_or(0.0, |(life, left)| 1.0 - life / left));
    let remedy = "Raise `maxmemory`, shorten the TTLs or store less. A cache that is meant to be full needs no change.";
    Some(cause(CauseKind::Eviction, text, remedy, if is_past { Harm::wasted_memory(0.01) } else { lost }))
}

fn writes_refused(observed: &Observed) -> Option<Cause> {
    let now = observed.now();
    let never_evicts = observed.policy.as_deref() == Some("noeviction");
    let cannot_evict =
        never_evicts || (observed.policy.is_some() && !observed.evicts_any_key() && now.expiring() == 0.0);
    let is_full = is_near_limit(observed, 0.98) && observed.role == Role::Primary;
    let refused = observed.change(|it| it.refused).or(now.refused.filter(|_| is_full)).filter(|&count| count > 0.0);
    let rate = observed.rate(|it| it.refused);
    let text = match refused {
        Some(refused) => {
            format!("For lack of memory, the server refuses {}.", pace(rate, refused, "commands", observed))
        }
        None if is_full && cannot_evict => {
            "The server is at `maxmemory` and can evict nothing, so it refuses writes.".into()
        }
        None => return None,
    };
    let remedy = if never_evicts {
        "Raise `maxmemory`, store less, or choose a `maxmemory-policy` that evicts."
    } else {
        "Raise `maxmemory`, store less, or give the keys a TTL so that they can be evicted."
    };
    let share =
        rate.zip(observed.rate(|it| it.commands)).map_or(0.0, |(refused, run)| refused / (refused + run).max(1e-9));
    Some(cause(CauseKind::WritesRefused, text, remedy, Harm::failed_requests(share)))
}

fn no_ttl_growth(observed: &Observed) -> Option<Cause> {
    let (added, now) = (observed.endless_growth()?, observed.now());
    let rate = observed.trend(|it| Some(it.endless()));
    let (pace, endless) = (pace(rate, added, "keys", observed), count(now.endless()));
    let mut text = format!("Keys with no TTL grow by {pace}, and are now {endless} of {}.", count(now.keys()));
    let memory = now.memory.unwrap_or_default();
    if let Some(growth) = observed.trend(|it| Some(it.memory?.keys.0 as f64)).filter(|&growth| growth > 0.0) {
        text += &format!(" At this pace memory grows by {} a day", bytes(growth * DAY_SECS));
        let room = observed.maxmemory.filter(|&limit| limit > memory.used).map(|limit| (limit - memory.used).0 as f64);
        text += &room.map_or(".".to_owned(), |room| format!(", and reaches `maxmemory` in {}.", span(room / growth)));
    }
    let in_a_day = rate.map_or(added, |rate| rate * DAY_SECS);
    let remedy = "Give those keys a TTL in the command that writes them, or delete them: no expiry setting frees them.";
    Some(cause(CauseKind::NoTtlGrowth, text, remedy, Harm::wasted_memory(in_a_day / (in_a_day + now.keys()))))
}

/// One dump cannot show a leak.
fn unknown_growth(observed: &Observed) -> Option<Doubt> {
    let now = observed.now();
    let share = human(Unit::Share, now.endless() / now.keys().max(1.0));
    let why = format!("{share} of the keys have no TTL, and one dump cannot show whether they grow");
    let may_leak = observed.readings.len() == 1 && now.endless() >= (0.05 * now.keys()).max(100.0);
    may_leak.then(|| Doubt::new(why, "save INFO again a minute or more later, and give both"))
}

/// Stale keys are few so far only because few deadlines have come.
fn still_filling(observed: &Observed, fit: &Observation) -> Option<Doubt> {
    let (born, expired) = (fit.birth_rate?, observed.rate(|it| it.expired)?);
    let added = observed.change(|it| Some(it.expiring())).unwrap_or(observed.now().expiring());
    let (written, gone) = (count(born), count(expired));
    let why = format!("keys with a TTL are still piling up, at {written} written and {gone} expired a second");
    let is_filling = added >= 100.0 && born > 2.0 * expired && born * DAY_SECS >= 0.1 * observed.now().keys();
    is_filling.then(|| Doubt::new(why, "`ttlsim run` on the fitted workload shows where they settle"))
}

fn storm(observed: &Observed) -> Option<Cause> {
    let hits = observed.change(|it| it.time_limit_hits).filter(|&hits| hits > 0.0);
    let (mut text, keys) = if let Some(gone) = observed.draining_keys() {
        let pace = pace(observed.rate(|it| it.expired), gone, "keys", observed);
        let left = count(observed.now().expiring());
        (
            format!(
                "A storm is draining: the server expires {pace}, far more than are written, and {left} with a TTL are left."
            ),
            gone,
        )
    } else {
        let (keys, seconds, ago) = observed.largest_burst()?;
        (
            format!(
                "A storm expired {} keys within {}, {} before the last sample.",
                count(keys),
                span(seconds),
                span(ago)
            ),
            keys,
        )
    };
    if let Some(hits) = hits {
        text += &format!(" The cycle met its time limit {} times, and clients waited for it.", count(hits));
    }
    let share = keys / (keys + observed.now().keys());
    let harm = if hits.is_some() { Harm::delay(25_000.0) } else { Harm::wasted_memory(share / 2.0) };
    Some(cause(CauseKind::Storm, text, "Add jitter to the TTLs of keys that are written together.", harm))
}

fn fragmentation(memory: Memory, observed: &Observed) -> Option<Cause> {
    let resident = memory.resident.filter(|&resident| resident >= memory.used + LEAST_FRAGMENTATION)?;
    let excess = resident - memory.used;
    let share = Some(excess.0 as f64 / resident.0 as f64).filter(|&share| share >= 0.3)?;
    let mut text =
        format!("The server uses {} and keeps {resident} resident: fragmentation holds {excess}.", memory.used);
    let is_most = |part: Option<Bytes>| part.filter(|&part| part * 2 >= excess);
    if let Some(holes) = is_most(memory.holes) {
        text += &format!(
            " Of that, {holes} is free room between keys that are left, which only new keys of their size can use."
        );
    }
    let remedy = if observed.allocator.as_deref().is_some_and(|name| !name.starts_with("jemalloc")) {
        "This build's allocator cannot defragment: restart the server or fail over, or use a build with jemalloc."
    } else if is_most(memory.unreturned).is_some() {
        "Most of it is freed pages that the allocator has yet to give back: wait a minute, or send `MEMORY PURGE`."
    } else if observed.is_defragmenting {
        "Defragmentation is under way: wait, or raise `active-defrag-cycle-max`."
    } else if memory.holes.unwrap_or(excess) < DEFRAG_IGNORES * 2 {
        "Set `activedefrag yes`, with `active-defrag-ignore-bytes 10mb`: by default it leaves 100 MiB alone."
    } else {
        "Set `activedefrag yes`."
    };
    Some(cause(CauseKind::Fragmentation, text, remedy, Harm::wasted_memory(share)))
}

fn buffers(memory: Memory) -> Option<Cause> {
    let all = Some(memory.clients + memory.replication + memory.unnamed).filter(|&all| all >= LEAST_BUFFERS)?;
    let share = Some(all.0 as f64 / memory.used.0 as f64).filter(|&share| share >= 0.2)?;
    let parts = [
        (
            memory.clients,
            "clients' buffers",
            "Find the clients with a large `omem` or `qbuf` in CLIENT LIST, and bound them with `client-output-buffer-limit`.",
        ),
        (
            memory.replication,
            "the buffers of replicas and the AOF",
            "Look for a replica or a disk that lags, and check `repl-backlog-size`.",
        ),
        (
            memory.unnamed,
            "overhead that INFO does not name, such as buffers and the replication backlog",
            "MEMORY STATS and CLIENT LIST show what it is. No expiry setting frees it.",
        ),
    ];
    let (largest, name, remedy) = parts.into_iter().max_by_key(|&(bytes, ..)| bytes)?;
    let text = format!("Of {} in use, keys take {}, and {largest} is {name}.", memory.used, memory.keys);
    Some(cause(CauseKind::ClientBuffers, text, remedy, Harm::wasted_memory(share)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::import::mutation::survives;

    #[test]
    fn no_damage_to_info_makes_its_reader_its_fit_or_its_causes_panic() {
        let base = crate::workload::Workload::from_toml("").unwrap();
        for name in ["fragmented.txt", "big-short-among-small-long.txt", "a.json", "a.prom", "range.json", "range.csv"]
        {
            survives(&format!("info/{name}"), |bytes| {
                let Ok(observed) = Observed::of_replies("info", &[&String::from_utf8_lossy(bytes)]) else { return };
                let sources =
                    crate::observe::Sources { files: base.clone(), set: &[], saved: Some(&observed), probed: None };
                let Ok(fit) = Observation::merge(sources) else { return };
                crate::fit::Fit::of(&fit).map(|fit| fit.workload());
                causes(&observed, &fit);
                figures(&observed, &fit);
            });
        }
    }
}
