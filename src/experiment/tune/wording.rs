//! Measures and their changes, in words.

use super::goal::TRADE_OFF;
use crate::analysis::{Group, label};
use crate::experiment::requirement::Measure;
use crate::metrics::{Metric, human};

pub(super) fn words(measure: &Measure) -> String {
    if measure.family.is_some() { measure.to_string() } else { label(measure.metric).to_owned() }
}

pub(super) fn figure(measure: &Measure, group: Group) -> String {
    measure.of(group).map_or("undefined".to_owned(), |value| human(measure.metric.unit(), value))
}

/// On the goal's measures and the trade-off, and on memory.
pub(super) fn effect<'a>(of_goal: impl Iterator<Item = &'a Measure>, before: Group, after: Group) -> String {
    let mut measures: Vec<Measure> = Vec::new();
    for measure in of_goal
        .cloned()
        .chain(TRADE_OFF.into_iter().chain([Metric::UsedMemoryMean, Metric::RssMean]).map(Measure::from))
    {
        if !measures.contains(&measure) && measure.of(before).is_some() {
            measures.push(measure);
        }
    }
    let (mut moved, mut still) = (Vec::new(), Vec::new());
    for measure in &measures {
        match (figure(measure, before), figure(measure, after)) {
            (before, after) if before == after => still.push(format!("{} at {before}", words(measure))),
            (before, after) => moved.push(format!("{} from {before} to {after}", words(measure))),
        }
    }
    let clauses = [("takes", moved), ("leaves", still)].into_iter().filter(|(_, list)| !list.is_empty());
    clauses.map(|(verb, list)| format!("{verb} {}", list.join(", "))).collect::<Vec<_>>().join(", and ")
}
