//! Storms on a real server: those that its readings show, and those that its deadlines hold.

mod past;

use super::limit::tally;
use crate::diagnosis::signs::{Burst, BurstTime, Waits};
use crate::import::Observed;
use crate::model::Cost;
use crate::observe::{Bunch, Observation};

pub(super) fn of(seen: &Observation) -> Option<Vec<Burst>> {
    let series = seen.readings.as_ref().filter(|readings| readings.readings.len() > 1);
    let coming = seen.inventory.iter().flat_map(|inventory| &inventory.bunches).filter_map(|bunch| due(seen, bunch));
    let bursts = series
        .and_then(|readings| in_readings(seen, &thinned(readings)))
        .into_iter()
        .chain(past::of(&seen.past))
        .chain(coming);
    (series.is_some() || seen.inventory.is_some()).then(|| bursts.collect())
}

/// Between readings that are closer than this many seconds, one cycle or one batch of writes looks like a burst.
const SHORTEST_STEP: f64 = 5.0;

fn thinned(readings: &Observed) -> Observed {
    let (mut thinned, first) = (readings.clone(), readings.readings[0].at);
    thinned.readings.reverse();
    thinned.readings.dedup_by(|earlier, kept| kept.at - earlier.at < SHORTEST_STEP && earlier.at > first);
    thinned.readings.reverse();
    thinned
}

fn in_readings(seen: &Observation, readings: &Observed) -> Option<Burst> {
    let (now, limit_hits) = (readings.now(), readings.change(|it| it.time_limit_hits).unwrap_or(0.0));
    let (keys, time) = match readings.draining_keys() {
        Some(gone) => (
            gone,
            BurstTime::Draining { expiries: tally(readings, |it| it.expired)?, left: now.expiring()?, limit_hits },
        ),
        None => {
            readings.largest_burst().map(|(keys, lasted, ago)| (keys, BurstTime::Past { lasted, ago, limit_hits }))?
        }
    };
    // What the probe deleted is put back into the readings only roughly.
    if limit_hits == 0.0 && seen.visit.as_ref().is_some_and(|visit| visit.cost.deleted as f64 > keys) {
        return None;
    }
    let family = seen.inventory.as_ref().and_then(|it| it.largest(|stock| stock.stale.keys)).map(|(prefix, _)| prefix);
    // They were held for about half of the time.
    Some(Burst { family, keys: Some(keys), time, waits: None, share: keys / (keys + now.keys()?) / 2.0 })
}

fn due(seen: &Observation, bunch: &Bunch) -> Option<Burst> {
    let work = bunch.amount().keys * seen.server.server().model.costs[Cost::FreeKey].as_micros_f64();
    Some(Burst {
        family: Some(bunch.prefix().to_owned()),
        keys: Some(bunch.amount().keys),
        time: BurstTime::Due { after: bunch.due.start, within: bunch.due.end - bunch.due.start, work },
        waits: Some(Waits { longest_cycle: bunch.stall(&seen.server)?.as_micros_f64(), worst_p99: None }),
        share: bunch.amount().bytes / seen.memory(),
    })
}
