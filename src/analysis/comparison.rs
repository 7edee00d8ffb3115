//! What sets strategies and models apart.

use super::capacity::capacity;
use super::stale::stale_share;
use super::{Cause, CauseKind, Group, causes, diagnose};
use crate::metrics::{Metric, Unit, human};

/// The group that a verdict is about: what a real server does, or else the first.
pub(crate) fn lead<'a>(groups: &[Group<'a>]) -> Group<'a> {
    groups.iter().copied().find(|group| group.is_real()).unwrap_or(groups[0])
}

/// The lead's causes, and those that only another model shows under its strategy. An all-clear is then every model's.
pub(crate) fn causes_of_all_models(groups: &[Group]) -> Vec<Cause> {
    let lead = lead(groups);
    let mut all = causes(lead);
    let is_rival =
        |group: &&Group| group.first().strategy == lead.first().strategy && group.first().model != lead.first().model;
    for group in groups.iter().filter(is_rival) {
        for cause in causes(*group) {
            if all.iter().all(|known| known.kind != cause.kind) {
                all.push(Cause { text: format!("On {}: {}", group.first().model, cause.text), ..cause });
            }
        }
    }
    Cause::rank(&mut all);
    all
}

/// What is left to say of the runs of one workload, after their `causes`.
pub(crate) fn compare(groups: &[Group], causes: &[Cause]) -> Vec<String> {
    let lead = lead(groups);
    // Beside a real cause, a few stale keys would only distract or reassure.
    let is_quiet = causes.iter().all(|cause| cause.kind == CauseKind::CannotTell);
    let tells = causes.is_empty() || lead.has(Metric::StaleBytesMean) && (is_quiet || groups.len() > 1);
    let stale = [
        tells.then(|| headline(lead, groups)),
        diagnose(lead).filter(|_| is_quiet),
        late_events(lead).filter(|_| is_quiet),
    ];
    stale.into_iter().chain([across_models(lead, groups), capacity(lead)]).flatten().collect()
}

/// Stale keys that cost no memory worth naming still matter to an application that waits for their events.
fn late_events(group: Group) -> Option<String> {
    const NOTICED_MS: f64 = 5000.0;
    let p99 = group.mean(Metric::EventLagP99).filter(|&late| late >= NOTICED_MS)?;
    Some(format!(
        "If you rely on `expired` events, note that one in a hundred is {} late or more.",
        human(Unit::Millis, p99)
    ))
}

fn headline(lead: Group, groups: &[Group]) -> String {
    let run = lead.first();
    let name_model = groups.iter().any(|group| group.first().model != run.model);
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
