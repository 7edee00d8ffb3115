//! Splits a line as redis-cli does: double quotes take C escapes, and single quotes take none.

/// `None` if a quote is left open, or runs into the next word.
pub(super) fn split(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut rest) = (Vec::new(), line.trim_ascii());
    while !rest.is_empty() {
        let plain = rest.iter().take_while(|byte| !byte.is_ascii_whitespace() && !b"\"'".contains(byte)).count();
        let mut word = rest[..plain].to_vec();
        rest = &rest[plain..];
        if let [quote @ (b'"' | b'\''), quoted @ ..] = rest {
            rest =
                unquote(*quote, quoted, &mut word).filter(|after| after.first().is_none_or(u8::is_ascii_whitespace))?;
        }
        words.push(word);
        rest = rest.trim_ascii_start();
    }
    Some(words)
}

/// Adds the text up to the closing quote to `word`, and returns what follows the quote.
fn unquote<'a>(quote: u8, mut rest: &'a [u8], word: &mut Vec<u8>) -> Option<&'a [u8]> {
    let hex = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
    loop {
        let (byte, length) = match (quote, rest) {
            (_, [last, after @ ..]) if *last == quote => return Some(after),
            (b'"', &[b'\\', b'x', high, low, ..]) if hex(high).and(hex(low)).is_some() => {
                (hex(high)? << 4 | hex(low)?, 4)
            }
            (b'"', &[b'\\', letter, ..]) => {
                (b"nrtab".iter().position(|&known| known == letter).map_or(letter, |index| b"\n\r\t\x07\x08"[index]), 2)
            }
            (b'\'', [b'\\', b'\'', ..]) => (b'\'', 2),
            _ => (*rest.first()?, 1),
        };
        word.push(byte);
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_work_as_in_redis_cli() {
        let words = split(br#"  SET "a b\x41\n" 'it\'s \n' "" x#y"#).unwrap();
        assert_eq!(words, [&b"SET"[..], b"a bA\n", br"it's \n", b"", b"x#y"]);
        assert_eq!((split(b"GET \"open"), split(b"GET 'a'b")), (None, None));
    }
}
