//! Strategies and models side by side: the table and the verdict of `run`.

mod outlook;

use super::plots::catalog::{MEMORY, STALE_MEMORY};
use super::plots::cycle_log;
use super::words::{self, label};
use super::{Chart, Findings, OutputFolder, Series, Table, memory_chart, run_charts};
use crate::analysis::{self, Group, Need, Row};
use crate::error::Result;
use crate::experiment::Compared;
use crate::metrics::{Metric, Unit, human};

const ROWS: [Metric; 31] = [
    Metric::UsedMemoryMean,
    Metric::UsedMemoryPeak,
    Metric::RssPeak,
    Metric::MaxmemoryNeeded,
    Metric::StaleKeysMean,
    Metric::StaleBytesMean,
    Metric::StaleBytesPeak,
    Metric::StaleFieldsMean,
    Metric::StaleReads,
    Metric::LagP99,
    Metric::EventLagP99,
    Metric::CycleP50,
    Metric::CycleP99,
    Metric::TimeLimitHits,
    Metric::TimeLimitHitRate,
    Metric::TimeAtLimit,
    Metric::CycleCpuShare,
    Metric::BusyShare,
    Metric::RequestP99,
    Metric::RequestP99Worst,
    Metric::IndexBytesMean,
    Metric::IndexCpuShare,
    Metric::PropagatedBytes,
    Metric::ReplicaStaleBytesMean,
    Metric::LazyfreeBytesPeak,
    Metric::EvictedKeys,
    Metric::EvictedLiveWhileStale,
    Metric::HitRatio,
    Metric::WritesRefused,
    Metric::WritesRefusedWhileStale,
    Metric::Overloaded,
];

#[derive(serde::Serialize)]
struct Added {
    maxmemory_advised: Option<u64>,
}

fn shows_withheld(chart: &Chart, row: &Row) -> bool {
    [(MEMORY, "used_memory"), (STALE_MEMORY, "stale_bytes")]
        .iter()
        .any(|(plot, column)| plot.name == chart.name && row.withholds_series(column))
}

/// Whether a row is not all zero, and does not repeat another.
fn says_something(metric: Metric, groups: &[Group]) -> bool {
    let has = |metric| groups.iter().any(|group| group.has(metric));
    let differs_from = |other| groups.iter().any(|group| group.show(metric) != group.show(other));
    has(metric)
        && match metric {
            Metric::EventLagP99 => differs_from(Metric::LagP99),
            Metric::MaxmemoryNeeded => differs_from(Metric::UsedMemoryPeak),
            Metric::HitRatio => groups.iter().any(|group| group.mean(metric) < Some(1.0)),
            _ => true,
        }
}

pub(crate) fn write_comparison(compared: Compared, folder: &OutputFolder) -> Result<Findings> {
    let Compared { workload, dump, runs, rows } = compared;
    let warm_up = runs[0].warm_up;
    let title = words::title(&workload.warmed_up_for(warm_up));
    let (series, lead) = (Series::of(&runs), analysis::lead(&Group::all(&rows)).first());
    let is_lead = |it: &&Series| (&it.runs[0].model, &it.runs[0].strategy) == (&lead.model, &lead.strategy);
    let memory = series.iter().find(is_lead).map(|it| memory_chart(&title, &series, it, lead.maxmemory()));
    let mut findings = Findings {
        charts: memory.into_iter().filter(Chart::says_something).chain(run_charts(&title, &series)).collect(),
        replay: Some((workload.resolved_toml(), "ttlsim run workload.toml".to_owned())),
        ..compare(title, rows)
    };
    dump.iter().for_each(|dump| findings.open_with(dump, &runs, workload.has_traffic()));
    let advised = Need::of(analysis::lead(&Group::all(&findings.rows))).map(|need| need.bytes as u64);
    findings.add_json(&Added { maxmemory_advised: advised });
    findings.charts.retain(|chart| !findings.rows.iter().any(|row| shows_withheld(chart, row)));
    findings.write_with(folder, |staging| {
        findings.stage_series(staging, findings.rows.iter().zip(&runs))?;
        staging.write("cycle-latency.hlog", |out| cycle_log(out, &runs, warm_up))
    })?;
    Ok(findings)
}

/// The table and verdict for runs of one workload.
fn compare(title: String, rows: Vec<Row>) -> Findings {
    let groups = Group::all(&rows);
    let lead = analysis::lead(&groups);
    let several_models = groups.iter().any(|group| group.first().model != lead.first().model);
    let heading = |group: &Group| {
        let model = if several_models { format!("{}\n", group.first().model) } else { String::new() };
        format!("{model}{}{}", group.first().strategy, if group.is_real() { "*" } else { "" })
    };
    let mut table = side_by_side(groups.iter().map(heading).collect(), &groups);
    if lead.is_real() {
        table.footnote = format!("* What a real server does. {}", table.footnote).trim_end().to_owned();
    }
    let causes = crate::diagnosis::causes_of_all_models(&groups);
    let (outlook, causes) = (outlook::outlook(&groups, &causes), Some(causes));
    let details = Vec::from_iter(families(lead));
    Findings { causes, outlook, tables: vec![table], details, ..Findings::about(title, Vec::new(), rows) }
}

/// A column for each group, a row for each measure.
pub(super) fn side_by_side(headings: Vec<String>, groups: &[Group]) -> Table {
    let row = |&metric: &Metric| {
        let mean = if matches!(metric, Metric::UsedMemoryMean | Metric::StaleKeysMean | Metric::StaleBytesMean) {
            ", mean"
        } else {
            ""
        };
        [format!("{}{mean}", label(metric))].into_iter().chain(groups.iter().map(|group| group.show(metric))).collect()
    };
    let shown: Vec<Metric> = ROWS.into_iter().filter(|&metric| says_something(metric, groups)).collect();
    let is_bounded = |metric| shown.contains(&metric) && groups.iter().any(|group| group.is_lower_bound(metric));
    let legend = [
        match (is_bounded(Metric::LagP99), is_bounded(Metric::MaxmemoryNeeded)) {
            (true, true) => Some("≥ Keys were still stale, or memory still rising, at the end.".to_owned()),
            (true, false) => Some("≥ Keys were still stale at the end.".to_owned()),
            (false, true) => Some("≥ Memory was still rising at the end.".to_owned()),
            (false, false) => None,
        },
        (groups[0].0.len() > 1).then(|| format!("± 95% interval over {} seeds.", groups[0].0.len())),
    ];
    Table {
        title: String::new(),
        header: [vec![String::new()], headings].concat(),
        rows: shown.iter().map(row).collect(),
        text_columns: 1,
        footnote: legend.into_iter().flatten().collect::<Vec<_>>().join(" "),
    }
}

/// The families of one group, those with the most stale bytes first.
pub(super) fn families(group: Group) -> Option<Table> {
    const MOST_ROWS: usize = 30;
    const COLUMNS: [(Metric, &str); 8] = [
        (Metric::StaleBytesMean, "stale memory"),
        (Metric::StaleKeysMean, "stale keys"),
        (Metric::LagP50, "lag p50"),
        (Metric::LagP99, "lag p99"),
        (Metric::StaleFieldsMean, "stale fields"),
        (Metric::ExpiredAtLimit, "expired at the limit"),
        (Metric::EvictedLive, "live keys evicted"),
        (Metric::NoTtlBytesGrowth, "growth with no TTL"),
    ];
    let run = group.first();
    let mut families: Vec<_> =
        run.families.iter().map(|family| (&family.name, group.means(Some(&family.name)))).collect();
    let stale = |figures: &crate::metrics::Figures| figures.get(Metric::StaleBytesMean).unwrap_or(0.0);
    families.sort_by(|a, b| stale(&b.1).total_cmp(&stale(&a.1)));
    let is_used = |&(metric, _): &(Metric, &str)| families.iter().any(|(_, means)| means.get(metric) > Some(0.0));
    let (shown, headings): (Vec<Metric>, Vec<&str>) = COLUMNS.into_iter().filter(is_used).unzip();
    let rows = families.iter().take(MOST_ROWS).map(|(name, means)| {
        let bounded = means.get(Metric::LagIsLowerBound) > Some(0.0);
        let cell = |metric: Metric| match means.get(metric) {
            Some(value) if bounded && metric.unit() == Unit::Millis => format!("≥{}", human(metric.unit(), value)),
            Some(value) if value < 0.0 => format!("-{}", human(metric.unit(), -value)),
            Some(value) => human(metric.unit(), value),
            None => "-".to_owned(),
        };
        [vec![(*name).clone()], shown.iter().copied().map(cell).collect()].concat()
    });
    (!shown.is_empty()).then(|| Table {
        title: format!("Families of keys: {}, {}", run.model, run.strategy),
        header: ["family"].into_iter().chain(headings).map(String::from).collect(),
        rows: rows.collect(),
        text_columns: 1,
        footnote: if families.len() > MOST_ROWS { "families.csv has the rest.".to_owned() } else { String::new() },
    })
}
