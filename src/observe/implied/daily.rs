//! How a rate rises and falls each day, from a day or more of readings.

use crate::import::{Observed, Reading, Window};

const HOURS: usize = 24;
const HOUR_SECS: f64 = 3600.0;
/// A longer interval hides the shape of the day.
const LONGEST_GAP_SECS: f64 = 6.0 * HOUR_SECS;
/// A smaller rise and fall, as a share of the mean, is left out.
const LEAST_SWING: f64 = 0.05;

/// Each hour's rate as a share of the mean, from the time of day of the last reading on.
pub(crate) struct Daily(pub [f64; HOURS]);

impl Daily {
    /// `None` if the readings miss part of the day, or the rate is about even.
    pub(super) fn of(observed: &Observed, counter: fn(&Reading) -> Option<f64>) -> Option<Self> {
        let Window::Between(_) = observed.window else { return None };
        let (mut counts, mut seconds) = ([0.0; HOURS], [0.0; HOURS]);
        for [from, to] in observed.intervals().filter(|[from, to]| to.at - from.at <= LONGEST_GAP_SECS) {
            let Some((before, after)) = counter(from).zip(counter(to)) else { continue };
            let [start, end] = [from, to].map(|reading| (reading.at - observed.now().at) / HOUR_SECS);
            for hour in start.floor() as i64..end.ceil() as i64 {
                let within = end.min((hour + 1) as f64) - start.max(hour as f64);
                let index = hour.rem_euclid(HOURS as i64) as usize;
                counts[index] += (after - before) * within / (end - start);
                seconds[index] += within * HOUR_SECS;
            }
        }
        let rates: [f64; HOURS] = std::array::from_fn(|hour| (counts[hour] / seconds[hour]).max(0.0));
        let mean = rates.iter().sum::<f64>() / HOURS as f64;
        let daily = Self(rates.map(|rate| rate / mean));
        let is_whole = seconds.iter().all(|&seconds| seconds > 0.0) && mean > 0.0;
        (is_whole && daily.variance() > LEAST_SWING * LEAST_SWING / 2.0).then_some(daily)
    }

    pub(crate) fn variance(&self) -> f64 {
        self.0.iter().map(|share| (share - 1.0) * (share - 1.0)).sum::<f64>() / HOURS as f64
    }
}
