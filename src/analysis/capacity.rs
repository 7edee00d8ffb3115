//! How much memory a server needs.

use super::{Group, Row};
use crate::metrics::{Metric, Unit, human};

/// The `maxmemory` that serves every seed, such as "61 MiB", or "at least 61 MiB" if a longer run may need more.
pub(super) fn need(group: Group) -> Option<String> {
    let most = group.0.iter().filter_map(|row| row.summary.get(Metric::MaxmemoryNeeded)).reduce(f64::max)?;
    Some(format!("{}{}", if is_open_ended(group) { "at least " } else { "" }, rounded_up(most)))
}

fn is_open_ended(group: Group) -> bool {
    let leaks = |row: &Row| row.evidence.as_ref().is_some_and(|it| it.trends.no_ttl_bytes_a_second > 0.0);
    group.has(Metric::NeedIsLowerBound)
        || group.has(Metric::Overloaded)
        || group.has_doubts()
        || group.0.iter().any(leaks)
}

/// To three figures, and never less than `bytes`, so that it can be set as it stands.
fn rounded_up(bytes: f64) -> String {
    const UNITS: [(f64, &str); 3] = [(1_073_741_824.0, "GiB"), (1_048_576.0, "MiB"), (1024.0, "KiB")];
    let (size, name) = UNITS.into_iter().find(|&(size, _)| bytes >= size).unwrap_or(UNITS[2]);
    let steps = [100.0, 10.0].iter().take_while(|&&least| bytes / size < least).fold(1.0, |steps, _| steps * 10.0);
    format!("{} {name}", (bytes / size * steps).ceil() / steps)
}

/// A sentence on the least `maxmemory`, and how much of it is for stale keys.
pub(crate) fn capacity(group: Group) -> Option<String> {
    let need = need(group).filter(|_| group.has(Metric::MaxmemoryNeeded))?;
    let for_stale = match group.mean(Metric::MaxmemoryForStale) {
        Some(bytes) if bytes > 0.0 => format!(", of which {} is for stale keys", human(Unit::Bytes, bytes)),
        Some(_) if !group.has(Metric::StaleFieldsMean) => ", none of it for stale keys".to_owned(),
        _ => String::new(),
    };
    let outlook = if is_open_ended(group) { "; a longer run may need more" } else { "" };
    Some(format!("To evict no live key and refuse no write, `maxmemory` must be {need}{for_stale}{outlook}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_need_is_never_rounded_down() {
        assert_eq!([1.041, 13.0, 242.1].map(|mib| rounded_up(mib * 1_048_576.0)), ["1.05 MiB", "13 MiB", "243 MiB"]);
    }
}
