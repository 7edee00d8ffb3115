//! Jitter can look like a cure only because the run ends first: the cycle lets stale keys gather, and sweeps them in one burst.

use super::budget::predicted_seconds;
use super::runner::Runner;
use super::trial::LateDeadlines;
use super::workaround::falls_due_together;
use crate::analysis::{Group, Row};
use crate::error::Result;
use crate::experiment::requirement::Requirement;
use crate::metrics::Metric;
use crate::units::Nanos;
use crate::workload::{Family, Override, Workload};

/// When the last key falls due, of the storms whose deadlines `changed` has moved. `None` if it has moved none.
pub(super) fn last_moved(base: &Workload, changed: &Workload) -> Option<Nanos> {
    let duration = base.duration.unwrap_or(Nanos::LONGEST);
    let is_moved =
        |(before, after): &(&Family, &Family)| before.ttl != after.ttl && falls_due_together(before, duration);
    base.families.iter().zip(&changed.families).filter(is_moved).filter_map(|(_, after)| after.ttl.longest()).max()
}

impl LateDeadlines {
    pub(super) fn find(runner: &mut Runner, changed: &Workload, terms: &[Requirement]) -> Result<Option<Self>> {
        const MOST_SECONDS: f64 = 20.0;
        let is_late = |&last: &Nanos| runner.full.duration.is_some_and(|end| last > end);
        let Some(last) = last_moved(&runner.full, changed).filter(is_late) else { return Ok(None) };
        let duration = Nanos::from_secs(60 * (last.as_secs_f64() / 60.0 * 1.05).ceil() as u64);
        let workload = changed.with_all(&[Override::text("duration", &duration.to_string(), "tune")]).ok();
        let most = runner.budget.work_left(0).map_or(MOST_SECONDS, |work| work / runner.budget.at_once() as f64);
        let Some(workload) = workload.filter(|workload| predicted_seconds(workload) <= most) else {
            return Ok(Some(Self { duration, figures: Vec::new(), holds: false }));
        };
        let seeds = runner.fresh_seeds();
        let runs = runner.confirm(&[(workload, Vec::new())], &seeds[..1])?.remove(0);
        let rows: Vec<Row> = runs.into_iter().map(|(row, _)| row).collect();
        let (longer, latency) = (Group(&rows), Metric::RequestP99Worst.into());
        let others = terms.iter().map(|term| &term.measure).filter(|measure| **measure != latency);
        let figures = [&latency].into_iter().chain(others).map(|it| (it.clone(), it.of(longer))).collect();
        let holds = !longer.has(Metric::Overloaded) && terms.iter().all(|term| term.is_met(longer));
        Ok(Some(Self { duration, figures, holds }))
    }
}
