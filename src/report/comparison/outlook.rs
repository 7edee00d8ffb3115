//! What is left to say of the runs of one workload, after their causes.

use crate::analysis::{Group, Need, Rivals, lead, models_apart, stale_bytes};
use crate::diagnosis::{Cause, CauseKind, NOTICED_LAG, stale_share};
use crate::metrics::{Metric, Unit, human};
use crate::report::words::{advised_limit, stale_holder};

pub(super) fn outlook(groups: &[Group], causes: &[Cause]) -> Vec<String> {
    let lead = lead(groups);
    // Beside a real cause, a few stale keys would only distract or reassure.
    let is_quiet = causes.iter().all(|cause| cause.kind == CauseKind::CannotTell);
    let tells = causes.is_empty() || lead.has(Metric::StaleBytesMean) && (is_quiet || groups.len() > 1);
    let stale = [
        tells.then(|| headline(lead, groups)),
        stale_holder(lead).filter(|_| is_quiet),
        late_events(lead).filter(|_| is_quiet),
    ];
    stale.into_iter().chain([across_models(lead, groups), capacity(lead)]).flatten().collect()
}

/// Stale keys that cost no memory worth naming still matter to an application that waits for their events.
fn late_events(group: Group) -> Option<String> {
    let p99 = human(Unit::Millis, group.mean(Metric::EventLagP99).filter(|&late| late >= NOTICED_LAG * 1e3)?);
    Some(format!("If you rely on `expired` events, note that one in a hundred is {p99} late or more."))
}

fn headline(lead: Group, groups: &[Group]) -> String {
    let run = lead.first();
    let name_model = groups.iter().any(|group| group.first().model != run.model);
    let subject =
        format!("`{}`{}", run.strategy, if name_model { format!(" on {}", run.model) } else { String::new() });
    let mut clauses = vec![if stale_bytes(lead) > 0.0 {
        let (bytes, share) = (lead.show(Metric::StaleBytesMean), human(Unit::Share, stale_share(lead)));
        format!("With {subject}, stale keys hold {bytes} on average ({share} of memory)")
    } else {
        format!("With {subject}, no memory is held by stale keys")
    }];
    let Rivals { worst, best, unsound } = Rivals::of(lead, groups);
    let leaves = |group: Group| format!("`{}` leaves {}", group.first().strategy, group.show(Metric::StaleBytesMean));
    clauses.extend(worst.map(leaves));
    clauses.extend(best.map(|group| {
        let (its, leads) = (group.show(Metric::BusyShare), lead.show(Metric::BusyShare));
        format!("{}, at {its} server CPU against {leads}", leaves(group))
    }));
    for group in unsound {
        clauses.push(format!("`{}` serves {} expired values", group.first().strategy, group.show(Metric::StaleReads)));
    }
    clauses.join("; ") + "."
}

fn across_models(lead: Group, groups: &[Group]) -> Option<String> {
    let [least, most] = models_apart(lead, groups)?;
    let shown = |group: Group| format!("{} on {}", group.show(Metric::StaleBytesMean), group.first().model);
    Some(if least.differs(most, Metric::StaleBytesMean) {
        format!("Stale memory runs from {} to {}.", shown(least), shown(most))
    } else {
        "The models' stale memory differs by no more than the noise or the known error.".to_owned()
    })
}

/// The least `maxmemory`, and how much of it is for stale keys.
fn capacity(group: Group) -> Option<String> {
    let needed = group
        .0
        .iter()
        .filter_map(|row| row.summary.get(Metric::MaxmemoryNeeded))
        .reduce(f64::max)
        .filter(|&it| it > 0.0)?;
    let need = Need { bytes: needed, ..Need::of(group)? };
    let for_stale = match group.mean(Metric::MaxmemoryForStale) {
        Some(bytes) if bytes > 0.0 => format!(", of which {} is for stale keys", human(Unit::Bytes, bytes)),
        Some(_) if !group.has(Metric::StaleFieldsMean) => ", none of it for stale keys".to_owned(),
        _ => String::new(),
    };
    let outlook = if need.is_open_ended { "; a longer run may need more" } else { "" };
    Some(format!(
        "To evict no live key and refuse no write, keys need {need}{for_stale}{outlook}. {}",
        advised_limit(needed, group.first().overhead, need.is_open_ended)
    ))
}
