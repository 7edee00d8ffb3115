//! The Pareto front as a table, as plots and as JSON.

use serde_json::{Map, Value, json};

use super::goal::{TRADE_OFF, pareto_front};
use super::search::{Outcome, Search};
use crate::analysis::{Group, label};
use crate::metrics::Metric;
use crate::report::{Axis, Chart, Line, Scale, Stroke, Table, exact};

/// The figures of each point. Memory is there to size the rest by, and decides nothing.
const SHOWN: [Metric; 4] = [TRADE_OFF[0], Metric::UsedMemoryMean, TRADE_OFF[1], TRADE_OFF[2]];

pub(super) struct Front<'a> {
    search: &'a Search<'a>,
    points: Vec<usize>,
    /// The trials that the verdict speaks of, each with its heading.
    marked: &'a [(&'a str, usize)],
}

/// The keys that a change sets, and the figures that it gives.
pub(super) fn point_json(name: &str, assignments: &[(String, String)], group: Group) -> Value {
    let settings: Map<_, _> = assignments.iter().map(|(key, value)| (key.clone(), json!(value))).collect();
    let mut point = json!({ "name": name, "settings": settings });
    for metric in SHOWN {
        point[metric.name()] = exact(metric.unit(), group.mean(metric)).parse().unwrap_or(Value::Null);
    }
    point
}

impl<'a> Front<'a> {
    pub(super) fn new(search: &'a Search<'a>, marked: &'a [(&'a str, usize)]) -> Self {
        Self { search, points: pareto_front(&search.trials), marked }
    }

    fn name(&self, index: usize) -> String {
        self.search.space.name(&self.search.trials[index].candidate)
    }

    pub(super) fn to_json(&self) -> Value {
        let point = |&index: &usize| {
            let trial = &self.search.trials[index];
            point_json(&self.name(index), &self.search.space.assignments(&trial.candidate), trial.group())
        };
        self.points.iter().map(point).collect()
    }

    pub(super) fn table(&self) -> Table {
        const MOST_ROWS: usize = 12;
        let is_choice = |index: usize| self.search.outcome == Outcome::Change(index);
        let is_marked = |index: usize| self.marked.iter().any(|&(_, marked)| marked == index);
        let stride = self.points.len().div_ceil(MOST_ROWS).max(1);
        let is_listed =
            |&(rank, &index): &(usize, &usize)| rank % stride == 0 || rank + 1 == self.points.len() || is_marked(index);
        let row = |(_, &index): (usize, &usize)| {
            let name = self.name(index) + if is_choice(index) { " *" } else { "" };
            [vec![name], SHOWN.map(|metric| self.search.trials[index].group().show(metric)).to_vec()].concat()
        };
        let legend = [
            self.points.iter().any(|&index| is_choice(index)).then(|| "* The choice.".to_owned()),
            self.search.correction.as_ref().map(|_| "These figures are estimates from cheaper runs.".to_owned()),
            (stride > 1).then(|| format!("A sample of the {} on the front; the JSON has all.", self.points.len())),
        ];
        Table {
            title: "Pareto front: no setting that was tried beats these on stale memory, latency and CPU".to_owned(),
            header: ["change"].into_iter().chain(SHOWN.map(label)).map(String::from).collect(),
            rows: self.points.iter().enumerate().filter(is_listed).map(row).collect(),
            text_columns: 1,
            footnote: legend.into_iter().flatten().collect::<Vec<_>>().join(" "),
        }
    }

    /// Stale memory against each of the other two, where any trial has that figure.
    pub(super) fn charts(&self, subtitle: &str) -> Vec<Chart> {
        let charts = TRADE_OFF[1..].iter().map(|&cost| Chart { subtitle: subtitle.to_owned(), ..self.chart(cost) });
        charts.filter(|chart| !chart.lines[0].points.is_empty()).collect()
    }

    fn chart(&self, cost: Metric) -> Chart {
        const MARKED_COLOURS: [usize; 5] = [1, 6, 2, 3, 4];
        let trials = &self.search.trials;
        let point = |index: usize| trials[index].group().mean(cost).zip(trials[index].group().mean(TRADE_OFF[0]));
        let dots = |name: &str, colour, indexes: &[usize]| {
            Line::new(name, colour, Stroke::Dots, indexes.iter().copied().filter_map(point).collect())
        };
        let mut lines = vec![dots("tried", 7, &Vec::from_iter(0..trials.len())), dots("on the front", 5, &self.points)];
        let marked = self.marked.iter().zip(MARKED_COLOURS);
        lines.extend(marked.map(|(&(heading, index), colour)| dots(heading, colour, &[index])));
        let axis = |metric: Metric, along: fn(&(f64, f64)) -> f64| {
            Axis::new(label(metric), Scale::suiting(metric.unit(), lines[0].points.iter().map(along)))
        };
        let (x, y) = (axis(cost, |point| point.0), axis(TRADE_OFF[0], |point| point.1));
        let title = format!("Stale memory against {}", label(cost));
        let mut named: Vec<usize> = self.marked.iter().map(|&(_, index)| index).collect();
        named.extend(self.points.iter().filter(|&&index| self.marked.iter().all(|&(_, marked)| marked != index)));
        let label = |index: usize| Some((point(index)?, self.name(index).replace("active-expire-", "")));
        let labels = named.into_iter().filter_map(label).collect();
        Chart { lines, labels, ..Chart::new(format!("front-{}", cost.name()), title, x, y) }
    }
}
