//! No identifier leaves the probe, whether its keys are live, stale or large.

#[path = "../../../../tests/cli/names/scheme.rs"]
mod scheme;

use super::*;

#[test]
fn no_identifier_leaves_the_probe_and_the_applications_words_do() {
    let mut faults = Vec::new();
    for seed in 0..30 {
        let (scheme, are_stale) = (scheme::Scheme::draw(seed), seed % 3 == 0);
        let mut server = cache(seed, if are_stale { 30_000 } else { 3000 });
        server.send("CONFIG SET hz 1");
        let names: Vec<String> = scheme.names.iter().map(|name| name.replace(' ', "_")).collect();
        let ttl = if are_stale { "PX 1" } else { "EX 9000" };
        server.send_each(0..names.len() as u64, |key| format!("SET {} *2000 {ttl}", names[key as usize]));
        server.send(&format!("SET {} *3000000", names[0]));
        let shown = format!("{:?}", look(&mut server)).to_lowercase();
        let leaked = scheme.secrets.iter().find(|secret| shown.contains(*secret));
        // No reply names a stale key, so its words after an id are never learnt.
        let lost = scheme.words.iter().find(|word| !are_stale && !shown.contains(*word));
        faults.extend(leaked.or(lost).map(|word| format!("seed {seed}: {word}, of names such as {:?}", &names[..4])));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
