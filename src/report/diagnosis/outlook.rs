//! Where a server is heading, and what to change.

use crate::analysis::fit_check::Course;
use crate::diagnosis::{CauseKind, NEGLIGIBLE_SHARE, Remedy};
use crate::experiment::{Diagnosis, Forecast, Saving};
use crate::metrics::{Metric, Unit, human};
use crate::report::words::amounts::{bytes, seconds};
use crate::report::words::changes;
use crate::report::{Axis, Chart, Line, Scale, Stroke};

pub(super) fn heading(diagnosis: &Diagnosis) -> Vec<String> {
    let Diagnosis { forecast: Some(forecast), judgement, .. } = diagnosis else { return Vec::new() };
    // Beside a leak or eviction, whose own texts say where they lead, calm stale keys are beside the point.
    let is_storm = forecast.plays_storm(judgement);
    let is_noticeable = forecast.believed(Metric::StaleShare) >= Some(NEGLIGIBLE_SHARE);
    let is_of_interest =
        diagnosis.causes.is_empty() && is_noticeable || judgement.has(CauseKind::StaleKeys) || is_storm;
    let Some((course, checked)) = course(forecast, is_storm).zip(forecast.check.decisive()).filter(|_| is_of_interest)
    else {
        return Vec::new();
    };
    vec![
        format!("Where it is heading: {course}."),
        format!(
            "The model was checked by a figure that its fit did not use ({}).",
            checked.figure.compared(checked.given, checked.fitted)
        ),
    ]
}

fn course(forecast: &Forecast, is_storm: bool) -> Option<String> {
    let show = |metric: Metric| forecast.believed(metric).map(|value| human(metric.unit(), value));
    let (stale, used) = (show(Metric::StaleBytesMean)?, show(Metric::UsedMemoryMean)?);
    Some(match forecast.course()? {
        _ if is_storm => format!(
            "the storm keeps the cycle at its time limit for {}, in cycles of up to {}",
            show(Metric::TimeAtLimit)?,
            show(Metric::CycleMax)?
        ),
        Course::Settled => format!("with this traffic, stale keys stay near {stale}"),
        Course::Building(left) => {
            format!("stale keys pile up for about {} more, to {stale} of {used}", seconds(left.round()))
        }
        Course::Draining(left) => {
            format!("no more of these keys are written, and the cycle frees them in about {}", seconds(left.round()))
        }
    })
}

pub(super) fn name(saving: &Saving) -> String {
    match saving {
        Saving::Tuned(advice) => changes::name(&advice.change),
        Saving::OneScan(_) => "one SCAN of all keys".to_owned(),
        Saving::Set(remedy, _) => settings(remedy).join(", "),
    }
}

fn settings(remedy: &Remedy) -> Vec<String> {
    remedy.settings().iter().map(|(name, value)| format!("{name} {value}")).collect()
}

/// For redis.conf. What no setting can do is a comment.
pub(super) fn lines(saving: &Saving) -> Vec<String> {
    match saving {
        Saving::Tuned(advice) => changes::config_lines(&advice.change),
        Saving::OneScan(_) => {
            vec![
                "# From a client, once: SCAN <cursor> COUNT 100 through each database, until the cursor is 0"
                    .to_owned(),
            ]
        }
        Saving::Set(remedy, _) => {
            // From Redis 7.2 on, INFO does not tell such a build from the release's own.
            let caution = matches!(remedy, Remedy::Defragment { turn_on: true, .. }).then(|| {
                "# Try CONFIG SET first: a distribution's build that refuses it would not start with it".to_owned()
            });
            caution.into_iter().chain(settings(remedy)).collect()
        }
    }
}

pub(super) fn sentence((rank, saving): (usize, &Saving)) -> String {
    let effect = match *saving {
        Saving::Tuned(ref advice) => changes::effect(advice),
        Saving::OneScan(stale) => format!("takes stale memory from {} to 0, until more keys go stale", bytes(stale)),
        Saving::Set(_, Some((before, after))) => {
            format!("takes resident memory from {} to about {}", bytes(before), bytes(after))
        }
        Saving::Set(Remedy::FreeLazily(_), _) => "frees large collections without holding clients up".to_owned(),
        Saving::Set(..) => "gives unused memory back to the system".to_owned(),
    };
    let opening = match (rank, saving) {
        (0, _) => "What to change:",
        (_, Saving::Set(..)) => "And",
        _ => "Or",
    };
    format!(
        "{opening} `{}`{} {effect}.",
        name(saving),
        if saving.needs_setting() { "" } else { ", which needs no setting," }
    )
}

/// The first of the choices, its counterpart with settings, and every remedy for another cause.
pub(super) fn lines_to_paste(savings: &[Saving]) -> Vec<String> {
    let (others, choices): (Vec<&Saving>, Vec<_>) =
        savings.iter().partition(|saving| matches!(saving, Saving::Set(..)));
    let mut all = choices.first().map_or(Vec::new(), |first| lines(first));
    if let Some(index @ 1..) = choices.iter().position(|saving| saving.needs_setting()) {
        all.push("# Or else, with settings:".to_owned());
        all.extend(lines(choices[index]));
    }
    all.extend(others.into_iter().flat_map(lines));
    all
}

/// The model's stale memory from a clean start, against what was measured and what the first change leaves.
pub(super) fn chart(Diagnosis { seen, forecast, savings, .. }: &Diagnosis) -> Option<Chart> {
    let run = &forecast.as_ref().filter(|forecast| forecast.course().is_some())?.run;
    let points = run.samples.iter().map(|it| (it.at.as_secs_f64(), it.stale_bytes as f64)).collect();
    let measured =
        seen.stale.filter(|_| seen.inventory.is_some()).map(|it| (it.bytes.likely, "measured now".to_owned()));
    let levels =
        measured.into_iter().chain([(savings.first()?.stale_bytes()?.1, "after the change".to_owned())]).collect();
    let (x, y) =
        (Axis::new("time", Scale::Linear(Unit::Seconds)), Axis::new("stale memory", Scale::Linear(Unit::Bytes)));
    let lines = vec![Line::new("the model, as it is", 1, Stroke::Solid, points)];
    Some(Chart { lines, levels, ..Chart::new("stale-memory", "Stale memory in the model of this server", x, y) })
}
