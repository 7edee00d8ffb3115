//! A shorter or smaller run that stands in for a long one while candidates are ranked.

use super::budget::predicted_seconds;
use super::goal::HARMLESS_P99_US;
use crate::analysis::{Group, Row};
use crate::error::Result;
use crate::metrics::{Figures, Measurements, Metric, Sample};
use crate::units::{Nanos, Scale};
use crate::workload::{Override, WantedScale, Workload};

pub(super) fn work_of(workload: &Workload) -> f64 {
    workload.expected_requests() + 2.0 * workload.preloaded_keys()
}
pub(super) fn pinned(workload: &Workload) -> Result<Workload> {
    Ok(workload.clone())
}
fn scale_of(_: &Workload) -> Scale {
    Scale::EXACT
}
fn coarsest_scale(_: &Workload) -> Scale {
    Scale::EXACT
}
fn screening(workload: &Workload, _: Scale) -> Result<Workload> {
    Ok(workload.clone())
}

/// A scale that the user chose holds for every run.
pub(super) fn may_coarsen(workload: &Workload) -> bool {
    workload.wanted_scale == Some(WantedScale::Auto)
}

/// The finest scale at which a run takes `seconds`, or else the coarsest that can be trusted. Tables double, so scales do.
fn scale_for(workload: &Workload, seconds: f64) -> Scale {
    let (mut scale, coarsest) = (scale_of(workload), coarsest_scale(workload));
    let mut takes = predicted_seconds(workload);
    while takes > seconds && scale.factor() * 2 <= coarsest.factor() {
        (scale, takes) = (Scale::new(scale.factor() * 2), takes / 2.0);
    }
    scale
}

pub(super) fn coarsened(workload: &Workload, seconds: f64) -> Result<Workload> {
    workload.with_all(&[Override::text("run.scale", &scale_for(workload, seconds).to_string(), "tune")])
}

/// Workloads that cost less than `full`, the cheapest first. `run` is a run of `full`, and each should take `seconds`.
pub(super) fn candidates(given: &Workload, full: &Workload, run: &Measurements, seconds: f64) -> Result<Vec<Workload>> {
    let short = shortened(full, run).unwrap_or_else(|| full.clone());
    let scale = if may_coarsen(given) { scale_for(&short, seconds) } else { scale_of(full) };
    let mut cheaper = vec![screening(&short, scale)?, short];
    cheaper.dedup_by(|later, first| predicted_seconds(later) <= predicted_seconds(first));
    cheaper.retain(|workload| predicted_seconds(workload) < predicted_seconds(full));
    Ok(cheaper)
}

/// Twice as long as `run` took to show its worst, so that it misses neither a late storm nor a slow build-up.
fn shortened(full: &Workload, run: &Measurements) -> Option<Workload> {
    const NEARLY: f64 = 0.85;
    /// The shortest that is kept, as a part of the run.
    const MOST_SHORTENING: u64 = 8;
    let end = run.samples.last()?.at;
    let measured = &run.samples[run.samples.partition_point(|sample| sample.at < full.warm_up)..];
    let time_of_worst = |level: fn(&Sample) -> f64| {
        let worst = measured.iter().map(level).fold(0.0, f64::max);
        run.samples.iter().find(|sample| level(sample) >= NEARLY * worst).map_or(end, |sample| sample.at)
    };
    let levels: [fn(&Sample) -> f64; 5] = [
        |sample| sample.stale_bytes as f64,
        |sample| sample.used_memory as f64,
        |sample| sample.request_p99_us.filter(|&p99| p99 > HARMLESS_P99_US).unwrap_or(0.0),
        |sample| sample.evicted_keys.min(1) as f64,
        |sample| sample.time_limit_hits.min(1) as f64,
    ];
    let events = full.events.iter().map(|event| event.at).filter(|&at| at < end);
    let shown = levels.into_iter().map(time_of_worst).chain(events).max()?.max(end / (2 * MOST_SHORTENING));
    let shown = Nanos::from_secs(shown.as_secs_f64().ceil() as u64);
    let change = |key, time: Nanos| Override::text(key, &time.to_string(), "tune");
    let changes = [change("duration", shown * 2), change("warm-up", full.warm_up.min(shown))];
    full.with_all(&changes).ok().filter(|_| shown * 2 < end)
}

/// How the figures of the workload as it is compare with those of its stand-in.
pub(super) struct Correction {
    full: Row,
    stand_in: Row,
}

impl Correction {
    pub(super) fn new(full: Group, stand_in: Group) -> Self {
        let means = |group: Group| {
            let mut row = Row { summary: group.means(None), ..group.first().clone() };
            row.families.iter_mut().for_each(|family| family.figures = group.means(Some(&family.name)));
            row
        };
        Self { full: means(full), stand_in: means(stand_in) }
    }

    /// What a run of the stand-in suggests for the workload itself: each figure, in the ratio found with no change made.
    pub(super) fn estimate(&self, row: &Row) -> Row {
        let of_family = |row: &Row, name: &str| {
            row.families.iter().find(|family| family.name == name).map(|it| it.figures.clone()).unwrap_or_default()
        };
        let mut row = row.clone();
        correct(&mut row.summary, &self.full.summary, &self.stand_in.summary);
        for family in &mut row.families {
            correct(
                &mut family.figures,
                &of_family(&self.full, &family.name),
                &of_family(&self.stand_in, &family.name),
            );
        }
        row
    }
}

fn correct(figures: &mut Figures, full: &Figures, stand_in: &Figures) {
    for &metric in Metric::ALL {
        let ratio = full.get(metric).zip(stand_in.get(metric)).map(|(full, stand_in)| full / stand_in);
        figures
            .set(metric, figures.get(metric).zip(ratio.filter(|&ratio| ratio > 0.0)).map(|(own, ratio)| own * ratio));
    }
}
