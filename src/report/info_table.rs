//! What INFO shows, figure by figure, and how each is known.

use super::Table;
use super::words::amounts::{bytes, count, seconds};
use crate::import::{Memory, Reading, Role, Window};
use crate::observe::{Basis, Observation, Range};
use crate::units::Bytes;

impl Basis {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Inferred => "inferred",
            Self::Assumed => "assumed",
        }
    }
}

pub(super) fn info_table(seen: &Observation) -> Option<Table> {
    use Basis::{Assumed, Inferred, Measured};
    let observed = seen.readings.as_ref()?;
    let (now, memory) = (observed.now(), observed.now().memory);
    let size = |bytes: Option<Bytes>| bytes.filter(|&bytes| bytes > Bytes(0)).map(|bytes| bytes.to_string());
    let replication =
        |it: Memory| -> Bytes { [it.replicas, it.backlog, it.aof, it.cluster_links].into_iter().flatten().sum() };
    let of_primary = |rate: Option<f64>| rate.filter(|_| observed.role == Role::Primary).map(count);
    let signed = |change: f64, shown: &dyn Fn(f64) -> String| {
        format!("{}{}", if change < 0.0 { "-" } else { "+" }, shown(change.abs()))
    };
    let range = |it: Range, shown: &dyn Fn(f64) -> String| {
        format!("{} ({} to {})", shown(it.likely), shown(it.low), shown(it.high))
    };
    let untimed = |change: Option<f64>| change.filter(|_| observed.window == Window::Unknown);
    let stale = seen.implied.as_ref().and_then(|it| it.stale);
    let memory_change = observed.change(|it| Some(it.memory?.used.0 as f64));
    let figures = [
        ("used memory", size(memory.map(|it| it.used)), Measured),
        ("  keys and their tables", size(memory.map(|it| it.keys)), Inferred),
        ("  used_memory_dataset", size(memory.and_then(|it| it.dataset)), Measured),
        ("  clients' buffers", size(memory.and_then(|it| it.clients)), Measured),
        ("  replication and AOF buffers", size(memory.map(replication)), Measured),
        (
            "  other overhead",
            size(memory.map(|it| it.used - it.keys - it.clients.unwrap_or_default() - replication(it))),
            Inferred,
        ),
        ("resident memory", size(memory.and_then(|it| it.resident)), Measured),
        ("change in memory", memory_change.map(|it| signed(it, &bytes)), Measured),
        ("keys with a TTL", now.expiring().map(count), Measured),
        ("keys with no TTL", now.endless().map(count), Measured),
        ("change in keys with a TTL", observed.change(Reading::expiring).map(|it| signed(it, &count)), Measured),
        ("change in keys with no TTL", observed.change(Reading::endless).map(|it| signed(it, &count)), Measured),
        ("keys expired between the dumps", of_primary(untimed(observed.change(|it| it.expired))), Measured),
        ("keys expired a second", of_primary(observed.rate(|it| it.expired)), Measured),
        ("keys evicted a second", of_primary(observed.rate(|it| it.evicted).filter(|&it| it > 0.0)), Measured),
        ("commands a second", observed.rate(|it| it.commands).map(count), Measured),
        ("new keys with a TTL a second", seen.birth_rate.map(count), Inferred),
        (
            "TTL of most keys",
            seen.implied
                .as_ref()
                .and_then(|it| it.usual_ttl_secs())
                .filter(|_| stale.is_some() && seen.birth_rate > Some(0.0))
                .map(seconds),
            Assumed,
        ),
        ("stale keys", stale.map(|it| range(it.keys, &|keys| count(keys.round()))), Inferred),
        ("stale memory", stale.map(|it| range(it.bytes, &bytes)), Assumed),
    ];
    let row = |(name, value, basis): (&str, Option<String>, Basis)| {
        Some(vec![name.to_owned(), basis.name().to_owned(), value?])
    };
    let (header, rows) =
        (["From INFO", "how known", ""].map(String::from).into(), figures.into_iter().filter_map(row).collect());
    Some(Table { header, rows, text_columns: 2, ..Table::default() })
}
