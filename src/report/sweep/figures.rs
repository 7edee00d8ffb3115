//! The table and plots of a sweep.

use std::collections::BTreeMap;

use crate::analysis::{Curve, Group, Swept};
use crate::metrics::Metric;
use crate::report::plots::MOST_LINES;
use crate::report::plots::catalog::{HEAT, SWEPT};
use crate::report::words::{capitalized, label};
use crate::report::{Axis, Chart, Findings, Heat, Line, Scale, Stroke, Table};

/// The measure that has a column for its change.
const COMPARED: Metric = Metric::StaleBytesMean;
const MOST_ROWS_PRINTED: usize = 60;
const MOST_ROWS_ON_PAGE: usize = 2000;

/// Adds to findings that hold the rows of a whole sweep.
pub(super) fn explain(findings: &mut Findings) {
    let Findings { rows, varied, title, .. } = &*findings;
    let sweep = Swept::of(varied, rows);
    let (verdict, charts) = (sweep.verdict(), sweep.charts(title));
    let mut table = sweep.table();
    let mut details = Vec::new();
    if table.rows.len() > MOST_ROWS_PRINTED {
        table.footnote += " summary.csv has every run.";
        details.push(Table {
            title: "Further combinations".into(),
            rows: table.rows.split_off(MOST_ROWS_PRINTED),
            ..table.clone()
        });
    }
    (findings.verdict, findings.charts, findings.tables, findings.details) = (verdict, charts, vec![table], details);
}

impl Swept<'_> {
    fn table(&self) -> Table {
        let measures = self.measures();
        let row = |curve: &Curve, group: Group| {
            let name = self.curve_name(curve) + if group.has(Metric::Overloaded) { " (overloaded)" } else { "" };
            let figures = measures
                .iter()
                .flat_map(|&metric| [Some(group.show(metric)), (metric == COMPARED).then(|| change(group, curve[0]))]);
            [name].into_iter().chain(group.first().varied.clone()).chain(figures.flatten()).collect()
        };
        let rows = self.curves.iter().flat_map(|curve| curve.iter().map(move |&group| row(curve, group)));
        let figures = measures.iter().flat_map(|&it| [Some(label(it)), (it == COMPARED).then_some("change")]);
        let header = ["strategy"].into_iter().chain(self.keys.iter().copied()).chain(figures.flatten());
        let seeds = self.curves[0][0].0.len();
        let intervals = format!(" ± 95% interval over {seeds} seeds; the change is paired by seed.");
        Table {
            title: String::new(),
            header: header.map(String::from).collect(),
            rows: rows.take(MOST_ROWS_ON_PAGE).collect(),
            text_columns: 1 + self.keys.len(),
            footnote: "Change: from the strategy's first row; ~ is within the noise or the model's error.".to_owned()
                + if seeds > 1 { &intervals } else { "" },
        }
    }

    /// Against the first key that has several values, and the second if there is one. Any others stay at their first.
    fn charts(&self, title: &str) -> Vec<Chart> {
        let lead = &self.curves[0];
        let mut axes = (0..self.keys.len()).map(|key| KeyValues::of(key, lead)).filter(|values| values.names.len() > 1);
        let (across, up) = (axes.next().unwrap_or_else(|| KeyValues::of(0, lead)), axes.next());
        let held: Vec<usize> = axes.map(|values| values.key).collect();
        let first = &lead[0].first().varied;
        let is_shown = |group: &Group| held.iter().all(|&key| group.first().varied[key] == first[key]);
        let mut subtitle = vec![title.to_owned()];
        subtitle.extend(up.as_ref().map(|_| self.curve_name(lead)));
        subtitle.extend(held.iter().map(|&key| format!("{}={}", self.keys[key], first[key])));
        let shown: Curve = lead.iter().copied().filter(is_shown).collect();
        let curves: Vec<(String, Curve)> = match &up {
            None => self.curves.iter().take(MOST_LINES).map(|curve| (self.curve_name(curve), curve.clone())).collect(),
            Some(up) => {
                let at = |value: &String| {
                    shown.iter().copied().filter(|group| group.first().varied[up.key] == *value).collect()
                };
                let spread = up.names.iter().step_by(up.names.len().div_ceil(MOST_LINES));
                spread.map(|value| (format!("{}={value}", self.keys[up.key]), at(value))).collect()
            }
        };
        let mut charts = Vec::new();
        for metric in self.measures() {
            charts.push(self.lines(metric, &across, &curves));
            charts.extend(up.as_ref().map(|up| self.heat_map(metric, &across, up, &shown)));
        }
        charts.into_iter().map(|chart| Chart { subtitle: subtitle.join(", "), ..chart }).collect()
    }

    fn axis(&self, values: &KeyValues) -> Axis {
        Axis::new(self.keys[values.key], Scale::Named(values.names.clone()))
    }

    fn lines(&self, metric: Metric, across: &KeyValues, curves: &[(String, Curve)]) -> Chart {
        let line = |(colour, (name, curve)): (usize, &(String, Curve))| {
            let estimates = curve.iter().filter_map(|&group| Some((across.index(group), group.estimate(metric)?)));
            let (points, margins) =
                estimates.map(|(x, found)| ((x as f64, found.mean), found.margin.unwrap_or(0.0))).unzip();
            Line { margins, ..Line::new(name, colour, Stroke::JoinedDots, points) }
        };
        let lines: Vec<Line> = curves.iter().enumerate().map(line).filter(|line| !line.points.is_empty()).collect();
        let scale = Scale::suiting(metric.unit(), lines.iter().flat_map(|line| &line.points).map(|&(_, y)| y));
        let title = format!("{} by {}", capitalized(label(metric)), self.keys[across.key]);
        Chart {
            lines,
            ..Chart::new(format!("{SWEPT}{}", metric.name()), title, self.axis(across), Axis::new("", scale))
        }
    }

    fn heat_map(&self, metric: Metric, across: &KeyValues, up: &KeyValues, groups: &Curve) -> Chart {
        let cells =
            groups.iter().filter_map(|&group| Some((across.index(group), up.index(group), group.mean(metric)?)));
        Chart {
            heat: Some(Heat { unit: metric.unit(), cells: cells.collect() }),
            ..Chart::new(
                format!("{HEAT}{}", metric.name()),
                capitalized(label(metric)),
                self.axis(across),
                self.axis(up),
            )
        }
    }
}

/// The values of one varied key, in the order given.
struct KeyValues {
    key: usize,
    names: Vec<String>,
    indexes: BTreeMap<String, usize>,
}

impl KeyValues {
    fn of(key: usize, curve: &Curve) -> Self {
        let mut values = Self { key, names: Vec::new(), indexes: BTreeMap::new() };
        for name in curve.iter().map(|group| &group.first().varied[key]) {
            if !values.indexes.contains_key(name) {
                values.indexes.insert(name.clone(), values.names.len());
                values.names.push(name.clone());
            }
        }
        values
    }

    fn index(&self, group: Group) -> usize {
        self.indexes[&group.first().varied[self.key]]
    }
}

/// Of stale memory, as a percentage of `base`'s.
fn change(group: Group, base: Group) -> String {
    let metric = COMPARED;
    let Some((gap, before)) = group.less(base, metric).zip(base.mean(metric).filter(|&mean| mean > 0.0)) else {
        return "-".to_owned();
    };
    match gap.margin {
        _ if group.first().varied == base.first().varied => String::new(),
        _ if !group.differs(base, metric) => "~".to_owned(),
        None => format!("{:+.0}%", 100.0 * gap.mean / before),
        Some(margin) => format!("{:+.0}% ±{:.1}", 100.0 * gap.mean / before, 100.0 * margin / before),
    }
}
