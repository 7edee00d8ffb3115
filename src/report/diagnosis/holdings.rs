//! What memory holds, in tables and sentences.

use crate::diagnosis::{Books, Part};
use crate::experiment::Diagnosis;
use crate::model::CollectionKind;
use crate::observe::{Basis, Origin, Stock};
use crate::report::words::amounts::{bytes, count, seconds, share};
use crate::report::{Findings, Table};

const PREFIXES_ON_SCREEN: usize = 6;
const PREFIXES_ON_PAGE: usize = 200;
const LARGEST_ON_SCREEN: usize = 3;
pub(super) const LARGEST_KEPT: usize = 10;
/// A key that holds less of memory is of no interest on the screen.
const NOTABLE_SHARE: f64 = 0.01;

pub(super) fn add_to(findings: &mut Findings, Diagnosis { books, primaries, .. }: &Diagnosis) {
    findings.verdict.extend(totals(books));
    findings.tables.extend(prefix_table(books, PREFIXES_ON_SCREEN));
    let notable = books.largest.iter().take_while(|key| key.bytes >= NOTABLE_SHARE * books.memory()).count();
    match notable {
        0 => findings.details.extend(largest_table(books, LARGEST_KEPT)),
        _ => findings.tables.extend(largest_table(books, notable.min(LARGEST_ON_SCREEN))),
    }
    findings.tables.extend((!primaries.is_empty()).then(|| primary_table(primaries)));
    let all = prefix_table(books, PREFIXES_ON_PAGE).filter(|_| books.prefixes.len() > PREFIXES_ON_SCREEN + 1);
    findings.details.extend(all.map(|table| Table { title: "Every prefix".into(), ..table }));
}

impl Part {
    /// In JSON, and for people.
    pub(crate) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::LiveKeys => ("live-keys", "live keys"),
            Self::KeysWithNoTtl => ("no-ttl-keys", "keys with no TTL"),
            Self::Keys => ("keys", "keys"),
            Self::StaleKeys => ("stale-keys", "stale keys"),
            Self::Tables => ("tables", "tables"),
            Self::Clients => ("client-buffers", "clients' buffers"),
            Self::Replication => ("replication", "replication"),
            Self::Scripts => ("scripts", "scripts"),
            Self::Overhead => ("other-overhead", "other overhead"),
            Self::EmptyServer => ("empty-server", "empty server"),
            Self::Unexplained => ("unexplained", "unexplained"),
        }
    }
}

/// Those that would show in a picture, and what is unexplained however little that is.
pub(super) fn parts(books: &Books) -> Vec<(&'static str, String, f64)> {
    const VISIBLE: f64 = 0.005;
    let shown =
        books.parts.iter().filter(|&(&part, &amount)| amount >= VISIBLE * books.memory() || part == Part::Unexplained);
    shown.map(|(part, &amount)| (part.names().1, bytes(amount), amount / books.memory())).collect()
}

fn largest_table(books: &Books, most: usize) -> Option<Table> {
    let rows = books.largest.iter().take(most).map(|key| {
        let growth = key.growth.map_or(String::new(), |rate| format!("+{} a second", bytes(rate)));
        vec![key.pattern.clone(), kind_name(key.kind).to_owned(), bytes(key.bytes), growth]
    });
    (!books.largest.is_empty()).then(|| Table {
        title: "The largest keys that were met".to_owned(),
        header: ["key", "type", "size", "growth"].map(String::from).into(),
        rows: rows.collect(),
        text_columns: 2,
        ..Table::default()
    })
}

/// Each sentence ends with how its figures are known.
fn totals(books: &Books) -> impl Iterator<Item = String> {
    let limit = books.maxmemory.map_or(String::new(), |limit| format!(" of a `maxmemory` of {}", bytes(limit)));
    let keys =
        books.keys.filter(|&keys| keys > 0.0).map_or(String::new(), |keys| format!(", for {} keys", count(keys)));
    let stale = books.stale.map_or("Stale: unknown.".to_owned(), |stale| {
        let [low, likely, high] = [stale.bytes.low, stale.bytes.likely, stale.bytes.high].map(bytes);
        let basis =
            if stale.basis == Basis::Assumed { "inferred from INFO, with assumed sizes" } else { stale.basis.name() };
        format!("Stale: {likely} ({low} to {high}), in {} keys ({basis}).", count(stale.keys.likely.round()))
    });
    let sentences = [
        books.used_memory.map(|used| format!("In use: {}{limit}{keys} (measured).", bytes(used))),
        Some(stale),
        books.hit_ratio.map(|ratio| format!("Hit ratio: {} (measured).", share(ratio))),
        books.resident.map(|resident| format!("Resident: {} (measured).", bytes(resident))),
    ];
    sentences.into_iter().flatten()
}

fn prefix_table(books: &Books, most: usize) -> Option<Table> {
    let (shown, rest) =
        books.prefixes.split_at(if books.prefixes.len() > most + 1 { most } else { books.prefixes.len() });
    let rest =
        (!rest.is_empty()).then(|| (format!("({} more)", rest.len()), rest.iter().map(|(_, stock)| stock).sum()));
    let is_sample = books.origin? == Origin::Probe;
    let amount = |amount: f64| if amount > 0.0 { bytes(amount) } else { "-".to_owned() };
    let row = |(prefix, held): &(String, Stock)| {
        let (low, high) = held.stale.bytes.bounds();
        let interval = if held.stale.keys > 0.0 {
            format!("{} to {}", bytes(low), bytes(high.min(books.memory())))
        } else {
            String::new()
        };
        let stale = if books.counted_stale().is_some() { amount(held.stale.bytes.value) } else { "?".to_owned() };
        let (kinds, ttl) = (kinds(held).join(", "), held.longest_ttl().map_or(String::new(), seconds));
        let cells = [prefix.clone(), kinds, count(held.keys().round()), ttl, amount(held.live.bytes), stale];
        cells.into_iter().chain(is_sample.then_some(interval)).chain([amount(held.endless.bytes)]).collect()
    };
    let header =
        ["prefix", "type", "keys", "TTL up to", "live", "stale"].into_iter().chain(is_sample.then_some("95% interval"));
    Some(Table {
        title: match is_sample {
            true => "What memory holds now, measured on a sample".to_owned(),
            false => "What memory held at the dump: keys are counted, and their bytes inferred".to_owned(),
        },
        header: header.chain(["no TTL"]).map(String::from).collect(),
        rows: shown.iter().chain(&rest).map(row).collect(),
        text_columns: 2,
        ..Table::default()
    })
}

pub(super) fn kinds(stock: &Stock) -> Vec<&'static str> {
    stock.kinds().into_iter().map(kind_name).collect()
}

pub(super) fn kind_name(kind: Option<CollectionKind>) -> &'static str {
    match kind {
        None => "string",
        Some(CollectionKind::Hash) => "hash",
        Some(CollectionKind::Set) => "set",
        Some(CollectionKind::List) => "list",
        Some(CollectionKind::SortedSet) => "zset",
        Some(CollectionKind::Stream) => "stream",
    }
}

fn primary_table(primaries: &[(String, Books)]) -> Table {
    let row = |(address, books): &(String, Books)| {
        let memory =
            [books.used_memory, books.stale.map(|stale| stale.bytes.likely), books.resident].map(|it| it.map(bytes));
        let figures = [books.keys.map(count)].into_iter().chain(memory).map(|cell| cell.unwrap_or("?".to_owned()));
        [address.clone()].into_iter().chain(figures).collect()
    };
    Table {
        title: "Each primary".to_owned(),
        header: ["address", "keys", "in use", "stale", "resident"].map(String::from).into(),
        rows: primaries.iter().map(row).collect(),
        text_columns: 1,
        footnote: Books::skew(primaries)
            .map_or(String::new(), |skew| format!("Skew: the fullest holds {skew:.2} times the mean.")),
    }
}
