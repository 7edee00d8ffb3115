//! Plain numbers, switches and choices, as people type them.

use std::ops::RangeInclusive;

use crate::error::{Problem, excerpt};

pub(crate) fn parse_number(text: &str, range: RangeInclusive<f64>) -> Result<f64, Problem> {
    let fix =
        || format!("use a number from {} to {}, with no separator but a decimal point", range.start(), range.end());
    match text.trim().replace('_', "").parse::<f64>() {
        Ok(number) if range.contains(&number) => Ok(number),
        Ok(_) => Err(Problem::new(format!("`{}` is out of range", excerpt(text)), fix())),
        Err(_) => Err(Problem::new(format!("`{}` is not a number", excerpt(text)), fix())),
    }
}

/// A whole number, which may be written `1_000_000` or `1e6`.
pub(crate) fn parse_count(text: &str, range: RangeInclusive<u64>) -> Result<u64, Problem> {
    let digits = text.trim().replace('_', "");
    let whole = |number: &f64| number.fract() == 0.0 && (0.0..9e15).contains(number);
    let count = digits.parse().ok().or_else(|| digits.parse().ok().filter(whole).map(|number| number as u64));
    count.filter(|count| range.contains(count)).ok_or_else(|| {
        let fault =
            if digits.parse::<i128>().is_ok() || count.is_some() { "out of range" } else { "not a whole number" };
        let fix = format!("use a whole number from {} to {}", range.start(), range.end());
        Problem::new(format!("`{}` is {fault}", excerpt(text)), fix)
    })
}

pub(crate) fn parse_switch(text: &str) -> Result<bool, Problem> {
    match text.trim().to_lowercase().as_str() {
        "yes" | "true" | "on" => Ok(true),
        "no" | "false" | "off" => Ok(false),
        _ => Err(Problem::new(format!("`{}` is not a switch", excerpt(text)), "use \"yes\" or \"no\"")),
    }
}

pub(crate) fn parse_choice<T: Copy>(kind: &str, text: &str, choices: &[(&str, T)]) -> Result<T, Problem> {
    let wanted = text.trim().replace('_', "-");
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&wanted));
    found.map(|&(_, choice)| choice).ok_or_else(|| Problem::unknown(kind, text, choices.iter().map(|(name, _)| name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_take_the_spellings_of_toml() {
        for text in ["1000000", "1_000_000", "1e6", " 1000000.0 "] {
            assert_eq!(parse_count(text, 0..=u64::MAX), Ok(1_000_000));
        }
        for text in ["-1", "1.5", "1,000", "nan", "inf", ""] {
            assert!(parse_count(text, 0..=u64::MAX).is_err(), "{text}");
        }
        assert!(parse_number("nan", 0.0..=1.0).is_err());
    }
}
