//! Looks for every cause in a group of runs.

use super::settling::Unsettled;
use super::stale::stale_share;
use super::{Cause, CauseKind, Group, Harm, NEGLIGIBLE_SHARE, diagnose, largest_holder};

/// The most harmful first.
pub(crate) fn causes(group: Group) -> Vec<Cause> {
    let mut causes = Vec::from_iter(stale_keys(group));
    for row in group.0 {
        for doubt in row.doubts.iter().cloned().chain(row.unsettled.as_ref().map(Unsettled::doubt)) {
            let cause = Cause::from(&doubt);
            if !causes.contains(&cause) {
                causes.push(cause);
            }
        }
    }
    Cause::rank(&mut causes);
    causes
}

fn stale_keys(group: Group) -> Option<Cause> {
    let share = Some(stale_share(group)).filter(|&share| share >= NEGLIGIBLE_SHARE)?;
    Some(Cause {
        kind: CauseKind::StaleKeys,
        family: largest_holder(group).map(|(family, _)| family.to_owned()),
        text: diagnose(group)?,
        remedy: "`ttlsim tune` finds the settings that free them.".to_owned(),
        harm: Harm::wasted_memory(share),
    })
}
