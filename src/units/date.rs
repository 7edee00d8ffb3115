//! Dates in input files and flags.

use std::time::{Duration, UNIX_EPOCH};

/// The time since 1970 of a date with its year first, such as `2025-03-01 14:30:00.25`. UTC, unless it has an offset.
pub(crate) fn parse_date(text: &str) -> Option<Duration> {
    let text = text.trim().to_uppercase().replace('/', "-");
    let text = text.trim_end_matches("UTC").trim_end().trim_end_matches('Z');
    let (date, time) = text.split_once(['T', ' ']).unwrap_or((text, "00:00:00"));
    let (time, offset) = time.split_at(time.find(['+', '-']).unwrap_or(time.len()));
    let seconds = if time.trim().len() == "00:00".len() { ":00" } else { "" };
    let local = humantime::parse_rfc3339_weak(&format!("{date}T{}{seconds}", time.trim())).ok()?;
    let local = local.duration_since(UNIX_EPOCH).ok()?;
    let Some((sign, digits)) = offset.split_at_checked(1) else { return Some(local) };
    let digits: u16 = format!("{:0<4}", digits.replace(':', "")).parse().ok()?;
    let shift = Duration::from_secs(u64::from(digits / 100) * 3600 + u64::from(digits % 100) * 60);
    if sign == "+" { local.checked_sub(shift) } else { local.checked_add(shift) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_has_many_spellings_but_the_year_comes_first() {
        for text in ["2023-11-14T22:13:00Z", "2023/11/14 22:13", "2023-11-15 00:13:00+02:00", "2023-11-14t17:13:00-05"]
        {
            assert_eq!(parse_date(text), Some(Duration::from_secs(1_699_999_980)), "{text}");
        }
        assert_eq!(parse_date("01/02/2024 10:00:00"), None);
    }
}
