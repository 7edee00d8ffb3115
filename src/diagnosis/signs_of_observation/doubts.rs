//! What an all-clear for a real server has to earn: books that balance, level memory, and evidence against each cause.

use crate::diagnosis::books::Books;
use crate::diagnosis::causes::is_worth_freeing;
use crate::diagnosis::signs::Signs;
use crate::import::Limit;
use crate::metrics::doubt::{DiagnosisDoubt, Doubt, Unseen};
use crate::observe::Observation;

/// With more of memory unexplained, the causes that were found may not be the main ones.
const MOST_UNEXPLAINED: f64 = 0.25;
/// Short TTLs and their stale keys make memory rise for a while by less than this share, or these bytes.
const MOST_RISE: (f64, f64) = (0.02, 1e6);
/// A range of stale memory that ends below this is no reason to look further.
const FEW_STALE_BYTES: f64 = 1e6;

/// These stand beside any cause.
pub(super) fn stated(seen: &Observation, books: &Books) -> Vec<Doubt> {
    let is_blind = seen.readings.is_none() && seen.inventory.is_none() && seen.visit.is_none();
    let is_main = |&bytes: &f64| bytes > MOST_UNEXPLAINED * books.memory() && seen.doubts.is_empty();
    let own = [
        books.much_unexplained().filter(is_main).map(|bytes| unexplained(seen, bytes)),
        is_blind.then_some(DiagnosisDoubt::NoKeysShown),
    ];
    seen.doubts.iter().cloned().chain(own.into_iter().flatten().map(Doubt::from)).collect()
}

/// The one thing that keeps a server with no cause from an all-clear.
pub(super) fn blind_spot(seen: &Observation, books: &Books, signs: &Signs) -> Option<Doubt> {
    let readings = seen.readings.as_ref();
    // INFO has had `maxmemory` only since 3.2, but a query can have every metric.
    let could_show_limit = readings.is_some_and(|it| it.limit != Limit::Unknown || it.is_from_metrics);
    let doubts = [
        books.much_unexplained().map(|bytes| unexplained(seen, bytes)),
        (signs.growth.is_none() || signs.no_ttl_growth.is_none()).then_some(DiagnosisDoubt::NoTrend),
        signs.stale_keys.is_none().then_some(DiagnosisDoubt::StaleNotCounted),
        signs.evictions.is_none().then_some(DiagnosisDoubt::Lacks(Unseen::Evictions)),
        (signs.refusals.is_none() && could_show_limit).then_some(DiagnosisDoubt::Lacks(Unseen::Limit)),
        rises(books, signs),
        appends(seen, books),
        stale_may_matter(books),
    ];
    doubts.into_iter().flatten().next().map(Doubt::from)
}

fn unexplained(seen: &Observation, bytes: f64) -> DiagnosisDoubt {
    let searched = seen.watched.as_ref().map(|watched| watched.search.map_or(0.0, |search| search.share_measured));
    DiagnosisDoubt::Unexplained { bytes, searched, has_keys: seen.keys() > Some(0.0) }
}

/// Unless keys with a TTL, whose level is known, account for it.
fn rises(books: &Books, signs: &Signs) -> Option<DiagnosisDoubt> {
    let trend = books.trend.filter(|trend| trend.rises())?;
    let known = [&signs.growth, &signs.no_ttl_growth]
        .into_iter()
        .flatten()
        .filter(|it| it.family.is_some() || it.is_filled_on_miss);
    let bytes = (trend.rate.likely - known.map(|growth| growth.rate()).sum::<f64>()) * trend.seconds;
    let is_much = bytes > MOST_RISE.1.max(MOST_RISE.0 * books.memory()).max(trend.rate.likely * trend.seconds / 2.0);
    is_much.then_some(DiagnosisDoubt::Rises { bytes, seconds: trend.seconds, is_live: books.origin.is_some() })
}

/// APPEND gives a string up to a megabyte of room at a time, so one can grow for long with no sign in any size.
fn appends(seen: &Observation, books: &Books) -> Option<DiagnosisDoubt> {
    const LARGE_STRING: f64 = 262_144.0;
    let is_appended_to = seen.readings.as_ref()?.rate(|it| it.calls_of(&["append"])) > Some(0.0);
    let has_large_string = books.largest.iter().any(|key| key.kind.is_none() && key.bytes >= LARGE_STRING);
    (is_appended_to && has_large_string).then_some(DiagnosisDoubt::Appends)
}

/// They are likely to be no trouble, but may be twice what it takes.
fn stale_may_matter(books: &Books) -> Option<DiagnosisDoubt> {
    let (bytes, memory) = (books.stale?.bytes, books.memory());
    let doubt = DiagnosisDoubt::StaleMayMatter { high: bytes.high, is_guess: books.counted_stale().is_none() };
    (bytes.high > FEW_STALE_BYTES && is_worth_freeing(bytes.high / 2.0, memory)).then_some(doubt)
}
