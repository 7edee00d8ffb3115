//! `[server]`, `[cycle]`, `[costs]` and `[replication]`.

use super::table_reader::Fields;
use crate::error::{Problem, Result};
use crate::model::{Cost, Costs, Mode, Model, Quantum, Settings};
use crate::units::Nanos;
use crate::workload::document::{Node, Override};

const MOST_COST: Nanos = Nanos::from_secs(1);
/// Whether `sample-key` is the whole cost of a sample, with no share of its own for small tables or cold caches.
const WHOLE_SAMPLE: &str = "sample-key-is-whole";

/// One model with the workload's settings and costs applied.
#[derive(Debug, Clone)]
pub(crate) struct ServerSetup {
    pub model: &'static Model,
    pub settings: Settings,
    pub costs: Costs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Replication {
    pub replicas: u64,
    pub delay: Nanos,
}

impl Replication {
    pub(super) fn read(top: &Fields) -> Result<Option<Self>> {
        let section = top.section("replication", &["replicas", "delay"])?;
        let replicas = section.count("replicas", 0..=1000)?.unwrap_or(top.get("replication").is_some().into());
        let delay = section.time("delay", Nanos::ZERO)?.unwrap_or(Nanos::from_millis(1));
        if delay > Nanos::from_secs(3600) {
            return Err(section.fault("delay", format!("{delay} is over the limit of 1h"), "use a shorter delay"));
        }
        Ok((replicas > 0).then_some(Self { replicas, delay }))
    }
}

pub(super) fn read_setups(top: &Fields, notes: &mut Vec<String>) -> Result<Vec<ServerSetup>> {
    let server = top.section("server", &[&["model", Quantum::KEY][..], &Settings::SERVER_KEYS].concat())?;
    let cycle = top.section("cycle", &Settings::CYCLE_KEYS)?;
    let quantum = server.parse(Quantum::KEY, Quantum::parse)?.unwrap_or(Quantum::Eight);
    let is_setting = |(key, _): &&(String, _)| key != "model" && key != Quantum::KEY;
    let mut setups: Vec<ServerSetup> = Vec::new();
    for name in server.names("model", &[Model::DEFAULT_NAME])? {
        let (model, note) = Model::nearest(&name.value).map_err(|problem| problem.at(&name.place))?;
        notes.extend(note);
        let model = model.with_quantum(quantum);
        let mut settings = Settings::defaults(model);
        for (key, node) in server.entries().iter().chain(cycle.entries()).filter(is_setting) {
            node.parse_as(key, |text| settings.set(model, key, text))?;
        }
        let model = model.in_mode(if settings.cluster_enabled { Mode::Cluster } else { Mode::Standalone });
        if !setups.iter().any(|setup| setup.model == model) {
            setups.push(ServerSetup { model, settings, costs: read_costs(top, model.costs)? });
        }
    }
    Ok(setups)
}

fn read_costs(top: &Fields, mut costs: Costs) -> Result<Costs> {
    let section =
        top.section("costs", &[&["source", "spread", WHOLE_SAMPLE][..], &Cost::NAMED.map(|(name, _)| name)].concat())?;
    for (name, cost) in Cost::NAMED {
        let parse = |text: &str| match text.parse::<Nanos>()? {
            time if time > MOST_COST => {
                Err(Problem::new(format!("{time} is over the limit of {MOST_COST} a step"), "check the unit"))
            }
            time => Ok(time),
        };
        if let Some(time) = section.parse(name, parse)? {
            costs = costs.with(cost, time.0);
        }
    }
    let gives = |name| section.get(name).is_some();
    if section.switch(WHOLE_SAMPLE)? && !gives("sample-key-cached") && !gives("sample-key-cold") {
        costs = costs.with_one_sampling_cost();
    }
    costs.spread = section.number("spread", 0.0..=0.9)?.unwrap_or(costs.spread);
    Ok(costs)
}

/// Says what a `sample-key` that stands alone means, unless the document does. In a stored file it is the whole cost.
pub(in crate::workload) fn settle_lone_sample_cost(document: &mut Node, is_whole: bool) -> Result<()> {
    let gives = |name| document.get("costs").is_some_and(|costs| costs.get(name).is_some());
    if !gives("sample-key") || ["sample-key-cached", "sample-key-cold", WHOLE_SAMPLE].into_iter().any(gives) {
        return Ok(());
    }
    document.apply(&Override::text(&format!("costs.{WHOLE_SAMPLE}"), &is_whole.to_string(), &document.place))
}

pub(super) fn given_settings(top: &Fields) -> Vec<(String, String)> {
    let given = |key: &str| Some((key.to_owned(), top.get("server")?.get(key)?.as_scalar()?.to_owned()));
    Settings::SERVER_KEYS.into_iter().filter_map(given).collect()
}

pub(super) fn costs_source(top: &Fields) -> Option<String> {
    let source = top.get("costs")?.get("source").and_then(|node| node.as_scalar());
    Some(source.unwrap_or("the workload's own [costs]").to_owned())
}
