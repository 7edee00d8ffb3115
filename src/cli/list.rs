//! `ttlsim list`.

use clap::{Args, ValueEnum};

use super::{Status, terminal};
use crate::diagnosis::CauseKind;
use crate::error::Result;
use crate::expiry::StrategyKind;
use crate::metrics::{Metric, Sample};
use crate::model::MODELS;
use crate::report::Table;
use crate::workload::BUILT_IN;

#[derive(Args)]
pub(super) struct Arguments {
    /// Show only these [default: all]
    #[arg(value_enum, ignore_case = true)]
    topic: Option<Topic>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Topic {
    Workloads,
    Strategies,
    Models,
    Metrics,
    Causes,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    let question = |text: &'static str| text.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
    let strategies = StrategyKind::all();
    let tables = [
        (
            Topic::Workloads,
            table(["workload", "its question"], BUILT_IN.iter().map(|&(name, text)| [name, question(text)])),
        ),
        (
            Topic::Strategies,
            table(["strategy", "what it does"], strategies.iter().map(|kind| [&*kind.name, &kind.summary])),
        ),
        (Topic::Models, table(["model", "versions"], MODELS.iter().map(|model| [model.name, model.summary]))),
        (
            Topic::Metrics,
            table(
                ["measure", "meaning (summary.csv)"],
                Metric::ALL.iter().map(|metric| [metric.name(), metric.meaning()]),
            ),
        ),
        (
            Topic::Metrics,
            table(
                ["series", "meaning (timeseries.csv)"],
                Sample::COLUMNS.iter().map(|&(name, _, meaning)| [name, meaning]),
            ),
        ),
        (
            Topic::Causes,
            table(
                ["cause", "it is reported when"],
                CauseKind::ALL.iter().map(|kind| [kind.name(), kind.explanation()]),
            ),
        ),
    ];
    let wanted = tables.into_iter().filter(|(topic, _)| arguments.topic.is_none_or(|wanted| wanted == *topic));
    terminal::print(&wanted.map(|(_, table)| table.to_text() + "\n").collect::<Vec<_>>().join("\n"))?;
    Ok(Status::Done)
}

fn table<'a>(header: [&str; 2], rows: impl Iterator<Item = [&'a str; 2]>) -> Table {
    let owned = |cells: [&str; 2]| cells.map(String::from).to_vec();
    Table { header: owned(header), rows: rows.map(owned).collect(), text_columns: 2, ..Table::default() }
}
