//! The Pareto front as a table, as plots and as JSON.

use serde::Serialize;

use crate::analysis::Group;
use crate::experiment::{Change, TRADE_OFF, Tuned};
use crate::metrics::Metric;
use crate::report::json::{JsonFigures, Keyed, json_figures};
use crate::report::plots::catalog::FRONT;
use crate::report::words::{changes, label};
use crate::report::{Axis, Chart, Line, Scale, Stroke, Table};

/// The figures of each point. Memory is there to size the rest by, and decides nothing.
const SHOWN: [Metric; 4] = [TRADE_OFF[0], Metric::UsedMemoryMean, TRADE_OFF[1], TRADE_OFF[2]];

/// The keys that a change sets, and the figures that it gives.
#[derive(Serialize)]
pub(super) struct PointJson {
    name: String,
    settings: Keyed<String, String>,
    #[serde(flatten)]
    figures: JsonFigures,
}

impl PointJson {
    pub(super) fn new(change: &Change, group: Group) -> Self {
        let figures = json_figures(&group.means(None), &SHOWN);
        Self { name: changes::name(change), settings: Keyed(change.assignments()), figures }
    }
}

pub(super) struct Front<'a> {
    pub tuned: &'a Tuned,
    /// The trials that the verdict speaks of, each with its heading.
    pub marked: &'a [(&'a str, usize)],
}

impl Front<'_> {
    pub(super) fn table(&self) -> Table {
        const MOST_ROWS: usize = 12;
        let Tuned { tried, front, is_estimated, .. } = self.tuned;
        let is_choice = |index: usize| tried.choice() == Some(index);
        let is_marked = |index: usize| self.marked.iter().any(|&(_, marked)| marked == index);
        let stride = front.len().div_ceil(MOST_ROWS).max(1);
        let is_listed =
            |&(rank, &index): &(usize, &usize)| rank % stride == 0 || rank + 1 == front.len() || is_marked(index);
        let row = |(_, &index): (usize, &usize)| {
            let name = changes::name(&tried.trials[index].candidate) + if is_choice(index) { " *" } else { "" };
            [vec![name], SHOWN.map(|metric| tried.trials[index].group().show(metric)).to_vec()].concat()
        };
        let legend = [
            front.iter().any(|&index| is_choice(index)).then(|| "* The choice.".to_owned()),
            is_estimated.then(|| "These figures are estimates from cheaper runs.".to_owned()),
            (stride > 1).then(|| format!("A sample of the {} on the front; the JSON has all.", front.len())),
        ];
        Table {
            title: "Pareto front: no setting that was tried beats these on stale memory, latency and CPU".to_owned(),
            header: ["change"].into_iter().chain(SHOWN.map(label)).map(String::from).collect(),
            rows: front.iter().enumerate().filter(is_listed).map(row).collect(),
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
        let (trials, front) = (&self.tuned.tried.trials, &self.tuned.front);
        let point = |index: usize| trials[index].group().mean(cost).zip(trials[index].group().mean(TRADE_OFF[0]));
        let dots = |name: &str, colour, indexes: &[usize]| {
            Line::new(name, colour, Stroke::Dots, indexes.iter().copied().filter_map(point).collect())
        };
        let mut lines = vec![dots("tried", 7, &Vec::from_iter(0..trials.len())), dots("on the front", 5, front)];
        let marked = self.marked.iter().zip(MARKED_COLOURS);
        lines.extend(marked.map(|(&(heading, index), colour)| dots(heading, colour, &[index])));
        let axis = |metric: Metric, along: fn(&(f64, f64)) -> f64| {
            Axis::new(label(metric), Scale::suiting(metric.unit(), lines[0].points.iter().map(along)))
        };
        let (x, y) = (axis(cost, |point| point.0), axis(TRADE_OFF[0], |point| point.1));
        let title = format!("Stale memory against {}", label(cost));
        let mut named: Vec<usize> = self.marked.iter().map(|&(_, index)| index).collect();
        named.extend(front.iter().filter(|&&index| self.marked.iter().all(|&(_, marked)| marked != index)));
        let label = |index: usize| Some((point(index)?, changes::short_name(&trials[index].candidate)));
        let labels = named.into_iter().filter_map(label).collect();
        Chart { lines, labels, ..Chart::new(format!("{FRONT}{}", cost.name()), title, x, y) }
    }
}
