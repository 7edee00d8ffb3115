//! The cells of a CSV row, and the numbers in them.

use std::ops::Range;

use crate::error::Problem;
use crate::import::prefixes::quoted_cell;

/// One row at a time, in buffers that are kept.
#[derive(Clone, Default)]
pub(super) struct Cells {
    text: Vec<u8>,
    bounds: Vec<Range<usize>>,
}

impl Cells {
    /// A space as the separator stands for any run of spaces.
    pub(super) fn split(&mut self, line: &[u8], separator: u8) -> Result<(), Problem> {
        const MOST_CELLS: usize = 4096;
        self.text.clear();
        self.bounds.clear();
        let mut rest = Some(if separator == b' ' { line.trim_ascii() } else { line });
        while let Some(mut cell) = rest {
            let start = self.text.len();
            cell = &cell[cell.iter().take_while(|&&byte| byte == b' ').count()..];
            while let [b'"', inside @ ..] = cell {
                let close = memchr::memchr(b'"', inside).ok_or_else(|| {
                    Problem::new("a quote is never closed", "close it, and keep each row on one line")
                })?;
                cell = &inside[close + 1..];
                self.text.extend_from_slice(&inside[..close + usize::from(cell.first() == Some(&b'"'))]);
            }
            let end = cell.iter().position(|&byte| byte == separator);
            self.text.extend_from_slice(&cell[..end.unwrap_or(cell.len())]);
            self.bounds.push(start..self.text.len());
            rest = end.map(|end| &cell[end + 1..]);
            if self.bounds.len() > MOST_CELLS {
                return Err(Problem::new(format!("the row has over {MOST_CELLS} cells"), "check that this is a trace"));
            }
        }
        Ok(())
    }

    /// Empty cells at the end do not count.
    pub(super) fn len(&self) -> usize {
        self.bounds.iter().rposition(|cell| !self.text[cell.clone()].trim_ascii().is_empty()).map_or(0, |last| last + 1)
    }

    /// Empty cells at the end count.
    pub(super) fn width(&self) -> usize {
        self.bounds.len()
    }

    pub(super) fn get(&self, index: usize) -> &[u8] {
        self.bounds.get(index).map_or(&[], |cell| self.text[cell.clone()].trim_ascii())
    }

    /// Makes one cell of `extra + 1`, for a key that holds the separator and has no quotes.
    pub(super) fn join(&mut self, first: usize, extra: usize, separator: u8) {
        let start = self.text.len();
        for cell in self.bounds.drain(first..=first + extra) {
            self.text.extend_from_within(cell);
            self.text.push(separator);
        }
        self.bounds.insert(first, start..self.text.len() - 1);
    }
}

/// Digits and nothing else.
#[inline]
pub(super) fn digits(text: &[u8]) -> Option<u64> {
    let add = |sum: u64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0'));
    (1..=19).contains(&text.len()).then(|| text.iter().try_fold(0, add))?
}

/// A number times `scale`. Exact for plain decimals, which times with many digits need.
pub(super) fn scaled(text: &[u8], scale: u64) -> Option<u64> {
    if let Some(whole) = digits(text) {
        return whole.checked_mul(scale);
    }
    if let Some(point) = text.iter().position(|&byte| byte == b'.')
        && let (Some(whole), Some(fraction)) = (digits(&text[..point]), digits(&text[point + 1..]))
    {
        let fraction = u128::from(fraction) * u128::from(scale) / 10u128.pow((text.len() - point - 1) as u32);
        return whole.checked_mul(scale)?.checked_add(fraction as u64);
    }
    let number = str::from_utf8(text).ok()?.parse::<f64>().ok()? * scale as f64;
    (0.0..1e19).contains(&number).then(|| number.round() as u64)
}

/// The same for a cell, in which a spreadsheet may have put a decimal comma or grouped the thousands.
pub(super) fn number(column: &str, text: &[u8], scale: u64) -> Result<u64, Problem> {
    if let Some(number) = scaled(text, scale) {
        return Ok(number);
    }
    let text = String::from_utf8_lossy(text);
    let plain = text.replace([' ', '_', '\'', '\u{a0}', '\u{202f}'], "");
    let (commas, points) = (plain.matches(',').count(), plain.matches('.').count());
    let fault = |what: &str| {
        Problem::new(
            format!("{column}: `{}` {what}", quoted_cell(text.as_bytes())),
            "write a number from 0 up, such as 1500 or 1.5",
        )
    };
    let plain = match plain.rfind(',') {
        None if points > 1 => plain.replace('.', ""),
        None => plain,
        Some(last) if commas > 1 || plain[last..].contains('.') => plain.replace(',', ""),
        Some(last) if points == 0 && plain.len() - last == 4 && last <= 3 && !plain.starts_with('0') => {
            return Err(fault("could have a decimal comma or a thousands separator"));
        }
        Some(_) => plain.replace('.', "").replace(',', "."),
    };
    scaled(plain.as_bytes(), scale).ok_or_else(|| fault(if text.is_empty() { "is empty" } else { "is not a number" }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_hide_separators_and_double_to_stand_for_themselves() {
        let mut cells = Cells::default();
        cells.split(br#"1, "a,""b""" ,,x"y,,"#, b',').unwrap();
        assert_eq!([0, 1, 2, 3].map(|index| cells.get(index)), [&b"1"[..], br#"a,"b""#, b"", br#"x"y"#]);
        assert_eq!(cells.len(), 4);
    }

    #[test]
    fn numbers_are_exact_or_refused() {
        assert_eq!(scaled(b"1700000000.123456", 1_000_000_000), Some(1_700_000_000_123_456_000));
        for text in ["1234.5", "1234,5", "1,234.5", "1.234,5", "1 234,50", "1.2345E+03"] {
            assert_eq!(number("time", text.as_bytes(), 1000), Ok(1_234_500), "{text}");
        }
        for text in ["1,234", "-1", "", "nan", "inf", "1e40", "soon"] {
            assert!(number("time", text.as_bytes(), 1000).is_err(), "{text}");
        }
    }
}
