//! Finds the prefix of stale keys that no live key shares. No reply ever names a stale key, but a SCAN with MATCH
//! tells whether any matches, so the prefix can be asked for a character at a time.

use crate::metrics::doubt::Stop;
use crate::observe::probe::query::escaped;

const DIGITS: &[u8] = b"0123456789";
const SEPARATORS: &[u8] = b":_-./|#= ";
const CLASSES: [&[u8]; 7] =
    [b"aecbdfghi", b"orpnlmjkq", b"stuvwxyz", SEPARATORS, b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"{@$%~+<[(", DIGITS];
const LONGEST_PREFIX: usize = 64;
/// A digit after so few letters is part of a word, as in `v2`.
const LONGEST_NUMBERED_WORD: usize = 2;

/// It goes on from `stem`. `first_match` is given what is known of the prefix and some patterns, and says which is the first that a stale key matches.
/// The answer is never a whole name, since it ends at a separator or before a number.
pub(super) fn spell(
    mut stem: Vec<u8>,
    mut first_match: impl FnMut(&[u8], &[Vec<u8>]) -> Result<Option<usize>, Stop>,
) -> Result<Vec<u8>, Stop> {
    while stem.len() < LONGEST_PREFIX {
        let word = stem.iter().rev().take_while(|byte| !SEPARATORS.contains(byte)).count();
        let mut classes = CLASSES.to_vec();
        // Most ids have a digit first in some names, and that ends the search soonest.
        classes.rotate_right(usize::from(word == 0 && !stem.is_empty()));
        let next = loop {
            let pattern = |class: &&[u8]| [&escaped(&stem)[..], b"[", &escaped(class), b"]*"].concat();
            let Some(index) = first_match(&stem, &classes.iter().map(pattern).collect::<Vec<_>>())? else { break None };
            match classes[index] {
                DIGITS if word > LONGEST_NUMBERED_WORD || (word == 0 && stem != b":") => {
                    let is_address = first_match(&stem, &ends_of_an_address(&stem))?.is_some();
                    return Ok(if is_address { Vec::new() } else { stem });
                }
                &[only] => break Some(only),
                class => classes = class.chunks(class.len().div_ceil(3)).collect(),
            }
        };
        let Some(next) = next else { break };
        stem.push(next);
    }
    stem.truncate(stem.iter().rposition(|byte| SEPARATORS.contains(byte)).map_or(0, |last| last + 1));
    Ok(stem)
}

/// Patterns for a name that opens with a host or an e-mail address, as `web-4.shop.org` and `ann85@shop.org` do.
fn ends_of_an_address(stem: &[u8]) -> Vec<Vec<u8>> {
    const MOST_DIGITS: usize = 4;
    let is_first_part = stem.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(byte));
    let pattern = |digits| {
        [escaped(stem), b"[0123456789]".repeat(digits), b"[.@][abcdefghijklmnopqrstuvwxyz]*.*".to_vec()].concat()
    };
    (1..=MOST_DIGITS).filter(|_| is_first_part).map(pattern).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observe::simulated::matches;

    #[test]
    fn a_prefix_is_spelt_up_to_its_id_and_never_to_the_end_of_a_name() {
        for (name, prefix) in [
            ("page:17", "page:"),
            ("app:v2:Cart_81", "app:v2:Cart_"),
            (":1:views.9", ":1:views."),
            ("key42", "key"),
            ("user:alice", "user:"),
            ("leaderboard", ""),
            ("8f3a", ""),
            ("web-4.shop.org:page:1", ""),
            ("quoz1985@shop.org:cart", ""),
            ("job-4.lock", "job-"),
        ] {
            let spelt =
                spell(Vec::new(), |_, patterns| Ok(patterns.iter().position(|it| matches(it, name.as_bytes()))));
            assert_eq!(spelt.unwrap(), prefix.as_bytes(), "{name}");
        }
    }
}
