//! Strategies and models side by side: the table and the verdict of `run`.

use super::diagnosis::stale_share;
use super::{Findings, Group, Row, Table, diagnose, human};
use crate::metrics::{Metric, Unit};

const ALWAYS: [(Metric, &str); 12] = [
    (Metric::StaleKeysMean, "stale keys, mean"),
    (Metric::StaleBytesMean, "stale memory, mean"),
    (Metric::StaleBytesPeak, "stale memory, peak"),
    (Metric::StaleReads, "stale reads"),
    (Metric::LagP99, "removal lag p99"),
    (Metric::CycleP50, "cycle p50"),
    (Metric::CycleP99, "cycle p99"),
    (Metric::TimeLimitHits, "time-limit hits"),
    (Metric::TimeLimitHitRate, "slow cycles at limit"),
    (Metric::CycleCpuShare, "cycle CPU"),
    (Metric::BusyShare, "server CPU"),
    (Metric::RequestP99, "client p99"),
];

/// Shown when any run has them.
const WHEN_PRESENT: [(Metric, &str); 11] = [
    (Metric::EventLagP99, "event lateness p99"),
    (Metric::IndexBytesMean, "index memory"),
    (Metric::IndexCpuShare, "index CPU on writes"),
    (Metric::PropagatedBytes, "propagated"),
    (Metric::ReplicaStaleBytesMean, "replica stale memory"),
    (Metric::LazyfreeBytesPeak, "lazyfree queue, peak"),
    (Metric::EvictedKeys, "evicted keys"),
    (Metric::EvictedLiveWhileStale, "live evicted, stale kept"),
    (Metric::WritesRefused, "writes refused"),
    (Metric::WritesRefusedWhileStale, "refused, stale kept"),
    (Metric::Overloaded, "overloaded"),
];

/// A measure's name in sentences and plots.
pub(crate) fn label(metric: Metric) -> &'static str {
    let row = ALWAYS.iter().chain(&WHEN_PRESENT).find(|(found, _)| *found == metric);
    row.map_or(metric.name(), |(_, label)| label.trim_end_matches(", mean"))
}

/// The table and verdict for runs of one workload.
pub(crate) fn compare(title: String, rows: Vec<Row>) -> Findings {
    let groups = Group::all(&rows);
    let lead = groups.iter().copied().find(|group| group.is_real()).unwrap_or(groups[0]);
    let several_models = groups.iter().any(|group| group.first().model != lead.first().model);
    let heading = |group: &Group| {
        let model = if several_models { format!("{}\n", group.first().model) } else { String::new() };
        format!("{model}{}{}", group.first().strategy, if group.is_real() { "*" } else { "" })
    };
    let mut table = side_by_side(groups.iter().map(heading).collect(), &groups);
    if lead.is_real() {
        table.footnote = format!("* What a real server does. {}", table.footnote).trim_end().to_owned();
    }
    let verdict = [Some(headline(lead, &groups, several_models)), diagnose(lead), across_models(lead, &groups)];
    let (verdict, details) = (verdict.into_iter().flatten().collect(), Vec::from_iter(families(lead)));
    Findings { verdict, tables: vec![table], details, ..Findings::about(title, Vec::new(), rows) }
}

/// A column for each group, a row for each measure.
pub(crate) fn side_by_side(headings: Vec<String>, groups: &[Group]) -> Table {
    let present = WHEN_PRESENT.iter().filter(|(metric, _)| groups.iter().any(|group| group.has(*metric)));
    let row = |&(metric, label): &(Metric, &str)| {
        [label.to_owned()].into_iter().chain(groups.iter().map(|group| group.show(metric))).collect()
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

fn headline(lead: Group, groups: &[Group], name_model: bool) -> String {
    let run = lead.first();
    let subject =
        format!("`{}`{}", run.strategy, if name_model { format!(" on {}", run.model) } else { String::new() });
    let rivals: Vec<Group> = groups
        .iter()
        .copied()
        .filter(|group| group.first().model == run.model && group.first().strategy != run.strategy)
        .filter(|group| !group.has(Metric::Overloaded))
        .collect();
    let stale = |group: &Group| group.mean(Metric::StaleBytesMean).unwrap_or(0.0);
    let mut clauses = vec![if stale(&lead) > 0.0 {
        let (bytes, share) = (lead.show(Metric::StaleBytesMean), human(Unit::Share, stale_share(lead)));
        format!("With {subject}, stale keys hold {bytes} on average ({share} of memory)")
    } else {
        format!("With {subject}, no memory is held by stale keys")
    }];
    let distinct = rivals.iter().filter(|group| group.differs(lead, Metric::StaleBytesMean));
    let most =
        distinct.clone().filter(|group| stale(group) > stale(&lead)).max_by(|a, b| stale(a).total_cmp(&stale(b)));
    // A strategy that serves expired values, or that pays nothing for its work, is no alternative.
    let least = distinct
        .filter(|group| {
            stale(group) < stale(&lead) && !group.has(Metric::StaleReads) && group.has(Metric::CycleCpuShare)
        })
        .min_by(|a, b| stale(a).total_cmp(&stale(b)));
    let leaves = |group: &Group| format!("`{}` leaves {}", group.first().strategy, group.show(Metric::StaleBytesMean));
    clauses.extend(most.map(leaves));
    clauses.extend(least.map(|group| {
        let (its, leads) = (group.show(Metric::BusyShare), lead.show(Metric::BusyShare));
        format!("{}, at {its} server CPU against {leads}", leaves(group))
    }));
    for group in [lead].iter().chain(&rivals).filter(|group| group.has(Metric::StaleReads)) {
        clauses.push(format!("`{}` serves {} expired values", group.first().strategy, group.show(Metric::StaleReads)));
    }
    clauses.join("; ") + "."
}

fn across_models(lead: Group, groups: &[Group]) -> Option<String> {
    let stale = |group: &Group| group.mean(Metric::StaleBytesMean).unwrap_or(0.0);
    let mut models: Vec<Group> =
        groups.iter().copied().filter(|group| group.first().strategy == lead.first().strategy).collect();
    models.sort_by(|a, b| stale(a).total_cmp(&stale(b)));
    let [least, .., most] = models[..] else { return None };
    let shown = |group: Group| format!("{} on {}", group.show(Metric::StaleBytesMean), group.first().model);
    Some(if least.differs(most, Metric::StaleBytesMean) {
        format!("Stale memory runs from {} to {}.", shown(least), shown(most))
    } else {
        "The models' stale memory differs by no more than the noise or the known error.".to_owned()
    })
}
