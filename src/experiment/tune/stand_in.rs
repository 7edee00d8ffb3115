//! A shorter or smaller run that stands in for a long one while candidates are ranked.

use super::budget::predicted_seconds;
use super::goal::HARMLESS_P99_US;
use crate::analysis::{Group, Row};
use crate::error::Result;
use crate::experiment::{pinned, screening};
use crate::metrics::{Figures, Measurements, Metric, Sample};
use crate::simulation::{SECONDS_A_REQUEST, scale_of, scale_within};
use crate::units::{Nanos, Scale};
use crate::workload::{Override, WantedScale, Workload};

/// For runs of `workload` that take `seconds`. A scale that the user has `given` holds for every run.
fn scale_for(given: &Workload, workload: &Workload, seconds: f64, past_trusted: u64) -> Scale {
    let wanted = scale_within(workload, seconds / SECONDS_A_REQUEST, past_trusted);
    scale_of(workload).max(if given.wanted_scale == Some(WantedScale::Auto) { wanted } else { Scale::EXACT })
}

/// `given` with its warm-up and scale fixed: an automatic scale at one that takes `seconds`, if that can be trusted.
pub(super) fn sized(given: &Workload, seconds: f64) -> Result<Workload> {
    let full = pinned(given)?;
    let scale = scale_for(given, &full, seconds, 1);
    full.with_all(&[Override::text("run.scale", &scale.to_string(), "tune")])
}

/// The same runs with no look past their end. A miniature keeps all its checks, since some replace its figures.
pub(super) fn without_outlook(workload: &Workload) -> Result<Workload> {
    if scale_of(workload).is_exact() { screening(workload, Scale::EXACT) } else { Ok(workload.clone()) }
}

/// Workloads that cost less than `full`, the cheapest first. `run` is a run of `full`, and each should take `seconds`.
pub(super) fn candidates(given: &Workload, full: &Workload, run: &Measurements, seconds: f64) -> Result<Vec<Workload>> {
    /// Ranking needs less accuracy than an answer does.
    const COARSER: u64 = 4;
    let short = shortened(full, run).unwrap_or_else(|| full.clone());
    let screened = |past_trusted| screening(&short, scale_for(given, &short, seconds, past_trusted));
    let mut cheaper = vec![screened(COARSER)?, screened(1)?];
    cheaper.push(without_outlook(&short)?);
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
    let measured = &run.samples[run.samples.partition_point(|sample| sample.at < run.warm_up)..];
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
    let changes = [change("duration", shown * 2), change("warm-up", run.warm_up.min(shown))];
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
