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
#[command(after_help = "Example:\n  ttlsim list causes")]
pub(super) struct Arguments {
    /// Show only these [default: all]
    #[arg(value_enum, ignore_case = true)]
    topic: Option<Topic>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Topic {
    Workloads,
    Strategies,
    Models,
    Metrics,
    Causes,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    let wanted = tables().into_iter().filter(|(topic, _)| arguments.topic.is_none_or(|wanted| wanted == *topic));
    terminal::print(&wanted.map(|(_, table)| table.to_text() + "\n").collect::<Vec<_>>().join("\n"))?;
    Ok(Status::Done)
}

pub(super) fn tables() -> Vec<(Topic, Table)> {
    let question = |text: &'static str| text.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
    let strategies = StrategyKind::all();
    vec![
        (
            Topic::Workloads,
            table(
                "Built-in workloads",
                ["workload", "its question"],
                BUILT_IN.iter().map(|&(name, text)| [name, question(text)]),
            ),
        ),
        (
            Topic::Strategies,
            table(
                "Strategies",
                ["strategy", "what it does"],
                strategies.iter().map(|kind| [&*kind.name, &kind.summary]),
            ),
        ),
        (Topic::Models, table("Models", ["model", "versions"], MODELS.iter().map(|model| [model.name, model.summary]))),
        (
            Topic::Metrics,
            table(
                "Columns of summary.csv",
                ["measure", "meaning"],
                Metric::ALL.iter().map(|metric| [metric.name(), metric.meaning()]),
            ),
        ),
        (
            Topic::Metrics,
            table(
                "Columns of timeseries.csv",
                ["series", "meaning"],
                Sample::COLUMNS.iter().map(|&(name, _, meaning)| [name, meaning]),
            ),
        ),
        (
            Topic::Causes,
            table(
                "Causes",
                ["cause", "it is reported when"],
                CauseKind::ALL.iter().map(|kind| [kind.name(), kind.explanation()]),
            ),
        ),
    ]
}

fn table<'a>(title: &str, header: [&str; 2], rows: impl Iterator<Item = [&'a str; 2]>) -> Table {
    let owned = |cells: [&str; 2]| cells.map(String::from).to_vec();
    Table {
        title: title.to_owned(),
        header: owned(header),
        rows: rows.map(owned).collect(),
        text_columns: 2,
        ..Table::default()
    }
}
