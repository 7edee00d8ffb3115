//! A diagnosis on one screen: what memory holds, the causes, where it is heading, and what to change.

mod json;

use super::{Axis, Chart, Findings, Line, Scale, Stroke, Table, info_table};
use crate::analysis::diagnose::{Diagnosis, Now, Outlook, Saving};
use crate::metrics::{Measurements, Unit, human};
use crate::model::CollectionKind;
use crate::observe::{Basis, Origin, ProbeCost, Stock};

const PREFIXES_ON_SCREEN: usize = 6;
const PREFIXES_ON_PAGE: usize = 200;

pub(crate) fn diagnosis_findings(diagnosis: &Diagnosis) -> Findings {
    let Diagnosis { subject, now, figures, primaries, causes, outlook, disagreements, assumptions, cost } = diagnosis;
    let mut findings = Findings {
        title: subject.clone(),
        verdict: if figures.is_empty() { holdings(now) } else { Vec::new() },
        causes: Some(causes.clone()),
        outlook: outlook.heading.clone(),
        changes: outlook.savings.iter().enumerate().map(saving).collect(),
        advice: outlook.advice.clone(),
        json: json::of(diagnosis),
        ..Findings::default()
    };
    findings.verdict.extend(disagreements.iter().map(|sentence| format!("The sources disagree. {sentence}")));
    findings.tables.extend((!figures.is_empty()).then(|| info_table(figures)));
    findings.tables.extend(prefix_table(now, PREFIXES_ON_SCREEN));
    findings.tables.extend((!primaries.is_empty()).then(|| primary_table(primaries)));
    if now.prefixes.len() > PREFIXES_ON_SCREEN + 1 {
        findings
            .details
            .extend(prefix_table(now, PREFIXES_ON_PAGE).map(|table| Table { title: "Every prefix".into(), ..table }));
    }
    findings.details.extend((!assumptions.is_empty()).then(|| Table {
        title: "The model".to_owned(),
        header: vec!["assumed".to_owned()],
        rows: assumptions.iter().map(|assumption| vec![assumption.clone()]).collect(),
        text_columns: 1,
        ..Table::default()
    }));
    findings.notes.extend(cost.map(|cost| cost_note(cost, primaries.len().max(1))));
    findings
}

fn bytes(amount: f64) -> String {
    human(Unit::Bytes, amount)
}

fn saving((rank, Saving { name, effect, needs_setting, .. }): (usize, &Saving)) -> String {
    let opening = if rank == 0 { "What to change:" } else { "Or" };
    format!("{opening} `{name}`{} {effect}.", if *needs_setting { "" } else { ", which needs no setting," })
}

/// Each sentence ends with how its figures are known.
fn holdings(now: &Now) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(used) = now.used_memory {
        let limit = now.maxmemory.map_or(String::new(), |limit| format!(" of a `maxmemory` of {}", bytes(limit)));
        let keys = now
            .keys
            .filter(|&keys| keys > 0.0)
            .map_or(String::new(), |keys| format!(", for {} keys", human(Unit::Count, keys)));
        sentences.push(format!("In use: {}{limit}{keys} (measured).", bytes(used)));
    }
    sentences.push(now.stale.map_or("Stale: unknown.".to_owned(), |stale| {
        let [low, likely, high] = [stale.bytes.low, stale.bytes.likely, stale.bytes.high].map(bytes);
        let basis =
            if stale.basis == Basis::Assumed { "inferred from INFO, with assumed sizes" } else { stale.basis.name() };
        format!("Stale: {likely} ({low} to {high}), in {} keys ({basis}).", human(Unit::Count, stale.keys.round()))
    }));
    sentences.extend(now.tables.map(|tables| format!("Tables: {} (inferred).", bytes(tables))));
    sentences.extend(now.buffers.map(|buffers| format!("Buffers: {} (measured).", bytes(buffers))));
    if let Some((resident, used)) = now.resident.zip(now.used_memory) {
        sentences.push(format!(
            "Fragmentation: {}, of {} resident (measured).",
            bytes((resident - used).max(0.0)),
            bytes(resident)
        ));
    }
    sentences
}

fn prefix_table(now: &Now, most: usize) -> Option<Table> {
    let source = now.source?;
    let shown = if now.prefixes.len() > most + 1 { most } else { now.prefixes.len() };
    let sum = |prefixes: &[(String, Stock)]| {
        let mut sum = Stock::default();
        prefixes.iter().for_each(|(_, holding)| sum.merge(holding));
        Stock {
            expiring_sizes: Default::default(),
            endless_sizes: Default::default(),
            remaining: Default::default(),
            ..sum
        }
    };
    let mut rows: Vec<(String, Stock)> = now.prefixes[..shown].to_vec();
    rows.extend(
        (shown < now.prefixes.len())
            .then(|| (format!("({} more)", now.prefixes.len() - shown), sum(&now.prefixes[shown..]))),
    );
    let amount = |amount: f64| if amount > 0.0 { bytes(amount) } else { "-".to_owned() };
    let row = |(prefix, held): (String, Stock)| {
        let (low, high) = held.stale.bytes.bounds();
        let kinds: Vec<&str> = held.kinds().iter().map(|&kind| kind_name(kind)).collect();
        let interval = if held.stale.keys > 0.0 { format!("{} to {}", bytes(low), bytes(high)) } else { String::new() };
        let stale = if now.is_stale_measured() { amount(held.stale.bytes.value) } else { "?".to_owned() };
        let ttl = held.longest_ttl().map_or(String::new(), |seconds| human(Unit::Seconds, seconds));
        let keys = human(Unit::Count, held.keys().round());
        vec![prefix, kinds.join(", "), keys, ttl, amount(held.live.bytes), stale, interval, amount(held.endless.bytes)]
    };
    let header = ["prefix", "type", "keys", "TTL up to", "live", "stale", "95% interval", "no TTL"].map(String::from);
    // A dump is no sample, and its survey has no types or TTLs.
    let is_kept = |column: usize| source == Origin::Probe || ![1, 3, 6].contains(&column);
    let kept = |cells: Vec<String>| {
        cells.into_iter().enumerate().filter(|&(column, _)| is_kept(column)).map(|(_, cell)| cell).collect()
    };
    let (title, text_columns) = match source {
        Origin::Probe => ("What memory holds now, measured on a sample", 2),
        Origin::Dump => ("What memory held at the dump: keys are counted, and their bytes inferred", 1),
    };
    Some(Table {
        title: title.to_owned(),
        header: kept(header.to_vec()),
        rows: rows.into_iter().map(row).map(kept).collect(),
        text_columns,
        ..Table::default()
    })
}

fn kind_name(kind: Option<CollectionKind>) -> &'static str {
    match kind {
        None => "string",
        Some(CollectionKind::Hash) => "hash",
        Some(CollectionKind::Set) => "set",
        Some(CollectionKind::List) => "list",
        Some(CollectionKind::SortedSet) => "zset",
        Some(CollectionKind::Stream) => "stream",
    }
}

fn primary_table(primaries: &[(String, Now)]) -> Table {
    let cell = |unit: Unit, value: Option<f64>| value.map_or("?".to_owned(), |value| human(unit, value));
    let row = |(address, now): &(String, Now)| {
        let memory = [now.used_memory, now.stale.map(|stale| stale.bytes.likely), now.resident];
        [address.clone(), cell(Unit::Count, now.keys)]
            .into_iter()
            .chain(memory.map(|it| cell(Unit::Bytes, it)))
            .collect()
    };
    Table {
        title: "Each primary".to_owned(),
        header: ["address", "keys", "in use", "stale", "resident"].map(String::from).into(),
        rows: primaries.iter().map(row).collect(),
        text_columns: 1,
        footnote: Now::skew(primaries)
            .map_or(String::new(), |skew| format!("Skew: the fullest holds {skew:.2} times the mean.")),
    }
}

fn cost_note(cost: ProbeCost, servers: usize) -> String {
    let [calls, seen, deleted] =
        [cost.calls, cost.keys_seen, cost.deleted].map(|count| human(Unit::Count, count as f64));
    format!(
        "{calls} calls in {:.0} s took about {} of the server's time, sampled {seen} keys, and deleted the {deleted} stale keys that they met",
        cost.seconds / servers as f64,
        human(Unit::Share, (cost.server_seconds / cost.seconds * 1e3).ceil() / 1e3),
    )
}

/// The model's stale memory from a clean start, against what was measured and what the first change leaves.
pub(crate) fn stale_outlook_chart(run: &Measurements, now: &Now, outlook: &Outlook) -> Option<Chart> {
    let points: Vec<(f64, f64)> = run.samples.iter().map(|it| (it.at.as_secs_f64(), it.stale_bytes as f64)).collect();
    let measured =
        now.stale.filter(|_| now.is_stale_measured()).map(|stale| (stale.bytes.likely, "measured now".to_owned()));
    let figure =
        outlook.savings.first().and_then(|saving| saving.figure).filter(|&(name, ..)| name == "stale_bytes")?;
    let levels = measured.into_iter().chain([(figure.2, "after the change".to_owned())]).collect();
    let (x, y) =
        (Axis::new("time", Scale::Linear(Unit::Seconds)), Axis::new("stale memory", Scale::Linear(Unit::Bytes)));
    let lines = vec![Line::new("the model, as it is", 1, Stroke::Solid, points)];
    Some(Chart { lines, levels, ..Chart::new("stale-memory", "Stale memory in the model of this server", x, y) })
}
