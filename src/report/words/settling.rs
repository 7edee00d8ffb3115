//! Why a run is too short, and how to make one that is long enough.

use crate::metrics::{Metric, TooShort, Unit, Unsettled, human};
use crate::units::Nanos;

pub(super) fn why(run: &Unsettled) -> String {
    let settled = |metric| run.settled.as_ref().and_then(|figures| figures.get(metric)).unwrap_or(0.0);
    match &run.why {
        TooShort::LookedAhead { lasts, settles_at, period } => {
            let when = match period {
                Some(period) if *settles_at == Nanos::ZERO => format!("over a whole period of {period}"),
                _ => format!("after about {}", human(Unit::Seconds, settles_at.as_secs_f64())),
            };
            let full = [
                (Metric::EvictedKeys, ", with keys being evicted"),
                (Metric::WritesRefused, ", with writes being refused"),
            ];
            format!(
                "it lasts {lasts}, and a miniature that looks ahead settles {when} at {} of stale keys in {} of memory{}",
                human(Unit::Bytes, settled(Metric::StaleBytesMean)),
                human(Unit::Bytes, settled(Metric::UsedMemoryMean)),
                full.iter().find(|&&(metric, _)| settled(metric) > 0.0).map_or("", |(_, text)| text),
            )
        }
        TooShort::LongTtl { lasts, family, ttl, can_start_steady } => {
            let hint = if *can_start_steady { " (`preload = \"steady\"` starts it settled)" } else { "" };
            format!("it lasts {lasts}, but `{family}` writes TTLs of up to {ttl}{hint}")
        }
        TooShort::StillClimbs => "stale keys still climb at the end".into(),
        TooShort::Stated(why) => why.clone(),
    }
}

pub(super) fn flags(run: &Unsettled) -> String {
    let warm_up = run.warm_up.map(|time| format!(" --set warm-up={time}"));
    format!("--duration {}{}", run.suggested, warm_up.unwrap_or_default())
}
