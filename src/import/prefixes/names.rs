//! The one way from the name of a key to what an output may show of it.
//!
//! A part of a name shows only on evidence that it is the application's own word: it is a common word, or it is a short
//! word that opens the name, where few others do. That many keys share it is no evidence, since a token may head them all.

use super::finder::PrefixFinder;
use super::mask::{HIDDEN, collapse, cut_after_words, mask};
use super::openings::Openings;
use crate::workload::Input;

pub(crate) const OTHER: &str = "(other)";
/// Fewer letters than this may follow an id by chance, as a piece of a token.
const FEWEST_LETTERS_AFTER_AN_ID: usize = 4;

/// Learns from names, and then labels any name. A label changes only if its opening word turns out to be one of many.
#[derive(Debug, Clone, Default)]
pub(crate) struct Names {
    finder: PrefixFinder,
    pub(super) openings: Openings,
    shows_all: bool,
    /// Families that the user has named, and so knows.
    named: Vec<String>,
    masked: Vec<u8>,
}

impl Names {
    pub(crate) fn new(shows_all: bool) -> Self {
        Self { shows_all, ..Self::default() }
    }

    /// Shows what `input` asks to be shown.
    pub(super) fn follow(&mut self, input: &Input) {
        (self.shows_all, self.named) = (input.show_names, input.show_families.clone());
    }

    /// Adds a name to the sample. A name counts once.
    pub(crate) fn learn(&mut self, name: &[u8]) {
        if self.finder.learn(name) {
            self.learn_opening(name, false);
        }
    }

    /// For a name that was singled out, as that of a largest key is, and not met by chance.
    pub(crate) fn learn_notable(&mut self, name: &[u8]) {
        self.learn_opening(name, true);
    }

    /// For a name beyond the sample: it has no say in prefixes, but may show that an opening word is one of many.
    pub(in crate::import) fn learn_opening(&mut self, name: &[u8], is_notable: bool) {
        self.openings.names += 1;
        if (is_notable || !self.openings.is_settled(name))
            && let Some(word) = mask(name, &mut self.masked)
        {
            self.openings.learn(name, &self.masked, word, is_notable);
        }
    }

    /// Says of how many keys the names were a sample.
    pub(crate) fn sampled_from(&mut self, keys: f64) {
        self.openings.is_sample = (2 * self.openings.names) < keys as u64;
    }

    /// The words before the name's first id. They are not masked, so they are for grouping and matching, never for output.
    pub(crate) fn prefix_of<'a>(&mut self, name: &'a [u8]) -> &'a [u8] {
        self.finder.prefix_of(name)
    }

    /// Such as `page:*`, `limit/*/orders:*`, `celery`, `*.reply.celery.pidbox` or `(other)`.
    pub(crate) fn family(&mut self, name: &[u8]) -> String {
        let prefix = self.prefix_of(name);
        self.label(name, prefix)
    }

    /// One key, such as `cart:*:items`.
    pub(crate) fn pattern(&mut self, name: &[u8]) -> String {
        if self.shows_all {
            return printable(name);
        }
        self.mask(name);
        collapse(&mut self.masked);
        printable(&self.masked)
    }

    /// A prefix that has anything hidden keeps its own last `*`, so that `app:*` never takes in the keys of `app:ann:*`.
    pub(super) fn label(&mut self, name: &[u8], prefix: &[u8]) -> String {
        if prefix.is_empty() {
            return printable(self.label_without_prefix(name));
        }
        let whole = printable(prefix) + "*";
        if self.shows_all || self.named.contains(&whole) {
            return whole;
        }
        self.mask(name);
        self.masked.truncate(prefix.len());
        collapse(&mut self.masked);
        self.masked.pop_if(|last| *last == HIDDEN);
        let label = printable(&self.masked) + "*";
        if label.contains(char::is_alphabetic) {
            return label;
        }
        Some(self.label_without_prefix(name)).filter(|&later| later != OTHER.as_bytes()).map_or(label, printable)
    }

    /// For a name that opens with an id, or is all words: its first words, wherever they stand.
    #[inline]
    pub(super) fn label_without_prefix(&mut self, name: &[u8]) -> &[u8] {
        self.mask(name);
        collapse(&mut self.masked);
        let letters = cut_after_words(&mut self.masked);
        let opens_with_id = self.masked.iter().take_while(|byte| !byte.is_ascii_alphabetic()).any(|&it| it == HIDDEN);
        let is_named = |label: &[u8]| self.named.iter().any(|named| named.as_bytes() == label);
        let has_words = letters >= if opens_with_id { FEWEST_LETTERS_AFTER_AN_ID } else { 1 };
        if has_words && (is_named(&self.masked) || !is_named(OTHER.as_bytes())) {
            &self.masked
        } else {
            OTHER.as_bytes()
        }
    }

    fn mask(&mut self, name: &[u8]) {
        let opening = mask(name, &mut self.masked);
        if let Some(word) = opening.filter(|word| word.is_shown && !self.openings.shows(&name[word.place.clone()])) {
            self.masked[word.place].fill(HIDDEN);
        }
    }
}

fn printable(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains(char::is_control) => text.to_owned(),
        _ => bytes.escape_ascii().to_string(),
    }
}

#[cfg(test)]
mod tests;
