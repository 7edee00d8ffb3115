//! Storms on a real server: those that its readings show, and those that its deadlines hold.

use super::limit::tally;
use crate::diagnosis::signs::{Burst, BurstTime, Waits};
use crate::import::Observed;
use crate::observe::{Bunch, Observation};

pub(super) fn of(seen: &Observation) -> Option<Vec<Burst>> {
    let series = seen.readings.as_ref().filter(|readings| readings.readings.len() > 1);
    let coming = seen.inventory.iter().flat_map(|inventory| &inventory.bunches).filter_map(|bunch| due(seen, bunch));
    let bursts = series.and_then(|readings| in_readings(seen, readings)).into_iter().chain(coming);
    (series.is_some() || seen.inventory.is_some()).then(|| bursts.collect())
}

fn in_readings(seen: &Observation, readings: &Observed) -> Option<Burst> {
    let (now, limit_hits) = (readings.now(), readings.change(|it| it.time_limit_hits).unwrap_or(0.0));
    let (keys, time) = match readings.draining_keys() {
        Some(gone) => (
            gone,
            BurstTime::Draining {
                expiries: tally(readings, |it| it.expired)?,
                left: now.expiring().unwrap_or(0.0),
                limit_hits,
            },
        ),
        None => {
            readings.largest_burst().map(|(keys, lasted, ago)| (keys, BurstTime::Past { lasted, ago, limit_hits }))?
        }
    };
    let family = seen.inventory.as_ref().and_then(|it| it.largest(|stock| stock.stale.keys)).map(|(prefix, _)| prefix);
    // They were held for about half of the time.
    Some(Burst { family, keys: Some(keys), time, waits: None, share: keys / (keys + now.keys().unwrap_or(0.0)) / 2.0 })
}

fn due(seen: &Observation, bunch: &Bunch) -> Option<Burst> {
    Some(Burst {
        family: Some(bunch.prefix().to_owned()),
        keys: Some(bunch.amount().keys),
        time: BurstTime::Due { after: bunch.due.start, within: bunch.due.end - bunch.due.start },
        waits: Some(Waits { longest_cycle: bunch.stall(&seen.server)?.as_micros_f64(), worst_p99: None }),
        share: bunch.amount().bytes / seen.memory(),
    })
}
