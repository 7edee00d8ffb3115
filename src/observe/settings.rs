//! The server's settings: what it says that it runs with wins over its config file, and `--set` over both.

use super::disagreement::Disagreement;
use super::sample::Probed;
use crate::error::Result;
use crate::import::Observed;
use crate::model::Settings;
use crate::workload::{Override, Workload};

pub(super) fn merge(
    files: &Workload,
    readings: Option<&Observed>,
    probed: Option<&Probed>,
    set: &[Override],
) -> Result<(Workload, Vec<Disagreement>)> {
    let (model, written) = (files.server().model, &files.server().settings);
    let in_file = |name: &str| files.given_settings.iter().find(|(known, _)| known == name).map(|(_, value)| value);
    let changes = |settings: &Settings, name: &str, value: &str| {
        let mut changed = settings.clone();
        changed.set(model, name, value).ok().map(|_| changed != *settings)
    };
    // Those that the model takes, and that are not its defaults or else undo what the file gives.
    let matters = |(name, value): &&(&str, String)| {
        changes(&Settings::defaults(model), name, value).is_some_and(|differs| differs || in_file(name).is_some())
    };
    let running = probed.iter().flat_map(|probed| probed.settings.iter().flatten()).filter(matters);
    let running = running.map(|(name, value)| Override::text(&format!("server.{name}"), value, "CONFIG GET"));
    let shown = readings.map_or(Vec::new(), Observed::overrides);
    let server = files.with_all(&[shown, running.collect(), set.to_vec()].concat())?;
    let differs = |(name, running): &(String, String)| {
        let written = in_file(name).filter(|_| changes(written, name, running) == Some(true))?.clone();
        Some(Disagreement::Setting { name: name.clone(), running: running.clone(), written })
    };
    // The files have as many databases as INFO shows in use, whether or not a config gave a number.
    let compared = server.given_settings.iter().filter(|(name, _)| name != "databases");
    let disagreements = compared.filter_map(differs).collect();
    Ok((server, disagreements))
}
