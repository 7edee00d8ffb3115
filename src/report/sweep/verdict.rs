//! What the values of a sweep change, in words.

use crate::analysis::{Curve, Group, Spread, Swept};
use crate::metrics::{Metric, Unit, human};
use crate::report::words::{capitalized, doubts_of, label, main_cause, told};

impl Swept<'_> {
    pub(super) fn curve_name(&self, curve: &Curve) -> String {
        let run = curve[0].first();
        let has_other_model = self.curves.iter().any(|other| other[0].first().model != run.model);
        if has_other_model { format!("{} {}", run.model, run.strategy) } else { run.strategy.clone() }
    }

    fn point_name(&self, group: Group) -> String {
        let pairs = self.keys.iter().zip(&group.first().varied).map(|(key, value)| format!("{key}={value}"));
        pairs.collect::<Vec<_>>().join(" ")
    }

    /// With the main cause at the first combination, and the first doubt at any.
    pub(super) fn verdict(&self) -> Vec<String> {
        let lead = &self.curves[0];
        // The worst window's p99 says all that the whole run's does.
        let mut measures = self.measures();
        if measures.contains(&Metric::RequestP99Worst) {
            measures.retain(|&metric| metric != Metric::RequestP99);
        }
        let mut verdict: Vec<String> = measures.into_iter().filter_map(|metric| self.spread(lead, metric)).collect();
        if let Some(first) = verdict.first_mut() {
            first.insert_str(0, &format!("With `{}`, ", self.curve_name(lead)));
        }
        let at = |group: Group, text: String| format!("At `{}`: {text}", self.point_name(group));
        verdict.extend(main_cause(lead[0]).map(|text| at(lead[0], text)));
        let mut in_doubt = lead.iter().filter(|group| group.has_doubts());
        verdict.extend(in_doubt.find_map(|&group| Some(at(group, told(doubts_of(group).first()?)))));
        verdict.extend((lead[0].0.len() == 1).then(|| "One seed says nothing of the noise: add --seeds 5.".to_owned()));
        verdict.iter().map(|sentence| capitalized(sentence)).collect()
    }

    fn spread(&self, curve: &Curve, metric: Metric) -> Option<String> {
        let Spread { ends, ties } = Spread::of(curve, metric)?;
        let name = format!("{}{}", if metric.unit() == Unit::Count { "the number of " } else { "" }, label(metric));
        let [least, most] =
            ends.map(|(mean, at)| format!("{} at `{}`", human(metric.unit(), mean), self.point_name(at)));
        Some(match ties {
            None => format!("{name} differs by no more than the noise or the model's error."),
            Some(0) => format!("{name} runs from {least} to {most}."),
            Some(ties) => format!("{name} runs from {least} (a tie with {ties} more) to {most}."),
        })
    }
}
