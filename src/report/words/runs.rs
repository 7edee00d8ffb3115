//! What a workload is, and what its runs show.

use super::causes;
use crate::analysis::{Group, Note};
use crate::diagnosis::{self, Cause, CauseKind};
use crate::metrics::SizingObstacle;
use crate::simulation::scale_of;
use crate::workload::{WarmUp, Workload};

/// Such as `demo: redis-7.2, 3m, warm-up 20s, seed 1`.
pub(crate) fn title(workload: &Workload) -> String {
    let mut parts = vec![match &workload.servers[..] {
        [only] => only.model.name.to_owned(),
        several => format!("{} models", several.len()),
    }];
    parts.extend((workload.traffic != 1.0).then(|| format!("traffic ×{}", workload.traffic)));
    parts.extend((workload.shards > 1).then(|| format!("one of {} shards", workload.shards)));
    parts.extend(workload.duration.map(|duration| duration.to_string()));
    parts.extend((workload.warm_up.0 > 0).then(|| format!("warm-up {}", workload.warm_up)));
    parts.extend((workload.warm_up_kind == WarmUp::Wanted).then(|| "warm-up auto".to_owned()));
    parts.extend(Some(scale_of(workload)).filter(|scale| !scale.is_exact()).map(|scale| format!("scale {scale}")));
    parts.push(match workload.seeds[..] {
        [first, .., last] => format!("seeds {first} to {last}"),
        _ => format!("seed {}", workload.seeds[0]),
    });
    format!("{}: {}", workload.name, parts.join(", "))
}

pub(crate) fn note(note: &Note) -> String {
    const SECOND_RUN: &str = "`maxmemory_needed` takes a second run with no limit";
    match note {
        Note::Stated(text) => text.clone(),
        Note::Unchecked(part) => {
            format!("{}: {}", super::what_if::unchecked(*part).why, super::what_if::unchecked(*part).remedy)
        }
        Note::Traffic(factor) => format!(
            "every rate is {factor} times the workload's; the number of names is the same, and so are the habits of their users"
        ),
        Note::CostsFrom(source) => format!("the costs of steps come from {source}"),
        Note::NoNeedFound(SizingObstacle::Pipe) => format!("{SECOND_RUN}, and a pipe can be read only once"),
        Note::NoNeedFound(SizingObstacle::Memory) => {
            format!("{SECOND_RUN}, and that run does not fit in this machine's memory")
        }
        Note::Miniature(limit) => super::miniatures::limit(limit),
        Note::NoKeyGoesStale => {
            "no key goes stale in the time that was measured; try a longer duration, or a shorter warm-up".into()
        }
        Note::HitsOnlyInWarmUp => "every time-limit hit falls in the warm-up, which summaries leave out".into(),
        Note::FewSamples => {
            "means and shares of memory and of keys rest on under ten samples; shorten `sample-every`".into()
        }
        Note::EventAfterTheEnd { name, at } => format!("the event `{name}` comes at {at}, after the run's end"),
    }
}

/// Why these runs cannot support an answer.
pub(crate) fn doubts_of(group: Group) -> Vec<Cause> {
    let mut doubts = diagnosis::causes(group);
    doubts.retain(|cause| cause.kind == CauseKind::CannotTell);
    // A verdict may know what a short run settles into, but the run's own figures are still those of a short one.
    let too_short = group.0.iter().find_map(|row| row.unsettled.as_ref()).map(|it| Cause::from(&it.doubt()));
    doubts.extend(too_short.filter(|cause| !doubts.contains(cause)));
    doubts
}

/// A cause and its remedy.
pub(crate) fn told(cause: &Cause) -> String {
    format!("{} {}", cause.text(), cause.remedy())
}

/// The worst that these runs show, or else where their stale keys are.
pub(crate) fn main_cause(group: Group) -> Option<String> {
    let main = diagnosis::causes(group).into_iter().find(|cause| cause.kind != CauseKind::CannotTell);
    main.map(|cause| cause.text()).or_else(|| stale_holder(group))
}

/// Which family holds the stale bytes, and what keeps the cycle from freeing them.
pub(crate) fn stale_holder(group: Group) -> Option<String> {
    let (family, share) = diagnosis::largest_holder(group)?;
    Some(causes::stale_holder(family, share, diagnosis::cycle_state(group)) + ".")
}
