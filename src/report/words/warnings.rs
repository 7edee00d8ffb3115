//! Whether a run's figures can be taken at face value.

use super::miniatures::scale_warning;
use super::settling;
use crate::analysis::Row;
use crate::metrics::{Metric, Unit, Unsettled, human};

/// What the reader must know before believing these runs.
pub(crate) fn warnings(rows: &[Row]) -> Vec<String> {
    let among = |count: usize| match count {
        _ if count == rows.len() => String::new(),
        _ => format!(" ({count} of {} runs)", rows.len()),
    };
    let mut warnings = Vec::from_iter(scale_warning(rows));
    let unsettled: Vec<(&Row, &Unsettled)> =
        rows.iter().filter_map(|row| Some((row, row.unsettled.as_ref()?))).collect();
    if let Some((row, longest)) = unsettled.iter().max_by_key(|(_, found)| found.suggested) {
        let name = [std::slice::from_ref(&row.strategy), &row.varied].concat().join("`, `");
        let which = if unsettled.len() < rows.len() { format!(" with `{name}`") } else { String::new() };
        let among = among(unsettled.len());
        warnings.push(format!(
            "the run has not settled{among}{which}: {}. Try {}",
            settling::why(longest),
            settling::flags(longest)
        ));
    }
    let overloaded: Vec<&Row> = rows.iter().filter(|row| row.summary.flag(Metric::Overloaded)).collect();
    if let Some(first) = overloaded.first() {
        let why = match first.ends_in_pause {
            true => "a pause kept requests waiting too long".to_owned(),
            false => format!("with `{}` it could not keep up with its arrivals", first.strategy),
        };
        warnings.push(format!(
            "the server was overloaded{}: {why}, and the figures cover {}",
            among(overloaded.len()),
            human(Unit::Seconds, first.summary.get(Metric::SimulatedSeconds).unwrap_or(0.0)),
        ));
    }
    let refused = rows.iter().filter_map(|row| row.summary.get(Metric::WritesRefused)).filter(|&writes| writes > 0.0);
    if let Some(most) = refused.clone().reduce(f64::max) {
        warnings.push(format!(
            "the server was full{} and refused up to {} writes",
            among(refused.count()),
            human(Unit::Count, most),
        ));
    }
    warnings
}
