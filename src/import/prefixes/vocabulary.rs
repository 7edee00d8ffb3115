//! The words that applications commonly put in the names of keys, and the given names that people commonly have.
//!
//! Both lists are model-written. A word that is mostly met as a name, such as `mark` or `grant`, is no common word.

use std::sync::LazyLock;

use foldhash::HashSet;

static COMMON_WORDS: LazyLock<HashSet<&[u8]>> = LazyLock::new(|| listed(include_str!("common-words.txt")));
static GIVEN_NAMES: LazyLock<HashSet<&[u8]>> = LazyLock::new(|| listed(include_str!("given-names.txt")));

/// No run of common words is longer.
const LONGEST_WORD: usize = 40;
/// Shorter words open or end too many names and tokens by chance.
const SHORTEST_HALF: usize = 3;
const SHORTEST_OPENING: usize = 4;
/// A shorter one opens too many other words, as `post` does.
const SHORTEST_SURE_OPENING: usize = 5;
/// Letters that are joined to one of these are more likely to say whose it is than to make a new word.
const OWNED: [&str; 3] = ["cart", "sess", "user"];

fn listed(text: &'static str) -> HashSet<&'static [u8]> {
    text.split_ascii_whitespace().map(str::as_bytes).collect()
}

fn in_lower_case<T>(word: &[u8], of: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut buffer = [0; LONGEST_WORD];
    let lower = buffer.get_mut(..word.len())?;
    lower.copy_from_slice(word);
    lower.make_ascii_lowercase();
    Some(of(lower))
}

/// Whether it is a common word, two run together, several in `camelCase`, or a version such as `v2`.
pub(super) fn is_common(word: &[u8]) -> bool {
    let is_version = matches!(word, [b'v' | b'V', b'0'..=b'9'] | [b'v' | b'V', b'0'..=b'9', b'0'..=b'9']);
    let is_one_or_two = |lower: &[u8]| {
        let mut halves = (SHORTEST_HALF..=lower.len().saturating_sub(SHORTEST_HALF)).map(|len| lower.split_at(len));
        !GIVEN_NAMES.contains(lower)
            && (is_inflected(lower) || halves.any(|(one, other)| COMMON_WORDS.contains(one) && is_inflected(other)))
    };
    is_version || !word.is_empty() && humps(word).all(|hump| in_lower_case(hump, is_one_or_two) == Some(true))
}

fn is_inflected(word: &[u8]) -> bool {
    const ENDINGS: [(&str, &str); 8] =
        [("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ied", "y"), ("ing", ""), ("ing", "e")];
    let has_stem = |&(ending, restored): &(&str, &str)| {
        let stem = word.strip_suffix(ending.as_bytes()).filter(|stem| stem.len() >= SHORTEST_HALF);
        stem.is_some_and(|stem| COMMON_WORDS.contains(&[stem, restored.as_bytes()].concat()[..]))
    };
    COMMON_WORDS.contains(word) || word == b"ids" || ENDINGS.iter().any(has_stem)
}

/// The words of `camelCase`.
pub(super) fn humps(word: &[u8]) -> impl Iterator<Item = &[u8]> {
    word.chunk_by(|one, next| !(one.is_ascii_lowercase() && next.is_ascii_uppercase()))
}

/// The length of the common word that opens a run of `letters` with an id joined on, as in `sess9f3a` or `userann`.
pub(super) fn opening_len(letters: &[u8], has_id: bool) -> usize {
    let letters = &letters[..letters.len().min(LONGEST_WORD)];
    let opens = |&len: &usize| {
        let word = &letters[..len];
        let is_plain = word[1..].iter().all(u8::is_ascii_lowercase) || word.iter().all(u8::is_ascii_uppercase);
        let is_listed = |lower: &[u8]| {
            if has_id || len >= SHORTEST_SURE_OPENING {
                COMMON_WORDS.contains(lower)
            } else {
                OWNED.iter().any(|owned| owned.as_bytes() == lower)
            }
        };
        is_plain && in_lower_case(word, is_listed) == Some(true)
    };
    (SHORTEST_OPENING..=letters.len()).rev().find(opens).unwrap_or(0)
}

/// Whether it is a given name, alone or with a surname joined on.
pub(super) fn is_given_name(word: &[u8]) -> bool {
    let opens_with_one = |lower: &[u8]| {
        let mut lens = (SHORTEST_OPENING..=lower.len().saturating_sub(SHORTEST_HALF)).chain([lower.len()]);
        lens.any(|len| GIVEN_NAMES.contains(&lower[..len]))
    };
    humps(word).next().and_then(|hump| in_lower_case(hump, opens_with_one)) == Some(true)
}
