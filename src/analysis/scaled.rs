//! Tells the reader that runs were scaled, and how far to trust them.

use super::Row;
use crate::metrics::{Metric, Unit, human};

/// The figures whose error is estimated, each with the most that a trustworthy run has.
pub(crate) const JUDGED: &[(Metric, f64)] = &[
    (Metric::StaleBytesMean, 0.05),
    (Metric::UsedMemoryMean, 0.05),
    (Metric::HitRatio, 0.05),
    (Metric::EvictedKeys, 0.05),
    (Metric::WritesRefused, 0.05),
    (Metric::StaleFieldsMean, 0.05),
    (Metric::RssMean, 0.05),
    (Metric::StaleBytesPeak, 0.15),
    (Metric::UsedMemoryPeak, 0.15),
    (Metric::CycleCpuShare, 0.15),
    (Metric::RequestP99, 0.15),
    (Metric::RequestP99Worst, 0.15),
];

/// A figure with a greater error is left empty.
pub(crate) const UNRESOLVED: f64 = 0.5;

/// For each figure that some run has, the largest estimated error, and whether that is past its tolerance.
fn errors(rows: &[Row]) -> impl Iterator<Item = (Metric, f64, bool)> {
    JUDGED.iter().filter_map(|&(metric, tolerance)| {
        let shown = rows.iter().filter(|row| row.summary.get(metric) > Some(0.0));
        let error = shown.filter_map(|row| row.scale_errors.get(metric)).reduce(f64::max)?;
        Some((metric, error, error > tolerance))
    })
}

fn listed(errors: impl Iterator<Item = (Metric, f64, bool)>) -> Option<String> {
    let parts: Vec<_> =
        errors.map(|(metric, error, _)| format!("{} {}%", metric.name(), (error * 100.0).ceil().max(1.0))).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

pub(crate) fn scale_note(rows: &[Row]) -> Option<String> {
    let scales = rows.iter().filter_map(|row| row.summary.get(Metric::Scale)).filter(|&scale| scale > 1.0);
    let (least, most) = (scales.clone().reduce(f64::min)?, scales.reduce(f64::max)?);
    let up_to = if least < most { "up to " } else { "" };
    let estimate = listed(errors(rows)).map(|list| format!(". Errors, estimated with a second scale: {list}"));
    Some(format!(
        "scaled run: a miniature {up_to}{} times smaller was simulated (`--scale 1` is exact), and figures are the full server's{}",
        human(Unit::Count, most),
        estimate.unwrap_or_default()
    ))
}

pub(crate) fn scale_warning(rows: &[Row]) -> Option<String> {
    let list = listed(errors(rows).filter(|&(.., is_too_large)| is_too_large))?;
    Some(format!("this scale is too coarse for some figures, which may be off by: {list}. Use a smaller --scale"))
}
