//! Hides all of one name but its common words and its punctuation, and perhaps the word that it opens with.

use std::ops::Range;

use super::vocabulary::{humps, is_common, is_given_name, opening_len};
use crate::error::excerpt;

pub(super) const HIDDEN: u8 = b'*';
/// The rest of a longer name is hidden unread.
const LONGEST_NAME: usize = 256;
/// Of an opening word that is not a common one, in letters.
const LONGEST_SHORT_WORD: usize = 12;
/// An abbreviation this short may have no vowel. A longer word with this many consonants in a row is a token.
const LONGEST_ABBREVIATION: usize = 6;
const TOKEN_CONSONANTS: usize = 5;
/// A shorter word that is joined to a hidden one may be a piece of the same token, or an initial.
const SHORTEST_AFTER_A_SECRET: usize = 4;
/// After a dot, these end the name of a host.
const DOMAINS: [&str; 21] = [
    "au", "br", "ca", "cn", "co", "com", "corp", "de", "edu", "example", "fr", "gov", "internal", "io", "jp", "local",
    "net", "nl", "org", "ru", "uk",
];

/// It may stand within a person's name, an address or a token.
#[inline]
pub(super) fn is_joiner(byte: u8) -> bool {
    matches!(byte, b'.' | b'_' | b'-' | b' ' | b'+' | b'%' | b'@' | b'\'')
}

/// It ends one part of a name and opens the next.
#[inline]
fn is_divider(byte: u8) -> bool {
    byte.is_ascii_punctuation() && !is_joiner(byte) && byte != HIDDEN
}

#[inline]
fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphabetic() || !byte.is_ascii()
}

/// Where each run of letters, digits and other bytes lies.
fn runs(part: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    part.split(|&byte| is_joiner(byte)).filter_map(move |run| {
        let range = start..start + run.len();
        start = range.end + 1;
        (!run.is_empty()).then_some(range)
    })
}

/// Writes the name into `masked` with a `*` for each hidden byte. Gives the place of an opening word that is short and
/// not a common one: it is left showing, for the caller to judge by the other names.
pub(super) fn mask(name: &[u8], masked: &mut Vec<u8>) -> Option<Range<usize>> {
    masked.clear();
    let (mut opening, mut is_first) = (None, true);
    let name = &name[..name.len().min(LONGEST_NAME)];
    // Django puts the version of its cache first.
    let version = if matches!(name, [b':', b'0'..=b'9', b':', ..]) { 3 } else { 0 };
    masked.extend(&name[..version]);
    for piece in name[version..].split_inclusive(|&byte| is_divider(byte)) {
        let (start, part) = (masked.len(), piece.split(|&byte| is_divider(byte)).next().unwrap_or_default());
        masked.extend(part.iter().map(|&byte| if is_joiner(byte) { byte } else { HIDDEN }));
        masked.extend(&piece[part.len()..]);
        let found = show_words(part, is_first, &mut masked[start..]);
        opening = opening.or(found.map(|word| start + word.start..start + word.end));
        // A hash tag that opens a name is mostly an id.
        is_first &= runs(part).next().is_none() && piece != b"{";
    }
    if name.len() == LONGEST_NAME {
        masked.push(HIDDEN);
    }
    opening
}

/// Copies the words of one part that may show.
fn show_words(part: &[u8], opens_name: bool, masked: &mut [u8]) -> Option<Range<usize>> {
    let (mut opening, address, mut shortest) = (None, address_in(part), 1);
    for (rank, range) in runs(part).enumerate().filter(|(_, range)| !address.contains(&range.start)) {
        let (run, may_open) = (&part[range.clone()], opens_name && rank == 0);
        let letters = &run[..run.iter().take_while(|byte| is_letter(byte)).count()];
        let is_hex = run.iter().all(u8::is_ascii_hexdigit);
        // As `user` and `user7` are, and `ab12` is not.
        let is_word = run[letters.len()..].iter().all(u8::is_ascii_digit) && (!is_hex || letters == run);
        let len = if !is_word && is_hex || run.len() < shortest {
            0
        } else if is_common(run) || part.len() == 1 && part[0].is_ascii_alphabetic() {
            run.len()
        } else if is_word && is_common(letters) {
            letters.len()
        } else {
            match opening_len(letters, !is_word || letters.len() > LONGEST_SHORT_WORD) {
                0 if may_open && is_word && is_short_word(letters) => {
                    opening = Some(range.start..range.start + letters.len());
                    letters.len()
                }
                len => len,
            }
        };
        masked[range.start..][..len].copy_from_slice(&run[..len]);
        if len == 0 && !is_hex {
            shortest = SHORTEST_AFTER_A_SECRET;
        }
    }
    opening
}

/// Where an e-mail address or a host's name lies in a part. Common words within it are someone's too.
fn address_in(part: &[u8]) -> Range<usize> {
    if !part.contains(&b'.') {
        return 0..0;
    }
    let at_sign = memchr::memchr(b'@', part).or_else(|| part.windows(3).position(|it| it == b"%40"));
    let is_domain = |run: &Range<usize>| {
        part[..run.start].ends_with(b".")
            && DOMAINS.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(&part[run.clone()]))
    };
    let domain = runs(part).filter(is_domain).last();
    let Some(within) = at_sign.filter(|&at| part[at..].contains(&b'.')).or(domain.as_ref().map(|run| run.start)) else {
        return 0..0;
    };
    // Where it begins is unknown. The last word before that place is in it, and the first may be the application's.
    let words: Vec<_> = runs(&part[..within]).take(3).collect();
    let start = match &words[..] {
        [first, second, ..] if is_common(&part[first.clone()]) => second.start,
        [first, second, _] if part[first.end] != part[second.end] && part[first.end] != b'.' => second.start,
        _ => 0,
    };
    start..domain.map(|run| run.end).filter(|&end| end > within).unwrap_or(part.len())
}

fn is_short_word(letters: &[u8]) -> bool {
    let is_consonant = |byte: &u8| byte.is_ascii() && !b"aeiouy".contains(&byte.to_ascii_lowercase());
    let is_token = letters.len() > LONGEST_ABBREVIATION
        && (letters.windows(TOKEN_CONSONANTS).any(|run| run.iter().all(is_consonant))
            || letters.iter().all(u8::is_ascii_hexdigit));
    let is_cased =
        |hump: &[u8]| !hump[1..].iter().any(u8::is_ascii_uppercase) || !hump.iter().any(u8::is_ascii_lowercase);
    let is_short = |text: &str| text.chars().all(char::is_alphabetic) && text.chars().count() <= LONGEST_SHORT_WORD;
    str::from_utf8(letters).is_ok_and(is_short)
        && !is_token
        && humps(letters).count() <= 2
        && humps(letters).all(is_cased)
}

/// With one `*` for each stretch that is hidden.
pub(super) fn collapse(masked: &mut Vec<u8>) {
    let mut len = 0;
    for index in 0..masked.len() {
        let last =
            (masked[index] == HIDDEN).then(|| masked[..len].iter().rposition(|&byte| !is_joiner(byte))).flatten();
        len = last.filter(|&last| masked[last] == HIDDEN).unwrap_or(len);
        masked[len] = masked[index];
        len += 1;
    }
    masked.truncate(len);
}

/// Ends it at the first `*` that follows a word. Gives the number of letters that are left.
pub(super) fn cut_after_words(masked: &mut Vec<u8>) -> usize {
    let first = masked.iter().position(is_letter).unwrap_or(masked.len());
    let len = memchr::memchr(HIDDEN, &masked[first..]).map_or(masked.len(), |at| first + at + 1);
    masked.truncate(len);
    masked.iter().filter(|byte| is_letter(byte)).count()
}

/// A cell of a trace, for a message that says what is wrong with it. A key may have slipped into any column.
pub(in crate::import) fn quoted_cell(cell: &[u8]) -> String {
    /// As in `2025-03-01T10:00:00 UTC`.
    const MOST_LETTERS_OF_A_FIGURE: usize = 4;
    let letters = cell.iter().filter(|byte| is_letter(byte)).count();
    let unit = cell.iter().rev().take_while(|byte| is_letter(byte)).count();
    let is_figure = !cell.first().is_some_and(is_letter) && !cell.contains(&b'@');
    if is_figure && (letters <= MOST_LETTERS_OF_A_FIGURE || letters == unit && is_common(&cell[cell.len() - unit..])) {
        return excerpt(&String::from_utf8_lossy(cell));
    }
    let mut masked = Vec::new();
    if let Some(word) = mask(cell, &mut masked).filter(|word| is_given_name(&cell[word.clone()])) {
        masked[word].fill(HIDDEN);
    }
    collapse(&mut masked);
    excerpt(&String::from_utf8_lossy(&masked))
}
