//! Strategies and models side by side: the table and the verdict of `run`.

use super::{Findings, Table};
use crate::analysis::{self, Group, Row, label};
use crate::metrics::{Metric, Unit, human};

const ALWAYS: [Metric; 12] = [
    Metric::StaleKeysMean,
    Metric::StaleBytesMean,
    Metric::StaleBytesPeak,
    Metric::StaleReads,
    Metric::LagP99,
    Metric::CycleP50,
    Metric::CycleP99,
    Metric::TimeLimitHits,
    Metric::TimeLimitHitRate,
    Metric::CycleCpuShare,
    Metric::BusyShare,
    Metric::RequestP99,
];

/// Shown when any run has them.
const WHEN_PRESENT: [Metric; 11] = [
    Metric::EventLagP99,
    Metric::IndexBytesMean,
    Metric::IndexCpuShare,
    Metric::PropagatedBytes,
    Metric::ReplicaStaleBytesMean,
    Metric::LazyfreeBytesPeak,
    Metric::EvictedKeys,
    Metric::EvictedLiveWhileStale,
    Metric::WritesRefused,
    Metric::WritesRefusedWhileStale,
    Metric::Overloaded,
];

/// The table and verdict for runs of one workload.
pub(crate) fn compare(title: String, rows: Vec<Row>) -> Findings {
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
    let (verdict, causes) = (analysis::compare(&groups), Some(analysis::causes(lead)));
    let details = Vec::from_iter(families(lead));
    Findings { verdict, causes, tables: vec![table], details, ..Findings::about(title, Vec::new(), rows) }
}

/// A column for each group, a row for each measure.
pub(crate) fn side_by_side(headings: Vec<String>, groups: &[Group]) -> Table {
    let present = WHEN_PRESENT.iter().filter(|&&metric| groups.iter().any(|group| group.has(metric)));
    let row = |&metric: &Metric| {
        let mean = if matches!(metric, Metric::StaleKeysMean | Metric::StaleBytesMean) { ", mean" } else { "" };
        [format!("{}{mean}", label(metric))].into_iter().chain(groups.iter().map(|group| group.show(metric))).collect()
    };
    let bounded = groups.iter().any(|group| group.has(Metric::LagIsLowerBound));
    let legend = [
        bounded.then(|| "≥ Keys were still stale at the end.".to_owned()),
        (groups[0].0.len() > 1).then(|| format!("± 95% interval over {} seeds.", groups[0].0.len())),
    ];
    Table {
        title: String::new(),
        header: [vec![String::new()], headings].concat(),
        rows: ALWAYS.iter().chain(present).map(row).collect(),
        text_columns: 1,
        footnote: legend.into_iter().flatten().collect::<Vec<_>>().join(" "),
    }
}

/// The families of one group, those with the most stale bytes first.
pub(crate) fn families(group: Group) -> Option<Table> {
    const MOST_ROWS: usize = 30;
    const SHOWN: [Metric; 4] = [Metric::StaleBytesMean, Metric::StaleKeysMean, Metric::LagP50, Metric::LagP99];
    let run = group.first();
    let mut families: Vec<_> =
        run.families.iter().map(|family| (&family.name, group.means(Some(&family.name)))).collect();
    let stale = |figures: &crate::metrics::Figures| figures.get(Metric::StaleBytesMean).unwrap_or(0.0);
    families.sort_by(|a, b| stale(&b.1).total_cmp(&stale(&a.1)));
    let rows = families.iter().take(MOST_ROWS).map(|(name, means)| {
        let bounded = means.get(Metric::LagIsLowerBound) > Some(0.0);
        let cell = |metric: Metric| match means.get(metric) {
            Some(value) if bounded && metric.unit() == Unit::Millis => format!("≥{}", human(metric.unit(), value)),
            Some(value) => human(metric.unit(), value),
            None => "-".to_owned(),
        };
        [vec![(*name).clone()], SHOWN.map(cell).to_vec()].concat()
    });
    (!families.is_empty()).then(|| Table {
        title: format!("Families of keys: {}, {}", run.model, run.strategy),
        header: ["family", "stale memory", "stale keys", "lag p50", "lag p99"].map(String::from).to_vec(),
        rows: rows.collect(),
        text_columns: 1,
        footnote: if families.len() > MOST_ROWS { "families.csv has the rest.".to_owned() } else { String::new() },
    })
}
