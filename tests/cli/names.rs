//! No identifier reaches an output, whatever the naming scheme.

mod scheme;

use std::fs;
use std::path::Path;

use crate::support::{Scratch, assert_says, seeds};
use scheme::Scheme;

const SCHEMES: u64 = 40;
/// `diagnose` searches for a remedy, which takes longer than all the rest.
const SCHEMES_DIAGNOSED: u64 = 4;

impl Scheme {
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
    let mut faults = Vec::new();
    for (rank, seed) in (0..).zip(seeds(0..SCHEMES)) {
        let (scheme, scratch) = (Scheme::draw(seed), Scratch::new());
        scratch.write("t.log", scheme.log());
        scratch.write("d.rdb", scheme.dump());
        let input = if seed % 2 == 0 { "--trace t.log" } else { "--snapshot d.rdb" };
        let commands = ["fit --keep-prefixes", "run --strategy combined --duration 10s", "diagnose --format json"];
        for command in &commands[..if rank < SCHEMES_DIAGNOSED { 3 } else { 1 + usize::from(rank < SCHEMES / 4) }] {
            let shown = everything(&scratch, &format!("{command} {input}"));
            let context = format!("seed {seed}, {command} {input}, on names such as {:?}", &scheme.names[..4]);
            let leaked = scheme.secrets.iter().find(|secret| shown.contains(*secret));
            faults.extend(leaked.map(|secret| format!("{secret} shows: {context}")));
            let lost = scheme.words.iter().find(|word| !shown.contains(*word));
            faults.extend(lost.map(|word| format!("{word} is hidden: {context}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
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
