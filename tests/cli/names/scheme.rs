//! Draws a naming scheme, with people, addresses, hosts, phone numbers and tokens in it. The probe's tests use it too.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

const KEYS_A_FAMILY: usize = 400;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz";

struct Draw(ChaCha8Rng);

impl Draw {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    fn text(&mut self, alphabet: &str, len: usize) -> String {
        (0..len).map(|_| char::from(alphabet.as_bytes()[self.below(alphabet.len())])).collect()
    }

    /// It can be spoken, and is in no dictionary.
    fn word(&mut self) -> String {
        (0..3).map(|_| self.text("bfjkqvxz", 1) + &self.text("aeiou", 1)).collect()
    }

    /// An identifier, and the pieces of it that would give it away.
    fn identifier(&mut self, kind: usize) -> (String, Vec<String>) {
        let (first, last) = (self.word(), self.word());
        let whole = match kind {
            0 => first.clone(),
            1 => format!("{first}{}{last}", self.pick(&["", ".", "_", " "])),
            2 => format!("{}{}{}", first[..1].to_uppercase(), &first[1..], self.below(99)),
            3 => format!("{first}.{}@{last}.{}", self.pick(&["page", "price", "j"]), self.pick(&["com", "example"])),
            4 => format!("{first}-{}.{last}.org", self.below(9)),
            _ => {
                let secret = match kind {
                    5 => format!("1555{}", self.text("0123456789", 7)),
                    6 => self.text(LETTERS, 24),
                    _ => self.text(&format!("{LETTERS}{}0123456789", LETTERS.to_uppercase()), 20),
                };
                let mark = if kind == 5 { "+" } else { self.pick(&["", "tok_", "sk-"]) };
                return (format!("{mark}{secret}"), vec![secret[..8].to_lowercase()]);
            }
        };
        (whole, vec![first, last])
    }
}

/// The names of one server's keys, the application's own words in them, and what must stay hidden.
#[derive(Default)]
pub struct Scheme {
    pub names: Vec<String>,
    pub words: Vec<String>,
    pub secrets: Vec<String>,
}

impl Scheme {
    pub fn draw(seed: u64) -> Self {
        let (mut draw, mut scheme) = (Draw(ChaCha8Rng::seed_from_u64(seed)), Self::default());
        for words in [["basket", "invoice", "quota"], ["wishlist", "captcha", "timeline"]] {
            let (mut word, kind) = (draw.pick(&words).to_owned(), draw.below(8));
            let separator = draw.pick(&[":", ":", "/", "|", ".", "_", "-", "#", "::", ""]);
            let is_id_first = draw.below(4) == 0 && !separator.is_empty();
            if !is_id_first && draw.below(3) == 0 && [":", "/", "|", "#"].contains(&separator) {
                word = draw.word();
            }
            // One short word at the start of a name cannot be told from the application's own.
            let owners = if is_id_first && kind < 3 { 100 } else { [1, 3, 100][draw.below(3)] };
            let owners: Vec<_> = (0..owners).map(|_| draw.identifier(kind)).collect();
            let is_numbered = owners.len() < 100 || draw.below(2) == 0;
            for number in 0..KEYS_A_FAMILY {
                let owner = &owners[number % owners.len()].0;
                let parts = if is_id_first { [owner.as_str(), &word] } else { [word.as_str(), owner] };
                let end = if is_numbered { format!("{separator}{}", 1000 + number) } else { String::new() };
                scheme.names.push(parts.join(separator) + &end);
            }
            // Before a token that opens a name, a mark such as `tok_` is the prefix, and ends the family's name.
            let is_marked =
                is_id_first && owners.iter().any(|(owner, _)| owner.starts_with("tok_") || owner.starts_with("sk-"));
            scheme.secrets.extend(owners.into_iter().flat_map(|(_, pieces)| pieces));
            scheme.words.extend((!is_marked).then_some(word));
        }
        scheme.names.sort_by_cached_key(|_| draw.0.next_u32());
        scheme.names.dedup();
        scheme
    }
}
