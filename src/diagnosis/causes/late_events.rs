//! `expired` events that come long after the deadline.

use crate::diagnosis::fact::Fact;
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule};
use crate::diagnosis::signs::Signs;

pub(super) const RULE: Rule = Rule {
    name: "late-events",
    trouble: "late events",
    explanation: "A client listens for expired events, and they come 5 s late or more. The server sends one when it \
                  deletes the key, which for a few short TTLs among many long ones is long after the deadline.",
    comes_of: None,
    sees: |signs| signs.events.is_some(),
    find,
};

/// A timer that is this late, in seconds, is noticed.
pub(crate) const NOTICED_LAG: f64 = 5.0;

fn find(signs: &Signs) -> Option<Finding> {
    let events = signs.events.as_ref().filter(|events| events.is_heard && events.lag >= NOTICED_LAG)?;
    let finding = Finding::new(events.family.as_ref(), Harm::late(events.lag))
        .stating(Fact::EventsLate { lag: events.lag, waiting: events.waiting })
        .or_try((!signs.setup.cluster).then_some(Remedy::OwnDatabase { away_from: None }))
        .or_try(Remedy::PollDeadlines);
    Some(finding.or_try(signs.raise_hz()).or_try(Remedy::PacedScan))
}
