//! What the values of a sweep change.

use super::{CauseKind, Group, Row, capitalized, causes, diagnose, label};
use crate::metrics::{Metric, Unit, human};

/// What a sweep's table, plots and verdict are about.
const SWEPT_MEASURES: [Metric; 5] = [
    Metric::StaleBytesMean,
    Metric::UsedMemoryMean,
    Metric::RequestP99,
    Metric::RequestP99Worst,
    Metric::CycleCpuShare,
];

/// One model and strategy at every combination of values, in the grid's order.
pub(crate) type Curve<'a> = Vec<Group<'a>>;

pub(crate) struct Swept<'a> {
    pub keys: Vec<&'a str>,
    /// What a real server does comes first.
    pub curves: Vec<Curve<'a>>,
}

impl<'a> Swept<'a> {
    /// `rows` are those of a whole sweep over the keys `varied`.
    pub(crate) fn of(varied: &'a [String], rows: &'a [Row]) -> Self {
        let groups = Group::all(rows);
        let each = groups.iter().take_while(|group| group.first().varied == rows[0].varied).count();
        let mut curves: Vec<Curve> =
            (0..each).map(|first| groups.iter().copied().skip(first).step_by(each).collect()).collect();
        curves.sort_by_key(|curve| !curve[0].is_real());
        let keys = varied.iter().map(|key| key.trim_start_matches("server.")).collect();
        Self { keys, curves }
    }

    fn several_models(&self) -> bool {
        self.curves.iter().any(|curve| curve[0].first().model != self.curves[0][0].first().model)
    }

    /// Those of the usual measures that any run has.
    pub(crate) fn measures(&self) -> Vec<Metric> {
        let has = |metric| self.curves.iter().flatten().any(|group| group.has(metric));
        let is_limited = has(Metric::EvictedKeys) || has(Metric::WritesRefused);
        let at_limit = [Metric::EvictedLive, Metric::WritesRefused].into_iter().filter(|_| is_limited);
        SWEPT_MEASURES.into_iter().chain(at_limit).filter(|&metric| has(metric)).collect()
    }

    pub(crate) fn curve_name(&self, curve: &Curve) -> String {
        let run = curve[0].first();
        if self.several_models() { format!("{} {}", run.model, run.strategy) } else { run.strategy.clone() }
    }

    fn point_name(&self, group: Group) -> String {
        let pairs = self.keys.iter().zip(&group.first().varied).map(|(key, value)| format!("{key}={value}"));
        pairs.collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn verdict(&self) -> Vec<String> {
        let lead = &self.curves[0];
        // The worst window's p99 says all that the whole run's does.
        let mut measures = self.measures();
        if measures.contains(&Metric::RequestP99Worst) {
            measures.retain(|&metric| metric != Metric::RequestP99);
        }
        let mut verdict: Vec<String> = measures.into_iter().filter_map(|metric| self.range(lead, metric)).collect();
        if let Some(first) = verdict.first_mut() {
            first.insert_str(0, &format!("With `{}`, ", self.curve_name(lead)));
        }
        verdict.extend(self.causes(lead));
        verdict.extend((lead[0].0.len() == 1).then(|| "One seed says nothing of the noise: add --seeds 5.".to_owned()));
        verdict.iter().map(|sentence| capitalized(sentence)).collect()
    }

    /// The main cause at the first combination, and the first doubt at any.
    fn causes(&self, curve: &Curve) -> impl Iterator<Item = String> {
        let main = causes(curve[0]).into_iter().find(|cause| cause.kind != CauseKind::CannotTell);
        let main = main.map(|cause| cause.text).or_else(|| diagnose(curve[0])).map(|text| (curve[0], text));
        let doubt = curve.iter().filter(|group| group.has_doubts()).find_map(|&group| {
            let doubt = causes(group).into_iter().find(|cause| cause.kind == CauseKind::CannotTell)?;
            Some((group, format!("{} {}", doubt.text, doubt.remedy)))
        });
        [main, doubt].into_iter().flatten().map(|(group, text)| format!("At `{}`: {text}", self.point_name(group)))
    }

    /// The least and the most of a measure, if they can be told apart.
    fn range(&self, curve: &Curve, metric: Metric) -> Option<String> {
        let whole = curve.iter().filter(|group| !group.has(Metric::Overloaded));
        let mut ranked: Vec<(f64, Group)> = whole.filter_map(|&group| Some((group.mean(metric)?, group))).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let [least, .., most] = ranked[..] else { return None };
        if most.0 == 0.0 {
            return None;
        }
        let name = format!("{}{}", if metric.unit() == Unit::Count { "the number of " } else { "" }, label(metric));
        if !least.1.differs(most.1, metric) {
            return Some(format!("{name} differs by no more than the noise or the model's error."));
        }
        let ties = ranked[1..].iter().filter(|(_, group)| !group.differs(least.1, metric)).count();
        let ties = if ties > 0 { format!(" (a tie with {ties} more)") } else { String::new() };
        let at = |(mean, group)| format!("{} at `{}`", human(metric.unit(), mean), self.point_name(group));
        Some(format!("{name} runs from {}{ties} to {}.", at(least), at(most)))
    }
}
