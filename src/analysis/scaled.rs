//! How far scaled runs can be trusted.

use super::Row;
use crate::metrics::Metric;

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
    (Metric::RssPeak, 0.15),
    (Metric::CycleCpuShare, 0.15),
    (Metric::RequestP99, 0.15),
    (Metric::RequestP99Worst, 0.15),
];

/// A figure with a greater error is left empty.
pub(crate) const UNRESOLVED: f64 = 0.75;
/// The same for a peak of bytes, which errs only towards too many.
pub(crate) const UNRESOLVED_PEAK: f64 = 3.0;
/// The same for the worst p99, which terms are held to.
pub(crate) const UNRESOLVED_P99: f64 = 0.25;

/// For each figure that some run has, the largest estimated error, and whether that is past its tolerance.
pub(crate) fn errors(rows: &[Row]) -> impl Iterator<Item = (Metric, f64, bool)> {
    JUDGED.iter().filter_map(|&(metric, tolerance)| {
        let shown = rows.iter().filter(|row| row.summary.get(metric) > Some(0.0));
        let error = shown.filter_map(|row| row.scale_errors.get(metric)).reduce(f64::max)?;
        Some((metric, error, error > tolerance))
    })
}
