//! That runs were scaled, how far to trust them, and what they could not show.

use crate::analysis::Row;
use crate::analysis::scaled::errors;
use crate::metrics::{BurstKind, Metric, ScaleLimit, Unit, human};
use crate::units::Nanos;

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

pub(super) fn scale_warning(rows: &[Row]) -> Option<String> {
    let list = listed(errors(rows).filter(|&(.., is_too_large)| is_too_large))?;
    Some(format!("this scale is too coarse for some figures, which may be off by: {list}. Use a smaller --scale"))
}

pub(super) fn limit(limit: &ScaleLimit) -> String {
    let time = |time: &Nanos| human(Unit::Seconds, time.as_secs_f64());
    match limit {
        ScaleLimit::FewCycles => {
            "a miniature has too few cycles to meet the longest, so the longest cycle and wait are left empty".into()
        }
        ScaleLimit::PlayedAlone { burst: kind, at, scale } => {
            let size = if scale.is_exact() { "full size".into() } else { format!("scale {scale}") };
            format!("{} at {} was played by itself at {size}, for its peaks and latencies", burst(kind), time(at))
        }
        ScaleLimit::Unplayed(kind) => {
            format!("{} is over too soon for a miniature to show what clients wait", burst(kind))
        }
        ScaleLimit::Rehash { at } => format!(
            "request_p99_worst_us is left empty: a table is rehashed near {}, which can hold clients for 2 ms \
             and is over too soon in a miniature",
            time(at)
        ),
        ScaleLimit::Pauses => "pauses hold many requests, and a miniature's are too short".into(),
        ScaleLimit::Queues => "requests may queue, and a miniature cannot tell for how long".into(),
        ScaleLimit::FewLargeValues { family, free_time } => {
            let time = human(Unit::Millis, free_time.as_millis_f64());
            format!("`{family}` has values that take {time} to free, and a miniature has too few of them")
        }
        ScaleLimit::FewStaleKeys { family } => format!(
            "`{family}` has no stale keys or lags in families.csv: at this scale they are too few, or wait too few ticks"
        ),
        ScaleLimit::NearlyFull => "memory comes closer to `maxmemory` than a miniature can tell".into(),
        ScaleLimit::WorstWindow => {
            "request_p99_worst_us is left empty: cycles may hold up one request in a hundred, in a stretch too short for a miniature".into()
        }
        ScaleLimit::LargeError(metric) => format!("{} is left empty, since it says more of the scale than of the server", metric.name()),
        ScaleLimit::NearlyACause(metric) => format!("{} comes closer to being a cause than a miniature can tell", metric.name()),
    }
}

fn burst(kind: &BurstKind) -> String {
    match kind {
        BurstKind::Event(name) => format!("the event `{name}`"),
        BurstKind::Storm(Some(family)) => format!("the storm of `{family}`"),
        BurstKind::Storm(None) => "the storm".into(),
        BurstKind::Spike(family) => format!("the spike of requests on `{family}`"),
    }
}
