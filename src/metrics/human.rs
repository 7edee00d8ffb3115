//! Figures as people read them.

use super::Unit;
use crate::units::Bytes;

/// About three figures, in the unit that suits the size.
pub(crate) fn human(unit: Unit, value: f64) -> String {
    match unit {
        Unit::Flag => if value == 0.0 { "no" } else { "yes" }.to_owned(),
        Unit::Count | Unit::MeanCount => count(value),
        Unit::Bytes => Bytes(value.round() as u64).to_string(),
        Unit::Micros => time(value / 1e6),
        Unit::Millis => time(value / 1e3),
        Unit::Seconds => time(value),
        Unit::Share => percent(value * 100.0),
        Unit::Percent => percent(value),
    }
}

fn three_figures(value: f64) -> String {
    let decimals = [99.95, 9.995, 0.09995].iter().take_while(|&&least| value.abs() < least).count();
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

fn count(value: f64) -> String {
    match value.round() as u64 {
        ..1000 => three_figures(value),
        whole @ 1000..1_000_000 => format!("{},{:03}", whole / 1000, whole % 1000),
        1_000_000..1_000_000_000 => three_figures(value / 1e6) + "M",
        _ => three_figures(value / 1e9) + "G",
    }
}

fn percent(value: f64) -> String {
    if value > 0.0 && value < 0.001 { "<0.001%".to_owned() } else { three_figures(value) + "%" }
}

fn time(seconds: f64) -> String {
    /// From how many seconds each unit is used, and its length.
    const UNITS: [(f64, f64, &str); 6] = [
        (172_800.0, 86_400.0, "d"),
        (7200.0, 3600.0, "h"),
        (180.0, 60.0, "min"),
        (0.9995, 1.0, "s"),
        (0.9995e-3, 1e-3, "ms"),
        (0.9995e-6, 1e-6, "µs"),
    ];
    if seconds == 0.0 {
        return "0".to_owned();
    }
    let (_, length, name) = UNITS.into_iter().find(|&(from, ..)| seconds >= from).unwrap_or((0.0, 1e-9, "ns"));
    format!("{} {name}", three_figures(seconds / length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_take_the_unit_that_suits_them() {
        for (unit, value, shown) in [
            (Unit::Micros, 25_040.0, "25 ms"),
            (Unit::Micros, 999.9, "1 ms"),
            (Unit::Millis, 600_000.0, "10 min"),
            (Unit::Count, 81_041.0, "81,041"),
            (Unit::Count, 100.0, "100"),
            (Unit::MeanCount, 2_500_000.0, "2.5M"),
            (Unit::Share, 0.215, "21.5%"),
            (Unit::Share, 1e-7, "<0.001%"),
        ] {
            assert_eq!(human(unit, value), shown);
        }
    }
}
