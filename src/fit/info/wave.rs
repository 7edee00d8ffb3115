//! How a rate rises and falls each day, from a day or more of readings.

use std::f64::consts::TAU;

use crate::fit::{quoted, rough};
use crate::import::{Observed, Reading, Window};
use crate::units::Nanos;

const HOURS: usize = 24;
const HOUR_SECS: f64 = 3600.0;
/// A smaller rise and fall, as a share of the mean, is left out.
const LEAST_SWING: f64 = 0.05;
/// A cosine stands for the hours if it explains this share of their variance.
const WELL_EXPLAINED: f64 = 0.8;

/// Each hour's rate as a share of the mean, from the time of day of the last reading on.
pub(super) struct Daily([f64; HOURS]);

impl Daily {
    /// `None` if the readings miss part of the day, or the rate is about even.
    pub(super) fn of(observed: &Observed, counter: fn(&Reading) -> Option<f64>) -> Option<Self> {
        let Window::Between(_) = observed.window else { return None };
        let (mut counts, mut seconds) = ([0.0; HOURS], [0.0; HOURS]);
        for [from, to] in observed.intervals().filter(|[from, to]| to.at - from.at <= 6.0 * HOUR_SECS) {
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

    fn variance(&self) -> f64 {
        self.0.iter().map(|share| (share - 1.0) * (share - 1.0)).sum::<f64>() / HOURS as f64
    }

    /// A wave, or a phase for each hour where the day has another shape.
    pub(super) fn to_toml(&self, mean: f64) -> String {
        let part = |of: fn(f64) -> f64| {
            let weighted = self.0.iter().zip(0..).map(|(share, hour)| share * of(TAU * (f64::from(hour) + 0.5) / 24.0));
            2.0 * weighted.sum::<f64>() / HOURS as f64
        };
        let (cosine, sine) = (part(libm::cos), part(libm::sin));
        let swing = libm::hypot(cosine, sine);
        if swing <= 1.05 && swing * swing / 2.0 >= WELL_EXPLAINED * self.variance() {
            let minutes = (libm::atan2(sine, cosine) / TAU * 1440.0).round().rem_euclid(1440.0);
            let (mean, swing, peak) = (rough(mean), rough(swing.min(1.0)), Nanos::from_secs(60 * minutes as u64));
            return format!(
                "{{ wave = {{ mean = {mean}, swing = {swing}, period = \"1d\", peak-at = {} }} }}",
                quoted(peak)
            );
        }
        let phases = self.0.iter().map(|share| format!("    {{ for = \"1h\", rate = {} }},\n", rough(share * mean)));
        format!("{{ repeat = true, phases = [\n{}] }}", phases.collect::<String>())
    }
}
