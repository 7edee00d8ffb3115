//! What one name shows of its prefix: the words that it opens with, up to its first id.

/// No prefix is longer.
const LONGEST_STEM: usize = 120;
const LONGEST_WORD: usize = 32;
/// A random token changes case more often than `camelCaseName` does.
const MOST_CAPITALS: usize = 4;

#[inline]
fn is_separator(byte: u8) -> bool {
    matches!(byte, b':' | b'|' | b'/' | b'.' | b'_' | b'-' | b'#' | b'=' | b' ' | b'\\' | b'~' | b'!' | b',' | b';')
}

#[inline]
fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte >= 0x80
}

#[inline]
fn run(bytes: &[u8], is_in: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !is_in(byte)).unwrap_or(bytes.len())
}

/// The longest start of a name that could be a prefix. It is never the whole name.
#[inline]
pub(super) fn stem_of(name: &[u8]) -> &[u8] {
    let head = &name[..name.len().saturating_sub(1).min(LONGEST_STEM)];
    let mut end = opening_len(head);
    loop {
        let rest = &head[end..];
        let letters = run(rest, is_letter);
        if !is_word(&rest[..letters]) {
            break;
        }
        let len = match rest.get(letters) {
            Some(&byte) if is_separator(byte) => letters,
            _ => match numbered_word_len(rest, letters) {
                Some(len) => len,
                None if is_label_of_number(&name[end..], letters) => return &name[..end + letters],
                None => break,
            },
        };
        end += len + run(&rest[len..], is_separator);
    }
    end -= dashes_after_separator(&name[..end]);
    if end == usize::from(head.first() == Some(&b'{')) { &[] } else { &name[..end] }
}

/// A token or a negative number may open with one of these.
#[inline]
fn is_dash(byte: u8) -> bool {
    matches!(byte, b'-' | b'_')
}

/// How many dashes end `start` after another separator, as in `chat:-`. They belong to what follows.
#[inline]
fn dashes_after_separator(start: &[u8]) -> usize {
    start
        .iter()
        .rposition(|&byte| !is_dash(byte))
        .filter(|&at| is_separator(start[at]))
        .map_or(0, |at| start.len() - at - 1)
}

/// Frameworks open names with a version between colons, as in `:1:views`, and a hash tag may hold a prefix: `{user:7}`.
#[inline]
fn opening_len(head: &[u8]) -> usize {
    match head {
        [b'{', ..] => 1,
        [b':', b'0'..=b'9', b':', ..] => 3,
        _ => run(head, is_separator),
    }
}

#[inline]
fn is_word(letters: &[u8]) -> bool {
    match letters.len() {
        0 => false,
        1..8 => true,
        len => {
            let capitals =
                letters.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
            len <= LONGEST_WORD && !letters.iter().all(u8::is_ascii_hexdigit) && capitals.count() <= MOST_CAPITALS
        }
    }
}

/// A word such as `v2`, `db0` or `l10n`, with a separator after it.
fn numbered_word_len(rest: &[u8], letters: usize) -> Option<usize> {
    let digits = run(&rest[letters..], |byte| byte.is_ascii_digit());
    let tail = run(&rest[letters + digits..], |byte| byte.is_ascii_lowercase());
    let len = letters + digits + tail;
    let is_hex = rest[..len].iter().all(u8::is_ascii_hexdigit) && (letters, len) != (2, 3);
    let is_short = matches!((digits, tail), (1, ..=3) | (2, 1));
    (is_short && !is_hex && rest.get(len).copied().is_some_and(is_separator)).then_some(len)
}

/// As `user` is in `user123`.
fn is_label_of_number(rest: &[u8], letters: usize) -> bool {
    let digits = run(&rest[letters..], |byte| byte.is_ascii_digit());
    let ends = rest.get(letters + digits).is_none_or(|&byte| is_separator(byte) || byte == b'}');
    digits > 0 && ends && !rest[..letters].iter().all(u8::is_ascii_hexdigit)
}

/// The lengths at which a prefix of a stem may end, shortest first: after separators, and before a word's number.
pub(super) fn cuts(stem: &[u8]) -> impl Iterator<Item = usize> {
    let opening = opening_len(stem);
    (opening.max(1)..=stem.len()).filter(move |&len| match (stem[len - 1], stem.get(len)) {
        (_, None) => true,
        (last, Some(&next)) if is_separator(last) => {
            let is_last = !is_separator(next) || is_dash(next) && !is_dash(last);
            is_last && dashes_after_separator(&stem[..len]) == 0 && (len > opening || opening == 3)
        }
        (last, Some(next)) => is_letter(last) && next.is_ascii_digit(),
    })
}

/// Whether what follows a stem can only be an id: a number, hex, a UUID, an address, a hash tag or a token.
pub(super) fn is_id(rest: &[u8]) -> bool {
    let part = &rest[..run(rest, |byte| byte != b':')];
    part.first() == Some(&b'{') || part.iter().any(u8::is_ascii_digit) || !is_word(&part[..run(part, is_letter)])
}

/// Whether it is a number, hex or a UUID, which no token that happens to hold a separator goes on with.
pub(super) fn is_number(rest: &[u8]) -> bool {
    let len = run(rest, |byte| byte.is_ascii_hexdigit());
    rest[..len].iter().any(u8::is_ascii_digit) && rest.get(len).is_none_or(|&byte| !is_letter(byte))
}
