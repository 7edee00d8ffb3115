//! A group of runs as the search for causes sees it.

use crate::analysis::evidence::{Setup, Trends};
use crate::analysis::{Group, capitalized};
use crate::metrics::{Metric, human};

/// Above this, cron itself costs more than most would pay.
pub(super) const HIGH_HZ: u64 = 100;

pub(super) struct Facts<'a> {
    pub group: Group<'a>,
    pub setup: &'a Setup,
}

impl<'a> Facts<'a> {
    /// `None` for runs that an earlier release stored.
    pub(super) fn of(group: Group<'a>) -> Option<Self> {
        group.first().evidence.as_ref().map(|evidence| Self { group, setup: &evidence.setup })
    }

    /// The mean over seeds. A figure that is undefined shows no cause; where that hides one, the run carries a doubt.
    pub(super) fn figure(&self, metric: Metric) -> f64 {
        self.group.mean(metric).unwrap_or(0.0)
    }

    pub(super) fn shown(&self, metric: Metric) -> String {
        human(metric.unit(), self.figure(metric))
    }

    /// The mean over seeds.
    pub(super) fn trend(&self, value: fn(&Trends) -> f64) -> f64 {
        self.group.mean_of(|row| row.evidence.as_ref().map_or(0.0, |evidence| value(&evidence.trends)))
    }

    /// The family with the most of a measure, if any has some.
    pub(super) fn family_with_most(&self, metric: Metric) -> Option<&'a str> {
        let families = self.group.0.iter().flat_map(|row| &row.families);
        let amounts = families.filter_map(|family| Some((family.figures.get(metric)?, family.name.as_str())));
        amounts.filter(|&(amount, _)| amount > 0.0).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
    }

    pub(super) fn of_family(&self, family: Option<&str>, metric: Metric) -> Option<f64> {
        self.group.means(family).get(metric)
    }
}

/// Such as "keys of `logins`".
pub(super) fn keys_of(family: Option<&str>) -> String {
    family.map_or("keys".to_owned(), |name| format!("keys of `{name}`"))
}

/// A sentence of the steps that are open, the best first.
pub(super) fn any_of(steps: impl IntoIterator<Item = Option<String>>) -> String {
    const MOST_STEPS: usize = 3;
    let steps: Vec<String> = steps.into_iter().flatten().take(MOST_STEPS).collect();
    capitalized(&steps.join("; or ")) + "."
}

/// A step that is open only if `applies`.
pub(super) fn step(applies: bool, text: impl Into<String>) -> Option<String> {
    applies.then(|| text.into())
}
