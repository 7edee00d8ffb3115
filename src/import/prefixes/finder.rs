//! Finds where names turn into ids. A name's own form tells most ids; a sample of names tells those that look like
//! words, such as the names of users, since many different ones stand in one place.

use foldhash::{HashMap, HashSet};

use super::stem::{cuts, is_id, is_number, stem_of};
use crate::units::KeyId;

/// With more different words than this in one place, they are ids. Names open in more ways than they go on.
const MOST_FIRST_WORDS: u32 = 128;
const MOST_LATER_WORDS: u32 = 32;
/// `v1` and `v2` are words, while `user1`, `user2` and `user3` are ids.
const MOST_NUMBERED_WORDS: u32 = 2;
/// A doubtful word is a prefix if this many names share it. Among ids, it also needs one name in `RAREST_AMONG_IDS`.
const FEWEST_NAMES: u32 = 8;
const RAREST_AMONG_IDS: u32 = 20;
const MOST_LEARNT: usize = 100_000;
const MOST_STARTS: usize = 200_000;

/// Learns from a sample of names, and then gives the prefix of any name. A prefix is never a whole name.
#[derive(Debug, Clone, Default)]
pub(super) struct PrefixFinder {
    /// Every start of a name at which a prefix could end. The empty one stands for all names.
    starts: HashMap<Box<[u8]>, Start>,
    learnt: HashSet<KeyId>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Start {
    names: u32,
    /// How many different words follow it.
    next_words: u32,
    /// Some name has its id straight after it.
    precedes_id: bool,
    /// It has been given as a prefix, or as a part of one, so it stays one.
    is_accepted: bool,
}

impl PrefixFinder {
    /// Adds a name to the sample, unless that is full. False for a name that it has already.
    pub(super) fn learn(&mut self, name: &[u8]) -> bool {
        if self.learnt.len() >= MOST_LEARNT || self.starts.len() >= MOST_STARTS {
            return !self.learnt.contains(&KeyId::of_name(name));
        }
        if !self.learnt.insert(KeyId::of_name(name)) {
            return false;
        }
        let (stem, mut before) = (stem_of(name), 0);
        self.starts.entry([].into()).or_default().names += 1;
        for len in cuts(stem) {
            self.start(&stem[..len], before).names += 1;
            before = len;
        }
        self.start(stem, 0).precedes_id = true;
        true
    }

    /// The words before the name's first id, with their last separator. Empty if it opens with an id.
    pub(super) fn prefix_of<'a>(&mut self, name: &'a [u8]) -> &'a [u8] {
        let (stem, mut end) = (stem_of(name), 0);
        for len in cuts(stem) {
            if !self.is_word(name, stem.len(), end..len) {
                break;
            }
            if self.starts.len() < MOST_STARTS {
                self.start(&stem[..len], end).is_accepted = true;
            }
            end = len;
        }
        &name[..end]
    }

    /// Whether a word that follows a prefix belongs to it.
    fn is_word(&self, name: &[u8], stem_len: usize, word: std::ops::Range<usize>) -> bool {
        let found = |len: usize| self.starts.get(&name[..len]).copied().unwrap_or_default();
        let (before, this) = (found(word.start), found(word.end));
        if this.is_accepted {
            return true;
        }
        let is_common = this.names >= FEWEST_NAMES;
        if name[word.start].is_ascii_digit() {
            let is_version = matches!(name[..word.start], [b'v'] | [.., b':' | b'/' | b'.' | b'_' | b'-', b'v']);
            return !before.precedes_id && before.next_words <= MOST_NUMBERED_WORDS && (is_common || is_version);
        }
        if before.next_words >= if word.start == 0 { MOST_FIRST_WORDS } else { MOST_LATER_WORDS } {
            return is_common && this.names * RAREST_AMONG_IDS >= before.names;
        }
        let (stem, rest) = name.split_at(stem_len);
        let is_in_first_part = !stem[..word.start].contains(&b':') && stem[word.start..].contains(&b':');
        let is_whole_part = stem[word.start..].contains(&b':');
        is_common || is_in_first_part || is_number(rest) || is_whole_part && is_id(rest)
    }

    /// Its first `before` bytes are the start that it follows.
    fn start(&mut self, start: &[u8], before: usize) -> &mut Start {
        if !self.starts.contains_key(start) {
            self.starts.entry(start[..before].into()).or_default().next_words += 1;
        }
        self.starts.entry(start.into()).or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::random::Stream;

    fn families(names: &[String]) -> Vec<&str> {
        let mut finder = PrefixFinder::default();
        names.iter().for_each(|name| _ = finder.learn(name.as_bytes()));
        let prefixes = names.iter().map(|name| &name[..finder.prefix_of(name.as_bytes()).len()]);
        prefixes.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Each `%` and the letter after it becomes an id of that kind.
    fn names(patterns: &[&str]) -> Vec<String> {
        let mut stream = Stream::new(1, patterns);
        let mut id = |kind: char| {
            let number = stream.below(3000);
            let mut draw = |alphabet: &str, len: usize| -> String {
                (0..len)
                    .map(|_| char::from(alphabet.as_bytes()[stream.below(alphabet.len() as u64) as usize]))
                    .collect()
            };
            const HEX: &str = "0123456789abcdef";
            match kind {
                'n' => number.to_string(),
                'x' => draw(HEX, 12),
                'u' => [8, 4, 4, 4, 12].map(|len| draw(HEX, len)).join("-"),
                'w' => draw("abcdefghijklmnopqrstuvwxyz", 3 + number as usize % 6),
                't' => draw("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_", 24),
                _ => unreachable!(),
            }
        };
        let mut fill = |pattern: &str| {
            let mut pieces = pattern.split('%');
            let first = pieces.next().unwrap().to_owned();
            pieces.fold(first, |name, piece| name + &id(piece.chars().next().unwrap()) + &piece[1..])
        };
        patterns.iter().cycle().take(4000).map(|pattern| fill(pattern)).collect()
    }

    #[test]
    fn families_end_where_ids_begin() {
        for (patterns, expected) in [
            (
                &["app:web:sessions:%u", "app:web:sessions:expires:%u"][..],
                &["app:web:sessions:", "app:web:sessions:expires:"][..],
            ),
            (&["a:cart:%n:items", "a:page:%x", "rl:%n.%n.0.1"], &["a:cart:", "a:page:", "rl:"]),
            (&["cart:{%w}:items", "{user:%n}:cart", "{%w}:x"], &["", "cart:", "{user:"]),
            (&["user:%w:profile", "feed:%w:%n", "mail:%w.%w@example.com"], &["feed:", "mail:", "user:"]),
            (&["sess:%t", "%t", "%u"], &["", "sess:"]),
            (&["user%n:cart", "key%n", "job_queue_%n", "cache/page/%x"], &["cache/page/", "job_queue_", "key", "user"]),
            (
                &[":1:views.page.%x", "api:v2:user:%n", "oauth2:token:%t"],
                &[":1:views.page.", "api:v2:user:", "oauth2:token:"],
            ),
            (&["%w:profile", "lock:%n"], &["", "lock:"]),
        ] {
            assert_eq!(families(&names(patterns)), expected, "{patterns:?}");
        }
    }

    #[test]
    fn with_no_sample_a_prefix_is_what_the_name_itself_shows() {
        for (name, prefix) in [
            ("app:cart:7", "app:cart:"),
            ("rate_limit:alice", "rate_limit:"),
            ("user:alice:profile", "user:"),
            ("user7:cart", "user"),
            ("chat:-100123", "chat:"),
            ("app:_tmp:7", "app:_tmp:"),
            ("queue:default:", "queue:"),
            ("leaderboard", ""),
            ("deadbeefcafe:1", ""),
            ("{", ""),
            ("", ""),
        ] {
            assert_eq!(PrefixFinder::default().prefix_of(name.as_bytes()), prefix.as_bytes(), "{name}");
        }
    }

    #[test]
    fn any_bytes_have_a_prefix_that_is_shorter_than_they_are() {
        let (mut stream, mut finder) = (Stream::new(1, &["bytes"]), PrefixFinder::default());
        for _ in 0..20_000 {
            let name: Vec<u8> = (0..=stream.below(9)).map(|_| b"::{}-av1Z\xff"[stream.below(10) as usize]).collect();
            finder.learn(&name);
            assert!(finder.prefix_of(&name).len() < name.len(), "{}", name.escape_ascii());
        }
    }
}
