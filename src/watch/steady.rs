//! Keeps causes from flapping. A figure near its threshold, or a thin sample, must not page anyone twice.

use std::collections::BTreeMap;

use crate::diagnosis::{Cause, CauseKind};
use crate::units::Nanos;

/// So many looks in a row must agree. Each time that a cause has come back doubles those that it takes to end it.
const LOOKS_TO_AGREE: u32 = 2;
const MOST_DOUBLINGS: u32 = 4;
/// A cause that has not changed for so long starts afresh.
const FORGOTTEN_AFTER: Nanos = Nanos::from_secs(86_400);

#[derive(Default)]
struct Track {
    shown: Option<Cause>,
    /// What the last so many looks found in its place.
    rival: Option<Cause>,
    looks: u32,
    changes: u32,
    changed: Nanos,
}

#[derive(Default)]
pub(super) struct Steady {
    tracks: BTreeMap<CauseKind, Track>,
    has_looked: bool,
}

/// A cause that ended, and one that began in its place.
pub(super) type Turn = (Option<Cause>, Option<Cause>);

/// A look that cannot name the prefix does not contradict one that could.
fn agrees(known: Option<&Cause>, found: Option<&Cause>) -> bool {
    match (known, found) {
        (Some(Cause { finding: known, .. }), Some(Cause { finding: found, .. })) => {
            known.severity == found.severity && (found.family.is_none() || found.family == known.family)
        }
        (known, found) => known.is_none() && found.is_none(),
    }
}

impl Steady {
    /// The first look is believed at once.
    pub(super) fn take(&mut self, found: &[Cause], now: Nanos) -> Vec<Turn> {
        found.iter().for_each(|cause| _ = self.tracks.entry(cause.kind).or_default());
        let is_first = !std::mem::replace(&mut self.has_looked, true);
        let turn = |(&kind, track): (&CauseKind, &mut Track)| {
            track.take(found.iter().find(|it| it.kind == kind), now, is_first)
        };
        self.tracks.iter_mut().filter_map(turn).collect()
    }

    pub(super) fn has_looked(&self) -> bool {
        self.has_looked
    }

    /// In the order of a diagnosis.
    pub(super) fn causes(&self) -> Vec<Cause> {
        let mut causes: Vec<Cause> = self.tracks.values().filter_map(|track| track.shown.clone()).collect();
        Cause::rank(&mut causes);
        causes
    }

    /// Whether the last look was the first to find something new.
    pub(super) fn is_in_doubt(&self) -> bool {
        self.tracks.values().any(|track| track.looks == 1)
    }
}

impl Track {
    fn take(&mut self, found: Option<&Cause>, now: Nanos, is_first: bool) -> Option<Turn> {
        if agrees(self.shown.as_ref(), found) {
            let family = self.shown.take().and_then(|shown| shown.finding.family);
            self.shown = found.cloned();
            self.shown.iter_mut().for_each(|shown| shown.finding.family.clone_from(&family));
            self.looks = 0;
            return None;
        }
        // A new cause has to be found twice, but not under the same prefix, or it might never be told.
        let is_again = self.looks > 0 && (self.shown.is_none() || agrees(self.rival.as_ref(), found));
        (self.looks, self.rival) = (if is_again { self.looks + 1 } else { 1 }, found.cloned());
        if now > self.changed + FORGOTTEN_AFTER {
            self.changes = 0;
        }
        let severity = |cause: Option<&Cause>| cause.map(|cause| cause.finding.severity);
        let is_worse = severity(found) > severity(self.shown.as_ref());
        let needed = LOOKS_TO_AGREE << if is_worse { 0 } else { self.changes.min(MOST_DOUBLINGS) };
        if self.looks < needed && !is_first {
            return None;
        }
        (self.looks, self.changes, self.changed) = (0, self.changes + u32::from(!is_worse), now);
        Some((std::mem::replace(&mut self.shown, self.rival.take()), found.cloned()))
    }
}
