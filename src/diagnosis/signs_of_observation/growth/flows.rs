//! Growth of one prefix, by the keys that came, went and grew between two looks at the same places.

use super::Server;
use crate::diagnosis::signs::{Growth, Held, Settling, Tally};
use crate::diagnosis::trend::Trend;
use crate::model::CollectionKind;
use crate::observe::{Flow, SampledKey};
use crate::units::float;

/// By how many standard deviations arrivals must outnumber departures: where only expiry takes keys, so that their TTLs
/// bear the count out, and where deletes do too.
const DEVIATIONS: (f64, f64) = (2.0, 3.0);
/// Where deletes take keys, but none of this prefix was seen to go: five arrivals.
const DEVIATIONS_IF_NONE_WENT: f64 = 2.2;
/// Where only expiry takes keys, and none was seen to: against the arrivals of a prefix that has settled. Two can do.
const DEVIATIONS_BY_TTLS: f64 = 2.5;
const DELETES: [&str; 3] = ["del", "unlink", "getdel"];
const PUSHES: [&str; 2] = ["lpush", "rpush"];
const POPS: [&str; 9] = ["lpop", "rpop", "blpop", "brpop", "lmove", "blmove", "rpoplpush", "brpoplpush", "lmpop"];

/// None of them if a load ended while the server was watched.
pub(super) fn of<'a>(server: &Server<'a>) -> &'a [Flow] {
    /// A load adds over this share of memory, and then under this share of its pace.
    const LEAST_LOAD: f64 = 0.01;
    const ENDED: f64 = 0.1;
    let levels: Vec<f64> = server.readings.readings.iter().filter_map(|it| Some(float(it.memory?.keys))).collect();
    let has_ended = levels.last().is_some_and(|last| {
        let (whole, last_third) = (last - levels[0], last - levels[levels.len() * 2 / 3]);
        // A queue's swing can leave the same two ends.
        let swing = levels[levels.len() * 2 / 3..].iter().map(|level| (level - last).abs()).fold(0.0, f64::max);
        levels.len() > 3 && whole > (LEAST_LOAD * last).max(2.0 * swing) && last_third.abs() < ENDED * whole / 3.0
    });
    let has_ended = has_ended && !server.memory_of_keys().is_some_and(Trend::rises);
    let flows = server.seen.watched.as_ref().and_then(|watched| watched.flows.as_deref());
    flows.filter(|_| !has_ended).unwrap_or_default()
}

/// New keys of one prefix that have a TTL, or that have none.
pub(super) struct Arrivals {
    pub keys_a_second: f64,
    pub bytes_each: f64,
    /// Less those that go.
    pub net_keys: f64,
    /// Of the net count, in standard deviations.
    deviations: f64,
    /// The mean by bytes.
    ttl: f64,
}

impl Arrivals {
    pub(super) fn of(server: &Server, flow: &Flow, have_ttl: bool) -> Option<Self> {
        let bytes = |key: &SampledKey| key.usage.map_or(flow.mean_bytes, float);
        let sum = |of: &dyn Fn(&SampledKey) -> f64| {
            flow.arrivals
                .iter()
                .filter(|key| key.remaining.is_some() == have_ttl)
                .map(|key| key.weight * of(key))
                .sum::<f64>()
        };
        let (keys_a_second, all_bytes) = (Some(sum(&|_| 1.0)).filter(|&keys| keys > 0.0)?, sum(&bytes));
        // Where a prefix has both kinds, it is those with a TTL that go.
        let has_expiring = server.stock(&flow.prefix).is_some_and(|stock| stock.live.keys > 0.0);
        let gone = if have_ttl || !has_expiring { flow.departed } else { Default::default() };
        let (came, went) =
            (f64::from(flow.arrived.seen) * keys_a_second / flow.arrived.per_second, f64::from(gone.seen));
        Some(Self {
            keys_a_second,
            bytes_each: all_bytes / keys_a_second,
            net_keys: keys_a_second - gone.per_second,
            deviations: (came - went) / (came + went).sqrt(),
            ttl: sum(&|key| bytes(key) * key.remaining.map_or(0.0, |left| left.0 as f64 / 1e3)) / all_bytes,
        })
    }

    /// As when two came and none went.
    pub(super) fn seem_more(&self) -> bool {
        self.deviations >= 1.4
    }

    pub(super) fn are_surely_more(&self) -> bool {
        self.deviations >= DEVIATIONS.1
    }
}

pub(super) fn keys_with_ttl(server: &Server, flow: &Flow) -> Option<Growth> {
    let new = Arrivals::of(server, flow, true)?;
    let deletes = server.readings.rate(|it| it.calls_of(&DELETES));
    let only_expire = deletes.is_some_and(|deletes| deletes < new.keys_a_second / 2.0);
    let beside_deletes = if flow.departed.seen == 0 { DEVIATIONS_IF_NONE_WENT } else { DEVIATIONS.1 };
    let live = server.stock(&flow.prefix).map(|stock| stock.live).unwrap_or_default();
    // A prefix that has settled gains keys as fast as their TTL takes them.
    let (came, settled_share) = (f64::from(flow.arrived.seen), live.keys / new.ttl / new.keys_a_second);
    let is_unsettled =
        flow.departed.seen == 0 && 2.0 * came.sqrt() * (1.0 - settled_share.sqrt()) >= DEVIATIONS_BY_TTLS;
    let is_sure =
        if only_expire { new.deviations >= DEVIATIONS.0 || is_unsettled } else { new.deviations >= beside_deletes };
    let (rate, held) = (new.net_keys * new.bytes_each, live.bytes);
    // By Little's law, a prefix settles at its writes times their TTL.
    let rise = (new.keys_a_second * new.bytes_each * new.ttl - held).min(rate * new.ttl);
    (is_sure && rise > 0.0).then(|| Growth {
        keys: Some(Tally::ASecond(new.net_keys)),
        held: Some(Held::now(held, server.books.memory())),
        settles: Some(Settling { rise, ttl: Some(new.ttl) }),
        is_filled_on_miss: server.are_fills(new.keys_a_second),
        ..server.growth(Some(&flow.prefix), rate)
    })
}

pub(super) fn elements_with_no_ttl(server: &Server, flow: &Flow) -> Option<Growth> {
    let held = server.stock(&flow.prefix).map_or(0.0, |stock| stock.endless.bytes);
    let rate = Some(flow.endless_growth).filter(|&rate| flow.bears_out(rate))?.value;
    elements(server, flow, rate, held)
}

pub(super) fn elements_with_ttl(server: &Server, flow: &Flow) -> Option<Growth> {
    let stock = server.stock(&flow.prefix)?;
    let rate = Some(flow.expiring_growth).filter(|&rate| flow.bears_out(rate))?.value;
    let growth = elements(server, flow, rate, stock.live.bytes)?;
    let is_renewed = 2 * flow.renewed >= flow.grew.max(1) && flow.departed.seen == 0;
    let ttl = stock.longest_ttl().filter(|_| !is_renewed);
    // Keys that go at the end of their TTL hold, on average, half of what they gain in it.
    let settles = ttl.map(|ttl| Settling { rise: (rate * ttl - stock.live.bytes).max(0.0), ttl: Some(ttl) });
    Some(Growth { settles, is_renewed, ..growth })
}

/// Keys that fill and are then deleted, or a queue that is emptied now and then, add nothing in the end.
fn elements(server: &Server, flow: &Flow, rate: f64, held: f64) -> Option<Growth> {
    let is_offset = flow.departed.seen > 0 && !flow.net_bytes().is_sure();
    let growth = of_elements(server, flow, rate, held);
    (!is_offset && !is_capped(server, &growth) && !is_emptied_in_batches(server, flow, held / rate)).then_some(growth)
}

fn of_elements(server: &Server, flow: &Flow, rate: f64, held: f64) -> Growth {
    let is_called = |commands| server.readings.rate(|it| it.calls_of(commands)) > Some(0.0);
    Growth {
        held: Some(Held::now(held, server.books.memory())),
        is_in_elements: true,
        kind: server.stock(&flow.prefix).and_then(|stock| stock.largest.kind),
        is_never_acknowledged: is_called(&["xreadgroup"]) && !is_called(&["xack", "xackdel"]),
        ..server.growth(Some(&flow.prefix), rate)
    }
}

/// The prefix whose keys with no TTL gained about as much as the total's unnamed `rate`, if in too few steps to be sure alone.
pub(super) fn bearing_out(server: &Server, rate: f64) -> Option<Growth> {
    const FAIR_PART: f64 = 1.0 / 3.0;
    let flow = of(server).iter().max_by(|a, b| a.endless_growth.value.total_cmp(&b.endless_growth.value))?;
    let held = server.stock(&flow.prefix)?.endless.bytes;
    (flow.endless_growth.value >= FAIR_PART * rate && !flow.bears_out(flow.endless_growth))
        .then(|| of_elements(server, flow, rate, held))
}

/// A list that is trimmed as it is written creeps by a few bytes, as its first and last nodes fill and empty.
fn is_capped(server: &Server, growth: &Growth) -> bool {
    const CREEP_BYTES_A_SECOND: f64 = 100.0;
    let is_trimmed = server.readings.rate(|it| it.calls_of(&["ltrim"])) > Some(0.0);
    growth.kind == Some(CollectionKind::List) && is_trimmed && growth.rate() < CREEP_BYTES_A_SECOND
}

/// A list that holds only so many `seconds` of its growth, on a server that has taken most of what was ever pushed.
fn is_emptied_in_batches(server: &Server, flow: &Flow, seconds: f64) -> bool {
    const LONGEST_BATCH_SECS: f64 = 60.0;
    let (now, kind) = (server.readings.now(), server.stock(&flow.prefix).and_then(|stock| stock.largest.kind));
    let pushes_and_pops = now.calls_of(&PUSHES).zip(now.calls_of(&POPS));
    let pushes = server.readings.rate(|it| it.calls_of(&PUSHES)).zip(server.readings.rate(|it| it.calls_of(&POPS)));
    kind == Some(CollectionKind::List)
        && seconds < LONGEST_BATCH_SECS
        && pushes_and_pops.is_some_and(|(pushes, pops)| 2.0 * pops >= pushes)
        && pushes.is_some_and(|(_, pops)| pops == 0.0)
}
