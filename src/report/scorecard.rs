//! The scorecard's tables, plots and verdict.

use serde::Serialize;

use super::plots::catalog::FRONT;
use super::{Axis, Chart, Findings, Line, OutputFolder, Scale, Sheet, Stroke, Table};
use crate::analysis::SeedMean;
use crate::error::Result;
use crate::metrics::{Metric, Unit};
use crate::scorecard::{Counts, Fault, Score, Scorecard, Standing};

/// Each count's heading and its column in `scorecard.csv`.
const COUNTS: [(&str, &str); 5] = [
    ("stale", "stale_bytes"),
    ("index", "index_bytes"),
    ("worst p99", "worst_p99_us"),
    ("CPU", "cpu_share"),
    ("lag p99", "lag_p99_ms"),
];

#[derive(Serialize)]
struct Json<'a> {
    scores: &'a [Score],
    standings: &'a [Standing],
}

pub(crate) fn write_scorecard(card: &Scorecard, folder: &OutputFolder) -> Result<Findings> {
    let (scores, standings) = (card.scores(), &card.standings()[..]);
    let by_workload: Vec<&[Score]> = scores.chunks(standings.len()).collect();
    let title = format!("Scorecard on {}, seeds 1 to {}", card.rows[0].model, card.rows.len() / scores.len());
    let mut findings = Findings::about(title, vec!["workload".to_owned()], card.rows.clone());
    findings.tables = by_workload.iter().map(|scores| workload_table(scores, false)).collect();
    findings.tables.push(standings_table(standings, scores));
    findings.details = by_workload.iter().map(|scores| workload_table(scores, true)).collect();
    findings.verdict = verdict(standings, by_workload.len());
    findings.charts = vec![
        trade_off(standings, Metric::RequestP99Worst, "Worst client p99", |counts| counts.worst_p99_us),
        trade_off(standings, Metric::CycleCpuShare, "CPU for expiry", |counts| counts.cpu_share),
    ];
    findings.charts.retain(Chart::says_something);
    findings.add_json(&Json { scores, standings });
    findings.write_with(folder, |staging| {
        staging.write("scorecard.csv", |out| {
            let figures = COUNTS.iter().map(|&(_, column)| column).zip(units());
            let mut sheet = Sheet::new(out, ["workload", "strategy", "fault", "beaten_by"], figures)?;
            for Score { workload, strategy, counts, fault, beaten_by, .. } in scores {
                let labels: [&str; 4] = [workload, strategy, fault.map_or("", fault_name), &beaten_by.join(" ")];
                sheet.row(&labels, counts.values())?;
            }
            sheet.finish()
        })
    })?;
    Ok(findings)
}

fn units() -> [Unit; 5] {
    Counts::MEASURES.map(|measures| measures[0].unit())
}

fn fault_name(fault: Fault) -> &'static str {
    match fault {
        Fault::RemovesLiveKeys => "removes live keys",
        Fault::ServesStaleValues => "serves expired values",
        Fault::Overloads => "overloads the server",
    }
}

fn header(second: &str) -> Vec<String> {
    ["strategy", second].into_iter().chain(COUNTS.map(|(heading, _)| heading)).map(String::from).collect()
}

fn cells(counts: Counts, margins: [Option<f64>; 5], lag_is_lower_bound: bool) -> [String; 5] {
    std::array::from_fn(|count| {
        let is_bounded = lag_is_lower_bound && Counts::MEASURES[count] == [Metric::LagP99];
        let show = |mean| SeedMean { mean, margin: margins[count] }.show(units()[count], is_bounded);
        counts.values()[count].map_or("-".to_owned(), show)
    })
}

/// The terminal has room for neither the intervals nor a long list of winners.
fn workload_table(scores: &[Score], in_full: bool) -> Table {
    const MOST_NAMED: usize = 2;
    let row = |score: &Score| {
        let mut winners = score.beaten_by.clone();
        if !in_full && winners.len() > MOST_NAMED {
            winners = vec![format!("{} and {} more", winners[0], winners.len() - 1)];
        }
        let margins = score.margins.values().map(|margin| margin.filter(|_| in_full));
        let cells = cells(score.counts, margins, score.lag_is_lower_bound);
        [score.strategy.clone(), winners.join(", ")].into_iter().chain(cells).collect()
    };
    Table {
        title: format!("`{}`{}", scores[0].workload, if in_full { ", with 95% intervals" } else { "" }),
        header: header("beaten by"),
        rows: scores.iter().map(row).collect(),
        text_columns: 2,
        ..Table::default()
    }
}

fn standings_table(standings: &[Standing], scores: &[Score]) -> Table {
    let row = |Standing { strategy, counts, beaten_on, .. }: &Standing| {
        let is_bounded = scores.iter().any(|score| score.strategy == *strategy && score.lag_is_lower_bound);
        let labels = [strategy.clone(), format!("{} of {}", beaten_on.len(), scores.len() / standings.len())];
        labels.into_iter().chain(cells(*counts, [None; 5], is_bounded)).collect()
    };
    Table {
        title: "All workloads, as geometric means".to_owned(),
        header: header("beaten on"),
        rows: standings.iter().map(row).collect(),
        text_columns: 2,
        footnote: "Beaten: another is no worse on any count, and clearly better on one. `ideal` beats nobody."
            .to_owned(),
    }
}

fn verdict(standings: &[Standing], workloads: usize) -> Vec<String> {
    let named = |beaten: usize| {
        let found = standings.iter().filter(|it| it.beaten_on.len() == beaten && (beaten > 0 || it.fault.is_none()));
        let names: Vec<String> = found.map(|standing| format!("`{}`", standing.strategy)).collect();
        if names.is_empty() { "none".to_owned() } else { names.join(", ") }
    };
    let ranks = [format!("Beaten on every workload: {}.", named(workloads)), format!("Never beaten: {}.", named(0))];
    let fault =
        |it: &Standing| Some(format!("`{}` {}, and beats nobody where it does.", it.strategy, fault_name(it.fault?)));
    ranks.into_iter().chain(standings.iter().filter_map(fault)).collect()
}

/// Memory against one other count. A zero has no place on its logarithmic axes.
fn trade_off(standings: &[Standing], metric: Metric, title: &str, cost: fn(&Counts) -> Option<f64>) -> Chart {
    let place = |Standing { counts, .. }: &Standing| {
        Some((cost(counts)?, counts.stale_bytes? + counts.index_bytes?)).filter(|&(x, y)| x > 0.0 && y > 0.0)
    };
    let placed = || standings.iter().filter(|it| it.fault.is_none()).filter_map(|it| Some((place(it)?, it)));
    let dots = |label: &str, colour: usize, has_index: bool| {
        let alike = placed().filter(|(_, it)| (it.counts.index_bytes > Some(0.0)) == has_index);
        Line::new(label, colour, Stroke::Dots, alike.map(|(at, _)| at).collect())
    };
    let lines = [dots("keeps nothing for each key", 0, false), dots("keeps an index", 1, true)];
    Chart {
        subtitle: "Geometric means over the workloads. Lower left is better".to_owned(),
        lines: lines.into_iter().filter(|line| !line.points.is_empty()).collect(),
        labels: placed().map(|(at, standing)| (at, standing.strategy.clone())).collect(),
        ..Chart::new(
            format!("{FRONT}{}", metric.name()),
            format!("{title} against memory"),
            Axis::new(title, Scale::Log(metric.unit())),
            Axis::new("Stale keys and index", Scale::Log(Unit::Bytes)),
        )
    }
}
