//! Jitter can look like a cure only because the run ends first: the cycle lets stale keys gather, and sweeps them in one burst.

use super::budget::predicted_seconds;
use super::goal::Goal;
use super::remedies::falls_due_together;
use super::runner::Runner;
use super::wording::{figure, words};
use crate::analysis::{Group, Row};
use crate::error::Result;
use crate::metrics::{Metric, Unit, human};
use crate::units::Nanos;
use crate::workload::{Family, Override, Workload};

/// When the last key falls due, of the storms whose deadlines `changed` has moved. `None` if it has moved none.
pub(super) fn last_moved(base: &Workload, changed: &Workload) -> Option<Nanos> {
    let duration = base.duration.unwrap_or(Nanos::LONGEST);
    let is_moved =
        |(before, after): &(&Family, &Family)| before.ttl != after.ttl && falls_due_together(before, duration);
    base.families.iter().zip(&changed.families).filter(is_moved).filter_map(|(_, after)| after.ttl.longest()).max()
}

/// A change that moves deadlines past the end of the run, and what a longer run shows.
pub(super) struct LateDeadlines {
    /// Long enough for all of them.
    pub duration: Nanos,
    /// `None` if that run would take too long.
    longer: Option<Vec<Row>>,
}

impl LateDeadlines {
    pub(super) fn find(runner: &mut Runner, changed: &Workload) -> Result<Option<Self>> {
        const MOST_SECONDS: f64 = 20.0;
        let is_late = |&last: &Nanos| runner.full.duration.is_some_and(|end| last > end);
        let Some(last) = last_moved(&runner.full, changed).filter(is_late) else { return Ok(None) };
        let duration = Nanos::from_secs(60 * (last.as_secs_f64() / 60.0 * 1.05).ceil() as u64);
        let workload = changed.with_all(&[Override::text("duration", &duration.to_string(), "tune")]).ok();
        let most = runner.budget.work_left(0).map_or(MOST_SECONDS, |work| work / runner.budget.at_once() as f64);
        let Some(workload) = workload.filter(|workload| predicted_seconds(workload) <= most) else {
            return Ok(Some(Self { duration, longer: None }));
        };
        let seeds = runner.fresh_seeds();
        let runs = runner.confirm(&[(workload, Vec::new())], &seeds[..1])?.remove(0);
        Ok(Some(Self { duration, longer: Some(runs.into_iter().map(|(row, _)| row).collect()) }))
    }

    /// Whether the longer run was made, and meets the terms.
    pub(super) fn holds(&self, goal: &Goal) -> bool {
        self.longer.as_ref().is_some_and(|rows| goal.is_met(Group(rows)))
    }

    /// A clause.
    pub(super) fn describe(&self, goal: &Goal) -> String {
        let lasts = human(Unit::Seconds, self.duration.as_secs_f64());
        let found = self.longer.as_ref().map_or("was too long to make".to_owned(), |rows| {
            let latency = Metric::RequestP99Worst.into();
            let others = goal.requirements.iter().map(|term| &term.measure).filter(|measure| **measure != latency);
            let shown = |measure| format!("{} at {}", words(measure), figure(measure, Group(rows)));
            format!("has {}", [&latency].into_iter().chain(others).map(shown).collect::<Vec<_>>().join(", "))
        });
        format!("the run ends before all of those keys fall due, and one of {lasts} that covers them {found}")
    }
}
