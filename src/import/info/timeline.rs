//! Puts dumps in order of time, once it is clear that they are of one server.

use super::fields::Dump;
use super::origin::{Origin, Role, differ};
use super::reading::Reading;
use super::server;
use crate::error::{Problem, Result};
use crate::units::Nanos;

/// With no clock and no counter to vouch for them, dumps whose keys differ by this factor are not taken for one server's.
const MOST_UNVOUCHED_RATIO: f64 = 10.0;
/// A flush takes most of memory with it, and a Keyspace section that was cut off takes none.
const LEAST_MEMORY_KEPT: f64 = 0.9;
/// Fewer keys than this can be deleted with no trace in memory.
const FEWEST_KEYS_SEEN: f64 = 1000.0;

/// The dumps of one server and its role, and those of its replica if both were given.
pub(super) fn by_server(dumps: Vec<(Origin, Dump)>) -> Result<(Option<Role>, Vec<Dump>, Vec<Dump>)> {
    let role_of = |(origin, dump): &(Origin, Dump)| server::role(dump, *origin);
    let has_primary = dumps.iter().any(|dump| role_of(dump) == Some(Role::Primary));
    let (replica, own): (Vec<_>, Vec<_>) =
        dumps.into_iter().partition(|it| has_primary && role_of(it) == Some(Role::Replica));
    if let Some(first) = own.first()
        && let Some((_, other)) = own.iter().find(|it| are_of_two(first, it) || differ(role_of(first), role_of(it)))
    {
        let what = "the dumps are from two servers, or it restarted between them";
        return Err(Problem::new(what, "give those of one server, or only the last").at(other.place()));
    }
    let bare = |dumps: Vec<(Origin, Dump)>| dumps.into_iter().map(|(_, dump)| dump).collect();
    Ok((own.iter().find_map(role_of), bare(own), bare(replica)))
}

fn are_of_two((origin, one): &(Origin, Dump), (other_origin, other): &(Origin, Dump)) -> bool {
    // One server can have several addresses.
    let has_same_id = one.has("run_id") && one.text("run_id") == other.text("run_id");
    let differs = |name: &&str| differ(one.text(name), other.text(name));
    ["run_id", "tcp_port", "redis_version"].iter().any(differs)
        || (!has_same_id && differ(origin.address, other_origin.address))
}

/// In order of time, and whether the times are known. `interval` is from each dump to the next, for dumps that do not say.
pub(super) fn readings(dumps: &[Dump], server: &Dump, interval: Option<Nanos>) -> Result<(Vec<Reading>, bool)> {
    let times = times(dumps, interval)?;
    let at = |index: usize| times.as_ref().map_or(index as f64, |times| times[index]);
    let readings = dumps.iter().enumerate().map(|(index, dump)| Reading::of(dump, server, at(index)));
    let mut readings = readings.collect::<Result<Vec<_>>>()?;
    readings.sort_by(|one, other| one.at.total_cmp(&other.at));
    readings.dedup_by(|later, earlier| times.is_some() && later.at - earlier.at < 0.5);
    if let [.., before, last] = &mut readings[..] {
        let kept = last.memory.zip(before.memory).map(|(now, before)| now.keys.0 as f64 / before.keys.0.max(1) as f64);
        let expired = last.expired.zip(before.expired).map_or(0.0, |(now, before)| now - before);
        if last.keys() == Some(0.0)
            && before.keys() > Some(expired.max(FEWEST_KEYS_SEEN))
            && kept >= Some(LEAST_MEMORY_KEPT)
        {
            last.databases = None;
        }
    }
    let is_unvouched = times.is_none() && !server.has("run_id") && readings.iter().all(|it| it.expired.is_none());
    let keys = || readings.iter().filter_map(Reading::keys);
    let ratio = keys().fold(0.0, f64::max) / keys().fold(f64::INFINITY, f64::min).max(1.0);
    if is_unvouched && ratio >= MOST_UNVOUCHED_RATIO {
        let what = format!("one dump has {ratio:.0} times the keys of another, so they may be from two servers");
        let fix =
            "give the whole of INFO from one server, or the time between its dumps, such as `--info-interval 60s`";
        return Err(Problem::new(what, fix).at(server.place()));
    }
    Ok((readings, times.is_some()))
}

/// Each dump's time in seconds, by the best clock that they all have.
fn times(dumps: &[Dump], interval: Option<Nanos>) -> Result<Option<Vec<f64>>> {
    for (name, unit) in [("server_time_usec", 1e6), ("uptime_in_seconds", 1.0)] {
        let times = dumps.iter().map(|dump| Ok(dump.number(name)?.map(|time| time / unit)));
        if let Some(times) = times.collect::<Result<Option<Vec<_>>>>()? {
            return Ok(Some(times));
        }
    }
    Ok(interval.map(|interval| (0..dumps.len()).map(|index| index as f64 * interval.as_secs_f64()).collect()))
}
