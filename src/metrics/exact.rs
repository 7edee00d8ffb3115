//! Figures as programs read them.

use super::Unit;

/// A CSV cell. The precision is fixed by the unit, so that the bytes are too.
pub(crate) fn exact(unit: Unit, value: Option<f64>) -> String {
    let Some(value) = value else { return String::new() };
    let decimals = match unit {
        Unit::Flag => return (value != 0.0).to_string(),
        Unit::Count | Unit::Bytes => 0,
        Unit::MeanCount | Unit::Micros | Unit::Millis | Unit::Seconds => 3,
        Unit::Percent => 4,
        Unit::Share => 8,
    };
    format!("{value:.decimals$}")
}
