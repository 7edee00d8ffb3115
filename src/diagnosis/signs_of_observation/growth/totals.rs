//! Growth by INFO's counts of keys and its memory, which are exact but name no prefix.

use super::Server;
use super::flows::{self, Arrivals};
use crate::diagnosis::signs::{Growth, Held, Settling, Tally};
use crate::diagnosis::trend::{Habit, Trend};
use crate::import::{Reading, Window};
use crate::observe::Stale;

/// Locks and jobs come and go by a few. A watch sees that swing, and two readings have to allow for it.
const FEW_KEYS_IN_A_WATCH: f64 = 5.0;
const FEW_KEYS: f64 = 20.0;
/// Two paces within this factor bear each other out.
const NEARLY: f64 = 2.0;

/// A hash whose fields have TTLs goes with the last of them.
fn endless(reading: &Reading) -> Option<f64> {
    Some(reading.endless()? - reading.hashes_with_deadlines().unwrap_or(0.0))
}

pub(super) fn keys_with_no_ttl(server: &Server) -> Option<Growth> {
    let (readings, now) = (server.readings, server.readings.now());
    let swing =
        if server.seen.watched.is_some() { FEW_KEYS_IN_A_WATCH } else { FEW_KEYS.max(now.endless()?.sqrt() / 5.0) };
    if readings.window == Window::Unknown {
        let added = readings.change(endless).filter(|&added| added >= swing)?;
        return Some(Growth { bytes_a_second: None, keys: Some(Tally::BetweenDumps(added)), ..server.level() });
    }
    let count = Trend::of(readings, endless, Habit { swing, ..server.habit })?;
    let arrivals =
        flows::of(server).iter().filter_map(|flow| Some((flow.prefix.as_str(), Arrivals::of(server, flow, false)?)));
    let most = arrivals.filter(|(_, new)| new.net_keys > 0.0).max_by(|a, b| {
        let weight = |new: &Arrivals| (new.are_surely_more(), new.net_keys * new.bytes_each);
        weight(&a.1).partial_cmp(&weight(&b.1)).unwrap_or(std::cmp::Ordering::Equal)
    });
    let memory = server.memory_of_keys().filter(|trend| trend.rises());
    // Jobs that come and go may hide them in the count. Memory still rises, by about what they would hold.
    let fits_memory = |new: &Arrivals| {
        let keys = count.rate.likely.min(new.net_keys * NEARLY);
        new.seem_more() && memory.is_some_and(|memory| keys * new.bytes_each * NEARLY >= memory.rate.low)
    };
    let keys = match &most {
        _ if count.rises() => count.rate.likely,
        Some((_, new)) if new.are_surely_more() && count.rate.likely > 0.0 => new.net_keys,
        Some((_, new)) if fits_memory(new) => count.rate.likely,
        _ => return None,
    };
    let largest = server.books.prefixes.iter().max_by(|a, b| a.1.endless.bytes.total_cmp(&b.1.endless.bytes));
    let family = most.as_ref().map(|&(prefix, _)| prefix).or(largest.map(|(prefix, _)| prefix.as_str()));
    let stock = family.and_then(|family| server.stock(family)).map(|stock| stock.endless).filter(|it| it.keys > 0.0);
    let by_memory = memory.map(|trend| trend.rate.likely / keys);
    // Memory's rise is theirs only if no more keys with a TTL pile up beside them.
    let by_memory = by_memory.filter(|_| stock.is_none() || readings.trend(Reading::expiring) < Some(keys));
    let each = most.as_ref().map(|(_, new)| new.bytes_each).or(by_memory).or(stock.map(|it| it.bytes / it.keys));
    Some(Growth {
        keys: Some(Tally::ASecond(keys)),
        held: stock.map(|stock| Held::now(stock.bytes, server.books.memory())),
        is_filled_on_miss: server.are_fills(keys),
        bytes_a_second: each.or(server.mean_key_bytes()).map(|each| keys * each),
        ..server.growth(family, 0.0)
    })
}

/// Only where no probe has told long TTLs from short ones, whose stale keys pile up in the same way.
pub(super) fn keys_with_ttl(server: &Server) -> Option<Growth> {
    let (readings, now) = (server.readings, server.readings.now());
    if server.seen.watched.as_ref().is_some_and(|watched| watched.flows.is_some()) {
        return None;
    }
    let (born, expired) = (server.seen.birth_rate?, readings.rate(|it| it.expired)?);
    let chance = FEW_KEYS.max(3.0 * (2.0 * expired * readings.change(|it| Some(it.at))?).sqrt());
    let backlog = server.seen.stale.map_or(0.0, |stale| stale.keys.likely);
    let count = Trend::of(readings, Reading::expiring, Habit::swinging(chance + Stale::SWING * backlog));
    let net = count.filter(|it| it.rises())?.rate.likely;
    let rate = server.memory_of_keys().map(|trend| trend.rate.likely).filter(|&rate| rate > 0.0)?;
    let left = now.databases().iter().filter_map(|database| database.mean_ttl_secs).reduce(f64::max);
    // The keys are as many as were written in the last TTL, so they rise with the writes, and for one TTL at most.
    let by_writes = now.expiring()? * (born / expired.max(f64::MIN_POSITIVE) - 1.0) / net;
    let seconds = left.map_or(by_writes, |left| by_writes.min(2.0 * left));
    Some(Growth {
        keys: Some(Tally::ASecond(net)),
        settles: Some(Settling { rise: rate * seconds, ttl: None }).filter(|it| it.rise.is_finite()),
        is_filled_on_miss: server.are_fills(born),
        ..server.growth(None, rate)
    })
}

/// What memory gains beyond the `named` bytes a second, and beyond keys with a TTL: elements of keys that no look met.
pub(super) fn rest(server: &Server, named: f64) -> Option<Growth> {
    let whole = server.memory_of_keys().filter(|trend| trend.rises())?.rate;
    let new = flows::of(server).iter().filter_map(|flow| Arrivals::of(server, flow, true)).map(|new| new.bytes_each);
    let stale =
        server.seen.stale.filter(|stale| stale.keys.likely > 0.0).map(|stale| stale.bytes.likely / stale.keys.likely);
    let each = new.chain(stale).chain(server.mean_key_bytes()).fold(0.0, f64::max);
    let is_watched = server.seen.watched.is_some();
    let expiring = server.readings.trend(Reading::expiring).filter(|_| is_watched).unwrap_or(0.0).max(0.0);
    let rest = whole.likely - named - expiring * each;
    (rest > whole.likely / 2.0 && rest > whole.likely - whole.low).then(|| {
        let keys = server.readings.trend(Reading::keys).zip(server.mean_key_bytes());
        Growth {
            is_in_elements: keys.is_some_and(|(keys, each)| keys * each < rest / 10.0),
            ..server.growth(None, rest)
        }
    })
}
