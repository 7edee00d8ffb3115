//! What the values of a sweep change.

use super::{Group, Row};
use crate::metrics::Metric;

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

    /// Those of the usual measures that any run has.
    pub(crate) fn measures(&self) -> Vec<Metric> {
        let has = |metric| self.curves.iter().flatten().any(|group| group.has(metric));
        let is_limited = has(Metric::EvictedKeys) || has(Metric::WritesRefused);
        let at_limit = [Metric::EvictedLive, Metric::WritesRefused].into_iter().filter(|_| is_limited);
        SWEPT_MEASURES.into_iter().chain(at_limit).filter(|&metric| has(metric)).collect()
    }
}

/// The least and the most of a measure along a curve.
pub(crate) struct Spread<'a> {
    pub ends: [(f64, Group<'a>); 2],
    /// How many other points cannot be told from the least. `None` if not even the most can.
    pub ties: Option<usize>,
}

impl<'a> Spread<'a> {
    pub(crate) fn of(curve: &Curve<'a>, metric: Metric) -> Option<Self> {
        let whole = curve.iter().filter(|group| !group.has(Metric::Overloaded));
        let mut ranked: Vec<(f64, Group)> = whole.filter_map(|&group| Some((group.mean(metric)?, group))).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let [least, .., most] = ranked[..] else { return None };
        let ties = ranked[1..].iter().filter(|(_, group)| !group.differs(least.1, metric)).count();
        (most.0 != 0.0).then(|| Self { ends: [least, most], ties: least.1.differs(most.1, metric).then_some(ties) })
    }
}
