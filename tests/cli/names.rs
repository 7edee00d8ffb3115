//! No identifier reaches an output, whatever the naming scheme.

use std::fs;
use std::path::Path;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::support::{Scratch, assert_says};

const SCHEMES: u64 = 40;
/// `diagnose` searches for a remedy, which takes longer than all the rest.
const SCHEMES_DIAGNOSED: u64 = 4;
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
struct Scheme {
    names: Vec<String>,
    words: Vec<String>,
    secrets: Vec<String>,
}

impl Scheme {
    fn draw(seed: u64) -> Self {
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
            scheme.secrets.extend(owners.into_iter().flat_map(|(_, pieces)| pieces));
            scheme.words.push(word);
        }
        scheme.names.sort_by_cached_key(|_| draw.0.next_u32());
        scheme.names.dedup();
        scheme
    }

    fn log(&self) -> String {
        let line = |(index, name)| {
            format!("{}.{:02} [0 a:1] \"setex\" \"{name}\" \"1\" \"v\"\n", 1000 + index / 100, index % 100)
        };
        self.names.iter().enumerate().map(line).collect()
    }

    /// Of format 9, with short strings that have no TTL, and no checksum.
    fn dump(&self) -> Vec<u8> {
        let names = std::collections::BTreeSet::from_iter(&self.names);
        let entries =
            names.into_iter().flat_map(|name| [&[0, 0x40, name.len() as u8], name.as_bytes(), b"\x01v"].concat());
        b"REDIS0009\xfe\0".iter().copied().chain(entries).chain(*b"\xff\0\0\0\0\0\0\0\0").collect()
    }
}

/// All that a command printed and wrote, in lower case.
fn everything(scratch: &Scratch, command: &str) -> String {
    fn text_in(path: &Path) -> String {
        match fs::read_dir(path) {
            Ok(entries) => entries.map(|entry| text_in(&entry.unwrap().path())).collect(),
            Err(_) => fs::read_to_string(path).unwrap_or_default(),
        }
    }
    let out = format!("out-{}", command.replace(' ', ""));
    let printed = scratch.run(&format!("{command} --out {out}"));
    (printed.stdout + &printed.stderr + &text_in(&scratch.path(&out))).to_lowercase()
}

#[test]
fn no_identifier_reaches_any_output_and_the_applications_words_do() {
    for seed in 0..SCHEMES {
        let (scheme, scratch) = (Scheme::draw(seed), Scratch::new());
        scratch.write("t.log", scheme.log());
        scratch.write("d.rdb", scheme.dump());
        let input = if seed % 2 == 0 { "--trace t.log" } else { "--snapshot d.rdb" };
        let commands = ["fit --keep-prefixes", "run --strategy combined --duration 10s", "diagnose --format json"];
        for command in &commands[..if seed < SCHEMES_DIAGNOSED { 3 } else { 1 + usize::from(seed < SCHEMES / 4) }] {
            let shown = everything(&scratch, &format!("{command} {input}"));
            let context = format!("seed {seed}, {command} {input}, on names such as {:?}", &scheme.names[..4]);
            assert_eq!(scheme.secrets.iter().find(|secret| shown.contains(*secret)), None, "{context}");
            assert_eq!(scheme.words.iter().find(|word| !shown.contains(*word)), None, "{context}");
        }
    }
}

fn tenants_log() -> Scratch {
    let names = (0..600).map(|number| format!("export:{}{number}", ["quoz:", "quez:", ""][number % 3]));
    let scratch = Scratch::new();
    scratch.write("t.log", Scheme { names: names.collect(), ..Scheme::default() }.log());
    scratch
}

#[test]
fn the_owner_can_ask_for_names() {
    let scratch = tenants_log();
    for command in ["run --strategy combined", "fit --keep-prefixes", "diagnose"] {
        assert_says(&everything(&scratch, &format!("{command} --trace t.log --show-names")), &["export:quoz:*"]);
    }
}

#[test]
fn terms_and_baselines_find_a_family_that_would_be_masked() {
    let scratch = tenants_log();
    scratch.run("check --trace t.log --despite-doubts --require keys.export:quoz:*.stale_bytes_mean>0");
    scratch.run("check --trace t.log --despite-doubts --baseline b.toml --gate all --update --show-names");
    assert_says(&scratch.read("b.toml"), &["export:quez:*"]);
    scratch.run("check --trace t.log --despite-doubts --baseline b.toml --tolerance 0%");
}

#[test]
fn a_message_about_a_broken_line_does_not_quote_its_key() {
    let scratch = Scratch::new();
    let (log, table) = ("1.0 [0 a:1] \"get\" \"k\"\n", "time,op,key,ttl\n1,get,k,\n");
    for (text, place) in [
        (format!("{log}2.0 [0 a:1] \"set\" \"cart:quoz\" \"quoz\n{log}"), "t:2"),
        (format!("{log}2.0 0 a:1] \"auth\" \"quoz\"\n{log}"), "t:2"),
        (format!("{table}2,set,cart:quoz,5,6\n"), "t:3"),
        (format!("{table}2,set,cart,jo.quoz@quoz.example\n"), "t:3"),
        (format!("{table}cart:quoz,set,k,5\n"), "t:3"),
        (format!("{table}2,cart:quoz,set,5\n"), "t:3"),
    ] {
        scratch.write("t", text);
        let message = scratch.exits(2, "run --trace t").stderr;
        assert!(message.contains(place) && !message.contains("quoz"), "{message}");
    }
}
