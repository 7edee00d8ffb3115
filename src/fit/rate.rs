//! A fitted rate of requests a second.

use std::f64::consts::TAU;

use crate::observe::{Daily, Timeline};
use crate::units::Nanos;

const DAY: Nanos = Nanos::from_secs(86_400);
/// A cosine stands for the hours of a day if it explains this share of their variance.
const WELL_EXPLAINED: f64 = 0.8;
/// A wave cannot fall below zero, but one that touches it may be measured a little deeper.
const DEEPEST_SWING: f64 = 1.05;

#[derive(Debug, Clone)]
pub(super) enum Rate {
    Constant(f64),
    /// They repeat.
    Phases(Vec<(Nanos, f64)>),
    DailyWave {
        mean: f64,
        swing: f64,
        peak_at: Nanos,
    },
}

impl Default for Rate {
    fn default() -> Self {
        Self::Constant(0.0)
    }
}

impl Rate {
    /// Of a timeline's shape, and sending so many `requests` by `end`.
    pub(super) fn shaped(timeline: &Timeline, requests: f64, end: Nanos) -> Self {
        let (phases, total) = (timeline.phases(end), timeline.total());
        if phases.len() == 1 || total <= 0.0 || requests <= 0.0 {
            return Self::Constant(requests / end.as_secs_f64());
        }
        Self::Phases(
            phases.into_iter().map(|(lasts, sent)| (lasts, sent / total * requests / lasts.as_secs_f64())).collect(),
        )
    }

    /// A wave, or a phase for each hour where the day has another shape.
    pub(super) fn daily(mean: f64, daily: Option<&Daily>) -> Self {
        let Some(daily @ Daily(hours)) = daily.filter(|_| mean > 0.0) else { return Self::Constant(mean) };
        let part = |of: fn(f64) -> f64| {
            hours.iter().zip(0..).map(|(share, hour)| share * of(TAU * (f64::from(hour) + 0.5) / 24.0) / 12.0).sum()
        };
        let (cosine, sine) = (part(libm::cos), part(libm::sin));
        let swing = libm::hypot(cosine, sine);
        if swing > DEEPEST_SWING || swing * swing / 2.0 < WELL_EXPLAINED * daily.variance() {
            return Self::Phases(hours.iter().map(|share| (DAY / 24, share * mean)).collect());
        }
        let minutes = (libm::atan2(sine, cosine) / TAU * 1440.0).round().rem_euclid(1440.0);
        Self::DailyWave { mean, swing: swing.min(1.0), peak_at: Nanos::from_secs(60 * minutes as u64) }
    }

    pub(super) fn period(&self) -> Option<Nanos> {
        match self {
            Self::Constant(_) => None,
            Self::Phases(phases) => Some(phases.iter().fold(Nanos::ZERO, |sum, &(lasts, _)| sum + lasts)),
            Self::DailyWave { .. } => Some(DAY),
        }
    }

    pub(super) fn mean(&self) -> f64 {
        match self {
            Self::Constant(mean) | Self::DailyWave { mean, .. } => *mean,
            Self::Phases(phases) => {
                let sent: f64 = phases.iter().map(|(lasts, rate)| lasts.as_secs_f64() * rate).sum();
                sent / self.period().unwrap_or(DAY).as_secs_f64()
            }
        }
    }
}
