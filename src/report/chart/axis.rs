//! Ranges and ticks in the data's own units: round numbers of MiB or minutes, and never an empty range.

use crate::metrics::{Unit, human};

#[derive(Debug, Clone)]
pub(crate) struct Axis {
    pub title: String,
    pub scale: Scale,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Scale {
    /// From zero.
    Linear(Unit),
    Log(Unit),
    /// Values count nines: 1 is the 90th percentile, 2 the 99th.
    Nines,
    /// Values are indexes of these names.
    Named(Vec<String>),
}

/// An axis fitted to its data.
pub(super) struct Ruler {
    low: f64,
    high: f64,
    logarithmic: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Logarithmic where a linear scale would press the small values flat.
    pub(crate) fn suiting(unit: Unit, values: impl Iterator<Item = f64>) -> Self {
        let (least, most) = values.fold((f64::MAX, 0.0), |(least, most), value| (value.min(least), value.max(most)));
        if least > 0.0 && most > 30.0 * least { Self::Log(unit) } else { Self::Linear(unit) }
    }
}

impl Axis {
    pub(crate) fn new(title: impl Into<String>, scale: Scale) -> Self {
        Self { title: title.into(), scale }
    }

    /// `headroom` leaves that share free above the largest value.
    pub(super) fn fit(&self, values: impl Iterator<Item = f64> + Clone, headroom: f64) -> Ruler {
        let positive = values.filter(|value| value.is_finite() && *value > 0.0);
        let most = positive.clone().reduce(f64::max);
        let linear = |low, high, ticks| Ruler { low, high, logarithmic: false, ticks };
        match &self.scale {
            Scale::Linear(unit) => {
                let high = most.unwrap_or(1.0) * (1.0 + headroom);
                linear(0.0, high, linear_ticks(*unit, high))
            }
            Scale::Log(unit) => {
                let low = libm::log10(positive.reduce(f64::min).unwrap_or(1.0)).floor();
                let top = libm::log10(most.unwrap_or(1.0)).max(low + 1.0);
                let high = top + (top - low) * headroom;
                let powers = (low as i32..=high.floor() as i32).map(|power| libm::exp10(power.into()));
                // Each thousand becomes 1,024, so that sizes read 1 KiB, 10 KiB, 100 KiB, 1 MiB.
                let binary = |at: f64| at * libm::pow(1.024, (libm::log10(at) / 3.0 + 0.01).floor());
                let ticks = powers.map(|at| if *unit == Unit::Bytes { binary(at) } else { at });
                Ruler { low, high, logarithmic: true, ticks: ticks.map(|at| (at, human(*unit, at))).collect() }
            }
            Scale::Nines => {
                let high = most.unwrap_or(1.0).max(1.0);
                let tick = |nines: usize| {
                    let percent = 100.0 - 100.0 / libm::exp10(nines as f64);
                    (nines as f64, format!("{percent:.0$}%", nines.saturating_sub(2)))
                };
                let median = (libm::log10(2.0), "50%".to_owned());
                linear(0.0, high, [median].into_iter().chain((1..=high as usize).map(tick)).collect())
            }
            Scale::Named(names) => {
                const MOST_TICKS: usize = 12;
                let ticks = names.iter().enumerate().step_by(names.len().div_ceil(MOST_TICKS).max(1));
                linear(-0.5, names.len() as f64 - 0.5, ticks.map(|(at, name)| (at as f64, name.clone())).collect())
            }
        }
    }
}

impl Ruler {
    /// How far along the axis a value lies, from 0 to 1.
    pub(super) fn share(&self, value: f64) -> f64 {
        let value = if self.logarithmic { libm::log10(value.max(f64::MIN_POSITIVE)) } else { value };
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }
}

fn linear_ticks(unit: Unit, high: f64) -> Vec<(f64, String)> {
    const MOST_STEPS: f64 = 7.0;
    let larger_units: &[(f64, f64, &str)] = match unit {
        Unit::Bytes => &[(2e9, 1_073_741_824.0, "GiB"), (2e6, 1_048_576.0, "MiB"), (2e3, 1024.0, "KiB")],
        Unit::Seconds => &[(345_600.0, 86_400.0, "d"), (14_400.0, 3600.0, "h"), (300.0, 60.0, "min"), (5.0, 1.0, "s")],
        _ => &[],
    };
    let larger = larger_units.iter().find(|&&(from, ..)| high >= from);
    let size = larger.map_or(1.0, |&(_, size, _)| size);
    let least_step = (high / size / MOST_STEPS).max(if matches!(unit, Unit::Count | Unit::Bytes) && larger.is_none() {
        1.0
    } else {
        0.0
    });
    let decade = libm::exp10(libm::log10(least_step).floor());
    let multiples: &[f64] = if unit == Unit::Seconds { &[1.0, 2.0, 3.0, 5.0] } else { &[1.0, 2.0, 5.0] };
    let step = multiples.iter().map(|times| times * decade).find(|&step| step >= least_step).unwrap_or(10.0 * decade);
    let tick = |index: u32| {
        let at = f64::from(index) * step;
        let label = match larger {
            _ if index == 0 => "0".to_owned(),
            Some((.., name)) => format!("{} {name}", human(Unit::MeanCount, at)),
            None => human(unit, at),
        };
        (at * size, label)
    };
    (0..=(high / size / step + 1e-9) as u32).map(tick).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, values: &[f64]) -> String {
        let ticks = Axis::new("", scale).fit(values.iter().copied(), 0.0).ticks;
        ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn ticks_are_round_in_the_unit_shown() {
        assert_eq!(labels(Scale::Linear(Unit::Bytes), &[2.2e8]), "0, 50 MiB, 100 MiB, 150 MiB, 200 MiB");
        assert_eq!(labels(Scale::Linear(Unit::Seconds), &[600.0]), "0, 2 min, 4 min, 6 min, 8 min, 10 min");
        assert_eq!(labels(Scale::Log(Unit::Micros), &[30.0, 25e3]), "10 µs, 100 µs, 1 ms, 10 ms");
        assert_eq!(labels(Scale::Nines, &[3.2]), "50%, 90%, 99%, 99.9%");
    }

    #[test]
    fn a_series_of_zeros_still_has_a_range() {
        assert_eq!(labels(Scale::Linear(Unit::Count), &[0.0, f64::NAN]), "0, 1");
        assert_eq!(labels(Scale::Log(Unit::Count), &[0.0]), "1, 10");
    }
}
