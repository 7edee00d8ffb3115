//! Puts every byte of `used_memory` down to a part. Estimates are held to the server's own totals.

use std::collections::BTreeMap;

use super::trend::Trend;
use crate::import::{Memory, Reading};
use crate::model::CollectionKind;
use crate::observe::{Basis, Inventory, Observation, Origin, Range, StaleKeys, Stock};
use crate::units::{Bytes, float};

/// Before 4.0, INFO gives only the number of blocks that wait for one client. More than this many is a backlog.
const LONG_OUTPUT_LIST: f64 = 1000.0;
/// Beside such a list, keys are taken to be no larger than this, and the rest to be the list.
const USUAL_KEY_BYTES: f64 = 1024.0;
/// What an empty server takes, where no source says.
const USUAL_STARTUP: f64 = 860_000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    LiveKeys,
    KeysWithNoTtl,
    /// Those that are not stale, with their tables, where no source tells them apart.
    Keys,
    StaleKeys,
    Tables,
    Clients,
    /// The backlog, and what waits for replicas, the cluster's other nodes and the AOF.
    Replication,
    Scripts,
    /// What INFO counts as overhead and does not name.
    Overhead,
    EmptyServer,
    Unexplained,
}

/// Of one server, or of all the primaries of a cluster. Amounts are in bytes, and `None` where no source shows them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Books {
    pub used_memory: Option<f64>,
    /// Whole bytes, which add up to `used_memory`. A part that no source shows is left out.
    pub parts: BTreeMap<Part, f64>,
    pub maxmemory: Option<f64>,
    pub resident: Option<f64>,
    pub keys: Option<f64>,
    pub stale: Option<StaleKeys>,
    /// The most bytes first. Empty with neither a probe nor a dump.
    pub prefixes: Vec<(String, Stock)>,
    pub origin: Option<Origin>,
    /// The largest first.
    pub largest: Vec<Largest>,
    pub trend: Option<Trend>,
    /// Seconds until `maxmemory` is reached, if a cause takes it there.
    pub full_in: Option<f64>,
    pub hit_ratio: Option<f64>,
}

#[derive(Debug, Clone)]
pub(crate) struct Largest {
    pub pattern: String,
    /// `None` for a string.
    pub kind: Option<CollectionKind>,
    pub bytes: f64,
    /// A second, if it was seen to.
    pub growth: Option<f64>,
}

pub(super) fn sum(parts: impl IntoIterator<Item = Option<Bytes>>) -> Option<f64> {
    parts.into_iter().flatten().map(float).reduce(|sum, part| sum + part)
}

impl Books {
    pub(crate) fn of(seen: &Observation) -> Self {
        let memory = seen.level.as_ref().and_then(|level| level.memory);
        let mut books = Self {
            used_memory: seen.used_memory.map(float),
            maxmemory: seen.readings.as_ref().and_then(|readings| readings.maxmemory()).map(float),
            resident: memory.and_then(|memory| memory.resident).map(float),
            keys: seen.keys(),
            stale: seen.stale,
            prefixes: Inventory::by_prefix(&seen.inventory),
            origin: seen.inventory.as_ref().map(|inventory| inventory.origin),
            largest: largest(seen),
            trend: Trend::of_memory(seen),
            hit_ratio: seen.hit_ratio(),
            ..Self::default()
        };
        let mut left = books.used_memory.unwrap_or(f64::INFINITY);
        let overheads = seen.level.as_ref().zip(memory).map(|(level, memory)| overheads(level, memory));
        for (part, bytes) in overheads.unwrap_or(vec![(Part::EmptyServer, books.used_memory.map(|_| USUAL_STARTUP))]) {
            bytes.into_iter().for_each(|bytes| books.enter(part, bytes, &mut left));
        }
        match &seen.inventory {
            Some(inventory) => books.enter_inventory(inventory, &mut left),
            None if books.keys > Some(0.0) && memory.is_some() => {
                books.hold_to(1.0, left);
                books.stale.into_iter().for_each(|stale| books.enter(Part::StaleKeys, stale.bytes.likely, &mut left));
                books.enter(Part::Keys, left, &mut left);
            }
            None => {}
        }
        if books.used_memory.is_some() {
            books.enter(Part::Unexplained, left, &mut left);
        }
        books
    }

    fn enter(&mut self, part: Part, bytes: f64, left: &mut f64) {
        let bytes = bytes.round().min(*left);
        *left -= bytes;
        self.parts.insert(part, bytes);
    }

    /// A sample that stands for more than there is gives way evenly. One that stands for less leaves the rest unexplained.
    fn enter_inventory(&mut self, inventory: &Inventory, left: &mut f64) {
        let (factor, total) = ((*left / inventory.bytes().max(1.0)).min(1.0), inventory.total());
        self.hold_to(factor, *left);
        let stale = inventory.stale.map(|stale| (Part::StaleKeys, stale.bytes.value));
        let others = [
            (Part::LiveKeys, total.live.bytes),
            (Part::KeysWithNoTtl, total.endless.bytes),
            (Part::Tables, inventory.tables),
        ];
        stale.into_iter().chain(others).for_each(|(part, bytes)| self.enter(part, bytes * factor, left));
        // What the sample missed may be stale.
        if let Some(stale) = self.stale.as_mut().filter(|_| inventory.origin == Origin::Probe) {
            stale.bytes.high =
                stale.bytes.high.max(stale.bytes.likely + if is_much(*left, self.used_memory) { *left } else { 0.0 });
        }
    }

    fn hold_to(&mut self, factor: f64, most: f64) {
        for (_, stock) in &mut self.prefixes {
            (stock.live.bytes, stock.endless.bytes) = (stock.live.bytes * factor, stock.endless.bytes * factor);
            stock.stale.bytes = stock.stale.bytes.times(factor);
        }
        if let Some(Range { low, likely, high }) = self.stale.as_mut().map(|stale| &mut stale.bytes) {
            (*low, *likely, *high) = ((*low * factor).min(most), (*likely * factor).min(most), high.min(most));
        }
        self.largest.iter_mut().for_each(|key| key.bytes = key.bytes.min(most));
    }

    /// Of a cluster. A figure that one primary lacks is unknown for the whole, but for what INFO gives.
    pub(crate) fn of_all(primaries: &[Self]) -> Self {
        let total = |of: fn(&Self) -> Option<f64>| primaries.iter().filter_map(of).reduce(|sum, one| sum + one);
        let (mut parts, mut prefixes) = (BTreeMap::new(), BTreeMap::<String, Stock>::new());
        for books in primaries {
            books.parts.iter().for_each(|(&part, bytes)| *parts.entry(part).or_default() += bytes);
            books.prefixes.iter().for_each(|(prefix, stock)| prefixes.entry(prefix.clone()).or_default().merge(stock));
        }
        let (mut prefixes, mut largest) =
            (Vec::from_iter(prefixes), Vec::from_iter(primaries.iter().flat_map(|it| it.largest.clone())));
        prefixes.sort_by(|a, b| b.1.bytes().total_cmp(&a.1.bytes()));
        largest.sort_by(|a, b| b.bytes.total_cmp(&a.bytes));
        let both = |a: Option<StaleKeys>, b: Option<StaleKeys>| {
            let (a, b) = a.zip(b)?;
            Some(StaleKeys { keys: a.keys.plus(b.keys), bytes: a.bytes.plus(b.bytes), basis: a.basis })
        };
        Self {
            used_memory: total(|it| it.used_memory),
            maxmemory: primaries.iter().map(|it| it.maxmemory).sum(),
            resident: total(|it| it.resident),
            keys: total(|it| it.keys),
            stale: primaries.iter().map(|it| it.stale).reduce(both).flatten(),
            origin: primaries.iter().find_map(|it| it.origin),
            trend: primaries.iter().map(|it| it.trend).reduce(|a, b| Some(a?.plus(b?))).flatten(),
            full_in: primaries.iter().filter_map(|it| it.full_in).reduce(f64::min),
            hit_ratio: total(|it| it.hit_ratio)
                .map(|sum| sum / primaries.iter().filter(|it| it.hit_ratio.is_some()).count() as f64),
            parts,
            prefixes,
            largest,
        }
    }

    /// What shares of memory are taken of.
    pub(crate) fn memory(&self) -> f64 {
        self.parts.values().sum::<f64>().max(1.0)
    }

    pub(crate) fn part(&self, part: Part) -> Option<f64> {
        self.parts.get(&part).copied()
    }

    /// Unless INFO alone gave them.
    pub(crate) fn counted_stale(&self) -> Option<StaleKeys> {
        self.stale.filter(|stale| stale.basis != Basis::Assumed)
    }

    /// The fullest primary's memory over the mean.
    pub(crate) fn skew(primaries: &[(String, Self)]) -> Option<f64> {
        let used: Vec<f64> = primaries.iter().filter_map(|(_, books)| books.used_memory).collect();
        Some(used.iter().copied().reduce(f64::max)? * used.len() as f64 / used.iter().sum::<f64>())
    }

    /// What is unexplained, if that is too much for an all-clear.
    pub(super) fn much_unexplained(&self) -> Option<f64> {
        self.part(Part::Unexplained).filter(|&bytes| is_much(bytes, self.used_memory))
    }
}

fn is_much(unexplained: f64, used: Option<f64>) -> bool {
    /// MEMORY USAGE is rough, and any server has a little that INFO does not name, such as its commands' statistics.
    const MOST_SHARE: f64 = 0.1;
    const MOST_BYTES: f64 = (2 << 20) as f64;
    used.is_some_and(|used| unexplained > (MOST_SHARE * used).max(MOST_BYTES))
}

fn overheads(level: &Reading, memory: Memory) -> Vec<(Part, Option<f64>)> {
    let is_long = memory.clients.is_none() && level.clients.longest_output_list >= Some(LONG_OUTPUT_LIST);
    let by_list = level.keys().filter(|_| is_long).map(|keys| (float(memory.keys) - keys * USUAL_KEY_BYTES).max(0.0));
    vec![
        (Part::EmptyServer, Some(memory.startup.map_or(USUAL_STARTUP, float))),
        (Part::Scripts, memory.scripts.map(float)),
        (Part::Clients, memory.clients.map(float).or(by_list)),
        (Part::Replication, sum([memory.replicas, memory.backlog, memory.aof, memory.cluster_links])),
        (Part::Overhead, memory.unnamed.map(float).filter(|&bytes| bytes > 0.0)),
    ]
}

fn largest(seen: &Observation) -> Vec<Largest> {
    let Some(watched) =
        seen.watched.as_ref().filter(|_| seen.inventory.as_ref().is_some_and(|it| it.origin == Origin::Probe))
    else {
        let of_prefix = |(pattern, stock): (String, Stock)| Largest {
            pattern,
            kind: stock.largest.kind,
            bytes: stock.largest.bytes,
            growth: None,
        };
        let mut largest = Vec::from_iter(Inventory::by_prefix(&seen.inventory).into_iter().map(of_prefix));
        largest.sort_by(|a, b| b.bytes.total_cmp(&a.bytes));
        return largest;
    };
    let measured = watched.largest.iter().filter_map(|it| {
        let growth = it.growth.filter(|rate| rate.is_sure()).map(|rate| rate.value);
        Some(Largest { pattern: it.pattern.clone(), kind: it.key.kind, bytes: float(it.key.usage?), growth })
    });
    measured.collect()
}
