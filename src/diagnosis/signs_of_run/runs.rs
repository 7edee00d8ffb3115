//! A group of runs, by its means over seeds.

use crate::analysis::{Group, Setup, Trends};
use crate::diagnosis::signs::{Held, When};
use crate::metrics::Metric;

pub(super) struct Runs<'a> {
    pub group: Group<'a>,
    pub setup: &'a Setup,
}

impl<'a> Runs<'a> {
    /// `None` for runs that an earlier release stored.
    pub(super) fn of(group: Group<'a>) -> Option<Self> {
        group.first().evidence.as_ref().map(|evidence| Self { group, setup: &evidence.setup })
    }

    /// A figure that is undefined shows no cause; where that hides one, the run carries a doubt.
    pub(super) fn figure(&self, metric: Metric) -> f64 {
        self.group.mean(metric).unwrap_or(0.0)
    }

    pub(super) fn trend(&self, value: fn(&Trends) -> f64) -> f64 {
        self.group.mean_of(|row| row.evidence.as_ref().map_or(0.0, |evidence| value(&evidence.trends)))
    }

    pub(super) fn on_average(&self, bytes: f64) -> Held {
        Held { bytes, memory: self.figure(Metric::UsedMemoryMean), when: When::OnAverage }
    }

    pub(super) fn late(&self, bytes: fn(&Trends) -> f64) -> Held {
        Held { bytes: self.trend(bytes), memory: self.trend(|it| it.late_memory), when: When::Late }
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
