//! Hides all of one name but its common words and its punctuation, and perhaps the word that it opens with.

use std::ops::Range;

use super::vocabulary::{humps, is_common, is_given_name, opening_len};
use crate::error::excerpt;

pub(super) const HIDDEN: u8 = b'*';
/// The rest of a longer name is hidden unread.
const LONGEST_NAME: usize = 256;
/// Of an opening word that is not a common one, in letters.
const LONGEST_SHORT_WORD: usize = 12;
/// A word of over so many letters, with so many consonants in a row, is a token. A shorter one may be an abbreviation.
const UNSPEAKABLE: [(usize, usize); 2] = [(6, 5), (9, 4)];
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
pub(super) fn is_divider(byte: u8) -> bool {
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

/// The letters that a name opens with, where they are no common word.
pub(super) struct Opening {
    pub place: Range<usize>,
    /// It looks like a short word, so it is left showing, for the caller to judge by the other names.
    pub is_shown: bool,
}

/// Writes the name into `masked` with a `*` for each hidden byte.
pub(super) fn mask(name: &[u8], masked: &mut Vec<u8>) -> Option<Opening> {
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
        let found = show_words(part, is_first, &mut masked[start..]).map(|Opening { place, is_shown }| {
            // Where another mark divides the name, a dot or a space before a strange word is a person's or a host's.
            let is_joined = matches!(masked[start + place.end..], [b'.' | b' ', HIDDEN, ..]) && part != piece;
            let place = start + place.start..start + place.end;
            let is_joined = is_joined || is_shown && is_of_a_person(&name[place.clone()], &name[place.end..]);
            if is_joined {
                masked[place.clone()].fill(HIDDEN);
            }
            Opening { place, is_shown: is_shown && !is_joined }
        });
        opening = opening.or(found);
        // A hash tag that opens a name is mostly an id.
        is_first &= runs(part).next().is_none() && piece != b"{";
    }
    if name.len() == LONGEST_NAME {
        masked.push(HIDDEN);
    }
    opening
}

/// By what follows an opening word: a given name after a comma, a mail address spelt out, or the application's own
/// word after one in a script whose names no list here has.
fn is_of_a_person(word: &[u8], rest: &[u8]) -> bool {
    let may_be_a_name = !word.is_ascii() && !String::from_utf8_lossy(word).starts_with(char::is_lowercase);
    let next = rest.get(1..).unwrap_or_default().split(|byte| !byte.is_ascii_alphabetic()).next().unwrap_or_default();
    [&b", "[..], b"_at_", b"-at-", b".at."].iter().any(|mark| rest.starts_with(mark))
        || may_be_a_name && is_common(next)
}

/// Copies the words of one part that may show.
fn show_words(part: &[u8], opens_name: bool, masked: &mut [u8]) -> Option<Opening> {
    let (mut opening, address, mut shortest) = (None, address_in(part), 1);
    if address.start == 0 && !address.is_empty() {
        // As in `basketann@shop.example`.
        let letters = &part[..part.iter().take_while(|byte| is_letter(byte)).count()];
        let len = Some(opening_len(letters, false)).filter(|&len| len < letters.len()).unwrap_or(0);
        masked[..len].copy_from_slice(&part[..len]);
    }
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
            let len = opening_len(letters, !is_word || letters.len() > LONGEST_SHORT_WORD);
            let is_shown = len == 0 && may_open && is_word && is_short_word(letters);
            if len == 0 && may_open {
                let end = if is_shown { range.start + letters.len() } else { range.end };
                opening = Some(Opening { place: range.start..end, is_shown });
            }
            if is_shown { letters.len() } else { len }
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
    // Where it begins is unknown. The last word before that place is in it, and the first few may be the application's.
    let words: Vec<_> = runs(&part[..within]).collect();
    let is_own = |word: &&Range<usize>| is_common(&part[(*word).clone()]);
    let opens_with_own = match &words[..] {
        [first, second, _, ..] if at_sign.is_some() || part[first.end] == b'_' => {
            is_own(&second) || part[first.end] != part[second.end] && part[first.end] != b'.'
        }
        _ => false,
    };
    let own = usize::from(opens_with_own) + words.iter().skip(opens_with_own.into()).take_while(is_own).count();
    let start = words.get(own).or(words.last()).map_or(0, |word| word.start);
    // No host's name has an underscore.
    let end = domain.map(|run| run.end).filter(|&end| end > within);
    start..end.or(memchr::memchr(b'_', &part[within..]).map(|at| within + at)).unwrap_or(part.len())
}

fn is_short_word(letters: &[u8]) -> bool {
    let is_consonant = |byte: &u8| byte.is_ascii() && !b"aeiouy".contains(&byte.to_ascii_lowercase());
    let is_unspeakable = |&(longer_than, consonants): &(usize, usize)| {
        letters.len() > longer_than && letters.windows(consonants).any(|run| run.iter().all(is_consonant))
    };
    let is_token = UNSPEAKABLE.iter().any(is_unspeakable)
        || letters.len() > UNSPEAKABLE[0].0 && letters.iter().all(u8::is_ascii_hexdigit);
    let first = humps(letters).next().unwrap_or_default();
    let is_cased = !first.iter().skip(1).any(u8::is_ascii_uppercase) || !first.iter().any(u8::is_ascii_lowercase);
    let is_short = |text: &str| text.chars().all(char::is_alphabetic) && text.chars().count() <= LONGEST_SHORT_WORD;
    str::from_utf8(letters).is_ok_and(is_short) && !is_token && is_cased && humps(letters).skip(1).all(is_common)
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
    let is_figure = cell == b"NaN" || !cell.first().is_some_and(is_letter) && !cell.contains(&b'@');
    if is_figure && (letters <= MOST_LETTERS_OF_A_FIGURE || letters == unit && is_common(&cell[cell.len() - unit..])) {
        return excerpt(&String::from_utf8_lossy(cell));
    }
    let mut masked = Vec::new();
    if let Some(word) = mask(cell, &mut masked).filter(|word| is_given_name(&cell[word.place.clone()])) {
        masked[word.place].fill(HIDDEN);
    }
    collapse(&mut masked);
    excerpt(&String::from_utf8_lossy(&masked))
}
