//! What a history adds to a look: growth that is too slow for one, and rises that prove to be swings.

use super::Server;
use crate::diagnosis::levels::Levels;
use crate::diagnosis::signs::{DAY, Growth, Held, Settling, Tally};
use crate::diagnosis::trend::Trend;
use crate::observe::{Amount, Holding, Record, since_restart};

const WEEK: f64 = 7.0 * DAY;
/// Locks and jobs come and go by fewer keys.
const FEW_KEYS: f64 = 20.0;
/// A healthy server's memory moves by less than this share in minutes, and a prefix's from sample to sample by that.
const SWING_OF_MEMORY: f64 = 0.002;
const NOISE_OF_A_PREFIX: f64 = 0.3;
const FEW_BYTES: f64 = 16_384.0;
/// A shorter view, or a look, gives the pace only if that is so many times the pace of a longer one.
const FASTER: f64 = 2.0;

/// A length of time to take means over, and the fewest steps from mean to mean that make a trend.
type View = (f64, usize);

/// The longest first. Nine ninths are a day, over which no wave rises throughout.
const FOR_NO_TTL: [View; 5] = [(WEEK, 4), (DAY, 4), (DAY / 9.0, 8), (1200.0, 4), (120.0, 4)];
const FOR_TTL: [View; 3] = [(WEEK, 4), (DAY, 5), (DAY / 9.0, 8)];
/// All of memory follows the traffic, which is often higher for a few days in a row.
const FOR_ALL: [View; 2] = [(WEEK, 4), (DAY, 5)];

/// Holds what the look shows against the history, and adds what only that shows.
pub(super) fn review(server: &Server, endless: &mut Vec<Growth>, other: &mut Vec<Growth>) {
    if server.seen.past.is_empty() {
        return;
    }
    let sample = server.seen.past.iter().rev().find_map(|record| record.sample.as_ref());
    endless.retain(|growth| stands(server, growth, true));
    other.retain(|growth| stands(server, growth, false));
    let prefixes: Vec<&str> = sample.iter().flat_map(|sample| sample.prefixes.keys()).map(String::as_str).collect();
    let mut slow_endless = Vec::from_iter(prefixes.iter().filter_map(|prefix| with_no_ttl(server, prefix)));
    if let Some(counted) = by_count(server, &prefixes, &slow_endless) {
        slow_endless.retain(|growth| growth.family != counted.family);
        // A look that meets no new key can only guess at their prefix.
        let keys = |growth: &Growth| if let Some(Tally::ASecond(keys)) = growth.keys { keys } else { f64::INFINITY };
        endless.retain(|seen| {
            counted.family.is_none() || seen.family == counted.family || keys(seen) > FASTER * keys(&counted)
        });
        slow_endless.push(counted);
    }
    let mut slow_other = Vec::from_iter(prefixes.iter().filter_map(|prefix| with_ttl(server, prefix)));
    slow_other.extend(rest(server, slow_endless.iter().chain(&slow_other).map(Growth::rate).sum()));
    for (known, slow) in [(endless, slow_endless), (other, slow_other)] {
        for mut growth in slow {
            let is_alike = |it: &Growth| it.family == growth.family || it.family.is_none() || growth.family.is_none();
            let same: Vec<Growth> =
                known.extract_if(.., |it| is_alike(it) && it.rate() < FASTER * growth.rate()).collect();
            if let Some(seen) = same.into_iter().find(|it| it.family.is_some()) {
                (growth.family, growth.is_renewed, growth.is_filled_on_miss) =
                    (seen.family, seen.is_renewed, seen.is_filled_on_miss);
            }
            known.push(growth);
        }
    }
}

/// Whether a growth that the look shows is neither chance nor a swing.
fn stands(server: &Server, growth: &Growth, has_no_ttl: bool) -> bool {
    let past = since_restart(&server.seen.past);
    let (levels, rate, notable) = match (growth.keys, &growth.family) {
        (Some(Tally::ASecond(keys)), _) if has_no_ttl => {
            (Levels::of(past, |it| Some(it.keys_with_no_ttl)), keys, FEW_KEYS)
        }
        (_, Some(prefix)) if growth.is_in_elements || growth.by_ages_over.is_some() => {
            let levels = Levels::of(past, |it| it.holding(prefix).map(|it| it.live.bytes + it.no_ttl.bytes));
            let notable = NOISE_OF_A_PREFIX * levels.range(DAY).map_or(0.0, |(_, high)| high);
            (levels, growth.rate(), notable)
        }
        _ => (Levels::of(past, |it| Some(it.key_bytes)), growth.rate(), FEW_BYTES + SWING_OF_MEMORY * growth.memory),
    };
    !levels.belies(rate, notable) && !levels.has_swung_like(rate, notable)
}

/// The steady rise of the longest view that has one, unless a shorter shows a much faster one; and the view's stretch.
fn rise(levels: &Levels, views: &[View], swing: f64) -> Option<(Trend, f64)> {
    let of_view = |&(stretch, fewest): &View| {
        let trend = Trend::of_stretches(levels, stretch, fewest, swing).filter(|trend| trend.rises())?;
        let covered = trend.seconds + stretch;
        let is_swing = covered < DAY - stretch / 2.0 && levels.has_swung_like(trend.rate.likely, 0.0);
        (!is_swing && !levels.has_stopped_rising(covered + stretch)).then_some((trend, stretch))
    };
    views
        .iter()
        .filter_map(of_view)
        .reduce(|long, short| if short.0.rate.low > FASTER * long.0.rate.likely { short } else { long })
}

/// Memory has to hold the top of the daily wave, so that is what a growth adds to.
fn growth(server: &Server, family: Option<&str>, bytes_a_second: f64, trend: Trend) -> Growth {
    let used = Levels::of(since_restart(&server.seen.past), |it| Some(it.used_bytes));
    let peak = used.range(DAY).filter(|_| used.span() >= DAY).map_or(0.0, |(_, high)| high);
    Growth {
        by_history_over: Some(trend.seconds),
        memory: peak.max(server.books.memory()),
        ..server.growth(family, bytes_a_second)
    }
}

fn of_prefix(server: &Server, prefix: &str, part: fn(Holding) -> Amount, views: &[View]) -> Option<Growth> {
    let levels = |of: fn(Amount) -> f64| Levels::of(&server.seen.past, |it| it.holding(prefix).map(part).map(of));
    let bytes = levels(|it| it.bytes);
    let (trend, stretch) = rise(&bytes, views, FEW_BYTES)?;
    let (held, keys) = (bytes.0.last()?.1, levels(|it| it.keys));
    let new_keys = Trend::of_stretches(&keys, stretch, 0, 0.0)?.rate.likely;
    let is_in_keys = new_keys * held / keys.0.last()?.1.max(1.0) >= trend.rate.likely / 2.0;
    Some(Growth {
        keys: is_in_keys.then_some(Tally::ASecond(new_keys)),
        held: Some(Held::now(held, server.books.memory())),
        is_in_elements: !is_in_keys,
        kind: server.stock(prefix).and_then(|stock| stock.largest.kind),
        ..growth(server, Some(prefix), trend.rate.likely, trend)
    })
}

fn with_no_ttl(server: &Server, prefix: &str) -> Option<Growth> {
    of_prefix(server, prefix, |held| held.no_ttl, &FOR_NO_TTL)
}

/// Keys under a TTL of up to a week only follow the traffic, unless each of them grows.
fn with_ttl(server: &Server, prefix: &str) -> Option<Growth> {
    let growth = of_prefix(server, prefix, |held| held.live, &FOR_TTL)?;
    if growth.is_in_elements {
        return Some(growth);
    }
    let ttl = server.stock(prefix)?.longest_ttl().filter(|&ttl| ttl > WEEK)?;
    // By Little's law, it settles at its writes times their TTL.
    let rise = Some(growth.rate() * ttl - growth.held?.bytes).filter(|&rise| rise > 0.0)?;
    Some(Growth { settles: Some(Settling { rise, ttl: Some(ttl) }), ..growth })
}

/// INFO counts keys with no TTL exactly, so it shows a leak long before a sample of its prefix does.
fn by_count(server: &Server, prefixes: &[&str], sampled: &[Growth]) -> Option<Growth> {
    let past = &server.seen.past;
    let (trend, _) = rise(&Levels::of(past, |it| Some(it.keys_with_no_ttl)), &FOR_NO_TTL, FEW_KEYS)?;
    let arrivals = |prefix: &str| {
        let weighted = |it: &Record| Some(it.holding(prefix)?.new_no_ttl_keys_a_day * it.sample.as_ref()?.looks);
        Levels::of(past, weighted).last(trend.seconds).iter().map(|&(_, keys)| keys).sum::<f64>()
    };
    let by_arrivals =
        prefixes.iter().map(|&it| (it, arrivals(it))).filter(|it| it.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
    let by_sample = sampled.iter().filter(|it| !it.is_in_elements).max_by(|a, b| a.rate().total_cmp(&b.rate()));
    let family = by_sample.and_then(|growth| growth.family.as_deref()).or(by_arrivals.map(|(prefix, _)| prefix));
    let own = family.and_then(|prefix| server.stock(prefix)).map(|stock| stock.endless).filter(|it| it.keys > 0.0);
    let alike = own.unwrap_or_else(|| server.books.prefixes.iter().map(|(_, stock)| stock.endless).sum());
    let each = if alike.keys > 0.0 { alike.bytes / alike.keys } else { server.mean_key_bytes()? };
    Some(Growth {
        keys: Some(Tally::ASecond(trend.rate.likely)),
        held: own.map(|own| Held::now(own.bytes, server.books.memory())),
        ..growth(server, family, trend.rate.likely * each, trend)
    })
}

/// What the keys' memory gains from day to day beyond the `named` bytes a second.
fn rest(server: &Server, named: f64) -> Option<Growth> {
    let (trend, _) = rise(&Levels::of(&server.seen.past, |it| Some(it.key_bytes)), &FOR_ALL, FEW_BYTES)?;
    (trend.rate.low > FASTER * named).then(|| growth(server, None, trend.rate.likely - named, trend))
}
