//! The cause `stale-fields`: hash fields that outstay their own deadline.

use super::facts::{Facts, HIGH_HZ, any_of, step};
use crate::analysis::evidence::FieldPace;
use crate::analysis::stale::is_worth_freeing;
use crate::analysis::{Cause, CauseKind, Harm};
use crate::metrics::{Metric, Unit, human};

pub(super) fn stale_fields(facts: &Facts) -> Option<Cause> {
    /// A server that keeps up still holds the fields of the last tick or two.
    const FEW: f64 = 1000.0;
    const LEAST_SHARE: f64 = 0.1;
    let mean = (facts.figure(Metric::StaleFieldsMean), facts.trend(|it| it.fields), "on average");
    let late = (facts.trend(|it| it.late_stale_fields), facts.trend(|it| it.late_fields), "towards the end");
    let (memory, each) = (facts.figure(Metric::UsedMemoryMean), facts.figure(Metric::StaleFieldBytesMean) / mean.0);
    let matters = |&(stale, all, _): &(f64, f64, &str)| {
        stale >= FEW && stale >= all * LEAST_SHARE || is_worth_freeing(stale * each, memory)
    };
    let (stale, all, when) = [mean, late].into_iter().find(matters)?;
    let family = facts.family_with_most(Metric::StaleFieldsMean);
    Some(Cause {
        kind: CauseKind::StaleFields,
        family: family.map(String::from),
        text: format!(
            "{} hash fields{} are stored past their deadline {when}. They are {} of the fields that have one, and hold {}.",
            human(Unit::Count, stale),
            family.map(|name| format!(", above all in `{name}`,")).unwrap_or_default(),
            human(Unit::Share, (stale / all).min(1.0)),
            human(Unit::Bytes, stale * each),
        ),
        remedy: remedy(facts),
        harm: Harm::wasted_memory(stale * each / memory),
    })
}

fn remedy(facts: &Facts) -> String {
    let setup = facts.setup;
    let hz = step(setup.hz < HIGH_HZ, format!("raise `hz` from {}", setup.hz));
    let as_keys = step(true, "store the fields as keys with a TTL");
    any_of(match setup.field_pace {
        FieldPace::Quota => [
            step(true, "spread the hashes over more shards, since a server frees only so many fields a second"),
            as_keys,
            None,
        ],
        FieldPace::SlotATick => {
            [step(true, "put the hashes in a few slots with hash tags, since a tick serves only one slot"), as_keys, hz]
        }
        FieldPace::Sampled => [hz, step(true, "keep each hash under 128 fields"), as_keys],
    })
}
