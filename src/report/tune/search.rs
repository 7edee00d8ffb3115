//! What `tune` tells the user of a search of the settings.

use serde::Serialize;

use super::front::{Front, PointJson};
use super::{Shown, flag};
use crate::analysis::Group;
use crate::error::Result;
use crate::experiment::{AS_IS, HARMLESS_P99_US, Outcome, Question, Tried, Tuned};
use crate::metrics::{Metric, Unit, human};
use crate::report::comparison::families;
use crate::report::format::vary_flag;
use crate::report::words::{self, changes};
use crate::report::{Findings, OutputFolder};

#[derive(Serialize)]
struct TunedJson {
    choice: Option<ChangeJson>,
    alternatives: Vec<ChangeJson>,
    front: Vec<PointJson>,
}

#[derive(Serialize)]
struct ChangeJson {
    #[serde(flatten)]
    point: PointJson,
    needs_setting: bool,
    advice: Vec<String>,
}

pub(crate) fn write_tuning(question: &Question, tuned: &Tuned, folder: &OutputFolder) -> Result<Findings> {
    let Tuned { tried: tried @ Tried { goal, trials, .. }, alternatives, untried, .. } = tuned;
    let shown = Shown::new(tried, alternatives);
    let front = Front { tuned, marked: &shown.trials };
    let warnings = [
        (*untried > 0).then(|| format!("the time budget left {untried} candidates untried")),
        tuned.is_unconfirmed.then(|| "the time budget left no time to confirm this on fresh seeds".to_owned()),
    ];
    let mut own = Findings {
        verdict: verdict(tuned, &shown),
        warnings: warnings.into_iter().flatten().collect(),
        notes: notes(tuned),
        tables: vec![front.table()],
        details: Vec::from_iter(families(trials[AS_IS].latest())),
        charts: front.charts(&words::title(&tried.workload)),
        ..Findings::default()
    };
    let change = |&index: &usize| {
        let change = &trials[index].candidate;
        let point = PointJson::new(change, trials[index].latest());
        ChangeJson { point, needs_setting: change.needs_setting(), advice: changes::config_lines(change) }
    };
    own.add_json(&TunedJson {
        choice: tried.choice().as_ref().map(change),
        alternatives: alternatives.iter().map(change).collect(),
        front: tuned
            .front
            .iter()
            .map(|&index| PointJson::new(&trials[index].candidate, trials[index].group()))
            .collect(),
    });
    let mut flags = Vec::from_iter((!goal.spares_clients).then(|| flag("--minimize", &goal.objective)));
    flags.extend(question.varied.iter().map(vary_flag));
    flags.extend(question.fixed.iter().map(|key| flag("--fixed", key)));
    shown.write(own, flags, folder)
}

fn verdict(tuned: &Tuned, shown: &Shown) -> Vec<String> {
    let Tried { goal, trials, outcome, .. } = &tuned.tried;
    let name = |index: usize| changes::name(&trials[index].candidate);
    let effect = |index: usize| changes::effect(&tuned.advice_of(index));
    let mut verdict = vec![match *outcome {
        Outcome::Change(index) => format!("Use `{}`: it {}.", name(index), effect(index)),
        Outcome::Keep if trials.len() == 1 && tuned.untried > 0 => {
            "No advice: the time budget ended before any change was tried.".to_owned()
        }
        Outcome::Keep => {
            let is_in_doubt = !words::doubts_of(trials[AS_IS].latest()).is_empty();
            format!(
                "Change nothing{}: of what was tried{}, nothing lowers {} by enough to matter and to trust.",
                if is_in_doubt { " on the strength of this run, which is no all-clear" } else { "" },
                if goal.requirements.is_empty() { "" } else { " that meets the terms" },
                words::measure_name(&goal.objective)
            )
        }
        Outcome::Unmet(index) => {
            let missed = shown.missed_terms(trials[index].latest());
            format!("Nothing that was tried meets the terms. The nearest is `{}`, where {missed}.", name(index))
        }
    }];
    verdict.extend(
        tuned.alternatives.iter().map(|&it| format!("With no setting changed, `{}` {}.", name(it), effect(it))),
    );
    if tuned.tried.choice().is_some() && tuned.is_unconfirmed {
        verdict.push("This is not confirmed: the time budget ended first.".to_owned());
    }
    verdict
}

fn notes(tuned: &Tuned) -> Vec<String> {
    let Tried { goal, trials, .. } = &tuned.tried;
    let (count, searched) = (trials.len(), Group(&trials[AS_IS].searched));
    let length = human(Unit::Seconds, searched.mean(Metric::SimulatedSeconds).unwrap_or(0.0));
    let mut notes = vec![match searched.mean(Metric::Scale).filter(|&scale| scale > 1.0) {
        _ if !tuned.is_estimated => format!("{count} candidates were run"),
        None => format!("{count} candidates were ranked on runs of {length}"),
        Some(scale) => format!("{count} candidates were ranked on runs of {length} at scale {scale}"),
    }];
    if goal.spares_clients && trials.iter().any(|it| it.group().mean(Metric::RequestP99Worst) > Some(HARMLESS_P99_US)) {
        let bound = human(Unit::Micros, HARMLESS_P99_US);
        notes.push(format!(
            "client p99 above {bound} in any window counted before memory; --minimize and --require set your own goal"
        ));
    }
    let useless = tuned.useless.iter().map(|&index| changes::name(&trials[index].candidate));
    notes.extend(useless.map(|name| format!("`{name}` was tried, and is no remedy here")));
    notes
}
