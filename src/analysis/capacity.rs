//! How much memory a server needs.

use super::Group;
use crate::metrics::{Metric, Unit, human};

/// The `maxmemory` that serves every seed, such as "61 MiB", or "at least 61 MiB" if a longer run may need more.
pub(super) fn need(group: Group) -> Option<String> {
    let most = group.0.iter().filter_map(|row| row.summary.get(Metric::MaxmemoryNeeded)).reduce(f64::max)?;
    Some(format!("{}{}", if is_open_ended(group) { "at least " } else { "" }, human(Unit::Bytes, most)))
}

fn is_open_ended(group: Group) -> bool {
    group.has(Metric::NeedIsLowerBound) || group.has(Metric::Overloaded) || group.has_doubts()
}

/// A sentence on the least `maxmemory`, and how much of it is for stale keys.
pub(crate) fn capacity(group: Group) -> Option<String> {
    let need = need(group).filter(|_| group.has(Metric::MaxmemoryNeeded))?;
    let for_stale = match group.mean(Metric::MaxmemoryForStale) {
        Some(bytes) if bytes > 0.0 => format!(", of which {} is for stale keys", human(Unit::Bytes, bytes)),
        Some(_) => ", none of it for stale keys".to_owned(),
        None => String::new(),
    };
    let outlook = if is_open_ended(group) { "; a longer run may need more" } else { "" };
    Some(format!("To evict no live key and refuse no write, `maxmemory` must be {need}{for_stale}{outlook}."))
}
