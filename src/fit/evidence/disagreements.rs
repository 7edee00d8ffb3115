//! Where two sources give different figures for the same thing, as they do if they are of other times or servers.

use super::contents::Contents;
use crate::import::{Observed, Survey};
use crate::metrics::{Unit, human};

const TOLERANCE: f64 = 0.2;

/// The first source of each pair is the one that is used.
pub(super) fn among(
    live: Option<&Observed>,
    saved: Option<&Observed>,
    sampled: Option<&Contents>,
    dumped: Option<&Contents>,
    survey: Option<&Survey>,
) -> Vec<String> {
    let mut found = Vec::new();
    let mut compare = |what: &str, unit: Unit, noise: f64, sources: &[(&str, Option<f64>)]| {
        let mut known = sources.iter().filter_map(|&(source, value)| Some((source, value?)));
        let Some((trusted, value)) = known.next() else { return };
        for (source, other) in
            known.filter(|(_, other)| (other - value).abs() > (TOLERANCE * value.max(*other)).max(noise))
        {
            found.push(format!("{what}: {} by {trusted}, but {} by {source}.", human(unit, value), human(unit, other)));
        }
    };
    let keys = |observed: Option<&Observed>| observed.map(|it| it.now().keys());
    let memory = |observed: Option<&Observed>| Some(observed?.now().memory?.keys.0 as f64);
    let stale = |contents: Option<&Contents>| Some(contents?.stale?.bytes.value);
    let dumped_keys = dumped.map(|it| it.total().keys + it.total().stale.keys);
    compare(
        "Keys",
        Unit::Count,
        100.0,
        &[("the server", keys(live)), ("the saved INFO", keys(saved)), ("the dump", dumped_keys)],
    );
    let memories =
        [("the server", memory(live)), ("the saved INFO", memory(saved)), ("the dump", dumped.map(Contents::bytes))];
    compare("Memory of keys", Unit::Bytes, 2e6, &memories);
    compare("Stale memory", Unit::Bytes, 1e6, &[("the probe", stale(sampled)), ("the dump", stale(dumped))]);

    let version = |observed: Option<&Observed>| observed?.version.clone();
    let of_dump = survey.and_then(|survey| survey.about.server.clone());
    let versions = [("the server", version(live)), ("the saved INFO", version(saved)), ("the dump", of_dump)];
    let mut versions = versions.into_iter().filter_map(|(source, version)| Some((source, version?)));
    if let Some((trusted, version)) = versions.next() {
        let differing = versions.filter(|(_, other)| *other != version);
        found.extend(
            differing.map(|(source, other)| format!("The version: {version} by {trusted}, but {other} by {source}.")),
        );
    }
    found
}
