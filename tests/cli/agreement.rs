//! The commands agree: on drawn inputs, each gives the same causes, and more input hides none in silence.

use std::collections::BTreeSet;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::Value;

use crate::support::Scratch;

const SEEDS: u64 = 10;

struct Said {
    causes: BTreeSet<String>,
    verdict: String,
}

fn said(scratch: &Scratch, command: &str) -> Said {
    let printed: Value = serde_json::from_str(&scratch.run(&format!("{command} --format json")).stdout).unwrap();
    let causes = printed["causes"].as_array().into_iter().flatten().map(|it| it["cause"].as_str().unwrap().to_owned());
    Said {
        causes: causes.filter(|it| it != "cannot-tell").collect(),
        verdict: format!("{} {}", printed["verdict"], printed["notes"]),
    }
}

/// Two dumps a minute apart, of a server with stale keys, a leak, eviction, holes or buffers, each by chance.
fn drawn_info(seed: u64) -> [String; 2] {
    let mut stream = ChaCha8Rng::seed_from_u64(seed);
    let mut one_of = |choices: &[u64]| choices[stream.next_u32() as usize % choices.len()];
    let (keys, size, ttl) = (one_of(&[5000, 12_000]), one_of(&[300, 4000, 90_000]), one_of(&[60, 86_400]));
    let (expiries, leak, evictions) = (one_of(&[0, 40]) + keys / ttl, one_of(&[0, 0, 20]), one_of(&[0, 0, 0, 30]));
    let (holes, buffers, stale_percent) =
        (one_of(&[1, 1, 3]), one_of(&[0, 0, 2]) * keys * size, if expiries > 20 { 9 } else { 0 });
    [1000, 1060].map(|uptime| {
        let endless = leak * (uptime - 1000);
        let used = 860_000 + (keys + endless) * size + buffers;
        format!(
            "redis_version:7.2.11\nuptime_in_seconds:{uptime}\nused_memory:{used}\nused_memory_rss:{}\nmem_clients_normal:{buffers}\n\
             maxmemory:{}\nmaxmemory_policy:volatile-lru\nexpired_keys:{}\nexpired_stale_perc:{stale_percent}\nevicted_keys:{}\n\
             db0:keys={},expires={keys},avg_ttl={}\n",
            used * holes,
            if evictions > 0 { used } else { 0 },
            expiries * uptime,
            evictions * uptime,
            keys + endless,
            ttl * 500
        )
    })
}

#[test]
fn fit_gives_the_causes_of_diagnose_and_its_model_shows_each_or_says_that_it_cannot() {
    let mut seen = BTreeSet::new();
    for seed in 0..SEEDS {
        let (scratch, [first, second]) = (Scratch::new(), drawn_info(seed));
        scratch.write("first.txt", first);
        scratch.write("second.txt", second);
        let fitted = said(&scratch, "fit --info first.txt second.txt --out w.toml");
        let run = said(&scratch, "run w.toml --strategy combined --scale auto");
        for cause in fitted.causes.difference(&run.causes) {
            assert!(run.verdict.contains(&format!("had the cause `{cause}`")), "seed {seed}: {cause}: {}", run.verdict);
        }
        let is_ruled_out = !fitted.causes.contains("stale-keys") && !fitted.verdict.contains("Cannot tell");
        assert!(!(is_ruled_out && run.causes.contains("stale-keys")), "seed {seed}: {}", run.verdict);
        let alone = said(&scratch, "fit --info second.txt --out one.toml");
        assert!(alone.causes.is_subset(&fitted.causes), "seed {seed}: {:?} and {:?}", alone.causes, fitted.causes);
        // With stale keys `diagnose` also tunes, which takes seconds.
        if seed == 0 || !fitted.causes.contains("stale-keys") {
            assert_eq!(said(&scratch, "diagnose --info first.txt second.txt").causes, fitted.causes, "seed {seed}");
        }
        seen.extend(fitted.causes);
    }
    assert!(seen.len() >= 5, "the draws show only {seen:?}");
}

#[test]
fn a_log_or_a_dump_gives_every_command_the_same_causes_and_info_beside_it_hides_none_in_silence() {
    let scratch = Scratch::with_fixtures(&["rdb/redis-7.2.11.rdb", "info/evicting.txt"]);
    let line = |index: u32| {
        format!("{}.0 [0 127.0.0.1:1] \"SET\" \"job:{index}\" \"{}\"\n", 1_700_000_000 + index / 10, "v".repeat(200))
    };
    scratch.write("leak.log", (0..900).map(line).collect::<String>());
    assert!(said(&scratch, "run --trace leak.log").causes.contains("no-ttl-growth"));
    for input in ["--trace leak.log", "--snapshot redis-7.2.11.rdb"] {
        let causes = said(&scratch, &format!("run {input} --strategy combined")).causes;
        for command in ["diagnose", "fit --out w.toml"] {
            assert_eq!(said(&scratch, &format!("{command} {input}")).causes, causes, "{command} {input}");
        }
        let more = said(&scratch, &format!("diagnose {input} --info evicting.txt"));
        for cause in causes.difference(&more.causes) {
            assert!(more.verdict.contains(&format!("alone shows `{cause}`")), "{input}: {}", more.verdict);
        }
    }
}
