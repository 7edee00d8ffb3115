//! The settings that no advice may name for a server.

use crate::import::Service;
use crate::observe::Observation;

/// Redis 4.0 brought these.
const SINCE_4: [&str; 6] = [
    "activedefrag",
    "active-defrag-cycle-min",
    "lazyfree-lazy-expire",
    "lazyfree-lazy-eviction",
    "lazyfree-lazy-server-del",
    "lazyfree-lazy-user-del",
];
/// These need the release's own jemalloc.
const OF_JEMALLOC: [&str; 2] = ["activedefrag", "active-defrag-cycle-min"];
/// Amazon's parameter groups do not have these.
const NOT_ON_AMAZON: [&str; 2] = ["hz", "maxmemory"];

/// Those that the user ruled out, and those that its version, build or service lacks. `databases` stands for a second one.
pub(crate) fn closed_settings(seen: &Observation) -> Vec<String> {
    let readings = seen.readings.as_ref();
    let is_old = readings.and_then(|it| it.redis_version).is_some_and(|version| version < [4, 0, 0]);
    let has_jemalloc = readings.and_then(|it| it.allocator.as_deref()).is_none_or(|name| name.starts_with("jemalloc"));
    let (service, settings) = (readings.and_then(|it| it.service), &seen.server.server().settings);
    let has_one_database = settings.usable_databases() < 2
        || seen.watched.as_ref().is_some_and(|it| it.has_second_database == Some(false))
        || service.is_some_and(|it| it != Service::ElastiCache);
    let lacking: [(bool, &[&str]); 4] = [
        (is_old, &SINCE_4),
        (!has_jemalloc, &OF_JEMALLOC),
        (service.is_some(), &NOT_ON_AMAZON),
        (has_one_database, &["databases"]),
    ];
    let lacking = lacking.into_iter().filter(|&(applies, _)| applies).flat_map(|(_, names)| names);
    lacking.map(|&name| name.to_owned()).chain(seen.fixed.iter().cloned()).collect()
}
