//! The words that names open with and that are not common ones. A few are an application's; many are its users'.

use foldhash::HashMap;

use super::mask::{Opening, collapse, cut_after_words, is_divider, is_joiner};
use super::vocabulary::{is_common, is_given_name};

/// More different words than this are ids, if an id alone follows each.
const MOST_BEFORE_AN_ID: u32 = 8;
/// The same where they are followed by the same words, as in `ann:cart:7`, or by what may be a surname or a token.
const MOST_BEFORE_WORDS: u32 = 3;
/// One given name among them is little evidence, and two are much.
const WEIGHT_OF_A_GIVEN_NAME: u32 = 3;
/// With more than this in all, however they go on, only a word that opens one name in `RAREST_IN_A_CROWD` is shown.
const MOST_IN_ALL: usize = 24;
const RAREST_IN_A_CROWD: u64 = 20;
/// A word that a sample met less often may be one of a hundred that it missed.
const FEWEST_IN_A_SAMPLE: u64 = 3;
/// So many names show all the usual ways in which a word goes on.
const WELL_KNOWN: u64 = 1000;
const MOST_WORDS: usize = 4096;
const MOST_SEQUELS_A_WORD: usize = 8;

#[derive(Debug, Clone, Default)]
pub(super) struct Openings {
    words: HashMap<Box<[u8]>, Word>,
    /// By what follows the word: how many more different words may stand before it.
    room: HashMap<Sequel, i64>,
    pub names: u64,
    /// Whether most of the server's names were not seen.
    pub is_sample: bool,
    /// Rises whenever words that were shown may have become hidden.
    pub revision: u32,
}

#[derive(Debug, Clone, Default)]
struct Word {
    names: u64,
    is_notable: bool,
    sequels: Vec<Sequel>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Sequel {
    masked: Vec<u8>,
    is_wordy: bool,
    has_words: bool,
}

impl Sequel {
    fn of(rest: &[u8], masked: &[u8]) -> Self {
        // What is joined to the word may be more of one id, as in `acme-labs:cart:7`.
        let mut masked = masked[masked.iter().position(|&byte| is_divider(byte)).unwrap_or(0)..].to_vec();
        collapse(&mut masked);
        let has_words = cut_after_words(&mut masked) > 0;
        let joined = rest.split_first().filter(|&(&first, _)| is_joiner(first)).map_or(&[][..], |(_, joined)| joined);
        let is_name =
            joined.iter().take_while(|byte| byte.is_ascii_alphanumeric()).any(|byte| !byte.is_ascii_hexdigit());
        Self { masked, is_wordy: has_words || is_name, has_words }
    }
}

impl Openings {
    /// Whether a name's first letters have nothing more to teach, which spares most names of a dump the rest.
    pub(super) fn is_settled(&mut self, name: &[u8]) -> bool {
        let letters = &name[..name.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()];
        let is_word = name.get(letters.len()).is_none_or(u8::is_ascii_punctuation);
        match self.words.get_mut(letters).filter(|word| word.names >= WELL_KNOWN) {
            Some(word) => word.names += 1,
            None => return is_word && is_common(letters) || name.first().is_some_and(u8::is_ascii_digit),
        }
        true
    }

    pub(super) fn learn(&mut self, name: &[u8], masked: &[u8], opening: Opening, is_notable: bool) {
        let word = opening.place;
        if !opening.is_shown {
            // Ids stand before these very words, so any word that does is one.
            let sequel = Sequel::of(&name[word.end..], &masked[word.end..]);
            if sequel.has_words && self.room.len() < MOST_WORDS && self.room.insert(sequel, -1) > Some(-1) {
                self.revision += 1;
            }
            // A token of letters alone counts among the words, since the next may look like one.
            if !name[word.clone()].iter().all(u8::is_ascii_lowercase) {
                return;
            }
        }
        let (text, count) = (&name[word.clone()], self.words.len());
        if !self.words.contains_key(text) && count < MOST_WORDS {
            self.words.insert(text.into(), Word::default());
            self.revision += u32::from(count == MOST_IN_ALL);
        }
        let Some(known) = self.words.get_mut(text) else { return };
        (known.names, known.is_notable) = (known.names + 1, known.is_notable || is_notable);
        let sequel = Sequel::of(&name[word.end..], &masked[word.end..]);
        if known.sequels.len() < MOST_SEQUELS_A_WORD && !known.sequels.contains(&sequel) {
            let most = if sequel.is_wordy { MOST_BEFORE_WORDS } else { MOST_BEFORE_AN_ID };
            let room = self.room.entry(sequel.clone()).or_insert(most.into());
            *room -= i64::from(if is_given_name(text) { WEIGHT_OF_A_GIVEN_NAME } else { 1 });
            self.revision += u32::from(*room < 0);
            known.sequels.push(sequel);
        }
    }

    pub(super) fn shows(&self, word: &[u8]) -> bool {
        let unseen = Word::default();
        let known = self.words.get(word).unwrap_or(&unseen);
        let is_among_many = known.sequels.iter().any(|sequel| self.room[sequel] < 0)
            || self.words.len() > MOST_IN_ALL && known.names * RAREST_IN_A_CROWD < self.names;
        let may_be_among_many = self.is_sample && known.names < FEWEST_IN_A_SAMPLE && !known.is_notable;
        !is_among_many && !may_be_among_many && !is_given_name(word)
    }
}
