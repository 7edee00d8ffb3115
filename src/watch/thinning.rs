//! Merges records as they age, so that a server never has more than about 4,000.

use std::sync::Arc;

use crate::diagnosis::DAY;
use crate::observe::{Past, Record};

const HOUR: f64 = 3600.0;
/// From each age on, one record stands for so many seconds. Each width divides the next.
const WIDTHS: [(f64, f64); 4] = [(730.0 * DAY, 30.0 * DAY), (60.0 * DAY, DAY), (8.0 * DAY, HOUR), (6.0 * HOUR, 600.0)];
/// So many of the latest keep their detail.
const DETAILED: usize = 6;

/// Adds a record, and thins the older ones each time that an hour has begun.
pub(super) fn push(past: &mut Past, record: Arc<Record>) {
    let is_new_hour = past.last().is_some_and(|last| (last.at / HOUR).floor() != (record.at / HOUR).floor());
    past.push(record);
    if let Some(older) = past.iter_mut().nth_back(DETAILED).filter(|older| older.detail.is_some()) {
        Arc::make_mut(older).detail = None;
    }
    if is_new_hour {
        thin(past);
    }
}

fn thin(past: &mut Past) {
    let now = past.last().map_or(0.0, |last| last.at);
    past.dedup_by(|later, earlier| {
        let width = WIDTHS.iter().find(|&&(age, _)| now - later.at >= age);
        let is_merged = width.is_some_and(|(_, width)| (later.at / width).floor() == (earlier.at / width).floor());
        if is_merged {
            Arc::make_mut(earlier).merge(later);
        }
        is_merged
    });
}
