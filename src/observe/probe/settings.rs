//! What a server says of its settings, and of who listens to it.

use redis::Value;

use super::link::Link;
use super::query::{Query, field, optional};
use crate::error::excerpt;
use crate::import::Reading;
use crate::metrics::doubt::Stop;
use crate::model::Settings;
use crate::observe::watched::Listeners;
use crate::units::Db;

const EVENTS: &str = "notify-keyspace-events";
/// Those of a server with the default number.
const USUAL_DATABASES: u16 = 16;
/// A message lists no more.
const MOST_PRIMARIES: usize = 8;

/// Each by its name, since `CONFIG GET *` would also fetch the server's passwords. `None` if CONFIG is refused.
pub(super) fn settings(link: &mut Link) -> Result<Option<Vec<(&'static str, String)>>, Stop> {
    if setting(link, Settings::SERVER_KEYS[0])?.is_none() {
        return Ok(None);
    }
    let queries = Settings::SERVER_KEYS.map(Query::ConfigGet);
    let values = link.send(&queries)?.into_iter().map(|reply| queries[0].read::<Vec<String>>(reply).ok()?.pop());
    let settings = Settings::SERVER_KEYS.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?)));
    Ok(Some(settings.collect::<Vec<_>>()).filter(|settings| !settings.is_empty()))
}

/// `None` if it is refused, and an empty reply if the server has no such setting.
fn setting(link: &mut Link, name: &'static str) -> Result<Option<Vec<String>>, Stop> {
    optional(link.ask(Query::ConfigGet(name)))
}

pub(super) fn listeners(link: &mut Link, reading: &Reading, has_config: bool) -> Result<Listeners, Stop> {
    let flags = if has_config { setting(link, EVENTS)?.and_then(|mut pair| pair.pop()) } else { None };
    let are_events_on = flags.map(|flags| flags.contains(['x', 'A']) && flags.contains(['E', 'K']));
    let (channels, patterns) = (reading.channels.map(|it| it as u64), reading.patterns.map(|it| it as u64));
    let mut of_expired = channels.filter(|&channels| channels == 0);
    if of_expired.is_none() && are_events_on != Some(false) {
        let others = reading.databases().iter().map(|database| database.db).filter(|db| db.0 >= USUAL_DATABASES);
        for db in (0..USUAL_DATABASES).map(Db).chain(others.take(USUAL_DATABASES.into())) {
            let Some((_, count)) = optional(link.ask::<(Value, u64)>(Query::ListenersOfExpired(db)))? else { break };
            of_expired = Some(of_expired.unwrap_or(0).saturating_add(count));
        }
    }
    Ok(Listeners { are_events_on, of_expired, channels, patterns })
}

/// Where CONFIG is hidden, by trying to enter it.
pub(super) fn has_second_database(link: &mut Link, settings: Option<&[(&str, String)]>) -> Result<Option<bool>, Stop> {
    let databases = settings.into_iter().flatten().find(|(name, _)| *name == "databases");
    let is_cluster = field(&link.series.text, "cluster_enabled") == Some("1");
    if let Some((_, databases)) = databases.filter(|_| !is_cluster) {
        return Ok(Some(databases != "1"));
    }
    match link.enter(Db(1)) {
        Ok(()) => link.enter(Db(0)).map(|()| Some(true)),
        Err(Stop::Refused { code, .. }) => Ok((code == "ERR" || is_cluster).then_some(false)),
        Err(stop) => optional(Err(stop)),
    }
}

/// The addresses of the primaries that a Sentinel watches, by its INFO.
pub(super) fn primaries_of_sentinel(info: &str) -> Vec<String> {
    let lines = (0..MOST_PRIMARIES).map_while(|number| field(info, &format!("master{number}")));
    lines.filter_map(|line| line.split(',').find_map(|part| part.strip_prefix("address="))).map(excerpt).collect()
}
