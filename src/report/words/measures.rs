//! Measures and their figures.

use super::labels::label;
use crate::analysis::{Group, SeedMean};
use crate::experiment::{Caveat, Measure, Requirement};
use crate::metrics::{Metric, Unit, human};

pub(crate) fn measure_name(measure: &Measure) -> String {
    if measure.family.is_some() { measure.to_string() } else { label(measure.metric).to_owned() }
}

pub(crate) fn figure(measure: &Measure, value: Option<f64>) -> String {
    value.map_or("undefined".to_owned(), |value| human(measure.metric.unit(), value))
}

/// What follows a figure that misses a term only by the model's error.
pub(crate) fn lacking_room(term: &Requirement, group: Group) -> String {
    let words = |room: f64| format!(", which may be {:.0}% off on a real server", 100.0 * room);
    term.lacking_room(group).map_or_else(String::new, words)
}

pub(crate) fn caveat(caveat: &Caveat) -> String {
    match caveat {
        Caveat::StillStale(measure) => format!("{measure} is only a lower bound, as keys were still stale at the end"),
        Caveat::StillRising(measure) => {
            format!("{measure} is only a lower bound, as memory was still rising at the end")
        }
        Caveat::WorstWindow { term, of_worst, found } => {
            let found = match found {
                Some(value) => format!("the worst window would break it, with {}", human(Unit::Micros, *value)),
                None => "this run cannot tell whether the worst window would break it".to_owned(),
            };
            format!("`{term}` holds over the whole run, but {found}. Require `{of_worst}` to hold every window to it")
        }
    }
}

impl Group<'_> {
    /// A table's cell: the mean, its interval, and whether it is only a lower bound.
    pub(crate) fn show(self, metric: Metric) -> String {
        let Some(estimate) = self.estimate(metric) else { return "-".to_owned() };
        estimate.show(metric.unit(), self.is_lower_bound(metric))
    }
}

impl SeedMean {
    pub(crate) fn show(self, unit: Unit, is_lower_bound: bool) -> String {
        let mean = format!("{}{}", if is_lower_bound { "≥" } else { "" }, human(unit, self.mean));
        match self.margin.map(|margin| 100.0 * margin / self.mean) {
            Some(percent) if percent.is_finite() && unit != Unit::Flag => {
                format!("{mean} ±{percent:.0$}%", usize::from((0.05..0.95).contains(&percent)))
            }
            _ => mean,
        }
    }
}
