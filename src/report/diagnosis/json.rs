//! The keys that `diagnose` adds to the JSON. What is unknown is null, and sizes are whole bytes.

use serde::Serialize;

use super::{holdings, outlook};
use crate::diagnosis::{Books, Part};
use crate::experiment::{Diagnosis, Saving};
use crate::metrics::Metric;
use crate::observe::Stock;

#[derive(Serialize)]
pub(super) struct Added<'a> {
    now: Now<'a>,
    primaries: Vec<Primary<'a>>,
    skew: Option<f64>,
    check: Option<Checked>,
    settled_stale_bytes: Option<u64>,
    changes: Vec<Choice>,
    disagreements: Vec<String>,
    assumptions: Vec<String>,
    probe: Option<Probe>,
}

#[derive(Serialize)]
struct Now<'a> {
    used_memory: Option<u64>,
    #[serde(flatten)]
    stale: StaleFigures,
    stale_basis: Option<&'static str>,
    keys: Option<u64>,
    maxmemory: Option<u64>,
    table_bytes: Option<u64>,
    buffer_bytes: Option<u64>,
    rss: Option<u64>,
    parts: Vec<PartJson>,
    growth_bytes_per_s: Option<f64>,
    growth_bytes_per_s_low: Option<f64>,
    growth_bytes_per_s_high: Option<f64>,
    full_in_s: Option<f64>,
    hit_ratio: Option<f64>,
    largest: Option<Vec<LargestJson<'a>>>,
    prefixes: Vec<Prefix<'a>>,
}

#[derive(Serialize)]
struct PartJson {
    part: &'static str,
    bytes: u64,
}

#[derive(Serialize)]
struct LargestJson<'a> {
    pattern: &'a str,
    #[serde(rename = "type")]
    kind: &'static str,
    bytes: u64,
}

#[derive(Serialize, Default)]
struct StaleFigures {
    stale_keys: Option<u64>,
    stale_bytes: Option<u64>,
    stale_bytes_low: Option<u64>,
    stale_bytes_high: Option<u64>,
}

#[derive(Serialize)]
struct Prefix<'a> {
    prefix: &'a str,
    #[serde(flatten)]
    stale: StaleFigures,
    live_keys: u64,
    live_bytes: u64,
    no_ttl_bytes: u64,
    types: Vec<&'static str>,
    longest_ttl_s: Option<f64>,
}

#[derive(Serialize)]
struct Primary<'a> {
    address: &'a str,
    now: Now<'a>,
}

#[derive(Serialize)]
struct Checked {
    figure: &'static str,
    measured: f64,
    modelled: f64,
    reproduced: bool,
}

#[derive(Serialize)]
struct Choice {
    name: String,
    lines: Vec<String>,
    needs_setting: bool,
    figure: Option<&'static str>,
    before: Option<u64>,
    after: Option<u64>,
}

#[derive(Serialize)]
struct Probe {
    seconds: f64,
    calls: u64,
    server_time_share: f64,
    keys_sampled: u64,
    stale_keys_deleted: u64,
}

fn whole(value: f64) -> u64 {
    value.round() as u64
}

impl<'a> Added<'a> {
    pub(super) fn of(diagnosis: &'a Diagnosis, disagreements: Vec<String>, assumptions: Vec<String>) -> Self {
        let Diagnosis { books, primaries, forecast, savings, cost, .. } = diagnosis;
        Self {
            now: Now::of(books),
            primaries: primaries.iter().map(|(address, books)| Primary { address, now: Now::of(books) }).collect(),
            skew: Books::skew(primaries),
            check: forecast.as_ref().and_then(|forecast| forecast.check.decisive()).map(|pair| Checked {
                figure: pair.figure.name(),
                measured: pair.given,
                modelled: pair.fitted,
                reproduced: pair.agrees,
            }),
            settled_stale_bytes: forecast.as_ref().and_then(|it| it.believed(Metric::StaleBytesMean)).map(whole),
            changes: savings.iter().map(Choice::of).collect(),
            disagreements,
            assumptions,
            probe: cost.map(|cost| Probe {
                seconds: cost.seconds / primaries.len().max(1) as f64,
                calls: cost.calls,
                server_time_share: cost.server_seconds / cost.seconds,
                keys_sampled: cost.keys_seen,
                stale_keys_deleted: cost.deleted,
            }),
        }
    }
}

impl<'a> Now<'a> {
    fn of(books: &'a Books) -> Self {
        let mut prefixes: Vec<Prefix> =
            books.prefixes.iter().map(|(name, stock)| Prefix::of(name, stock, books)).collect();
        prefixes.sort_by_key(|prefix| std::cmp::Reverse(prefix.stale.stale_bytes));
        let largest = books.largest.iter().take(holdings::LARGEST_KEPT);
        let largest = largest.map(|key| LargestJson {
            pattern: &key.pattern,
            kind: holdings::kind_name(key.kind),
            bytes: whole(key.bytes),
        });
        Self {
            used_memory: books.used_memory.map(whole),
            stale: books.stale.map_or_else(StaleFigures::default, |stale| StaleFigures {
                stale_keys: Some(whole(stale.keys.likely)),
                stale_bytes: Some(whole(stale.bytes.likely)),
                stale_bytes_low: Some(whole(stale.bytes.low)),
                stale_bytes_high: Some(whole(stale.bytes.high)),
            }),
            stale_basis: books.stale.map(|stale| stale.basis.name()),
            keys: books.keys.map(whole),
            maxmemory: books.maxmemory.map(whole),
            table_bytes: books.part(Part::Tables).map(whole),
            buffer_bytes: [Part::Clients, Part::Replication, Part::Overhead]
                .into_iter()
                .filter_map(|it| books.part(it))
                .map(whole)
                .reduce(|a, b| a + b),
            parts: books
                .parts
                .iter()
                .map(|(part, &bytes)| PartJson { part: part.names().0, bytes: whole(bytes) })
                .collect(),
            growth_bytes_per_s: books.trend.map(|trend| trend.rate.likely),
            growth_bytes_per_s_low: books.trend.map(|trend| trend.rate.low),
            growth_bytes_per_s_high: books.trend.map(|trend| trend.rate.high),
            full_in_s: books.full_in,
            hit_ratio: books.hit_ratio,
            largest: books.origin.map(|_| largest.collect()),
            rss: books.resident.map(whole),
            prefixes,
        }
    }
}

impl<'a> Prefix<'a> {
    fn of(prefix: &'a str, stock: &Stock, books: &Books) -> Self {
        let (low, high) = stock.stale.bytes.bounds();
        Self {
            prefix,
            stale: books.counted_stale().map_or_else(StaleFigures::default, |all| StaleFigures {
                stale_keys: Some(whole(stock.stale.keys)),
                stale_bytes: Some(whole(stock.stale.bytes.value)),
                stale_bytes_low: Some(whole(low)),
                // With none met, the prefix has no interval of its own, and that of all keys holds.
                stale_bytes_high: (stock.stale.keys > 0.0).then(|| whole(high.min(all.bytes.high))),
            }),
            live_keys: whole(stock.live.keys + stock.endless.keys),
            live_bytes: whole(stock.live.bytes),
            no_ttl_bytes: whole(stock.endless.bytes),
            types: holdings::kinds(stock),
            longest_ttl_s: stock.longest_ttl(),
        }
    }
}

impl Choice {
    fn of(saving: &Saving) -> Self {
        let (name, figures) = if let Saving::Set(_, resident) = saving {
            ("rss", *resident)
        } else {
            ("stale_bytes", saving.stale_bytes())
        };
        Self {
            name: outlook::name(saving),
            lines: outlook::lines(saving),
            needs_setting: saving.needs_setting(),
            figure: figures.map(|_| name),
            before: figures.map(|(before, _)| whole(before)),
            after: figures.map(|(_, after)| whole(after)),
        }
    }
}
